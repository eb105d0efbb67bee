#include "import/common/lanes.h"

#include <algorithm>

#include "ops/fused_recurrent.h"
#include "ops/matrix.h"
#include "ops/movement.h"

namespace firn {
namespace {

constexpr int64_t kNoAxis = -1;

/// An axis of the results that comes from one axis of some inputs, element for element.
struct Strand {
  Axes inputs;
  Axes outputs;
};

Strand first_input_strand(const Node& node, int64_t from, int64_t to) {
  Strand strand{Axes(node.inputs.size(), kNoAxis), Axes(node.outputs.size(), to)};
  strand.inputs[0] = from;
  return strand;
}

Strand broadcast_strand(const Node& node, int64_t axis) {
  Strand strand{{}, {axis}};
  for (const Value input : node.inputs) {
    const int64_t own = axis - (node.output().rank() - input.rank());
    strand.inputs.push_back(own >= 0 && input.size(own) == node.output().size(axis) ? own : kNoAxis);
  }
  return strand;
}

Strand matmul_strand(const Node& node, const ops::MatMul& op, int64_t axis) {
  const int64_t from_end = node.output().rank() - axis;
  if (from_end == 2) return {{node.inputs[0].rank() - 2, kNoAxis}, {axis}};
  if (from_end == 1) return {{kNoAxis, node.inputs[1].rank() - (op.transpose_b ? 2 : 1)}, {axis}};
  return broadcast_strand(node, axis);
}

Strand gather_strand(const Node& node, const ops::Gather& op, int64_t axis) {
  const int64_t indexed = node.inputs[1].rank();
  if (axis < op.axis) return {{axis, kNoAxis}, {axis}};
  return {axis < op.axis + indexed ? Axes{kNoAxis, axis - op.axis} : Axes{axis - indexed + 1, kNoAxis}, {axis}};
}

/// Along the batch of an operator whose inputs from `first_state` on, and results after the first, are its state.
Strand recurrent_strand(const Node& node, int64_t batch_axis, size_t first_state) {
  Strand strand = first_input_strand(node, batch_axis, 0);
  std::fill(strand.inputs.begin() + static_cast<ptrdiff_t>(first_state), strand.inputs.end(), 0);
  strand.outputs[0] = batch_axis;
  return strand;
}

/// That which ends in `axis` of the first result.
std::optional<Strand> strand_into(const Node& node, int64_t axis) {
  if (const auto* op = node.op.as<ops::Transpose>()) return first_input_strand(node, op->permutation[axis], axis);
  if (const auto* op = node.op.as<ops::MatMul>()) return matmul_strand(node, *op, axis);
  if (const auto* op = node.op.as<ops::Gather>()) return gather_strand(node, *op, axis);
  if (const auto* op = node.op.as<ops::IntegerLstm>(); op != nullptr && axis == (op->time_major ? 1 : 0)) {
    return recurrent_strand(node, axis, ops::IntegerLstm::kHidden);
  }
  if (node.op.as<ops::IntegerSvdf>() != nullptr && axis == 0)
    return recurrent_strand(node, 0, ops::IntegerSvdf::kMemory);
  if (node.op.as<ops::Broadcast>() != nullptr || node.op.traits().reach == Reach::broadcast) {
    return broadcast_strand(node, axis);
  }
  if (!node.keeps_apart(axis)) return std::nullopt;
  if (node.op.as<ops::Concat>() != nullptr) return Strand{Axes(node.inputs.size(), axis), {axis}};
  return first_input_strand(node, axis, axis);
}

/// Nothing if the lanes end up across two axes.
MaybeLanes reshaped_lanes(const Shape& from, const Shape& to, const Lanes& lanes) {
  const int64_t stride = strides_of(from)[lanes.axis] * lanes.width;
  const Shape strides = strides_of(to);
  for (int64_t axis = 0; axis < std::ssize(to) && element_count(to) > 0; ++axis) {
    if (stride % strides[axis] == 0 && to[axis] * strides[axis] % (stride * lanes.count) == 0) {
      return Lanes{axis, lanes.count, stride / strides[axis]};
    }
  }
  return std::nullopt;
}

}  // namespace

bool shows_its_lanes(const Node& node) {
  return node.op.traits().reach != Reach::whole || node.op.as<ops::IntegerLstm>() != nullptr ||
         node.op.as<ops::IntegerSvdf>() != nullptr;
}

std::optional<LaneFlow> follow_lanes(const Node& node, const std::vector<MaybeLanes>& given) {
  const Lanes lanes = **std::ranges::find_if(given, [](const MaybeLanes& each) { return each.has_value(); });
  if (node.op.as<ops::Reshape>() != nullptr) {
    const MaybeLanes result = reshaped_lanes(node.inputs[0].shape(), node.output().shape(), lanes);
    return result ? std::optional(LaneFlow{given, {result}}) : std::nullopt;
  }
  const auto along = [&](const Axes& axes) {
    std::vector<MaybeLanes> all;
    for (const int64_t axis : axes)
      all.push_back(axis == kNoAxis ? MaybeLanes() : Lanes{axis, lanes.count, lanes.width});
    return all;
  };
  for (int64_t axis = 0; axis < node.output().rank(); ++axis) {
    const std::optional<Strand> strand = strand_into(node, axis);
    if (!strand) continue;
    LaneFlow flow{along(strand->inputs), along(strand->outputs)};
    const auto agrees = [](const MaybeLanes& known, const MaybeLanes& needed) { return !known || known == needed; };
    if (std::ranges::equal(given, flow.inputs, agrees)) return flow;
  }
  return std::nullopt;
}

}  // namespace firn
