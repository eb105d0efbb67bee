#include "emit/tflm/graph_writer.h"

#include <algorithm>

#include "emit/tflm/loops.h"
#include "emit/tflm/operators.h"
#include "emit/tflm/signal.h"

namespace firn::tflm {

GraphWriter::GraphWriter(ModelBuilder& out, const Graph& graph, Diagnostics& diagnostics)
    : out_(out), graph_(graph), diagnostics_(diagnostics), tensors_(graph.value_count(), tflite::kNoTensor) {
  for (const State& state : graph.states()) {
    if (is_kept_by_kernel(state)) {
      tensors_[state.current.id()] = out_.tensor(state.current.type());
      out_.subgraph().tensors.back().is_variable = true;
    } else if (!is_noise_estimate(graph, state)) {
      variables_.push_back({&state});
    }
  }
}

/// Whether one fused recurrent kernel updates the state in place, from the value that TFLM starts with.
bool GraphWriter::is_kept_by_kernel(const State& state) const {
  const Node* node = graph_.sole_reader(state.current);
  const Type& type = state.current.type();
  if (node == nullptr || !type.is_quantized() || !graph_.readers(state.next).empty()) return false;
  if (state.initial != Tensor::filled(type, type.dtype == DType::i8 ? type.quant.zero_point() : 0)) return false;
  size_t result = 0;
  return std::ranges::any_of(variable_inputs(*node), [&](size_t input) {
    return node->outputs[++result] == state.next && node->inputs[input] == state.current;
  });
}

void GraphWriter::write_nodes() {
  write_initializer();
  for (const Node* node : graph_.nodes()) {
    try {
      write_node(*node);
    } catch (Diagnostic& problem) {
      if (problem.advice.empty()) problem.help(std::string(kUseTheC));
      diagnostics_.add(problem.at(node->origin));
    }
  }
}

int32_t GraphWriter::tensor_of(Value value) {
  if (has_tensor(value)) return tensors_[value.id()];
  if (value.constant() != nullptr) return tensors_[value.id()] = out_.constant(*value.constant());
  ResourceVariable& variable = *std::ranges::find(variables_, value, [](const auto& v) { return v.state->current; });
  variable.handle = open(variable);
  tensors_[value.id()] = out_.tensor(value.type());
  out_.add(tflite::Builtin::READ_VARIABLE, {variable.handle}, {tensors_[value.id()]});
  return tensors_[value.id()];
}

int32_t GraphWriter::open(const ResourceVariable& variable) {
  const int32_t handle = out_.resource();
  out_.add(tflite::Builtin::VAR_HANDLE, {}, {handle},
           {.variable = fmt::format("state_{}", &variable - variables_.data())});
  return handle;
}

void GraphWriter::assign(ResourceVariable& variable) {
  if (std::exchange(variable.is_assigned, true)) return;
  tensor_of(variable.state->current);
  const int32_t next = tensor_of(variable.state->next);
  out_.add(tflite::Builtin::ASSIGN_VARIABLE, {variable.handle, next}, {});
}

void GraphWriter::write_initializer() {
  if (variables_.empty()) return;
  const int32_t subgraph = out_.add_subgraph("initialize", [&] {
    for (const ResourceVariable& variable : variables_) {
      const int32_t handle = open(variable);
      out_.add(tflite::Builtin::ASSIGN_VARIABLE, {handle, out_.constant(variable.state->initial)}, {});
    }
  });
  out_.add(tflite::Builtin::CALL_ONCE, {}, {}, {.subgraph = subgraph});
}

void GraphWriter::write_node(const Node& node) {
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
  if (node.op.as<Loop>() != nullptr) {
    write_loop(out_, node, operands, diagnostics_);
  } else if (!write_signal_operator(out_, graph_, node, operands)) {
    write_operator(out_, node, operands);
  }
  // The sooner a new state is stored, the sooner its tensor's memory is free.
  for (ResourceVariable& variable : variables_) {
    if (has_tensor(variable.state->current) && has_tensor(variable.state->next)) assign(variable);
  }
}

void GraphWriter::write_output(const Port& output) {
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

void GraphWriter::write_state_updates() {
  for (ResourceVariable& variable : variables_) assign(variable);
}

}  // namespace firn::tflm
