#include "emit/tflm/memory/timeline.h"

namespace firn::tflm {
namespace {

plan::Block arena_block(int64_t bytes, int64_t moment) {
  return {plan::round_up(bytes, kArenaAlignment), moment, moment, kArenaAlignment};
}

}  // namespace

Timeline::Timeline(const tflite::Model& model) : model_(model) {
  for (const tflite::Subgraph& graph : model.subgraphs) {
    first_numbers_.push_back(tensors_.size());
    tensors_.resize(tensors_.size() + graph.tensors.size());
  }
  visit(0);
}

void Timeline::visit(size_t subgraph) {
  const tflite::Subgraph& graph = model_.subgraphs[subgraph];
  const auto create = [&](const std::vector<int32_t>& tensors) {
    for (const int32_t tensor : tensors)
      tensors_[number(subgraph, tensor)] = arena_block(tensor_bytes(graph.tensors[tensor]), now_);
  };
  const auto use = [&](const std::vector<int32_t>& tensors) {
    for (const int32_t tensor : tensors) {
      if (tensor != tflite::kNoTensor) tensors_[number(subgraph, tensor)].last = now_;
    }
  };
  create(graph.inputs);
  for (const tflite::Operator& op : graph.operators) {
    const size_t step = steps_.size();
    steps_.push_back({subgraph, &op, ++now_, 0});
    create(op.outputs);
    // No operator calls the first subgraph, so 0 is none.
    for (const int32_t callee : {op.options.subgraph, op.options.second_subgraph}) {
      if (callee == 0) continue;
      ++now_;
      visit(callee);
    }
    use(op.inputs);
    use(op.outputs);
    steps_[step].last = now_;
  }
  use(graph.outputs);
}

std::vector<plan::Block> Timeline::scratch(KernelSet kernels) const {
  std::vector<std::vector<plan::Block>> by_subgraph(model_.subgraphs.size());
  for (const Step& step : steps_) {
    for (const int64_t bytes : kernel_memory(model_.subgraphs[step.subgraph], *step.op, kernels).scratch) {
      by_subgraph[step.subgraph].push_back(arena_block(bytes, step.first));
    }
  }
  std::vector<plan::Block> blocks;
  for (const std::vector<plan::Block>& some : by_subgraph) blocks.insert(blocks.end(), some.begin(), some.end());
  return blocks;
}

}  // namespace firn::tflm
