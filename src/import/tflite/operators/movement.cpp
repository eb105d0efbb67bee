// Operators that reshape, join, split and pad, and those that compute shapes.
#include <algorithm>
#include <cmath>

#include "import/tflite/call.h"
#include "ops/compose.h"
#include "ops/composite/blocks.h"
#include "support/limits.h"

namespace firn::tflite {
namespace {

/// TFLM follows the output tensor's shape and ignores the operand.
Values import_reshape(Call& call) {
  const Value x = call.in(0);
  const Shape& declared = call.declared().shape;
  const bool has_operand = call.has(1) && call.raw(1).rank() == 1;
  const bool has_other = has_operand ? call.raw(1).constant() != nullptr : !call.options.shape.empty();
  if (!has_other || (!call.is_resized && element_count(declared) == x.type().count())) {
    return {ops::reshape(call.b, x, declared)};
  }
  return {ops::reshape(
      call.b, x, has_operand ? call.ints(1, "shape") : Shape(call.options.shape.begin(), call.options.shape.end()))};
}

Values import_squeeze(Call& call) {
  const Value x = call.in(0);
  Axes axes(call.options.axes.begin(), call.options.axes.end());
  for (int64_t axis = 0; call.options.axes.empty() && axis < x.rank(); ++axis) {
    if (x.size(axis) == 1) axes.push_back(axis);
  }
  return {ops::squeeze(call.b, x, axes)};
}

Values import_join(Call& call) {
  Values parts = call.all();
  // TFLM refuses unlike int8 parts; LiteRT rescales uint8 ones.
  for (Value& part : parts) {
    part = part.type().is_quantized() && call.declared().is_quantized() ? ops::convert(call.b, part, call.element())
                                                                        : relabel(call.b, part, call.element());
  }
  if (call.op.code == Builtin::PACK) return {ops::stack(call.b, parts, call.options.axis)};
  return {call.activated(ops::concat(call.b, parts, call.options.axis))};
}

Values import_split(Call& call) {
  const Value x = call.in(1);
  const int64_t axis = call.integer(0, "axis");
  const auto parts = static_cast<int64_t>(call.result_count());
  if (x.size(axis) % parts != 0) throw malformed("{} elements do not split into {} equal parts", x.size(axis), parts);
  return ops::split(call.b, x, axis, Shape(parts, x.size(axis) / parts));
}

Values import_split_v(Call& call) {
  const Value x = call.in(0);
  const int64_t axis = call.integer(2, "axis");
  Shape sizes = call.ints(1, "list of sizes", call.result_count());
  int64_t rest = x.size(axis);
  for (const int64_t size : sizes) rest -= std::max<int64_t>(size, 0);
  std::ranges::replace(sizes, -1, rest);
  return ops::split(call.b, x, axis, sizes);
}

Values import_unpack(Call& call) {
  const Value x = call.in(0);
  const int64_t count = x.size(call.options.axis);
  if (count != static_cast<int64_t>(call.result_count()))
    throw malformed("{} slices go to {} results", count, call.result_count());
  Values parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(ops::take(call.b, x, call.options.axis, i));
  return parts;
}

/// From pairs of amounts, for the axes from `first` on.
ops::Pad pad_of(const Shape& pairs, int64_t rank, size_t first) {
  ops::Pad pad{Shape(rank), Shape(rank)};
  for (size_t i = 0; i < pairs.size() / 2; ++i) {
    if (pairs[2 * i] < 0 || pairs[2 * i + 1] < 0) throw malformed("a padding is negative");
    pad.before[first + i] = pairs[2 * i];
    pad.after[first + i] = pairs[2 * i + 1];
  }
  return pad;
}

Values import_pad(Call& call) {
  const Value x = call.in(0);
  ops::Pad pad = pad_of(call.ints(1, "padding", 2 * x.rank()), x.rank(), 0);
  if (call.op.code == Builtin::MIRROR_PAD) {
    pad.mode = call.options.symmetric != 0 ? ops::Pad::Mode::symmetric : ops::Pad::Mode::reflect;
  } else if (call.has(2)) {
    const Value fill = ops::reshape(call.b, relabel(call.b, call.in(2), x.type().element()), {});
    const Tensor& stored = ops::require_constant(fill, "the padding's value");
    pad.value = (fill.type().is_quantized() ? ops::converted(stored, {}) : stored).to_floats()[0];
  }
  return {ops::pad(call.b, x, pad)};
}

Values import_reverse(Call& call) {
  Value x = call.in(0);
  for (const int64_t axis : call.ints(1, "list of axes")) x = ops::reverse(call.b, x, axis);
  return {x};
}

ops::Blocks blocks_of(const Call& call) { return {call.ints(1, "block shape"), call.ints(2, "margins")}; }

Values import_space_to_batch(Call& call) { return {call.b.add(ops::SpaceToBatch{blocks_of(call)}, {call.in(0)})}; }

Values import_batch_to_space(Call& call) { return {ops::batch_to_space(call.b, call.in(0), blocks_of(call))}; }

Values import_range(Call& call) {
  return {ops::cast(call.b, ops::range(call.b, call.raw(0), call.raw(1), call.raw(2)), call.declared().dtype)};
}

Values list_constant(const Call& call, const Shape& values) {
  return {ops::int_constant(call.b, {std::ssize(values)}, values, call.declared().dtype)};
}

}  // namespace

void add_movement(Handlers& handlers) {
  using enum Builtin;
  handlers[BATCH_TO_SPACE_ND] = import_batch_to_space;
  handlers[BROADCAST_ARGS] = [](Call& c) {
    return list_constant(c, broadcast_shapes(c.ints(0, "shape"), c.ints(1, "shape")));
  };
  handlers[BROADCAST_TO] = [](Call& c) { return Values{ops::broadcast_to(c.b, c.in(0), c.ints(1, "shape"))}; };
  handlers[CONCATENATION] = handlers[PACK] = import_join;
  handlers[DENSIFY] = [](Call& c) { return Values{c.raw(0)}; };  // every constant is read dense
  handlers[DEPTH_TO_SPACE] = [](Call& c) { return Values{ops::depth_to_space(c.b, c.in(0, 4), c.options.block_size)}; };
  handlers[EXPAND_DIMS] = [](Call& c) { return Values{ops::unsqueeze(c.b, c.in(0), {c.integer(1, "axis")})}; };
  handlers[FILL] = [](Call& c) { return Values{ops::broadcast_to(c.b, c.in(1), c.ints(0, "shape"))}; };
  handlers[MIRROR_PAD] = handlers[PAD] = handlers[PADV2] = import_pad;
  handlers[RANGE] = import_range;
  handlers[RANK] = [](Call& c) { return Values{ops::int_constant(c.b, {}, {c.raw(0).rank()}, DType::i32)}; };
  handlers[RESHAPE] = import_reshape;
  handlers[REVERSE_V2] = import_reverse;
  handlers[SHAPE] = [](Call& c) { return list_constant(c, c.raw(0).shape()); };
  handlers[SPACE_TO_BATCH_ND] = import_space_to_batch;
  handlers[SPACE_TO_DEPTH] = [](Call& c) { return Values{ops::space_to_depth(c.b, c.in(0, 4), c.options.block_size)}; };
  handlers[SPLIT] = import_split;
  handlers[SPLIT_V] = import_split_v;
  handlers[SQUEEZE] = import_squeeze;
  handlers[TILE] = [](Call& c) {
    return Values{ops::tile(c.b, c.in(0), c.ints(1, "list of repeats", c.raw(0).rank()))};
  };
  handlers[TRANSPOSE] = [](Call& c) {
    return Values{ops::transpose(c.b, c.in(0), c.ints(1, "permutation", c.raw(0).rank()))};
  };
  handlers[UNPACK] = import_unpack;
  handlers[ZEROS_LIKE] = [](Call& c) {
    return Values{c.b.constant(Tensor(c.declared().with_shape(c.raw(0).shape())))};
  };
}

}  // namespace firn::tflite
