// Real intervals, and the integer grids that cover them.
#pragma once

#include <algorithm>
#include <limits>

#include "ir/tensor.h"

namespace firn::quantize {

/// Empty by default.
struct Interval {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float low = kInfinity;
  float high = -kInfinity;

  static Interval everything() { return {-kInfinity, kInfinity}; }

  [[nodiscard]] bool empty() const { return !(low <= high); }
  [[nodiscard]] float width() const { return empty() ? 0 : high - low; }
  [[nodiscard]] float magnitude() const { return empty() ? 0 : std::max(-low, high); }
  [[nodiscard]] float clamp(float x) const { return std::min(std::max(x, low), high); }
  [[nodiscard]] Interval hull(Interval other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  [[nodiscard]] Interval with(float x) const { return hull({x, x}); }
};

/// Beyond this a value is a stand-in for infinity, as in masks, and may saturate.
inline constexpr float kHuge = 0x1p40F;

/// The int8 grid that covers `range` and zero, or the symmetric int16 grid with room for twice that.
Element grid_for(Interval range, DType dtype);

/// `scale` rounded up to 12 significant bits. Some versions of TFLM multiply two scales in float and others in
/// double; for two of these, both give the same.
float short_scale(float scale);

/// The real values that a grid can hold.
Interval span_of(const Element& grid);

/// A uint8 grid as the int8 grid with the same real values; any other as it is.
Element made_signed(Element element);

/// Whether integer operators can compute on this element, once it is signed.
bool is_activation_grid(const Element& element);

/// A float constant on a grid of `dtype`: the one it came from if there is one, else one that covers it. Values
/// outside `needed` may saturate.
Tensor quantize_constant(const Tensor& constant, DType dtype, Interval needed);

}  // namespace firn::quantize
