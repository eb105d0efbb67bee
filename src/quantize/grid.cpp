#include "quantize/grid.h"

#include <cmath>

#include "ops/convert.h"

namespace firn::quantize {
namespace {

constexpr float kLeastScale = 0x1p-50F;  // the product of two is still a normal float

/// The grid that a float constant came from, if it serves for `dtype`.
Element original_grid(const Tensor& constant, DType dtype) {
  if (constant.quant().empty() || constant.quant().per_axis()) return {};
  // The grid does not say whether it was unsigned.
  for (const int32_t shift : {0, -128}) {
    const int32_t zero = dtype == DType::i8 ? constant.quant().zero_point() + shift : 0;
    if (zero < -128 || zero > 127) continue;
    Element grid{dtype, Quant::uniform(constant.quant().scale(), zero)};
    const Interval span = span_of(grid);
    const auto fits = [&](float x) { return std::abs(span.clamp(x) - x) < grid.quant.scale() / 2; };
    if (std::ranges::all_of(constant.data<float>(), fits)) return grid;
  }
  return {};
}

}  // namespace

Element grid_for(Interval range, DType dtype) {
  range = range.with(0);
  if (range.width() == 0) range = {0, 1};
  if (dtype == DType::i16) return {dtype, Quant::uniform(std::max(range.magnitude() / 16384, kLeastScale), 0)};
  const float scale = std::max(range.width() / 255, kLeastScale);
  const auto zero = static_cast<int32_t>(std::lround(-range.low / scale));
  return {dtype, Quant::uniform(scale, std::clamp(zero - 128, -128, 127))};
}

float short_scale(float scale) {
  int exponent = 0;
  const float fraction = std::frexp(scale, &exponent);
  return std::ldexp(std::ceil(std::ldexp(fraction, 12)), exponent - 12);
}

Interval span_of(const Element& grid) {
  const auto [least, most] = range_of(grid.dtype);
  const auto real = [&](int64_t stored) {
    return grid.quant.scale() * static_cast<float>(stored - grid.quant.zero_point());
  };
  return {real(least), real(most)};
}

Element made_signed(Element element) {
  if (element.dtype != DType::u8 || element.quant.empty()) return element;
  element.dtype = DType::i8;
  for (int32_t& zero : element.quant.zero_points) zero -= 128;
  return element;
}

bool is_activation_grid(const Element& element) {
  if (element.quant.empty() || element.quant.per_axis()) return false;
  return element.dtype == DType::i8 || element.dtype == DType::u8 ||
         (element.dtype == DType::i16 && element.quant.zero_point() == 0);
}

Tensor quantize_constant(const Tensor& constant, DType dtype, Interval needed) {
  if (const Element grid = original_grid(constant, dtype); !grid.quant.empty()) return ops::converted(constant, grid);
  std::vector<float> values = constant.to_floats();
  Interval range;
  for (float& value : values) {
    value = std::isnan(value) ? 0 : Interval{-kHuge, kHuge}.clamp(needed.clamp(value));
    range = range.with(value);
  }
  Element grid = grid_for(range, dtype);
  if (range.width() > 0) grid.quant.scales[0] = short_scale(grid.quant.scale());
  return ops::converted(Tensor::from_floats(constant.shape(), values), grid);
}

}  // namespace firn::quantize
