// Convolution and pooling over one, two or three axes. The channels come last, and there is a window for each axis.
#pragma once

#include "ops/build.h"

namespace firn::ops {

using WindowAxes = std::vector<WindowAxis>;

/// The filter is [O, K..., C / groups].
Value conv_nd(Builder& b, Value x, Value filter, Value bias, const WindowAxes& window, int64_t groups = 1);
/// The same filter, with the geometry of TransposeConv.
Value transpose_conv_nd(Builder& b, Value x, Value filter, Value bias, const WindowAxes& window, int64_t groups = 1);
Value pool_nd(Builder& b, Pool::Kind kind, Value x, const WindowAxes& window);
/// Along one axis: cell i of the result covers the input from i * size / cells, rounded down, to the next such place,
/// rounded up.
Value adaptive_pool(Builder& b, Reduce::Kind kind, Value x, int64_t axis, int64_t cells);

}  // namespace firn::ops
