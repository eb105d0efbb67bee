#include "ops/binary.h"

#include <algorithm>
#include <cmath>

#include "ops/detail/activate.h"
#include "ops/detail/checks.h"
#include "ops/detail/wrapping.h"
#include "ops/float_math.h"
#include "ops/quantized/evaluate.h"
#include "ops/strides.h"

namespace firn::ops {
namespace {

template <typename T>
bool holds_for(Binary::Kind kind, T a, T b) {
  using enum Binary::Kind;
  switch (kind) {
    case equal:
      return a == b;
    case not_equal:
      return a != b;
    case less:
      return a < b;
    case less_equal:
      return a <= b;
    case greater:
      return a > b;
    case greater_equal:
      return a >= b;
    case logical_and:
      return a != 0 && b != 0;
    default:
      return a != 0 || b != 0;
  }
}

/// Moves a truncated remainder to the sign of the divisor.
template <typename T>
T floored_remainder(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

void combine_floats(Binary::Kind kind, const Tensor& left, const Tensor& right, Tensor& output) {
  const auto each = [&](auto function) {
    std::ranges::transform(left.data<float>(), right.data<float>(), output.mutable_data<float>().begin(), function);
  };
  using enum Binary::Kind;
  switch (kind) {
    case add:
      return each([](float a, float b) { return a + b; });
    case sub:
      return each([](float a, float b) { return a - b; });
    case mul:
      return each([](float a, float b) { return a * b; });
    case div:
      return each([](float a, float b) { return a / b; });
    case floor_div:
      return each([](float a, float b) { return static_cast<float>(std::floor(double{a} / b)); });
    case floor_mod:
      return each([](float a, float b) { return floored_remainder(std::fmod(a, b), b); });
    case pow:
      return each([](float a, float b) { return float_math::pow(a, b); });
    case atan2:
      return each([](float a, float b) { return float_math::atan2(a, b); });
    case max:
      return each([](float a, float b) { return a > b ? a : b; });
    case min:
      return each([](float a, float b) { return a < b ? a : b; });
    case squared_difference:
      return each([](float a, float b) { return (a - b) * (a - b); });
    case prelu:
      return each([](float a, float b) { return a >= 0 ? a : a * b; });
    default:
      throw internal_error("{} does not give floats", to_string(kind));
  }
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = wrapping_mul(result, base);
    base = wrapping_mul(base, base);
  }
  return result;
}

int64_t divide_integers(Binary::Kind kind, int64_t a, int64_t b) {
  if (b == 0) throw error("division-by-zero", "an integer is divided by zero").help("check the divisor's values");
  const int64_t quotient = b == -1 ? wrapping_sub<int64_t>(0, a) : a / b;
  const int64_t remainder = b == -1 ? 0 : a % b;
  if (kind == Binary::Kind::div) return quotient;
  const int64_t floored = floored_remainder(remainder, b);
  return kind == Binary::Kind::floor_mod ? floored : quotient - (floored != remainder ? 1 : 0);
}

int64_t combine_integers(Binary::Kind kind, int64_t a, int64_t b) {
  using enum Binary::Kind;
  switch (kind) {
    case add:
      return wrapping_add(a, b);
    case sub:
      return wrapping_sub(a, b);
    case mul:
      return wrapping_mul(a, b);
    case div:
    case floor_div:
    case floor_mod:
      return divide_integers(kind, a, b);
    case pow:
      return integer_power(a, b);
    case max:
      return std::max(a, b);
    case min:
      return std::min(a, b);
    case squared_difference:
      return integer_power(wrapping_sub(a, b), 2);
    case prelu:
      return a >= 0 ? a : wrapping_mul(a, b);
    default:
      return holds_for(kind, a, b) ? 1 : 0;
  }
}

void evaluate_integers(const Binary& op, const Tensor& a, const Tensor& b, Tensor& output) {
  std::vector<int64_t> values = a.to_ints();
  std::ranges::transform(values, b.to_ints(), values.begin(),
                         [&](int64_t x, int64_t y) { return combine_integers(op.kind, x, y); });
  output = Tensor::from_ints(output.type(), values);
  if (op.activation == Activation::none) return;
  const auto [low, high] = real_bounds(op.activation);
  const Tensor wrapped = output;
  Clamp{low, high}.evaluate({&wrapped, 1}, output);
}

bool picks_an_operand(Binary::Kind kind) { return kind == Binary::Kind::max || kind == Binary::Kind::min; }

void expect_quantized_operand(const Binary& op, const Type& type) {
  using enum Binary::Kind;
  const std::string_view name = to_string(op.kind);
  if (picks_an_operand(op.kind)) {
    expect_per_tensor(name, type);
  } else if (op.rescales()) {
    expect_real(name, type, {DType::i8, op.kind == div ? DType::i8 : DType::i16});
    expect_symmetric_int16(name, type);
  } else if (op.kind >= equal && op.kind <= greater_equal) {
    expect_real(name, type, {DType::i8});
  } else {
    throw unsupported_type(name, type);
  }
}

void expect_plain_operand(const Binary& op, const Type& type) {
  using enum Binary::Kind;
  const bool logical = op.kind == logical_and || op.kind == logical_or;
  const bool fits = type.dtype == DType::boolean ? logical || op.kind == equal || op.kind == not_equal
                                                 : !logical && (type.is_float() || op.kind != atan2);
  if (!fits) throw unsupported_type(to_string(op.kind), type);
}

}  // namespace

std::string_view to_string(Binary::Kind kind) {
  static constexpr std::string_view kNames[] = {"add",
                                                "sub",
                                                "mul",
                                                "div",
                                                "floor_div",
                                                "floor_mod",
                                                "pow",
                                                "atan2",
                                                "max",
                                                "min",
                                                "squared_difference",
                                                "prelu",
                                                "equal",
                                                "not_equal",
                                                "less",
                                                "less_equal",
                                                "greater",
                                                "greater_equal",
                                                "logical_and",
                                                "logical_or"};
  static_assert(std::size(kNames) == static_cast<size_t>(Binary::Kind::logical_or) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::string Binary::attributes() const { return std::string(to_string(kind)) + activation_suffix(activation); }

Traits Binary::traits() const {
  using enum Kind;
  const Grid grid = picks_an_operand(kind) ? Grid::picked : rescales() && kind != div ? Grid::own : Grid::none;
  return {.grid = grid,
          .reach = Reach::broadcast,
          .sensitive = kind == pow                    ? 0
                       : kind == div || kind == atan2 ? 1
                                                      : -1};
}

bool Binary::rescales() const { return kind <= Kind::div || kind == Kind::squared_difference || kind == Kind::prelu; }

Type Binary::infer(Types inputs) const {
  const std::string_view name = to_string(kind);
  expect_inputs(name, inputs, 2);
  const Type& a = inputs[0];
  const Type& b = inputs[1];
  if (activation != Activation::none && kind > Kind::div) {
    throw error("bad-attribute", "{} cannot have a fused activation", name);
  }
  // TFLM's int16 PRELU has int8 slopes.
  const bool mixed = kind == Kind::prelu && a.is_quantized() && a.dtype == DType::i16 && b.dtype == DType::i8;
  if ((a.dtype != b.dtype && !mixed) || a.is_quantized() != b.is_quantized() || picks_an_operand(kind)) {
    expect_same_element(name, a, b);
  }
  for (const Type& input : inputs)
    (input.is_quantized() ? expect_quantized_operand : expect_plain_operand)(*this, input);
  Shape shape = broadcast_shapes(a.shape, b.shape);
  return is_predicate() ? Type{DType::boolean, std::move(shape)} : result_like(a, std::move(shape));
}

void Binary::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor a = expanded(inputs[0], output.shape());
  const Tensor b = expanded(inputs[1], output.shape());
  if (a.type().is_quantized() && !picks_an_operand(kind)) {
    evaluate_quantized(*this, a, b, output);
  } else if (!a.type().is_float()) {
    evaluate_integers(*this, a, b, output);
  } else if (is_predicate()) {
    std::ranges::transform(a.data<float>(), b.data<float>(), output.mutable_data<uint8_t>().begin(),
                           [this](float x, float y) { return holds_for(kind, x, y); });
  } else {
    combine_floats(kind, a, b, output);
    activate_floats(activation, output);
  }
}

std::string Select::attributes() const { return ""; }

Type Select::infer(Types inputs) const {
  expect_inputs(kName, inputs, 3);
  if (inputs[0].dtype != DType::boolean) {
    throw error("bad-type", "select needs a boolean condition, but got {}", to_string(inputs[0]));
  }
  expect_same_element(kName, inputs[1], inputs[2]);
  expect_per_tensor(kName, inputs[1]);
  return result_like(inputs[1], broadcast_shapes(inputs[0].shape, broadcast_shapes(inputs[1].shape, inputs[2].shape)));
}

void Select::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor condition = expanded(inputs[0], output.shape());
  const Tensor a = expanded(inputs[1], output.shape());
  const Tensor b = expanded(inputs[2], output.shape());
  const int64_t size = size_of(output.dtype());
  const char* const sources[] = {b.bytes().data(), a.bytes().data()};
  char* result = output.mutable_bytes().data();
  int64_t offset = 0;
  for (const uint8_t flag : condition.data<uint8_t>()) {
    std::copy_n(sources[flag != 0 ? 1 : 0] + offset, size, result + offset);
    offset += size;
  }
}

}  // namespace firn::ops
