#include "ops/window.h"

#include <algorithm>

#include "support/diagnostics.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

void check_window_field(std::string_view name, int64_t value, int64_t least) {
  if (value < least || value > limits::kTensorBytes) {
    throw error("bad-attribute", "a window's {} is {}; it must be {} to {}", name, value, least, limits::kTensorBytes);
  }
}

void check_window_taps(const WindowAxis& axis) {
  check_window_field("size", axis.size, 1);
  check_window_field("stride", axis.stride, 1);
  check_window_field("dilation", axis.dilation, 1);
}

}  // namespace

int64_t WindowAxis::output_size(int64_t input_size) const {
  check_window_taps(*this);
  check_window_field("padding", pad_before, 0);
  check_window_field("padding", pad_after, 0);
  const int64_t padded = input_size + pad_before + pad_after;
  if (extent() > padded) {
    throw error("bad-shape", "a window spans {} cells, but the padded input has only {}", extent(), padded)
        .help("use a larger input, a smaller window or more padding");
  }
  return (padded - extent()) / stride + 1;
}

WindowAxis WindowAxis::padded_same(int64_t input_size) const {
  check_window_taps(*this);
  const int64_t outputs = (input_size + stride - 1) / stride;
  const int64_t total = std::max<int64_t>((outputs - 1) * stride + extent() - input_size, 0);
  return {size, stride, dilation, total / 2, total - total / 2};
}

Window Window::padded_same(const Shape& input) const {
  if (input.size() != 4) throw error("bad-shape", "a window needs input of rank 4, not {}", firn::to_string(input));
  return {y.padded_same(input[1]), x.padded_same(input[2])};
}

std::string to_string(const Window& window) {
  const auto& [y, x] = window;
  std::string text = fmt::format("size={}x{} stride={}x{}", y.size, x.size, y.stride, x.stride);
  if (y.dilation != 1 || x.dilation != 1) text += fmt::format(" dilation={}x{}", y.dilation, x.dilation);
  return text + fmt::format(" pad={},{},{},{}", y.pad_before, y.pad_after, x.pad_before, x.pad_after);
}

}  // namespace firn::ops
