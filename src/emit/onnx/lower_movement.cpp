#include "emit/onnx/lower.h"
#include "ops/movement.h"

namespace firn::onnx {
namespace {

std::string write_slice(NodeWriter& out, const ops::Slice& op, const std::string& x, const Shape& input) {
  Shape starts;
  Shape ends;
  Axes axes;
  Shape steps;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (op.starts[axis] == 0 && op.sizes[axis] == input[axis]) continue;
    const int64_t step = op.steps[axis];
    const int64_t end = op.starts[axis] + (op.sizes[axis] - 1) * step + (step > 0 ? 1 : -1);
    starts.push_back(op.starts[axis]);
    ends.push_back(end < 0 ? INT64_MIN : end);  // -1 would count from the end
    axes.push_back(axis);
    steps.push_back(step);
  }
  if (axes.empty()) return out.add("Identity", {x});
  return out.add("Slice", {x, out.ints(starts), out.ints(ends), out.ints(axes), out.ints(steps)});
}

/// ONNX's Pad has no such mode.
std::string write_symmetric_pad(NodeWriter& out, const ops::Pad& op, std::string x, const Shape& input) {
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (op.before[axis] + op.after[axis] == 0) continue;
    const int64_t period = 2 * input[axis];
    std::vector<int64_t> indices;
    for (int64_t i = -op.before[axis]; i < input[axis] + op.after[axis]; ++i) {
      const int64_t phase = (i % period + period) % period;
      indices.push_back(std::min(phase, period - 1 - phase));
    }
    x = out.add("Gather", {x, out.ints(indices)}, {int_attribute("axis", axis)});
  }
  return out.add("Identity", {x});
}

std::string write_pad(NodeWriter& out, const ops::Pad& op, const std::string& x, const Shape& input, DType dtype) {
  if (op.mode == ops::Pad::Mode::symmetric) return write_symmetric_pad(out, op, x, input);
  Shape amounts = op.before;
  amounts.insert(amounts.end(), op.after.begin(), op.after.end());
  if (op.mode == ops::Pad::Mode::reflect)
    return out.add("Pad", {x, out.ints(amounts)}, {text_attribute("mode", "reflect")});
  return out.add("Pad", {x, out.ints(amounts), out.scalar(op.value, dtype)});
}

}  // namespace

std::string lower_movement(NodeWriter& out, const Node& node, const Names& inputs, DType dtype) {
  const Op& op = node.op;
  const std::string& x = inputs[0];
  if (op.as<ops::Reshape>() != nullptr) return out.add("Reshape", {x, out.ints(node.output().shape())});
  if (op.as<ops::Broadcast>() != nullptr) return out.add("Expand", {x, out.ints(node.output().shape())});
  if (const auto* transpose = op.as<ops::Transpose>()) {
    return out.add("Transpose", {x}, {ints_attribute("perm", transpose->permutation)});
  }
  if (const auto* slice = op.as<ops::Slice>()) return write_slice(out, *slice, x, node.inputs[0].shape());
  if (const auto* concat = op.as<ops::Concat>())
    return out.add("Concat", inputs, {int_attribute("axis", concat->axis)});
  if (const auto* gather = op.as<ops::Gather>())
    return out.add("Gather", inputs, {int_attribute("axis", gather->axis)});
  if (const auto* pad = op.as<ops::Pad>()) return write_pad(out, *pad, x, node.inputs[0].shape(), dtype);
  return "";
}

}  // namespace firn::onnx
