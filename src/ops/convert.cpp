#include "ops/convert.h"

#include <algorithm>
#include <cmath>

#include "ops/detail/checks.h"
#include "ops/fixed_point.h"
#include "ops/strides.h"

namespace firn::ops {
namespace {

/// Calls `visit(first, last, channel)` for each run of elements that share a scale of `quant`.
template <typename Visit>
void for_each_run(const Shape& shape, const Quant& quant, const Visit& visit) {
  const AroundAxis parts = quant.per_axis() ? around_axis(shape, quant.axis) : AroundAxis{1, 1, element_count(shape)};
  for (int64_t run = 0; run < parts.outer * parts.size; ++run) {
    visit(run * parts.inner, (run + 1) * parts.inner, run % parts.size);
  }
}

void quantize_tensor(const Tensor& input, Tensor& output) {
  const Quant& quant = output.quant();
  const float* reals = input.data<float>().data();
  const auto range = range_of(output.dtype());
  // TFLM divides in float, and never quantizes to the types for which that is too coarse.
  const bool wide = size_of(output.dtype()) > 2;
  std::vector<int64_t> values(input.count());
  for_each_run(input.shape(), quant, [&](int64_t first, int64_t last, int64_t channel) {
    const float scale = quant.scale(channel);
    const int32_t zero_point = quant.zero_point(channel);
    for (int64_t i = first; i < last; ++i) {
      const double steps = std::isnan(reals[i]) ? 0 : std::round(wide ? double{reals[i]} / scale : reals[i] / scale);
      values[i] = std::clamp(saturate_to_int64(steps + zero_point), range.first, range.second);
    }
  });
  output = Tensor::from_ints(output.type(), values);
}

void dequantize_tensor(const Tensor& input, Tensor& output) {
  const std::vector<int64_t> values = input.to_ints();
  float* reals = output.mutable_data<float>().data();
  for_each_run(input.shape(), input.quant(), [&](int64_t first, int64_t last, int64_t channel) {
    const double scale = input.quant().scale(channel);
    const double zero_point = input.quant().zero_point(channel);
    for (int64_t i = first; i < last; ++i) {
      reals[i] = static_cast<float>(scale * (static_cast<double>(values[i]) - zero_point));
    }
  });
}

void requantize_tensor(const Tensor& input, Tensor& output) {
  const Quant& from = input.quant();
  const Quant& to = output.quant();
  const auto range = range_of(output.dtype());
  std::vector<int64_t> values = input.to_ints();
  for_each_run(input.shape(), from.per_axis() ? from : to, [&](int64_t first, int64_t last, int64_t channel) {
    const Multiplier multiplier = to_multiplier(double{from.scale(channel)} / to.scale(channel));
    const int64_t before = from.zero_point(channel);
    const int64_t after = to.zero_point(channel);
    for (int64_t i = first; i < last; ++i) {
      const int64_t value = rescale(static_cast<int32_t>(values[i] - before), multiplier) + after;
      values[i] = std::clamp(value, range.first, range.second);
    }
  });
  output = Tensor::from_ints(output.type(), values);
}

}  // namespace

std::string Cast::attributes() const { return std::string(to_string(to)); }

Type Cast::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  return {to, inputs[0].shape};
}

void Cast::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (to == DType::f32) {
    output = Tensor::from_floats(output.shape(), input.to_floats());
  } else if (to == DType::boolean && input.type().is_float()) {
    std::ranges::transform(input.data<float>(), output.mutable_data<uint8_t>().begin(), [](float x) { return x != 0; });
  } else {
    std::vector<int64_t> values = input.to_ints();
    if (input.type().is_float()) {
      const auto [least, most] = range_of(to);
      for (int64_t& value : values) value = std::clamp(value, least, most);
    }
    output = Tensor::from_ints(output.type(), values);
  }
}

std::string Convert::attributes() const {
  std::string text = to_string(to);
  if (!to.quant.per_axis()) return text;
  for (const float scale : to.quant.scales) text += fmt::format(" {}", scale);
  for (const int32_t zero_point : to.quant.zero_points) text += fmt::format(" {}", zero_point);
  return text;
}

Type Convert::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  const Type result = to.dtype == DType::f32 ? Type{DType::f32, input.shape, input.quant} : input.with_element(to);
  for (const Type* type : {&input, &result}) {
    if (!type->is_float() && (!type->is_quantized() || type->dtype == DType::boolean)) {
      throw error("bad-quantization", "convert needs float32 or quantized tensors, but got {}", to_string(*type))
          .help("give the integer tensor a scale and a zero point");
    }
  }
  if (input.is_quantized() && result.is_quantized()) {
    if (input.dtype == DType::i64) throw unsupported_type(kName, input);
    if (input.quant.per_axis() && to.quant.per_axis() && input.quant.axis != to.quant.axis) {
      throw error("bad-quantization", "convert cannot move scales from axis {} to axis {}", input.quant.axis,
                  to.quant.axis);
    }
  }
  return result;
}

void Convert::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (input.type().element() == output.type().element()) {
    output = input.viewed_as(output.type());
  } else if (input.type().is_float()) {
    quantize_tensor(input, output);
  } else if (output.type().is_float()) {
    dequantize_tensor(input, output);
  } else {
    requantize_tensor(input, output);
  }
}

Tensor converted(const Tensor& tensor, const Element& to) {
  const Convert op{to};
  Tensor result(op.infer({&tensor.type(), 1}));
  op.evaluate({&tensor, 1}, result);
  return result;
}

}  // namespace firn::ops
