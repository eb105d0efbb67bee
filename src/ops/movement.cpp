#include "ops/movement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/detail/checks.h"
#include "ops/stored.h"
#include "ops/strides.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

std::string listed(const Shape& numbers) { return "[" + join(numbers, ",") + "]"; }

void expect_one_per_axis(std::string_view op, std::string_view what, const Shape& numbers, const Type& input) {
  if (std::ssize(numbers) != input.rank()) {
    throw error("bad-attribute", "{} has the {} {} for a tensor of rank {}", op, what, listed(numbers), input.rank());
  }
}

/// Whether `size` indices from `start`, `step` apart, all lie in [0, limit).
bool slice_fits(int64_t start, int64_t size, int64_t step, int64_t limit) {
  if (size == 0) return true;
  if (size < 0 || size > limit || start < 0 || start >= limit || step == 0) return false;
  if (size == 1) return true;
  if (step < -limit || step > limit) return false;
  const int64_t last = start + (size - 1) * step;
  return last >= 0 && last < limit;
}

Quant sliced_quant(const Slice& slice, const Quant& quant) {
  if (!quant.per_axis()) return quant;
  const int64_t axis = quant.axis;
  if (slice.sizes[axis] == 0) return Quant::uniform(quant.scale(), quant.zero_point());
  Quant result{.axis = slice.sizes[axis] > 1 ? axis : 0};
  for (int64_t i = 0; i < slice.sizes[axis]; ++i) {
    const int64_t index = slice.starts[axis] + i * slice.steps[axis];
    result.scales.push_back(quant.scales[index]);
    result.zero_points.push_back(quant.zero_points[index]);
  }
  return result;
}

/// Fills the margins of one axis from the cells between them. Done for each axis in turn, this fills the corners too.
void mirror_margins(const Pad& pad, size_t axis, Tensor& padded) {
  const int64_t skip = pad.mode == Pad::Mode::reflect ? 1 : 0;
  const Shape strides = strides_of(padded.shape());
  Shape backwards = strides;
  backwards[axis] = -strides[axis];
  const int64_t start = pad.before[axis];
  const int64_t end = padded.shape()[axis] - pad.after[axis];
  Shape margin = padded.shape();
  margin[axis] = pad.before[axis];
  copy_block(margin, padded, {(2 * start - 1 + skip) * strides[axis], backwards}, padded, {0, strides});
  margin[axis] = pad.after[axis];
  copy_block(margin, padded, {(end - 1 - skip) * strides[axis], backwards}, padded, {end * strides[axis], strides});
}

}  // namespace

std::string Reshape::attributes() const { return listed(shape); }

Type Reshape::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  if (element_count(shape) != input.count()) {
    throw error("bad-shape", "cannot reshape {} ({} elements) to {} ({} elements)", to_string(input.shape),
                input.count(), to_string(shape), element_count(shape))
        .help("check the shape of the model's input");
  }
  Type result = input.with_shape(shape);
  if (!input.quant.per_axis()) return result;
  const AroundAxis before = around_axis(input.shape, input.quant.axis);
  for (result.quant.axis = 0; result.quant.axis < result.rank(); ++result.quant.axis) {
    const AroundAxis after = around_axis(shape, result.quant.axis);
    if (after.outer == before.outer && after.size == before.size) return result;
  }
  if (input.is_float()) return {DType::f32, shape};
  throw error("bad-quantization", "reshaping {} to {} loses the axis of its scales", to_string(input), to_string(shape))
      .help("quantize the tensor after the reshape");
}

void Reshape::evaluate(Tensors inputs, Tensor& output) const { output = inputs[0].viewed_as(output.type()); }

std::string Transpose::attributes() const { return listed(permutation); }

Type Transpose::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  Axes axes(input.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(permutation, axes)) {
    throw error("bad-attribute", "{} is not a permutation of the axes of {}", listed(permutation), to_string(input));
  }
  Type result = input;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    result.shape[axis] = input.shape[permutation[axis]];
    if (input.quant.per_axis() && permutation[axis] == input.quant.axis) result.quant.axis = axis;
  }
  return result;
}

void Transpose::evaluate(Tensors inputs, Tensor& output) const {
  const Shape strides = strides_of(inputs[0].shape());
  StridedView from;
  for (const int64_t axis : permutation) from.strides.push_back(strides[axis]);
  copy_block(output.shape(), inputs[0], from, output, {0, strides_of(output.shape())});
}

std::string Slice::attributes() const {
  return fmt::format("starts={} sizes={} steps={}", listed(starts), listed(sizes), listed(steps));
}

Traits Slice::traits() const {
  Traits traits{Grid::picked, Reach::axes};
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    if (starts[axis] != 0 || steps.at(axis) != 1) traits.axes |= axis_bit(axis);
  }
  return traits;
}

Type Slice::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  expect_one_per_axis(kName, "starts", starts, input);
  expect_one_per_axis(kName, "sizes", sizes, input);
  expect_one_per_axis(kName, "steps", steps, input);
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (!slice_fits(starts[axis], sizes[axis], steps[axis], input.shape[axis])) {
      throw error("bad-shape", "a slice of {} elements from index {} in steps of {} does not fit axis {} of {}",
                  sizes[axis], starts[axis], steps[axis], axis, to_string(input.shape));
    }
  }
  return {input.dtype, sizes, sliced_quant(*this, input.quant)};
}

