// The geometry of a sliding window over a channels-last image.
#pragma once

#include "ir/type.h"

namespace firn::ops {

/// One spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  /// The input cells between the first tap and the last, both included.
  [[nodiscard]] int64_t extent() const { return (size - 1) * dilation + 1; }
  /// The input index of tap `tap` of output `index`; outside the image in the padding.
  [[nodiscard]] int64_t input_index(int64_t index, int64_t tap = 0) const {
    return index * stride - pad_before + tap * dilation;
  }
  /// Throws if a field is out of range, or if the window is larger than the padded input.
  [[nodiscard]] int64_t output_size(int64_t input_size) const;
  /// With TensorFlow's SAME padding: ceil(input / stride) outputs, and any odd cell after.
  [[nodiscard]] WindowAxis padded_same(int64_t input_size) const;
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  /// With SAME padding for an input of shape [N, H, W, C].
  [[nodiscard]] Window padded_same(const Shape& input) const;
  bool operator==(const Window&) const = default;
};

std::string to_string(const Window& window);

}  // namespace firn::ops
