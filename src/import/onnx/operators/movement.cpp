#include <algorithm>

#include "import/onnx/operators/shared.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

Ints required_list(const Site& n, size_t index, std::string_view name) {
  std::optional<Ints> list = n.list(index, name);
  if (!list) throw invalid("the node lacks {}", name);
  return *list;
}

Value import_reshape(Site& n) {
  Shape shape = required_list(n, 1, "shape");
  for (int64_t i = 0; !n.flag("allowzero") && i < std::ssize(shape); ++i) {
    if (shape[i] == 0) shape[i] = n[0].size(i);
  }
  return ops::reshape(n.b, n[0], shape);
}

Value import_flatten(Site& n) {
  const int64_t rank = n[0].rank();
  const int64_t axis = n.integer("axis", 1) == rank ? rank : n.axis(1);
  return ops::reshape(n.b, n[0], {size_between(n[0].shape(), 0, axis), size_between(n[0].shape(), axis, rank)});
}

Value import_squeeze(Site& n) {
  Ints axes = n.list(1, "axes").value_or(Ints{});
  if (!axes.empty()) return ops::squeeze(n.b, n[0], checked_axes(axes, n[0].rank()));
  Shape shape = n[0].shape();
  std::erase(shape, 1);
  return ops::reshape(n.b, n[0], shape);
}

Value import_unsqueeze(Site& n) {
  const Ints axes = required_list(n, 1, "axes");
  validate({DType::f32, Shape(axes.size(), 1)});
  return ops::unsqueeze(n.b, n[0], checked_axes(axes, n[0].rank() + std::ssize(axes)));
}

Value import_transpose(Site& n) {
  Axes reversed = counting(0, n[0].rank());
  std::ranges::reverse(reversed);
  const Axes permutation = checked_axes(n.integers("perm", reversed), n[0].rank());
  if (permutation.size() != reversed.size()) {
    throw invalid("perm is [{}], but the input has shape {}", join(permutation), to_string(n[0].shape()));
  }
  return ops::transpose(n.b, n[0], permutation);
}

Value import_concat(Site& n) {
  // PyTorch joins onto an empty vector whatever the rank.
  Values parts = n.inputs();
  std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  const int64_t axis = n.integer("axis", 1);
  return parts.empty() ? n[0] : ops::concat(n.b, parts, axis);
}

Value import_slice(Site& n) {
  const Ints starts = required_list(n, 1, "starts");
  const Ints ends = required_list(n, 2, "ends");
  const Axes axes = checked_axes(n.list(3, "axes").value_or(counting(0, std::ssize(starts))), n[0].rank());
  const Ints steps = n.list(4, "steps").value_or(Ints(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    throw invalid("starts, ends, axes and steps differ in length");
  }
  Value x = n[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) throw invalid("a step is 0");
    // Unlike Python, ONNX moves a start that lies before the first element onto it.
    const int64_t start = std::max(starts[i], -x.size(axes[i]));
    // Exporters write the greatest integer for "to the end", and ONNX Runtime reads it so going backwards too.
    const bool to_front = steps[i] < 0 && (ends[i] == INT32_MAX || ends[i] == INT64_MAX);
    x = ops::slice(n.b, x, axes[i], start, to_front ? INT64_MIN : ends[i], steps[i]);
  }
  return x;
}

Items import_split(Site& n) {
  const int64_t axis = n.axis(0);
  const int64_t size = n[0].size(axis);
  const auto count = static_cast<int64_t>(n.output_count());
  Shape sizes = n.list(1, "split").value_or(Shape{});
  if (sizes.empty() && count > 0) {
    if (n.opset < 18 && size % count != 0) throw invalid("{} elements do not split into {} equal parts", size, count);
    const int64_t each = (size + count - 1) / count;
    for (int64_t i = 0; i < count; ++i) sizes.push_back(std::clamp<int64_t>(size - i * each, 0, each));
  }
  if (std::ssize(sizes) != count || n.integer("num_outputs", count) != count) {
    throw invalid("the node has {} outputs, but splits into another number of parts", count);
  }
  return items_of(ops::split(n.b, n[0], axis, sizes));
}

