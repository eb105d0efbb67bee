// Integer expressions in C whose bounds are known, so that they need no more arithmetic than their values call for.
#pragma once

#include <string>

#include "ir/type.h"
#include "ops/fixed_point.h"

namespace firn::codegen {

/// An int32_t expression, times 2^shift. The text may be used as an operand; the bounds include the shift.
struct Term {
  std::string text;
  int64_t low = INT32_MIN;
  int64_t high = INT32_MAX;
  int32_t shift = 0;
  int64_t cycles = 0;

  /// A variable that holds any stored value of the type.
  static Term of(std::string name, DType dtype);

  /// With the shift done.
  [[nodiscard]] std::string value() const;
  [[nodiscard]] int64_t magnitude() const { return std::max(-low, high); }
};

// All wrap where the bounds say that they may.

Term plus(const Term& x, int64_t constant);
Term plus(const Term& a, const Term& b, bool subtract);
Term times(const Term& a, const Term& b);
Term square(const Term& x);
Term shifted_left(Term x, int32_t bits);
Term clamped(const Term& x, int64_t low, int64_t high);
/// A stored value less its zero point.
Term centred(const Term& x, const Type& type);
/// As ops::rescale().
Term rescaled(const Term& x, ops::Multiplier m);
/// A centred value, perhaps rescaled, as a stored one of `type` within the stored `bounds`.
Term stored(const Term& x, const Type& type, std::pair<int32_t, int32_t> bounds);
Term stored(const Term& x, ops::Multiplier m, const Type& type, std::pair<int32_t, int32_t> bounds);
Term stored(const Term& x, ops::Multiplier m, const Type& type);

}  // namespace firn::codegen
