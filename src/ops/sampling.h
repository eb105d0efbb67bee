// Where the cells of a resized image come from, along one axis.
#pragma once

#include "ops/resize.h"

namespace firn::ops {

/// The input index for each output index.
std::vector<int64_t> nearest_samples(const Resize& op, int64_t input_size, int64_t output_size);

/// An output cell lies `fraction` of the way from input cell `low` to `high`.
template <typename Fraction>
struct Sample {
  int64_t low = 0;
  int64_t high = 0;
  Fraction fraction = 0;
};

std::vector<Sample<float>> bilinear_samples(const Resize& op, int64_t input_size, int64_t output_size);
/// For quantized images; the fractions are in units of 1/1024.
std::vector<Sample<int64_t>> fixed_bilinear_samples(const Resize& op, int64_t input_size, int64_t output_size);

}  // namespace firn::ops
