// Follows TFLM's allocations through AllocateTensors(). What is kept for good grows from the arena's tail. The head
// holds temporaries during set-up, and the planned tensors afterwards.
#include <algorithm>

#include "emit/tflm/emit_tflm.h"
#include "emit/tflm/memory/offline_plan.h"
#include "plan/allocator.h"

namespace firn::tflm {
namespace {

// TFLM's structs on a 32-bit target.
constexpr int64_t kAllocatorsBytes = 128;
constexpr int64_t kSubgraphBytes = 8;
constexpr int64_t kEvalTensorBytes = 12;
constexpr int64_t kNodeBytes = 32;
constexpr int64_t kFullTensorBytes = 32;
constexpr int64_t kQuantizationBytes = 16;  // and 4 for each channel
constexpr int64_t kVariableBytes = 20;
constexpr int64_t kScratchRequestBytes = 12;
constexpr int64_t kSpareScratchRequests = 12;
constexpr int64_t kLifetimeBytes = 24;
constexpr int64_t kPlannerEntryBytes = 40;

class ArenaModel {
 public:
  ArenaModel(const tflite::Model& model, KernelSet kernels) : model_(model), kernels_(kernels) {}

  int64_t size() {
    allocate_structures();
    for (const tflite::Subgraph& graph : model_.subgraphs) {
      for (const tflite::Operator& op : graph.operators) prepare(graph, op);
    }
    const tflite::Subgraph& main = model_.subgraphs.front();
    tail_ += 4 * scratch_count_;
    for (const tflite::TensorInfo& tensor : main.tensors) {
      if (tensor.is_variable) keep(tensor_bytes(tensor));
    }
    const PlannedMemory planned = planned_memory(model_, kernels_);
    borrow(kLifetimeBytes * (tensor_count_ + scratch_count_) + kPlannerEntryBytes * planned.buffers +
           4 * std::ssize(model_.subgraphs) + 2 * kArenaAlignment);
    for (const std::vector<int32_t>* ports : {&main.inputs, &main.outputs}) {
      keep(4 * std::ssize(*ports));
      for (const int32_t port : *ports) tail_ += full_tensor_bytes(main.tensors[port]);
    }
    return plan::round_up(std::max(peak_, tail_ + planned.bytes), kArenaAlignment);
  }

 private:
  static int64_t full_tensor_bytes(const tflite::TensorInfo& tensor) {
    return kFullTensorBytes + (tensor.quant.empty() ? 0 : kQuantizationBytes + 4 * std::ssize(tensor.quant.scales));
  }

  void keep(int64_t bytes) { tail_ = plan::round_up(tail_ + bytes, kArenaAlignment); }
  void borrow(int64_t bytes) {
    peak_ = std::max(peak_, tail_ + kScratchRequestBytes * (scratch_count_ + kSpareScratchRequests) + bytes);
  }

  void allocate_structures() {
    if (const int64_t variables = variable_count(model_); variables > 0) {
      keep(kArenaAlignment);
      keep(kVariableBytes * variables + kArenaAlignment);
    }
    int64_t states = 0;
    for (const tflite::Subgraph& graph : model_.subgraphs) {
      tensor_count_ += std::ssize(graph.tensors);
      tail_ += kSubgraphBytes + kEvalTensorBytes * std::ssize(graph.tensors);
      for (const tflite::Operator& op : graph.operators) {
        const KernelMemory memory = kernel_memory(graph, op, kernels_);
        tail_ += kNodeBytes + plan::round_up(memory.options, 4);
        states += plan::round_up(memory.state, kArenaAlignment);
      }
    }
    keep(states);
  }

  void prepare(const tflite::Subgraph& graph, const tflite::Operator& op) {
    const KernelMemory memory = kernel_memory(graph, op, kernels_);
    for (const int64_t bytes : memory.tables) keep(bytes);
    if (op.code == tflite::Builtin::READ_VARIABLE) keep(tensor_bytes(graph.tensors[op.outputs[0]]));
    scratch_count_ += std::ssize(memory.scratch);
    int64_t operands = 0;
    for (const std::vector<int32_t>* tensors : {&op.inputs, &op.outputs}) {
      for (const int32_t index : *tensors)
        operands += index == tflite::kNoTensor ? 0 : full_tensor_bytes(graph.tensors[index]);
    }
    // Most kernels borrow each operand twice, and nothing is reused before the kernel returns.
    const bool borrows_once =
        op.code == tflite::Builtin::FULLY_CONNECTED || op.code == tflite::Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM;
    borrow((borrows_once ? 1 : 2) * operands + 4 * kFullTensorBytes);
  }

  const tflite::Model& model_;
  KernelSet kernels_;
  int64_t tail_ = kAllocatorsBytes;
  int64_t peak_ = 0;
  int64_t tensor_count_ = 0;
  int64_t scratch_count_ = 0;
};

}  // namespace

int64_t variable_count(const tflite::Model& model) {
  return std::ranges::count(model.subgraphs.front().operators, tflite::Builtin::VAR_HANDLE, &tflite::Operator::code);
}

ArenaSizes arena_sizes(const tflite::Model& model) {
  return {ArenaModel(model, KernelSet::reference).size(), ArenaModel(model, KernelSet::cmsis_dsp).size(),
          ArenaModel(model, KernelSet::cmsis_helium).size()};
}

}  // namespace firn::tflm
