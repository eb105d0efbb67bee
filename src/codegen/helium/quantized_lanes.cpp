#include <algorithm>
#include <cmath>

#include "codegen/helium/formulas.h"
#include "codegen/portable/int8/int8.h"
#include "ops/convert.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/linear_sum.h"
#include "ops/quantized/scaling.h"
#include "ops/relabel.h"

namespace firn::codegen::helium {
namespace {

/// The straight pieces of the sigmoid less one half. A word holds a piece's value at zero above its slope.
Tensor sigmoid_pieces(int64_t beyond) {
  const std::span<const uint16_t> table = ops::sigmoid_table();
  std::vector<int64_t> words(table.size(), beyond << 16);
  for (int64_t i = 0; i + 1 < std::ssize(table); ++i) {
    const int64_t slope = table[i + 1] - table[i];
    words[i] = (table[i] - 32768 - i * slope) * 65536 + slope;
  }
  return Tensor::from_ints({DType::i32, {std::ssize(words)}}, words);
}

std::optional<Vector> squashed(LaneMath& math, Vector x, const Type& input, bool tanh) {
  const auto [factor, shift] = ops::sigmoid_table_scaling(input, tanh);
  const int64_t reach = std::max(-x.low, x.high) * factor;
  if (reach > INT32_MAX || shift > 31) return std::nullopt;
  const int32_t bits = tanh ? 8 : 9;
  const int64_t end = 255 << bits;
  const bool may_leave_table = (reach >> shift) + 1 >= end;

  Reg position = math.settled(std::move(x));
  position = math.apply("vmul.i32", std::move(position), {math.constants.integer(factor)});
  if (shift > 0) position = math.apply("vrshr.s32", std::move(position), {shift});
  Reg size = math.apply("vabs.s32", position);
  if (may_leave_table) size = math.apply("vmin.s32", std::move(size), {math.broadcast(math.constants.integer(end))});
  Reg spare = math.apply("vshr.u32", size, {bits});
  const Reg pieces = math.a.vector("");
  const Tensor table = sigmoid_pieces(may_leave_table && !tanh ? 0x7FFE : 0x7FFF);
  math.a.load(pieces, {4}, gathered(math.constants.table(table), spare, 2));
  math.a("vmovlb.u16", spare, pieces);
  math.a("vmul.i32", size, size, spare);
  math.a("vshr.s32", pieces, pieces, 16);
  math.a("vmla.s32", size, pieces, math.constants.integer(1 << bits));
  math.a("vshr.s32", position, position, 31);
  math.a("veor", size, size, position);
  math.a("vrshr.s32", size, size, tanh ? 8 : 10);
  return tanh ? Vector{std::move(size), -INT16_MAX, INT16_MAX} : Vector{std::move(size), 0, INT16_MAX, 1 << 14};
}

std::optional<Vector> sum_in_one_step(LaneMath& math, const Node& node, std::vector<Vector>& operands) {
  constexpr int64_t kFewestElements = 256;  // for the search to be worth its time
  const ops::Binary& op = *node.op.as<ops::Binary>();
  const Type& result = node.output().type();
  if (node.inputs[0].dtype() != DType::i8 || result.dtype != DType::i8 || result.count() < kFewestElements) {
    return std::nullopt;
  }
  const std::optional<ops::LinearSum> sum =
      ops::fit_linear_sum(op, node.inputs[0].type(), node.inputs[1].type(), result);
  if (!sum) return std::nullopt;
  Reg total = math.settled(std::move(operands[0]));
  total = math.apply("vmul.i32", std::move(total), {math.constants.integer(sum->left)});
  const Reg right = math.settled(std::move(operands[1]));
  math.a("vmla.s32", total, right, math.constants.integer(sum->right));
  return math.clamped({std::move(total), INT32_MIN, INT32_MAX, sum->constant}, stored_bounds(op.activation, result),
                      sum->shift);
}

/// `above` where x is not negative, else `below`, as a stored value.
Vector stored_by_sign(LaneMath& math, const Reg& x, Vector above, Vector below, const Type& type, Bounds bounds) {
  const auto [low, high] = std::minmax({above.low, above.high, below.low, below.high});
  Reg first = math.settled(std::move(above));
  Reg second = math.settled(std::move(below));
  math.a("vcmp.s32", keyword("ge"), x, keyword("zr"));
  Vector chosen{math.combine("vpsel", std::move(first), std::move(second)), low, high};
  return math.clamped(math.plus(std::move(chosen), type.quant.zero_point()), bounds);
}

Vector plain_copy(LaneMath& math, Vector x) {
  const Bounds bounds(x.low, x.high);
  return {math.settled(std::move(x)), bounds.first, bounds.second};
}

std::optional<Vector> binary_lanes(LaneMath& math, const Node& node, std::vector<Vector> operands) {
  using enum ops::Binary::Kind;
  const ops::Binary& op = *node.op.as<ops::Binary>();
  const Type& left = node.inputs[0].type();
  const Type& right = node.inputs[1].type();
  const Type& result = node.output().type();
  if (op.kind == max || op.kind == min) {
    Reg x = math.settled(std::move(operands[0]));
    Reg y = math.settled(std::move(operands[1]));
    return Vector::of(math.combine(op.kind == max ? "vmax.s32" : "vmin.s32", std::move(x), std::move(y)), result.dtype);
  }
  if (op.kind == add || op.kind == sub) {
    if (std::optional<Vector> sum = sum_in_one_step(math, node, operands)) return sum;
  }
  Vector x = math.centred(std::move(operands[0]), left);
  Vector y = math.centred(std::move(operands[1]), right);
  const Bounds bounds = stored_bounds(op.activation, result);
  if (op.kind == mul) {
    return math.stored(math.times(std::move(x), std::move(y)), ops::product_multiplier(left, right, result), result,
                       bounds);
  }
  if (op.kind == prelu) {
    x = plain_copy(math, std::move(x));
    Vector below = math.rescaled(math.times(x, std::move(y)), ops::product_multiplier(left, right, result));
    return stored_by_sign(math, x.reg, math.rescaled(x, ops::requantize_multiplier(left, result)), std::move(below),
                          result, bounds);
  }
  const bool squares = op.kind == squared_difference;
  if (op.kind != add && op.kind != sub && !squares) return std::nullopt;
  const ops::SumScaling scaling = squares ? ops::squared_difference_scaling(left, right, result)
                                          : ops::sum_scaling(left, right, result, op.kind == sub);
  x = math.rescaled(math.shifted_left(std::move(x), scaling.shift), scaling.a);
  y = math.rescaled(math.shifted_left(std::move(y), scaling.shift), scaling.b);
  x = math.plus(std::move(x), std::move(y), op.kind != add);
  if (squares) {
    y = x;
    x = math.times(std::move(x), std::move(y));
  }
  return math.stored(std::move(x), scaling.result, result, bounds);
}

std::optional<Vector> unary_lanes(LaneMath& math, const Node& node, Vector x) {
  using enum ops::Unary::Kind;
  const ops::Unary& op = *node.op.as<ops::Unary>();
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  if (const std::optional<ByteTable> table = ByteTable::of(node)) {
    // That starts with the entry for zero.
    const std::string_view bytes = table->entries.bytes();
    const size_t half = bytes.size() / 2;
    const std::string turned = std::string(bytes.substr(half)) + std::string(bytes.substr(0, half));
    return math.looked_up(std::move(x), Tensor::from_bytes(table->entries.type(), turned));
  }
  if (input.dtype != DType::i16) return std::nullopt;
  if (op.kind == sigmoid || op.kind == tanh) return squashed(math, std::move(x), input, op.kind == tanh);
  if (op.kind != leaky_relu || op.alpha < 0) return std::nullopt;
  x = plain_copy(math, math.centred(std::move(x), input));
  Vector below = math.rescaled(x, ops::rectifier_multiplier(input, output, op.alpha));
  return stored_by_sign(math, x.reg, math.rescaled(x, ops::rectifier_multiplier(input, output)), std::move(below),
                        output, range_of(output.dtype));
}

}  // namespace

bool fits_in_lanes(const Type& type) {
  return type.is_float() ||
         ((type.dtype == DType::i8 || type.dtype == DType::i16) && type.is_quantized() && !type.quant.per_axis());
}

std::optional<Vector> quantized_lanes(LaneMath& math, const Node& node, std::vector<Vector> operands) {
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  if (node.op.as<ops::Binary>() != nullptr) return binary_lanes(math, node, std::move(operands));
  Vector& x = operands[0];
  if (node.op.as<ops::Unary>() != nullptr) return unary_lanes(math, node, std::move(x));
  if (node.op.as<ops::Relabel>() != nullptr) return std::move(x);
  if (const auto* op = node.op.as<ops::Clamp>()) {
    return math.stored(math.centred(std::move(x), input), ops::rectifier_multiplier(input, output), output,
                       ops::clamp_bounds(*op, output));
  }
  if (node.op.as<ops::Convert>() == nullptr) return std::nullopt;
  if (input.element() == output.element()) return std::move(x);
  x = math.centred(std::move(x), input);
  if (!output.is_float()) {
    return math.stored(std::move(x), ops::requantize_multiplier(input, output), output, range_of(output.dtype));
  }
  // TFLM's product in double is exact, so one rounded float product equals it.
  Reg real = math.apply("vcvt.f32.s32", math.settled(std::move(x)));
  return Vector{math.apply("vmul.f32", std::move(real), {math.constants.real(input.quant.scale())})};
}

Vector reduced_lanes(LaneMath& math, const Node& node, Reg total) {
  const ops::Reduce& op = *node.op.as<ops::Reduce>();
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  const int64_t count = input.count() / output.count();
  if (input.is_float() && op.kind == ops::Reduce::Kind::mean) {
    return {math.apply("vmul.f32", std::move(total), {math.constants.real(1 / static_cast<float>(count))})};
  }
  if (input.is_float() || !op.rescales()) return Vector::of(std::move(total), output.dtype);
  Vector sum{.reg = std::move(total), .offset = static_cast<int32_t>(-count * input.quant.zero_point())};
  return math.stored(std::move(sum), ops::reduce_multiplier(op.kind, input, output, count), output,
                     range_of(output.dtype));
}

}  // namespace firn::codegen::helium
