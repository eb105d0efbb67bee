#include "quantize/lowering/trace.h"

#include "quantize/parallel.h"

namespace firn::quantize {

const Batch& Trace::of(Value value) {
  if (const Batch* given = find_entry(given_, value)) return *given;
  if (!computed_.contains(value)) {
    if (const Tensor* constant = value.constant()) return computed_[value] = Batch(examples_, *constant);
    compute(*value.producer());
  }
  return computed_.at(value);
}

void Trace::keep_only(const ValueSet& live) {
  std::erase_if(computed_, [&](const auto& entry) { return !live.contains(entry.first); });
}

void Trace::compute(const Node& node) {
  std::vector<const Batch*> operands;
  for (const Value input : node.inputs) operands.push_back(input.constant() != nullptr ? nullptr : &of(input));
  std::vector<Batch> results(node.outputs.size(), Batch(examples_));
  // Allocating here keeps the tensors in one thread's heap, where freed ones are used again.
  for (size_t k = 0; k < results.size(); ++k) {
    for (Tensor& tensor : results[k]) tensor = Tensor(node.outputs[k].type());
  }
  parallel_for(static_cast<int64_t>(examples_), threads_, [&](int64_t example) {
    std::vector<Tensor> inputs;
    for (size_t k = 0; k < operands.size(); ++k) {
      inputs.push_back(operands[k] != nullptr ? (*operands[k])[example] : *node.inputs[k].constant());
    }
    std::vector<Tensor> outputs;
    outputs.reserve(results.size());
    for (Batch& result : results) outputs.push_back(std::move(result[example]));
    try {
      node.op.evaluate(inputs, outputs);
    } catch (Diagnostic& problem) {
      throw problem.at(node.origin);
    }
    for (size_t k = 0; k < results.size(); ++k) results[k][example] = std::move(outputs[k]);
  });
  for (size_t k = 0; k < results.size(); ++k) computed_[node.outputs[k]] = std::move(results[k]);
}

}  // namespace firn::quantize
