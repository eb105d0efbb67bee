// The steps from a graph to a model, and the tensors and variables around its operators.
#include <algorithm>

#include "emit/tflm/emit_tflm.h"
#include "emit/tflm/legalize/legalize.h"
#include "emit/tflm/operators.h"
#include "formats/tflite/tflm_kernels.h"
#include "ops/softmax.h"
#include "passes/passes.h"

namespace firn::tflm {
namespace {

constexpr std::string_view kUseTheC = "change this layer, or use the C from `firn compile`, which needs no TFLM";

class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph) : graph_(graph), tensors_(graph.value_count(), tflite::kNoTensor) {
    for (const State& state : graph.states()) {
      if (!is_kept_by_kernel(state)) {
        variables_.push_back({&state});
        continue;
      }
      tensors_[state.current.id()] = out_.tensor(state.current.type());
      out_.subgraph().tensors.back().is_variable = true;
    }
  }

  tflite::Model write(Diagnostics& diagnostics) {
    for (const Port& input : graph_.inputs()) {
      tensors_[input.value.id()] = out_.tensor(input.value.type(), input.name);
      out_.subgraph().inputs.push_back(tensors_[input.value.id()]);
    }
    if (!variables_.empty()) out_.add(tflite::Builtin::CALL_ONCE, {}, {}, {.subgraph = 1});
    for (const Node* node : graph_.nodes()) {
      try {
        write_node(*node);
      } catch (Diagnostic& problem) {
        if (problem.advice.empty()) problem.help(std::string(kUseTheC));
        diagnostics.add(problem.at(node->origin));
      }
    }
    for (const Port& output : graph_.outputs()) write_output(output);
    for (ResourceVariable& variable : variables_) assign(variable);
    write_initializer();
    return out_.finish();
  }

 private:
  struct ResourceVariable {
    const State* state;
    int32_t handle = tflite::kNoTensor;
    bool is_assigned = false;
  };

  [[nodiscard]] bool has_tensor(Value value) const { return tensors_[value.id()] != tflite::kNoTensor; }

  /// Whether one fused recurrent kernel updates the state in place, from the value that TFLM starts with.
  [[nodiscard]] bool is_kept_by_kernel(const State& state) const {
    const Node* node = graph_.sole_reader(state.current);
    const Type& type = state.current.type();
    if (node == nullptr || !type.is_quantized() || !graph_.readers(state.next).empty()) return false;
    if (state.initial != Tensor::filled(type, type.dtype == DType::i8 ? type.quant.zero_point() : 0)) return false;
    size_t result = 0;
    return std::ranges::any_of(variable_inputs(*node), [&](size_t input) {
      return node->outputs[++result] == state.next && node->inputs[input] == state.current;
    });
  }

  int32_t tensor_of(Value value) {
    if (has_tensor(value)) return tensors_[value.id()];
    if (value.constant() != nullptr) return tensors_[value.id()] = out_.constant(*value.constant());
    ResourceVariable& variable = *std::ranges::find(variables_, value, [](const auto& v) { return v.state->current; });
    variable.handle = open(variable);
    tensors_[value.id()] = out_.tensor(value.type());
    out_.add(tflite::Builtin::READ_VARIABLE, {variable.handle}, {tensors_[value.id()]});
    return tensors_[value.id()];
  }

  int32_t open(const ResourceVariable& variable) {
    const int32_t handle = out_.resource();
    out_.add(tflite::Builtin::VAR_HANDLE, {}, {handle},
             {.variable = fmt::format("state_{}", &variable - variables_.data())});
    return handle;
  }

  void assign(ResourceVariable& variable) {
    if (std::exchange(variable.is_assigned, true)) return;
    tensor_of(variable.state->current);
    const int32_t next = tensor_of(variable.state->next);
    out_.add(tflite::Builtin::ASSIGN_VARIABLE, {variable.handle, next}, {});
  }

  void write_node(const Node& node) {
    out_.set_origin(node.origin);
    Operands operands{[this](Value value) { return tensor_of(value); }};
    for (const Value output : node.outputs)
      tensors_[output.id()] = 0;  // so that the readers can be written after an error
    const std::vector<size_t> variables = variable_inputs(node);
    for (const size_t input : variables) {
      const int32_t tensor = tensor_of(node.inputs[input]);
      if (!out_.subgraph().tensors[tensor].is_variable) {
        throw error("tflm-operator", "TFLM's recurrent kernels keep their state to themselves, and start it at zero");
      }
    }
    for (const Value output : std::span(node.outputs).first(node.outputs.size() - variables.size())) {
      operands.outputs.push_back(tensors_[output.id()] = out_.tensor(output.type(), node.origin.name()));
    }
    write_operator(out_, node, operands);
    // The sooner a new state is stored, the sooner its tensor's memory is free.
    for (ResourceVariable& variable : variables_) {
      if (has_tensor(variable.state->current) && has_tensor(variable.state->next)) assign(variable);
    }
  }

  /// Each output gets a tensor of its own in the arena, under its name.
  void write_output(const Port& output) {
    int32_t tensor = tensor_of(output.value);
    if (output.value.producer() == nullptr || std::ranges::count(out_.subgraph().outputs, tensor) != 0) {
      const int32_t copy = out_.tensor(output.value.type());
      out_.set_origin({{output.name}, "output"});
      out_.add_reshape(tensor, copy);
      tensor = copy;
    }
    out_.subgraph().tensors[tensor].name = output.name;
    out_.subgraph().outputs.push_back(tensor);
  }

  void write_initializer() {
    if (variables_.empty()) return;
    out_.begin_subgraph("initialize");
    for (const ResourceVariable& variable : variables_) {
      const int32_t handle = open(variable);
      out_.add(tflite::Builtin::ASSIGN_VARIABLE, {handle, out_.constant(variable.state->initial)}, {});
    }
  }

  const Graph& graph_;
  ModelBuilder out_;
  TensorIndices tensors_;  // by value
  std::vector<ResourceVariable> variables_;
};

void warn_of_long_softmax(const Graph& graph, Diagnostics& diagnostics) {
  constexpr int64_t kAbortingSum = 512;
  for (const Node* node : graph.nodes()) {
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
  const Graph legal = legalize(passes::unroll_loops(graph), diagnostics);
  warn_of_long_softmax(legal, diagnostics);
  tflite::Model model = GraphWriter(legal).write(diagnostics);
  for (Diagnostic& problem : tflite::tflm_problems(model)) diagnostics.add(problem.help(std::string(kUseTheC)));
  const auto is_error = [](const Diagnostic& message) { return message.severity == Severity::error; };
  if (std::ranges::any_of(std::span(diagnostics.all()).subspan(reported), is_error)) throw AlreadyReported();
  return model;
}

}  // namespace firn::tflm
