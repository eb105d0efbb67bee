#include "ops/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/detail/activate.h"
#include "ops/detail/checks.h"
#include "ops/detail/wrapping.h"
#include "ops/float_math.h"
#include "ops/quantized/evaluate.h"
#include "ops/stored.h"

namespace firn::ops {
namespace {

/// With TFLM's shortcuts for the tails.
float float_sigmoid(float x) {
  if (x > 16.619047F) return 1;
  return x < -9 ? float_math::exp(x) : 1 / (1 + float_math::exp(-x));
}

float float_gelu_tanh(float x) {
  constexpr float kRootOfTwoOverPi = 0.7978845608F;
  return 0.5F * x * (1 + float_math::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
}

float unary_float(const Unary& op, float x) {
  using enum Unary::Kind;
  switch (op.kind) {
    case abs:
      return std::fabs(x);
    case neg:
      return -x;
    case sign:
      return x > 0 ? 1 : x < 0 ? -1 : x;
    case floor:
      return std::floor(x);
    case ceil:
      return std::ceil(x);
    case round:
      return std::nearbyint(x);
    case sqrt:
      return std::sqrt(x);
    case rsqrt:
      return 1 / std::sqrt(x);
    case exp:
      return float_math::exp(x);
    case log:
      return float_math::log(x);
    case sin:
      return float_math::sin(x);
    case cos:
      return float_math::cos(x);
    case tan:
      return float_math::tan(x);
    case asin:
      return float_math::asin(x);
    case acos:
      return float_math::acos(x);
    case atan:
      return float_math::atan(x);
    case erf:
      return float_math::erf(x);
    case tanh:
      return float_math::tanh(x);
    case sigmoid:
      return float_sigmoid(x);
    case softplus:
      return std::max(x, 0.0F) + float_math::log1p(float_math::exp(-std::fabs(x)));
    case elu:
      return x < 0 ? float_math::expm1(x) : x;
    case leaky_relu:
      return x > 0 ? x : x * op.alpha;
    case hard_swish:
      return x * std::min(6.0F, std::max(0.0F, x + 3)) / 6;
    case gelu:
      return 0.5F * x * float_math::erfc(x * (-std::numbers::sqrt2_v<float> / 2));
    case gelu_tanh:
      return float_gelu_tanh(x);
    case logical_not:
      break;
  }
  throw internal_error("{} has no float form", to_string(op.kind));
}

int64_t unary_integer(Unary::Kind kind, int64_t x) {
  switch (kind) {
    case Unary::Kind::abs:
      return x < 0 ? wrapping_sub<int64_t>(0, x) : x;
    case Unary::Kind::neg:
      return wrapping_sub<int64_t>(0, x);
    case Unary::Kind::sign:
      return std::clamp<int64_t>(x, -1, 1);
    case Unary::Kind::logical_not:
      return x == 0 ? 1 : 0;
    default:
      return x;  // rounding
  }
}

/// Also gives the fixed output ranges of TFLM's kernels.
Element quantized_unary_element(Unary::Kind kind, const Type& input) {
  using enum Unary::Kind;
  const bool narrow = input.dtype == DType::i8;
  switch (kind) {
    case sigmoid:
    case tanh:
      expect_real(to_string(kind), input, {DType::i8, DType::i16});
      expect_symmetric_int16(to_string(kind), input);
      if (!narrow) return {DType::i16, Quant::uniform(0x1p-15F, 0)};
      return {DType::i8, kind == tanh ? Quant::uniform(0x1p-7F, 0) : Quant::uniform(0x1p-8F, -128)};
    case abs:
    case leaky_relu:
      expect_real(to_string(kind), input, {DType::i8, DType::i16});
      return input.element();
    case rsqrt:
    case elu:
    case hard_swish:
      expect_real(to_string(kind), input, {DType::i8});
      return input.element();
    default:
      throw unsupported_type(to_string(kind), input);
  }
}

}  // namespace

std::string_view to_string(Unary::Kind kind) {
  static constexpr std::string_view kNames[] = {
      "abs",     "neg",      "sign", "floor",      "ceil",       "round", "sqrt",      "rsqrt",      "exp",
      "log",     "sin",      "cos",  "tan",        "asin",       "acos",  "atan",      "erf",        "tanh",
      "sigmoid", "softplus", "elu",  "leaky_relu", "hard_swish", "gelu",  "gelu_tanh", "logical_not"};
  static_assert(std::size(kNames) == static_cast<size_t>(Unary::Kind::logical_not) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::string Unary::attributes() const {
  return std::string(to_string(kind)) + (kind == Kind::leaky_relu ? fmt::format(" alpha={}", alpha) : "");
}

Traits Unary::traits() const {
  using enum Kind;
  const bool rescaled = kind == abs || kind == leaky_relu || kind == hard_swish;
  return {.grid = kind == sigmoid || kind == tanh ? Grid::fixed
                  : rescaled                      ? Grid::own
                                                  : Grid::none,
          .reach = Reach::element,
          .int16 = kind != hard_swish,
          .sensitive = kind == sqrt || kind == rsqrt || kind == log ? 0 : -1};
}

Type Unary::infer(Types inputs) const {
  expect_inputs(to_string(kind), inputs, 1);
  const Type& input = inputs[0];
  if (!std::isfinite(alpha)) throw error("bad-attribute", "{} has the slope {}", to_string(kind), alpha);
  if (input.is_quantized()) return input.with_element(quantized_unary_element(kind, input));
  const bool fits = kind == Kind::logical_not ? input.dtype == DType::boolean
                                              : input.is_float() || (is_plain_integer(input) && kind <= Kind::round);
  if (!fits) throw unsupported_type(to_string(kind), input);
  return result_like(input, input.shape);
}

void Unary::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (input.type().is_float()) {
    std::ranges::transform(input.data<float>(), output.mutable_data<float>().begin(),
                           [this](float x) { return unary_float(*this, x); });
  } else if (input.type().is_quantized()) {
    evaluate_quantized(*this, input, output);
  } else {
    std::vector<int64_t> values = input.to_ints();
    for (int64_t& value : values) value = unary_integer(kind, value);
    output = Tensor::from_ints(output.type(), values);
  }
}

std::string Clamp::attributes() const { return fmt::format("low={} high={}", low, high); }

Type Clamp::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  if (!is_plain_integer(inputs[0])) expect_real(kName, inputs[0], {DType::i8, DType::i16});
  if (!(low <= high)) throw error("bad-attribute", "clamp has the bounds {} and {}, which are not in order", low, high);
  return result_like(inputs[0], inputs[0].shape);
}

void Clamp::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (input.type().is_float()) {
    output = input.viewed_as(output.type());
    clamp_floats({low, high}, output);
  } else if (input.type().is_quantized()) {
    evaluate_quantized(*this, input, output);
  } else {
    const int64_t least = stored_value(low, input.type());
    const int64_t most = stored_value(high, input.type());
    std::vector<int64_t> values = input.to_ints();
    for (int64_t& value : values) value = std::clamp(value, least, most);
    output = Tensor::from_ints(output.type(), values);
  }
}

std::string Lookup::attributes() const { return ""; }

Type Lookup::infer(Types inputs) const {
  expect_inputs(kName, inputs, 2);
  if (inputs[0].dtype != DType::i8) throw unsupported_type(kName, inputs[0]);
  if (inputs[1].shape != Shape{256}) {
    throw error("bad-shape", "lookup needs a table of 256 entries, but got {}", to_string(inputs[1]));
  }
  expect_per_tensor(kName, inputs[1]);
  return result_like(inputs[1], inputs[0].shape);
}

void Lookup::evaluate(Tensors inputs, Tensor& output) const {
  with_storage_type(output.dtype(), [&]<typename T>(T) {
    const T* middle = inputs[1].data<T>().data() + 128;
    std::ranges::transform(inputs[0].data<int8_t>(), output.mutable_data<T>().begin(),
                           [middle](int8_t x) { return middle[x]; });
  });
}

}  // namespace firn::ops
