#include <algorithm>

#include "import/onnx/operators/shared.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

Ints bounded_list(std::string_view name, const Ints& values, size_t count, int64_t least) {
  if (values.size() != count) {
    throw invalid("{} is [{}], but needs {} values for this input", name, join(values), count);
  }
  for (const int64_t value : values) {
    if (value < least || value > limits::kTensorBytes)
      throw invalid("{} has the value {}, which is out of range", name, value);
  }
  return values;
}

}  // namespace

WindowAxes declared_window(const Site& n, const Shape& kernel) {
  const size_t rank = kernel.size();
  const Ints sizes = bounded_list("kernel_shape", n.integers("kernel_shape", kernel), rank, 1);
  if (sizes != kernel) {
    throw invalid("kernel_shape is {}, but the weights have {}", to_string(sizes), to_string(kernel));
  }
  const Ints strides = bounded_list("strides", n.integers("strides", Ints(rank, 1)), rank, 1);
  const Ints dilations = bounded_list("dilations", n.integers("dilations", Ints(rank, 1)), rank, 1);
  const Ints pads = bounded_list("pads", n.integers("pads", Ints(2 * rank, 0)), 2 * rank, 0);
  WindowAxes axes;
  for (size_t i = 0; i < rank; ++i) axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  return axes;
}

WindowAxes padded_window(const Site& n, Value x, const Shape& kernel) {
  if (x.rank() != std::ssize(kernel) + 2) {
    throw invalid("a kernel of shape {} needs an input of rank {}, but it has shape {}", to_string(kernel),
                  kernel.size() + 2, to_string(x.shape()));
  }
  WindowAxes axes = declared_window(n, kernel);
  const std::string_view padding = n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (int64_t i = 0; i < std::ssize(axes) && padding != "NOTSET"; ++i) {
    axes[i].pad_before = axes[i].pad_after = 0;
    if (padding != "VALID") axes[i] = axes[i].padded_same(x.size(i + 2));
    if (padding == "SAME_LOWER") std::swap(axes[i].pad_before, axes[i].pad_after);
  }
  return axes;
}

ops::Window as_2d(const WindowAxes& axes) { return {axes.size() == 1 ? ops::WindowAxis{} : axes[0], axes.back()}; }

Value to_image(Builder& b, Value x) {
  const Value channels_last = ops::move_axis(b, x, 1, -1);
  return x.rank() == 3 ? ops::unsqueeze(b, channels_last, {1}) : channels_last;
}

Value from_image(Builder& b, Value image, int64_t rank) {
  return ops::move_axis(b, rank == 3 ? ops::squeeze(b, image, {1}) : image, -1, 1);
}

Value pad_axis(Builder& b, Value x, int64_t axis, int64_t before, int64_t after, float value) {
  ops::Pad amounts{Shape(x.rank()), Shape(x.rank()), ops::Pad::Mode::constant, value};
  amounts.before[axis] = before;
  amounts.after[axis] = after;
  return ops::pad(b, x, amounts);
}

}  // namespace firn::onnx_import