Value import_tile(Site& n) {
  const Ints repeats = n.constant(1, "the repeats").to_ints();
  if (std::ssize(repeats) != n[0].rank()) {
    throw invalid("there are {} repeats for an input of shape {}", repeats.size(), to_string(n[0].shape()));
  }
  return ops::tile(n.b, n[0], repeats);
}

Value import_expand(Site& n) {
  return ops::broadcast_to(n.b, n[0], broadcast_shapes(n[0].shape(), n.constant(1, "the shape").to_ints()));
}

/// The cell of an axis of `size` cells that stands at `position`, which may lie outside it.
int64_t padded_source(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * size - 2;
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// Pads one axis with copies of its own cells.
Value pad_with_copies(Builder& b, Value x, std::string_view mode, int64_t axis, int64_t before, int64_t after) {
  const int64_t size = x.size(axis);
  if (size == 0) throw invalid("an empty axis cannot be padded in mode {}", mode);
  const auto cells = [&](int64_t first, int64_t end) {
    Ints sources = counting(first, end);
    for (int64_t& source : sources) source = padded_source(mode, source, size);
    return ops::gather(b, x, ops::int_constant(b, {end - first}, sources), axis);
  };
  Values parts{x};
  if (before > 0) parts.insert(parts.begin(), cells(-before, 0));
  if (after > 0) parts.push_back(cells(size, size + after));
  return ops::concat(b, parts, axis);
}

ops::Pad pad_amounts(const Site& n) {
  const Ints pads = required_list(n, 1, "pads");
  const Axes axes = checked_axes(n.list(3, "axes").value_or(counting(0, n[0].rank())), n[0].rank());
  if (pads.size() != 2 * axes.size()) throw invalid("there are {} pads for {} axes", pads.size(), axes.size());
  for (const int64_t amount : pads) {
    if (amount < -limits::kTensorBytes || amount > limits::kTensorBytes)
      throw invalid("the pad {} is out of range", amount);
  }
  ops::Pad amounts{Shape(n[0].rank()), Shape(n[0].rank())};
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts.before[axes[i]] = pads[i];
    amounts.after[axes[i]] = pads[axes.size() + i];
  }
  return amounts;
}

Value pad_with_value(Site& n, ops::Pad amounts) {
  if (n.has(2) && n[2].type().count() > 0) return ops::pad_with(n.b, n[0], amounts, n[2]);
  amounts.value = n.real("value", n.stored_zero);
  return ops::pad(n.b, n[0], amounts);
}

Value import_pad(Site& n) {
  ops::Pad amounts = pad_amounts(n);
  const std::string_view mode = n.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") return pad_with_value(n, amounts);
  ops::Pad crops = amounts;
  for (int64_t& amount : crops.before) amount = std::min<int64_t>(amount, 0);
  for (int64_t& amount : crops.after) amount = std::min<int64_t>(amount, 0);
  Value x = ops::pad(n.b, n[0], crops);
  amounts.mode = mode == "reflect" ? ops::Pad::Mode::reflect : ops::Pad::Mode::symmetric;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t& before = amounts.before[axis] -= crops.before[axis];
    int64_t& after = amounts.after[axis] -= crops.after[axis];
    // The IR mirrors once at most. Repeating the edge once is a mirroring too.
    const int64_t most_mirrored = mode == "reflect" ? x.size(axis) - 1 : int64_t{mode == "edge"};
    if (std::max(before, after) <= std::max<int64_t>(most_mirrored, 0)) continue;
    x = pad_with_copies(n.b, x, mode, axis, before, after);
    before = after = 0;
  }
  return ops::pad(n.b, x, amounts);
}

Value import_center_crop_pad(Site& n) {
  const Ints sizes = n.constant(1, "the shape").to_ints();
  const Axes axes = checked_axes(n.integers("axes", counting(0, n[0].rank())), n[0].rank());
  if (sizes.size() != axes.size()) throw invalid("there are {} sizes for {} axes", sizes.size(), axes.size());
  element_count(sizes);
  Value x = n[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - x.size(axes[i]);
    x = pad_axis(n.b, x, axes[i], growth / 2, growth - growth / 2, n.stored_zero);
  }
  return x;
}

