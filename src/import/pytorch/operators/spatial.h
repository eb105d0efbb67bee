// What the operators with windows share.
#pragma once

#include "import/pytorch/operators/table.h"
#include "ops/spatial.h"

namespace firn::pytorch {

/// Runs `work` on the first argument with a batch axis and the channels last, and gives the result its layout.
template <typename Work>
Value with_channels_last(Call& call, int64_t spatial_rank, Work work) {
  Builder& b = call.b;
  const Value x = call.real_self();
  const bool has_batch = x.rank() == spatial_rank + 2;
  if (!has_batch && x.rank() != spatial_rank + 1) {
    throw error("bad-shape", "a window over {} axes does not fit the shape {}", spatial_rank, to_string(x.shape()));
  }
  const Value y = ops::move_axis(b, work(ops::move_axis(b, has_batch ? x : ops::unsqueeze(b, x, {0}), 1, -1)), -1, 1);
  return has_batch ? y : ops::squeeze(b, y, {0});
}

/// From "stride", "dilation" and "padding".
ops::WindowAxes window_axes(Call& call, const Shape& sizes, const Shape& usual_strides);

}  // namespace firn::pytorch
