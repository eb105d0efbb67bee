#include "ir/op.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/interpreter.h"

namespace firn {
namespace {

/// The expansion alone, as a graph whose inputs are the node's.
Graph expansion_graph(const Op& op, Types inputs, Types outputs) {
  Builder b;
  Values arguments;
  for (const Type& type : inputs) arguments.push_back(b.input("", type));
  for (const Value result : op.expand(b, arguments, outputs)) b.output("", result);
  return b.finish();
}

}  // namespace

Values Op::expand(Builder& b, const Values& inputs, Types outputs) const {
  if (!is_composite() || inputs.empty()) throw internal_error("{} cannot be expanded", name());
  const Grid grid = traits().grid;
  for (const Value input : inputs) {
    if ((grid == Grid::none || grid == Grid::parts) && input.type().is_quantized()) {
      throw error("bad-type", "{} does not take {}", name(), to_string(input.type()));
    }
  }
  Values results;
  self_->expand(b, inputs, (outputs.empty() ? inputs[0].type() : outputs[0]).element(), results);
  return results;
}

std::vector<Type> Op::expanded_types(Types inputs) const {
  return types_of(values_of(expansion_graph(*this, inputs, {}).outputs()));
}

void Op::evaluate_expanded(Tensors inputs, std::span<Tensor> outputs) const {
  const auto types = [](Tensors tensors) {
    std::vector<Type> all;
    for (const Tensor& tensor : tensors) all.push_back(tensor.type());
    return all;
  };
  std::ranges::move(Interpreter(expansion_graph(*this, types(inputs), types(outputs))).run(inputs), outputs.begin());
}

int64_t Op::expanded_macs(Types inputs, Types outputs) const { return expansion_graph(*this, inputs, outputs).macs(); }

}  // namespace firn
