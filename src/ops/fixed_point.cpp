#include "ops/fixed_point.h"

#include <cmath>

namespace firn::ops {

Multiplier to_multiplier(double factor) {
  int exponent = 0;
  int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  return {static_cast<int32_t>(mantissa), exponent};
}

}  // namespace firn::ops
