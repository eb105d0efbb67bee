// Resizing with any filter. Where the IR's Resize samples the same places it is that, and otherwise weighted gathers.
#pragma once

#include <map>

#include "ops/build.h"

namespace firn::ops {

struct ResampleFilter {
  enum class Kind : uint8_t { nearest, linear, cubic, mitchell, gaussian, lanczos3, lanczos5, area };

  Kind kind = Kind::linear;
  float cubic_a = -0.75F;
  bool exclude_outside = false;  // cells beyond the edge take no part, instead of repeating the edge
};

/// Frameworks differ in how they work out the places, down to the rounding, so that is left to their importers.
struct ResampledAxis {
  std::vector<float> places;  // in the input, of each output cell; whole numbers for `nearest`
  float width = 1;            // by which the filter is stretched: for antialiasing, and the size of an area
};

/// Resamples the given axes of `x`, which must be float unless the filter is `nearest`.
Value resample(Builder& b, Value x, const ResampleFilter& filter, const std::map<int64_t, ResampledAxis>& axes);

/// tf.image.resize of a float [N, H, W, C], by its name for the method. None if there is no such method.
std::optional<Value> resize_as_tensorflow(Builder& b, Value image, int64_t height, int64_t width,
                                          std::string_view method, bool antialias);

}  // namespace firn::ops
