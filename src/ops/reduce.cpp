#include "ops/reduce.h"

#include <algorithm>
#include <limits>

#include "ops/detail/checks.h"
#include "ops/detail/wrapping.h"
#include "ops/quantized/evaluate.h"
#include "ops/strides.h"
#include "support/text.h"

namespace firn::ops {
namespace {

float running_sum(float a, float b) { return a + b; }
int64_t running_sum(int64_t a, int64_t b) { return wrapping_add(a, b); }
float running_product(float a, float b) { return a * b; }
int64_t running_product(int64_t a, int64_t b) { return wrapping_mul(a, b); }

/// Visits the input in row-major order, as TFLM does, so that float sums round alike. A mean is left as its sum.
template <typename T>
std::vector<T> reduce_values(Reduce::Kind kind, const Shape& in, const Shape& out, const T* input) {
  const LoopNest nest = merge_axes(in, {broadcast_strides(out, in)});
  const int64_t count = nest.sizes.back();
  const int64_t step = nest.strides[0].back();
  const auto fold = [&](T start, auto combine) {
    std::vector<T> result(element_count(out), start);
    for_each_row(nest, [&](std::span<const int64_t> offsets) {
      T* target = result.data() + offsets[0];
      for (int64_t i = 0; i < count; ++i) target[i * step] = combine(target[i * step], input[i]);
      input += count;
    });
    return result;
  };
  using Limits = std::numeric_limits<T>;
  switch (kind) {
    case Reduce::Kind::max:
      return fold(Limits::has_infinity ? -Limits::infinity() : Limits::min(), [](T a, T b) { return b > a ? b : a; });
    case Reduce::Kind::min:
      return fold(Limits::has_infinity ? Limits::infinity() : Limits::max(), [](T a, T b) { return b < a ? b : a; });
    case Reduce::Kind::product:
      return fold(1, [](T a, T b) { return running_product(a, b); });
    default:
      return fold(0, [](T a, T b) { return running_sum(a, b); });
  }
}

template <typename T>
void find_extremes(bool greatest, const AroundAxis& parts, const T* input, int32_t* result) {
  for (int64_t lane = 0; lane < parts.outer * parts.inner; ++lane) {
    const T* values = input + lane / parts.inner * parts.size * parts.inner + lane % parts.inner;
    int64_t best = 0;
    for (int64_t i = 1; i < parts.size; ++i) {
      const T value = values[i * parts.inner];
      if (greatest ? value > values[best * parts.inner] : value < values[best * parts.inner]) best = i;
    }
    result[lane] = static_cast<int32_t>(best);
  }
}

template <typename T>
std::vector<T> running_sums(const CumSum& op, const Shape& shape, std::vector<T> values) {
  const AroundAxis parts = around_axis(shape, op.axis);
  for (int64_t lane = 0; lane < parts.outer * parts.inner; ++lane) {
    const int64_t start = lane / parts.inner * parts.size * parts.inner + lane % parts.inner;
    T sum = 0;
    for (int64_t i = 0; i < parts.size; ++i) {
      T& value = values[start + (op.reverse ? parts.size - 1 - i : i) * parts.inner];
      const T before = sum;
      sum = running_sum(sum, value);
      value = op.exclusive ? before : sum;
    }
  }
  return values;
}

}  // namespace

std::string_view to_string(Reduce::Kind kind) {
  static constexpr std::string_view kNames[] = {"sum", "mean", "max", "min", "product"};
  return kNames[static_cast<size_t>(kind)];
}

std::string Reduce::attributes() const { return fmt::format("{} axes=[{}]", to_string(kind), join(axes, ",")); }

Traits Reduce::traits() const {
  Traits traits{kind == Kind::product ? Grid::none : rescales() ? Grid::own : Grid::picked, Reach::axes};
  for (const int64_t axis : axes) traits.axes |= axis_bit(axis);
  return traits;
}

bool Reduce::rescales() const { return kind == Kind::sum || kind == Kind::mean; }

Type Reduce::infer(Types inputs) const {
  const std::string name = fmt::format("reduce {}", to_string(kind));
  expect_inputs(name, inputs, 1);
  const Type& input = inputs[0];
  const bool picks = kind == Kind::max || kind == Kind::min;
  if (input.is_quantized()) {
    if (kind == Kind::product) throw unsupported_type(name, input);
    expect_real(name, input, {DType::i8, DType::i16});
  }
  if (input.dtype == DType::boolean && !picks) throw unsupported_type(name, input);
  if (std::ranges::adjacent_find(axes, std::greater_equal()) != axes.end()) {
    throw error("bad-axis", "{} has the axes {}, which do not ascend", name, join(axes));
  }
  Shape shape = input.shape;
  for (const int64_t axis : axes) {
    expect_axis(name, axis, input);
    if (shape[axis] == 0 && (picks || kind == Kind::mean)) expect_not_empty(name, "input", input);
    shape[axis] = 1;
  }
  return result_like(input, std::move(shape));
}

void Reduce::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  const int64_t divisor = kind == Kind::mean ? input.count() / std::max<int64_t>(output.count(), 1) : 1;
  if (input.type().is_float()) {
    std::vector<float> values = reduce_values(kind, input.shape(), output.shape(), input.data<float>().data());
    for (float& value : values) value /= static_cast<float>(divisor);
    output = Tensor::from_floats(output.shape(), values);
    return;
  }
  std::vector<int64_t> values = reduce_values(kind, input.shape(), output.shape(), input.to_ints().data());
  if (input.type().is_quantized() && rescales()) {
    finish_quantized(*this, input.type(), values, output);
    return;
  }
  for (int64_t& value : values) value /= divisor;
  output = Tensor::from_ints(output.type(), values);
}

std::string ArgReduce::attributes() const { return fmt::format("{} axis={}", greatest ? "max" : "min", axis); }

Type ArgReduce::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_axis(kName, axis, inputs[0]);
  expect_per_tensor(kName, inputs[0]);
  Shape shape = inputs[0].shape;
  if (shape[axis] == 0) expect_not_empty(kName, "input", inputs[0]);
  shape[axis] = 1;
  return {DType::i32, std::move(shape)};
}

void ArgReduce::evaluate(Tensors inputs, Tensor& output) const {
  const AroundAxis parts = around_axis(inputs[0].shape(), axis);
  int32_t* result = output.mutable_data<int32_t>().data();
  if (inputs[0].type().is_float()) {
    find_extremes(greatest, parts, inputs[0].data<float>().data(), result);
  } else {
    find_extremes(greatest, parts, inputs[0].to_ints().data(), result);
  }
}

std::string CumSum::attributes() const {
  return fmt::format("axis={}{}{}", axis, exclusive ? " exclusive" : "", reverse ? " reverse" : "");
}

Type CumSum::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_axis(kName, axis, inputs[0]);
  if (!is_plain_integer(inputs[0])) expect_real(kName, inputs[0], {DType::i8});
  return result_like(inputs[0], inputs[0].shape);
}

void CumSum::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (input.type().is_float()) {
    output = Tensor::from_floats(input.shape(), running_sums(*this, input.shape(), input.to_floats()));
  } else if (input.type().is_quantized()) {
    evaluate_quantized(*this, input, output);
  } else {
    output = Tensor::from_ints(output.type(), running_sums(*this, input.shape(), input.to_ints()));
  }
}

}  // namespace firn::ops
