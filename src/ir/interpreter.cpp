#include "ir/interpreter.h"

#include <algorithm>

#include "ir/loop.h"

namespace firn {
namespace {

/// The values of one invocation. Each is released after its last reader.
class Frame {
 public:
  Frame(const Graph& graph, const Probe& probe) : graph_(graph), probe_(probe), tensors_(graph.value_count()) {}

  void set(Value value, Tensor tensor) {
    if (probe_) probe_(graph_, value, tensor);
    tensors_[value.id()] = std::move(tensor);
  }

  [[nodiscard]] const Tensor& get(Value value) const {
    return value.constant() != nullptr ? *value.constant() : *tensors_[value.id()];
  }

  void execute(const Node& node) {
    std::vector<Tensor> inputs;
    for (const Value input : node.inputs) inputs.push_back(get(input));
    std::vector<Tensor> outputs;
    for (const Value output : node.outputs) outputs.emplace_back(output.type());
    try {
      if (const Loop* loop = node.op.as<Loop>()) {
        run_loop(*loop, inputs, outputs, probe_);
      } else {
        node.op.evaluate(inputs, outputs);
      }
    } catch (Diagnostic& problem) {
      throw problem.at(node.origin);
    }
    for (size_t i = 0; i < outputs.size(); ++i) set(node.outputs[i], std::move(outputs[i]));
    for (const Value input : node.inputs) {
      if (graph_.readers(input).back() == &node && !graph_.is_result(input)) tensors_[input.id()].reset();
    }
  }

 private:
  const Graph& graph_;
  const Probe& probe_;
  std::vector<std::optional<Tensor>> tensors_;
};

}  // namespace

Interpreter::Interpreter(Graph graph) : graph_(std::move(graph)) { reset(); }

void Interpreter::reset() {
  state_.clear();
  for (const State& state : graph_.states()) state_.push_back(state.initial);
}

std::vector<Tensor> Interpreter::run(Tensors inputs, const Probe& probe) {
  if (inputs.size() != graph_.inputs().size()) {
    throw error("bad-input", "the model has {} inputs, but got {}", graph_.inputs().size(), inputs.size());
  }
  Frame frame(graph_, probe);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph_.inputs()[i];
    if (inputs[i].dtype() != port.value.dtype() || inputs[i].shape() != port.value.shape()) {
      throw error("bad-input", "the input \"{}\" is {}, but got {}", port.name, to_string(port.value.type()),
                  to_string(inputs[i].type()));
    }
    frame.set(port.value, inputs[i].viewed_as(port.value.type()));
  }
  for (size_t i = 0; i < state_.size(); ++i) frame.set(graph_.states()[i].current, state_[i]);
  for (const Node* node : graph_.nodes()) frame.execute(*node);
  for (size_t i = 0; i < state_.size(); ++i) state_[i] = frame.get(graph_.states()[i].next);
  std::vector<Tensor> outputs;
  for (const Port& port : graph_.outputs()) outputs.push_back(frame.get(port.value));
  return outputs;
}

void run_loop(const Loop& loop, Tensors inputs, std::span<Tensor> outputs, const Probe& probe) {
  Interpreter body(loop.body);
  std::vector<Tensor> arguments(inputs.begin(), inputs.end());
  for (int64_t turn = 0; turn < loop.steps; ++turn) {
    const int64_t step = loop.reverse ? loop.steps - 1 - turn : turn;
    for (size_t i = loop.carried; i < loop.carried + loop.scanned; ++i) {
      const Type& slice = loop.body.inputs()[i].value.type();
      arguments[i] = Tensor::from_bytes(slice, inputs[i].bytes().substr(step * slice.bytes(), slice.bytes()));
    }
    const std::vector<Tensor> results = body.run(arguments, probe);
    std::copy_n(results.begin(), loop.carried, arguments.begin());
    for (size_t i = loop.carried; i < results.size(); ++i) {
      const std::string_view bytes = results[i].bytes();
      std::ranges::copy(bytes, outputs[i].mutable_bytes().data() + step * bytes.size());
    }
  }
  for (size_t i = 0; i < loop.carried; ++i) outputs[i] = arguments[i].viewed_as(outputs[i].type());
}

}  // namespace firn
