// TensorFlow's SpaceToBatchND and BatchToSpaceND, which are mostly its way to spell a dilated convolution.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// For each axis after the first, as far as they go, a block size and two margins.
struct Blocks {
  Shape sizes;
  Shape margins;  // before and after
};

/// Pads by the margins, and moves the cells of each block into images of their own.
struct SpaceToBatch {
  static constexpr std::string_view kName = "space_to_batch";
  static constexpr Traits kTraits{Grid::picked};

  Blocks blocks;

  [[nodiscard]] std::string attributes() const;
  Value expand(Builder& b, const Values& inputs) const;
};

/// The reverse, which crops by the margins. If `x` is a convolution of a SpaceToBatch, this makes one dilated
/// convolution of the three, with the same bytes.
Value batch_to_space(Builder& b, Value x, const Blocks& blocks);

}  // namespace firn::ops
