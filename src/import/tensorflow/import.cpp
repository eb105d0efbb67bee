#include "import/tensorflow/import.h"

#include "import/common/open_rows.h"
#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/evaluate/support_check.h"
#include "import/tensorflow/freezing/model.h"

namespace firn::tensorflow {
namespace {

Value result_at(const Evaluator& evaluator, const Dataflow& graph, Ref ref) {
  if (const Value value = evaluator[ref].value) return value;
  throw error("bad-option", "output {} of this node is not a tensor that firn can compute", ref.port)
      .at(graph[ref].origin())
      .help("choose another with --outputs");
}

Graph convert_model(const Model& model, Diagnostics& diagnostics) {
  const auto report = [&](std::vector<Diagnostic> problems) {
    for (Diagnostic& problem : problems) diagnostics.add(problem.in(model.source.path.string()));
    diagnostics.stop_on_errors();
  };
  const Dataflow& graph = model.graph;
  report(unsupported_operators(graph, model.nodes()));

  Evaluator evaluator(graph, model.roots(), Purpose::compile);
  Builder& b = evaluator.builder();
  for (const Endpoint& input : model.inputs) {
    try {
      const DType dtype = require_ir_type(input.type);
      evaluator.assume(input.ref.node,
                       b.input(input.name, {dtype, graph[input.ref].attributes.shape("shape").value()}));
    } catch (Diagnostic& problem) {
      throw problem.at(graph[input.ref].origin());
    }
  }
  Values states;
  for (const StateVariable& state : model.states) {
    states.push_back(b.state(graph[state.variable].name, to_ir(state.initial)));
    evaluator.assume(state.variable, states.back());
  }
  evaluator.run();
  report(evaluator.diagnostics());

  std::vector<Port> outputs;
  for (const Endpoint& output : model.outputs)
    outputs.push_back({output.name, result_at(evaluator, graph, output.ref)});
  add_outputs_and_counts(b, outputs, diagnostics);
  for (size_t i = 0; i < states.size(); ++i)
    b.update_state(states[i], result_at(evaluator, graph, model.states[i].next));
  return b.finish();
}

}  // namespace
}  // namespace firn::tensorflow

namespace firn {

Graph import_tensorflow(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  try {
    return tensorflow::convert_model(tensorflow::load_frozen(path, options, diagnostics), diagnostics);
  } catch (Diagnostic& problem) {
    throw problem.in(path.string());
  }
}

}  // namespace firn
