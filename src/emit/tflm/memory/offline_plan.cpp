#include "emit/tflm/memory/offline_plan.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "emit/tflm/memory/timeline.h"
#include "formats/tflite/tflm_kernels.h"
#include "plan/occupancy.h"

namespace firn::tflm {
namespace {

/// For each tensor, its place in the arena.
using Offsets = std::vector<int32_t>;
constexpr int32_t kLeftToRuntime = -1;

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

PlannedMemory memory_with(const Timeline& timeline, Offsets offsets, KernelSet kernels) {
  std::vector<plan::Block> blocks = timeline.tensors();
  const std::vector<plan::Block> scratch = timeline.scratch(kernels);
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

/// Lets tensors lie in the block of another, whose lifetime grows.
class BlockSharing {
 public:
  BlockSharing(const Timeline& timeline, bool in_place)
      : blocks(timeline.tensors()), hosts(blocks.size()), timeline_(timeline) {
    std::iota(hosts.begin(), hosts.end(), 0);
    const std::vector<tflite::Subgraph>& subgraphs = timeline.model().subgraphs;
    for (size_t i = 0; i < subgraphs.size(); ++i) {
      for (const int32_t output : subgraphs[i].outputs)
        ++blocks[timeline.number(i, output)].last;  // so that the last operator spares it
    }
    for (const Timeline::Step& step : timeline.steps()) {
      const tflite::Builtin code = step.op->code;
      if (code == tflite::Builtin::WHILE) {
        share_loop_operands(step);
      } else if (code == tflite::Builtin::DYNAMIC_UPDATE_SLICE) {
        // It stores a step's result in a sequence that nothing else in the loop reads.
        lodge(timeline.number(step.subgraph, step.op->outputs[0]), timeline.number(step.subgraph, step.op->inputs[0]));
      } else if (code == tflite::Builtin::RESHAPE || (in_place && works_in_place(code))) {
        share_with_input(step);
      }
    }
  }

  std::vector<plan::Block> blocks;
  std::vector<size_t> hosts;  // the tensor whose block each one uses

 private:
  void lodge(size_t guest, size_t with) {
    hosts[guest] = hosts[with];
    blocks[hosts[with]].last = std::max(blocks[hosts[with]].last, blocks[guest].last);
    blocks[guest].bytes = 0;
  }

  void share_with_input(const Timeline::Step& step) {
    const tflite::Subgraph& graph = timeline_.model().subgraphs[step.subgraph];
    const int32_t output = step.op->outputs[0];
    const tflite::TensorInfo& result = graph.tensors[output];
    for (const int32_t input : step.op->inputs) {
      const size_t source = timeline_.number(step.subgraph, input);
      const plan::Block& host = blocks[hosts[source]];
      const bool may_overwrite = host.last == step.first && graph.tensors[input].shape == result.shape &&
                                 graph.tensors[input].type == result.type;
      // WHILE copies the body's outputs over its operands one by one, so none may be a view of another operand.
      const bool is_next_operand = step.subgraph != 0 && std::ranges::count(graph.outputs, output) != 0;
      const bool may_view = step.op->code == tflite::Builtin::RESHAPE && (!is_next_operand || host.last == step.first);
      if (host.bytes != 0 && (may_view || may_overwrite)) return lodge(timeline_.number(step.subgraph, output), source);
    }
  }

  /// TFLM copies no operand between tensors at one address.
  void share_loop_operands(const Timeline::Step& step) {
    const tflite::Operator& op = *step.op;
    const tflite::Subgraph& body = timeline_.model().subgraphs[op.options.second_subgraph];
    const auto host_of = [&](int32_t tensor) { return hosts[timeline_.number(step.subgraph, tensor)]; };
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const size_t result = timeline_.number(step.subgraph, op.outputs[i]);
      const size_t first = host_of(op.inputs[i]);
      const bool is_spent = blocks[first].last == step.last && std::ranges::count(op.inputs, first, host_of) == 1;
      blocks[result].last = std::max(blocks[result].last, step.last + 1);  // so that the body spares it
      if (blocks[first].bytes != 0 && (is_spent || body.outputs[i] == body.inputs[i])) lodge(result, first);
      for (const int32_t callee : {op.options.subgraph, op.options.second_subgraph}) {
        lodge(timeline_.number(callee, timeline_.model().subgraphs[callee].inputs[i]), result);
      }
    }
  }

  const Timeline& timeline_;
};

/// Scratch cannot be planned offline, but gaps can be left for that of `kernels`.
Offsets own_plan(const Timeline& timeline, bool in_place, KernelSet kernels) {
  const BlockSharing sharing(timeline, in_place);
  const std::vector<plan::Block>& blocks = sharing.blocks;
  std::vector<plan::Block> wanted = timeline.scratch(kernels);
  std::vector<size_t> positions(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    positions[i] = wanted.size();
    if (blocks[i].bytes > 0) wanted.push_back(blocks[i]);
  }
  const plan::Allocation allocation = plan::allocate(wanted);
  Offsets offsets;
  for (const size_t host : sharing.hosts) {
    offsets.push_back(blocks[host].bytes > 0 ? static_cast<int32_t>(allocation.offsets[positions[host]])
                                             : kLeftToRuntime);
  }
  return offsets;
}

std::vector<int64_t> head_sizes(const Timeline& timeline, const Offsets& offsets) {
  std::vector<int64_t> sizes;
  for (const KernelSet kernels : kKernelSets) sizes.push_back(memory_with(timeline, offsets, kernels).bytes);
  return sizes;
}

}  // namespace

void add_offline_plan(tflite::Model& model) {
  const Timeline timeline(model);
  const size_t count = timeline.tensors().size();
  int64_t total = 0;
  for (const plan::Block& block : timeline.tensors()) total += block.bytes;
  if (!std::in_range<int32_t>(total)) return;  // the offsets might not fit

  Offsets best(count, kLeftToRuntime);
  const std::vector<int64_t> limits = head_sizes(timeline, best);
  int64_t least = std::reduce(limits.begin(), limits.end()) + 1;
  for (const bool in_place : {true, false}) {
    for (const KernelSet kernels : kKernelSets) {
      Offsets offsets = own_plan(timeline, in_place, kernels);
      const std::vector<int64_t> sizes = head_sizes(timeline, offsets);
      const int64_t sum = std::reduce(sizes.begin(), sizes.end());
      if (sum >= least || !std::ranges::equal(sizes, limits, std::less_equal())) continue;
      least = sum;
      best = std::move(offsets);
    }
  }

  best.insert(best.begin(), {/*version=*/1, static_cast<int32_t>(model.subgraphs.size()), static_cast<int32_t>(count)});
  model.metadata[std::string(tflite::kPlanMetadata)].assign(reinterpret_cast<const char*>(best.data()),
                                                            best.size() * sizeof(int32_t));
}

PlannedMemory planned_memory(const tflite::Model& model, KernelSet kernels) {
  const Timeline timeline(model);
  Offsets offsets(timeline.tensors().size(), kLeftToRuntime);
  const auto stored = model.metadata.find(std::string(tflite::kPlanMetadata));
  if (stored != model.metadata.end() &&
      stored->second.size() >= (tflite::kPlanHeaderWords + offsets.size()) * sizeof(int32_t)) {
    std::memcpy(offsets.data(), &stored->second[tflite::kPlanHeaderWords * sizeof(int32_t)],
                offsets.size() * sizeof(int32_t));
  }
  return memory_with(timeline, offsets, kernels);
}

}  // namespace firn::tflm
