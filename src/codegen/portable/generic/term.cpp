#include "codegen/portable/generic/term.h"

#include <algorithm>

#include "ops/activation.h"
#include "support/diagnostics.h"

namespace firn::codegen {
namespace {

constexpr int32_t kHalfMantissa = 1 << 30;

bool fits_int32(int64_t low, int64_t high) { return low >= INT32_MIN && high <= INT32_MAX; }

/// The text of x / 2^common, which divides it.
std::string text_over(const Term& x, int32_t common) {
  return x.shift == common ? x.text : fmt::format("({} * {})", x.text, int64_t{1} << (x.shift - common));
}

/// rescaled(x, m) + offset. If `rectified`, a negative result may be any that is not positive.
Term rescaled_plus(Term x, ops::Multiplier m, int32_t offset, bool rectified) {
  constexpr int64_t kMost = int64_t{1} << 30;
  constexpr int64_t kShortProduct = 255 * 255;
  const int32_t left = std::clamp(m.exponent, 0, 31);
  const int32_t right = std::max(-m.exponent, 0);
  const int64_t size = x.magnitude() << left;
  if (size > INT32_MAX) {
    return plus({fmt::format("firn_rescale({}, {}, {})", x.value(), m.mantissa, std::min(m.exponent, 31)), INT32_MIN,
                 INT32_MAX, 0, x.cycles + 8},
                offset);
  }
  Term result{x.text, ops::rescale(static_cast<int32_t>(x.low), m), ops::rescale(static_cast<int32_t>(x.high), m),
              x.shift + m.exponent - 1, x.cycles};
  if (m.mantissa == kHalfMantissa && result.shift >= 0) return plus(result, offset);

  result.shift = 0;
  if (size >= kMost || (int64_t{std::abs(offset) + 1} << right) >= kMost / 2) {
    result.text = fmt::format("firn_rescale({}, {}, {})", x.value(), m.mantissa, m.exponent);
    result.cycles += 8;
    return plus(result, offset);
  }
  // The second rounding, and the offset, go into the sum of the first. Only its ties depend on the sign.
  const bool signs = right > 0 && x.low < 0 && !rectified;
  const int32_t addend = offset * (1 << right) + (1 << right >> 1);
  x = shifted_left(x, left);
  if (m.mantissa == kHalfMantissa) {
    result.text = fmt::format("firn_scale_by_shift({}, {}, {}, {:d})", x.value(), 2 * addend + 1, right + 1, signs);
  } else {
    result.text = fmt::format("firn_scale{}({}, {}, {}, {}, {:d})", size <= kShortProduct ? "_short" : "", x.value(),
                              m.mantissa, addend, right, signs);
  }
  result.low += offset;
  result.high += offset;
  result.cycles += (m.mantissa == kHalfMantissa ? 2 : 4) + (signs ? 1 : 0);
  return result;
}

}  // namespace

Term Term::of(std::string name, DType dtype) {
  if (dtype == DType::f32) return {std::move(name)};
  const auto [least, most] = range_of(dtype);
  return {std::move(name), least, most};
}

std::string Term::value() const { return text_over(*this, 0); }

Term plus(const Term& x, int64_t constant) {
  if (constant == 0) return x;
  if (!fits_int32(x.low + constant, x.high + constant) || !fits_int32(-std::abs(constant), std::abs(constant))) {
    return {fmt::format("firn_plus({}, {})", x.value(), static_cast<int32_t>(constant)), INT32_MIN, INT32_MAX, 0,
            x.cycles + 1};
  }
  return {fmt::format("({} {} {})", x.value(), constant < 0 ? '-' : '+', std::abs(constant)), x.low + constant,
          x.high + constant, 0, x.cycles + 1};
}

Term plus(const Term& a, const Term& b, bool subtract) {
  const int64_t low = subtract ? a.low - b.high : a.low + b.low;
  const int64_t high = subtract ? a.high - b.low : a.high + b.high;
  const int64_t cycles = a.cycles + b.cycles + 1;
  if (!fits_int32(low, high)) {
    return {fmt::format("firn_{}({}, {})", subtract ? "minus" : "plus", a.value(), b.value()), INT32_MIN, INT32_MAX, 0,
            cycles};
  }
  const int32_t common = std::min(a.shift, b.shift);
  return {fmt::format("({} {} {})", text_over(a, common), subtract ? '-' : '+', text_over(b, common)), low, high,
          common, cycles};
}

Term times(const Term& a, const Term& b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  const int64_t cycles = a.cycles + b.cycles + 1;
  if (fits_int32(low, high)) return {fmt::format("({} * {})", a.value(), b.value()), low, high, 0, cycles};
  return {fmt::format("firn_times({}, {})", a.value(), b.value()), INT32_MIN, INT32_MAX, 0, cycles};
}

Term square(const Term& x) {
  const int64_t most = x.magnitude() * x.magnitude();
  return {fmt::format("firn_square({})", x.value()), most <= INT32_MAX ? 0 : INT32_MIN,
          std::min<int64_t>(most, INT32_MAX), 0, x.cycles + 1};
}

Term shifted_left(Term x, int32_t bits) {
  const int64_t factor = int64_t{1} << bits;
  if (!fits_int32(x.low * factor, x.high * factor)) return times(x, {std::to_string(factor), factor, factor});
  return {std::move(x.text), x.low * factor, x.high * factor, x.shift + bits, x.cycles};
}

Term clamped(const Term& x, int64_t low, int64_t high) {
  if (x.low >= low && x.high <= high) return x;
  Term result{"", std::clamp(x.low, low, high), std::clamp(x.high, low, high), 0, x.cycles + 3};
  if (high == -low - 1 && (high == INT8_MAX || high == INT16_MAX)) {
    result.text = fmt::format("firn_saturate{}({})", high == INT8_MAX ? 8 : 16, x.value());
    result.cycles = x.cycles + 1;
  } else if (x.low >= low || x.high <= high) {
    result.text = fmt::format("firn_{}({}, {})", x.low >= low ? "min" : "max", x.value(), x.low >= low ? high : low);
  } else {
    result.text = fmt::format("firn_clamp({}, {}, {})", x.value(), low, high);
    result.cycles += 3;
  }
  return result;
}

Term centred(const Term& x, const Type& type) { return plus(x, -int64_t{type.quant.zero_point()}); }

Term rescaled(const Term& x, ops::Multiplier m) { return rescaled_plus(x, m, 0, false); }

Term stored(const Term& x, const Type& type, std::pair<int32_t, int32_t> bounds) {
  const int32_t zero = type.quant.zero_point();
  if (fits_int32(x.low + zero, x.high + zero)) return clamped(plus(x, zero), bounds.first, bounds.second);
  // Clamping comes first, so that adding the zero point cannot overflow.
  const auto less_zero = [zero](int64_t bound) { return std::clamp<int64_t>(bound - zero, INT32_MIN, INT32_MAX); };
  return plus(clamped(x, less_zero(bounds.first), less_zero(bounds.second)), zero);
}

Term stored(const Term& x, ops::Multiplier m, const Type& type, std::pair<int32_t, int32_t> bounds) {
  const int32_t zero = type.quant.zero_point();
  const Term plain = rescaled(x, m);
  if (size_of(type.dtype) > 2 || !fits_int32(plain.low + zero, plain.high + zero)) return stored(plain, type, bounds);
  return clamped(rescaled_plus(x, m, zero, bounds.first >= zero), bounds.first, bounds.second);
}

Term stored(const Term& x, ops::Multiplier m, const Type& type) {
  return stored(x, m, type, ops::stored_bounds(ops::Activation::none, type));
}

}  // namespace firn::codegen
