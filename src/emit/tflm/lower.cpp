// The steps from a graph to a model.
#include <algorithm>

#include "emit/tflm/builtin_for.h"
#include "emit/tflm/emit_tflm.h"
#include "emit/tflm/graph_writer.h"
#include "emit/tflm/legalize/legalize.h"
#include "emit/tflm/loops.h"
#include "formats/tflite/tflm_kernels.h"
#include "ir/rewrite.h"
#include "ops/softmax.h"
#include "passes/passes.h"

namespace firn::tflm {
namespace {

tflite::Model written(const Graph& graph, Diagnostics& diagnostics) {
  ModelBuilder out;
  GraphWriter writer(out, graph, diagnostics);
  for (const Port& input : graph.inputs()) {
    const int32_t tensor = out.tensor(input.value.type(), input.name);
    writer.bind(input.value, tensor);
    out.subgraph().inputs.push_back(tensor);
  }
  writer.write_nodes();
  for (const Port& output : graph.outputs()) writer.write_output(output);
  writer.write_state_updates();
  return out.finish();
}

void warn_of_long_softmax(const Graph& graph, Diagnostics& diagnostics) {
  constexpr int64_t kAbortingSum = 512;
  for (const Node* node : graph.nodes()) {
    if (const Loop* loop = node->op.as<Loop>()) warn_of_long_softmax(loop->body, diagnostics);
    const auto* softmax = node->op.as<ops::Softmax>();
    if (softmax == nullptr || softmax->log || node->inputs[0].dtype() != DType::i8 ||
        node->output().size(-1) < kAbortingSum)
      continue;
    diagnostics.add(warning("tflm-softmax",
                            "TFLM's int8 softmax aborts if {} or more of these {} inputs are about the greatest",
                            kAbortingSum, node->output().size(-1))
                        .at(node->origin)
                        .help("end the model before the softmax with --outputs"));
  }
}

}  // namespace

tflite::Model lower(const Graph& graph, Diagnostics& diagnostics) {
  const size_t reported = diagnostics.all().size();
  // First, since an expansion may hold a loop.
  const Graph expanded = expand_composites(graph, [](const Node& node) { return builtin_for(node).has_value(); });
  const Graph legal = legalize(unroll_unfit_loops(passes::shrink_loops(expanded, 1)), diagnostics);
  warn_of_long_softmax(legal, diagnostics);
  tflite::Model model = written(legal, diagnostics);
  for (Diagnostic& problem : tflite::tflm_problems(model)) diagnostics.add(problem.help(std::string(kUseTheC)));
  const auto is_error = [](const Diagnostic& message) { return message.severity == Severity::error; };
  if (std::ranges::any_of(std::span(diagnostics.all()).subspan(reported), is_error)) throw AlreadyReported();
  return model;
}

}  // namespace firn::tflm