void Slice::evaluate(Tensors inputs, Tensor& output) const {
  if (output.count() == 0) return;
  StridedView from{0, strides_of(inputs[0].shape())};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    from.offset += starts[axis] * from.strides[axis];
    if (sizes[axis] > 1) from.strides[axis] *= steps[axis];
  }
  copy_block(sizes, inputs[0], from, output, {0, strides_of(sizes)});
}

std::string Concat::attributes() const { return fmt::format("axis={}", axis); }

Type Concat::infer(Types inputs) const {
  if (inputs.empty()) throw error("bad-node", "concat has no inputs");
  expect_axis(kName, axis, inputs[0]);
  expect_per_tensor(kName, inputs[0]);
  Shape shape = inputs[0].shape;
  int64_t total = 0;
  for (const Type& input : inputs) {
    expect_same_element(kName, inputs[0], input);
    if (input.shape.size() == shape.size()) shape[axis] = input.shape[axis];
    if (input.shape != shape) {
      throw error("bad-shape", "concat cannot join {} and {} along axis {}", to_string(inputs[0].shape),
                  to_string(input.shape), axis)
          .help("the sizes along all other axes must be equal");
    }
    total += shape[axis];
  }
  shape[axis] = total;
  return result_like(inputs[0], std::move(shape));
}

void Concat::evaluate(Tensors inputs, Tensor& output) const {
  StridedView to{0, strides_of(output.shape())};
  for (const Tensor& input : inputs) {
    copy_block(input.shape(), input, {0, strides_of(input.shape())}, output, to);
    to.offset += input.shape()[axis] * to.strides[axis];
  }
}

std::string Pad::attributes() const {
  const std::string fill = mode == Mode::constant  ? fmt::format("value={}", value)
                           : mode == Mode::reflect ? "reflect"
                                                   : "symmetric";
  return fmt::format("before={} after={} {}", listed(before), listed(after), fill);
}

Traits Pad::traits() const {
  Traits traits{Grid::picked, Reach::axes};
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] != 0 || after.at(axis) != 0) traits.axes |= axis_bit(axis);
  }
  return traits;
}

Type Pad::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  expect_per_tensor(kName, input);
  expect_one_per_axis(kName, "amounts", before, input);
  expect_one_per_axis(kName, "amounts", after, input);
  Shape shape = input.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t mirrored = std::max<int64_t>(shape[axis] - (mode == Mode::reflect ? 1 : 0), 0);
    const int64_t most = mode == Mode::constant ? limits::kTensorBytes : mirrored;
    if (std::min(before[axis], after[axis]) < 0 || std::max(before[axis], after[axis]) > most) {
      throw error("bad-attribute", "pad adds {} and {} cells to axis {} of {}; each amount must be 0 to {}",
                  before[axis], after[axis], axis, to_string(input.shape), most);
    }
    shape[axis] += before[axis] + after[axis];
  }
  return result_like(input, std::move(shape));
}

void Pad::evaluate(Tensors inputs, Tensor& output) const {
  const Type type = output.type();
  output = Tensor::filled(type, type.is_float() ? value : static_cast<double>(stored_value(value, type)));
  StridedView to{0, strides_of(type.shape)};
  to.offset = std::inner_product(before.begin(), before.end(), to.strides.begin(), int64_t{0});
  copy_block(inputs[0].shape(), inputs[0], {0, strides_of(inputs[0].shape())}, output, to);
  if (mode == Mode::constant) return;
  for (size_t axis = 0; axis < before.size(); ++axis) mirror_margins(*this, axis, output);
}

std::string Broadcast::attributes() const { return listed(shape); }

Type Broadcast::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_per_tensor(kName, inputs[0]);
  if (broadcast_shapes(inputs[0].shape, shape) != shape) {
    throw error("bad-shape", "cannot broadcast {} to {}", to_string(inputs[0].shape), to_string(shape));
  }
  return result_like(inputs[0], shape);
}

void Broadcast::evaluate(Tensors inputs, Tensor& output) const {
  copy_block(shape, inputs[0], {0, broadcast_strides(inputs[0].shape(), shape)}, output, {0, strides_of(shape)});
}

std::string Gather::attributes() const { return fmt::format("axis={}", axis); }

Type Gather::infer(Types inputs) const {
  expect_inputs(kName, inputs, 2);
  const Type& indices = inputs[1];
  expect_axis(kName, axis, inputs[0]);
  expect_per_tensor(kName, inputs[0]);
  if (indices.dtype != DType::i32 && indices.dtype != DType::i64) {
    throw error("bad-type", "gather needs int32 or int64 indices, but got {}", to_string(indices));
  }
  Shape shape = inputs[0].shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return result_like(inputs[0], std::move(shape));
}

void Gather::evaluate(Tensors inputs, Tensor& output) const {
  const AroundAxis parts = around_axis(inputs[0].shape(), axis);
  const std::vector<int64_t> indices = inputs[1].to_ints();
  const int64_t bytes = parts.inner * size_of(output.dtype());
  const char* data = inputs[0].bytes().data();
  char* result = output.mutable_bytes().data();
  for (int64_t outer = 0; outer < parts.outer; ++outer) {
    for (const int64_t index : indices) {
      if (index < 0 || index >= parts.size) {
        throw error("bad-index", "gather has the index {} for an axis of size {}", index, parts.size)
            .help(fmt::format("use indices from 0 to {}", parts.size - 1));
      }
      result = std::copy_n(data + (outer * parts.size + index) * bytes, bytes, result);
    }
  }
}

}  // namespace firn::ops
