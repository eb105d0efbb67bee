// Normalizations by the statistics of the input itself. Their learnt scales and shifts are operators of their own,
// which fold into the next layer.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// (x - mean) / sqrt(variance + epsilon) over the axes: layer, group and instance normalization. If not `centred`, the
/// mean counts as 0: RMS normalization.
///
/// It needs no calibration of its inner values. From int8 it works in int16, on grids that follow from the input's and
/// whose errors are below that of the input's own rounding; only the root is float. From int16 it works in float.
struct Normalize {
  static constexpr std::string_view kName = "normalize";

  Axes axes;  // ascending, none negative
  float epsilon = 0;
  bool centred = true;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] auto parts() const { return std::tuple(&Normalize::axes); }
  Value expand(Builder& b, const Values& inputs, const Element& result) const;
};

/// The axes may be negative, and in any order.
Value normalize(Builder& b, Value x, const Axes& axes, float epsilon, bool centred = true);

/// x / (bias + alpha * the sum of the squares of its neighbours along the last axis) ^ beta.
struct LocalResponse {
  static constexpr std::string_view kName = "local_response";
  static constexpr Traits kTraits{Grid::none, Reach::last_axis};

  int64_t before = 0;
  int64_t after = 0;
  float bias = 1;
  float alpha = 1;
  float beta = 1;

  [[nodiscard]] std::string attributes() const;
  Value expand(Builder& b, const Values& inputs) const;
};

}  // namespace firn::ops
