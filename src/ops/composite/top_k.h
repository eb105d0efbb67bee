#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// The int32 indices of the greatest or least `k` along the last axis, in order, and of equal ones the first. NaN and
/// the infinity that would come last count as the last finite value. The input is float, or of at most 16 bits.
struct TopK {
  static constexpr std::string_view kName = "top_k";
  static constexpr Traits kTraits{.reach = Reach::last_axis};

  int64_t k = 1;
  bool greatest = true;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  Value expand(Builder& b, const Values& inputs) const;
};

}  // namespace firn::ops
