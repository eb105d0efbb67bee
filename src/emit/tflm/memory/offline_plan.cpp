#include "emit/tflm/memory/offline_plan.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "plan/occupancy.h"

namespace firn::tflm {
namespace {

/// For each tensor, its place in the arena.
using Offsets = std::vector<int32_t>;
constexpr int32_t kLeftToRuntime = -1;
constexpr size_t kPlanHeaderWords = 3;

plan::Block arena_block(int64_t bytes, int64_t moment) {
  return {plan::round_up(bytes, kArenaAlignment), moment, moment, kArenaAlignment};
}

/// For each tensor; empty unless it lies in the arena's head. Operator i runs at moment i + 1.
std::vector<plan::Block> tensor_blocks(const tflite::Subgraph& graph) {
  std::vector<plan::Block> blocks(graph.tensors.size());
  for (const int32_t input : graph.inputs) blocks[input] = arena_block(tensor_bytes(graph.tensors[input]), 0);
  int64_t moment = 0;
  for (const tflite::Operator& op : graph.operators) {
    ++moment;
    for (const int32_t output : op.outputs) blocks[output] = arena_block(tensor_bytes(graph.tensors[output]), moment);
    for (const int32_t input : op.inputs) {
      if (input != tflite::kNoTensor) blocks[input].last = moment;
    }
  }
  for (const int32_t output : graph.outputs) blocks[output].last = moment;
  return blocks;
}

std::vector<plan::Block> scratch_blocks(const tflite::Subgraph& graph, KernelSet kernels) {
  std::vector<plan::Block> blocks;
  int64_t moment = 0;
  for (const tflite::Operator& op : graph.operators) {
    ++moment;
    for (const int64_t bytes : kernel_memory(graph, op, kernels).scratch) blocks.push_back(arena_block(bytes, moment));
  }
  return blocks;
}

/// TFLM places what is left to it largest first, the later of two equals first, each in the lowest gap.
int64_t complete_as_tflm(const std::vector<plan::Block>& blocks, Offsets& offsets) {
  offsets.resize(blocks.size(), kLeftToRuntime);
  plan::Occupancy occupancy(blocks);
  int64_t end = 0;
  const auto place = [&](size_t i) {
    occupancy.take(blocks[i], offsets[i]);
    end = std::max(end, offsets[i] + blocks[i].bytes);
  };
  std::vector<size_t> waiting;
  for (size_t i = blocks.size(); i-- > 0;) {
    if (blocks[i].bytes == 0) continue;
    if (offsets[i] == kLeftToRuntime) {
      waiting.push_back(i);
    } else {
      place(i);
    }
  }
  std::ranges::stable_sort(waiting, std::greater(), [&](size_t i) { return blocks[i].bytes; });
  for (const size_t i : waiting) {
    offsets[i] = static_cast<int32_t>(occupancy.lowest_offset(blocks[i]));
    place(i);
  }
  return end;
}

PlannedMemory memory_with(const tflite::Subgraph& graph, Offsets offsets, KernelSet kernels) {
  std::vector<plan::Block> blocks = tensor_blocks(graph);
  const std::vector<plan::Block> scratch = scratch_blocks(graph, kernels);
  blocks.insert(blocks.end(), scratch.begin(), scratch.end());
  return {complete_as_tflm(blocks, offsets),
          std::ranges::count_if(blocks, [](const plan::Block& block) { return block.bytes > 0; })};
}

/// Each of these writes an element only after reading the same one of each input that has the result's shape.
bool works_in_place(tflite::Builtin code) {
  using enum tflite::Builtin;
  static constexpr tflite::Builtin kCodes[] = {
      ABS, ADD, DIV,   ELU,      EXP,  HARD_SWISH, LEAKY_RELU, LOG,  LOGISTIC,           MAXIMUM, MINIMUM,
      MUL, NEG, PRELU, QUANTIZE, RELU, RELU6,      RSQRT,      SQRT, SQUARED_DIFFERENCE, SUB,     TANH};
  return std::ranges::count(kCodes, code) != 0;
}

/// Lets results share their input's block, whose lifetime grows. Returns the tensor whose block each one uses.
std::vector<size_t> share_blocks(const tflite::Subgraph& graph, std::vector<plan::Block>& blocks, bool in_place) {
  std::vector<size_t> hosts(blocks.size());
  std::iota(hosts.begin(), hosts.end(), 0);
  for (const int32_t output : graph.outputs) ++blocks[output].last;  // so that the last operator spares it
  for (const tflite::Operator& op : graph.operators) {
    const bool is_view = op.code == tflite::Builtin::RESHAPE;
    if (!is_view && !(in_place && works_in_place(op.code))) continue;
    const tflite::TensorInfo& result = graph.tensors[op.outputs[0]];
    plan::Block& guest = blocks[op.outputs[0]];
    for (const int32_t input : op.inputs) {
      plan::Block& host = blocks[hosts[input]];
      const tflite::TensorInfo& source = graph.tensors[input];
      const bool may_overwrite = host.last == guest.first && source.shape == result.shape && source.type == result.type;
      if (host.bytes == 0 || !(is_view || may_overwrite)) continue;
      host.last = std::max(host.last, guest.last);
      hosts[op.outputs[0]] = hosts[input];
      guest.bytes = 0;
      break;
    }
  }
  return hosts;
}

/// Scratch cannot be planned offline, but gaps can be left for that of `kernels`.
Offsets own_plan(const tflite::Subgraph& graph, bool in_place, KernelSet kernels) {
  std::vector<plan::Block> blocks = tensor_blocks(graph);
  const std::vector<size_t> hosts = share_blocks(graph, blocks, in_place);
  std::vector<plan::Block> wanted = scratch_blocks(graph, kernels);
  std::vector<size_t> positions(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    positions[i] = wanted.size();
    if (blocks[i].bytes > 0) wanted.push_back(blocks[i]);
  }
  const plan::Allocation allocation = plan::allocate(wanted);
  Offsets offsets;
  for (const size_t host : hosts) {
    offsets.push_back(blocks[host].bytes > 0 ? static_cast<int32_t>(allocation.offsets[positions[host]])
                                             : kLeftToRuntime);
  }
  return offsets;
}

std::vector<int64_t> head_sizes(const tflite::Subgraph& graph, const Offsets& offsets) {
  std::vector<int64_t> sizes;
  for (const KernelSet kernels : kKernelSets) sizes.push_back(memory_with(graph, offsets, kernels).bytes);
  return sizes;
}

}  // namespace

void add_offline_plan(tflite::Model& model) {
  const tflite::Subgraph& graph = model.subgraphs.front();
  int64_t total = 0;
  for (const plan::Block& block : tensor_blocks(graph)) total += block.bytes;
  if (!std::in_range<int32_t>(total)) return;  // the offsets might not fit

  Offsets best(graph.tensors.size(), kLeftToRuntime);
  const std::vector<int64_t> limits = head_sizes(graph, best);
  int64_t least = std::reduce(limits.begin(), limits.end()) + 1;
  for (const bool in_place : {true, false}) {
    for (const KernelSet kernels : kKernelSets) {
      Offsets offsets = own_plan(graph, in_place, kernels);
      const std::vector<int64_t> sizes = head_sizes(graph, offsets);
      const int64_t sum = std::reduce(sizes.begin(), sizes.end());
      if (sum >= least || !std::ranges::equal(sizes, limits, std::less_equal())) continue;
      least = sum;
      best = std::move(offsets);
    }
  }

  size_t count = 0;
  for (const tflite::Subgraph& each : model.subgraphs) count += each.tensors.size();
  best.resize(count, kLeftToRuntime);
  best.insert(best.begin(), {/*version=*/1, static_cast<int32_t>(model.subgraphs.size()), static_cast<int32_t>(count)});
  model.metadata[std::string(kPlanMetadata)].assign(reinterpret_cast<const char*>(best.data()),
                                                    best.size() * sizeof(int32_t));
}

PlannedMemory planned_memory(const tflite::Model& model, KernelSet kernels) {
  const tflite::Subgraph& graph = model.subgraphs.front();
  Offsets offsets(graph.tensors.size(), kLeftToRuntime);
  const auto stored = model.metadata.find(std::string(kPlanMetadata));
  if (stored != model.metadata.end() &&
      stored->second.size() >= (kPlanHeaderWords + offsets.size()) * sizeof(int32_t)) {
    std::memcpy(offsets.data(), &stored->second[kPlanHeaderWords * sizeof(int32_t)], offsets.size() * sizeof(int32_t));
  }
  return memory_with(graph, offsets, kernels);
}

}  // namespace firn::tflm