int64_t block_size(const Site& n) {
  const int64_t block = n.integer("blocksize");
  if (block < 1 || block > limits::kTensorBytes) throw invalid("blocksize is {}", block);
  return block;
}

/// Reads the channels of an image as `rows` rows, and lists them column by column. CRD order is DCR order so changed.
Value transpose_channels(Builder& b, Value image, int64_t rows) {
  if (rows == 0 || image.size(3) % rows != 0) throw invalid("the channels do not divide into blocks");
  const Value order = ops::int_constant(b, {rows, image.size(3) / rows}, counting(0, image.size(3)));
  return ops::gather(b, image, ops::reshape(b, ops::transpose(b, order, {1, 0}), {image.size(3)}), 3);
}

Value import_depth_to_space(Site& n) {
  const int64_t block = block_size(n);
  Value image = to_image(n.b, n.ranked(0, 4, 4));
  if (n.choice("mode", {"DCR", "CRD"}) == "CRD") image = transpose_channels(n.b, image, image.size(3) / block / block);
  return from_image(n.b, ops::depth_to_space(n.b, image, block), 4);
}

Value import_space_to_depth(Site& n) {
  const int64_t block = block_size(n);
  Value image = ops::space_to_depth(n.b, to_image(n.b, n.ranked(0, 4, 4)), block);
  if (n.choice("mode", {"DCR", "CRD"}) == "CRD") image = transpose_channels(n.b, image, block * block);
  return from_image(n.b, image, 4);
}

Items import_dropout(Site& n) {
  if (!n.wants(1)) return {{n[0]}};
  return items_of({n[0], ops::filled(n.b, n[0].shape(), 1, n.opset < 10 ? n[0].dtype() : DType::boolean)});
}

constexpr OperatorRow kMovementRows[] = {
    {"CenterCropPad", 18, "input_data:M shape:I", "axes:ints", import_center_crop_pad},
    {"Concat", 1, "inputs:M*", "axis:int@-3 axis:int!@4-", import_concat},
    {"DepthToSpace", 1, "input:M", "blocksize:int! mode:string@11-", import_depth_to_space},
    {"Dropout", 1, "data:F ratio:R?~@12- training_mode:B?~@12-", "is_test:int~@-6 ratio:float~@-11 seed:int~@12-",
     import_dropout, "always as in inference", 2},
    {"Expand", 8, "input:M shape:I", "", import_expand},
    {"Flatten", 1, "input:M", "axis:int", import_flatten},
    {"Identity", 1, "input:A", "", [](Site& n) { return n.items; }},
    {"Pad", 2, "data:M pads:I@11- constant_value:M?~@11- axes:I?@18-", "mode:string pads:ints!@-10 value:float~@-10",
     import_pad},
    {"Reshape", 1, "data:M shape:I@5-", "allowzero:int@14- shape:ints@-4", import_reshape},
    {"Slice", 1, "data:M starts:I@10- ends:I@10- axes:I?@10- steps:I?@10-",
     "axes:ints@-9 ends:ints!@-9 starts:ints!@-9", import_slice},
    {"SpaceToDepth", 1, "input:M", "blocksize:int! mode:string@28-", import_space_to_depth},
    {"Split", 2, "input:M split:I?@13-", "axis:int num_outputs:int@18- split:ints@-12", import_split, "", kAnyNumber},
    {"Squeeze", 1, "data:M axes:I?@13-", "axes:ints@-12", import_squeeze},
    {"Tile", 6, "input:M repeats:I", "", import_tile},
    {"Transpose", 1, "data:M", "perm:ints", import_transpose},
    {"Unsqueeze", 1, "data:M axes:I@13-", "axes:ints!@-12", import_unsqueeze},
};

}  // namespace

OperatorRows movement_operators() { return kMovementRows; }

}  // namespace firn::onnx_import
