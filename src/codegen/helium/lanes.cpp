#include "codegen/helium/lanes.h"

#include <algorithm>
#include <bit>

namespace firn::codegen::helium {
namespace {

bool fits_lanes(int64_t low, int64_t high) { return low >= INT32_MIN && high <= INT32_MAX; }

Vector wrapped(Reg reg, int64_t low, int64_t high) {
  return fits_lanes(low, high) ? Vector{std::move(reg), low, high} : Vector{std::move(reg)};
}

}  // namespace

Vector Vector::of(Reg reg, DType dtype) {
  if (dtype == DType::f32) return {std::move(reg)};
  return {std::move(reg), range_of(dtype).first, range_of(dtype).second};
}

Reg Constants::integer(int64_t value) {
  const auto bits = static_cast<int32_t>(value);
  for (size_t i = 0; i < held_used_; ++i) {
    if (words_[first_held_ + i] == bits) return held_[i];
  }
  if (held_used_ < held_.size()) {
    words_[first_held_ + held_used_] = bits;
    return held_[held_used_++];
  }
  Reg reg = a_.take("");
  a_("ldr", reg, at(pointer_, 4 * std::ssize(words_)));
  words_.push_back(bits);
  return reg;
}

Reg Constants::real(float value) { return integer(std::bit_cast<int32_t>(value)); }

Reg Constants::table(const Tensor& entries) {
  const auto index = std::ranges::find(tables_, entries.bytes(), &Tensor::bytes) - tables_.begin();
  if (index == std::ssize(tables_)) {
    tables_.push_back(entries);
    table_places_.push_back(a_.stack_argument(fmt::format("const void *table{}", index)));
  }
  Reg reg = a_.take("");
  a_("ldr", reg, table_places_[index]);
  return reg;
}

void Constants::hold_during(const std::function<void()>& body) {
  constexpr int64_t kMostHeld = 6;
  constexpr size_t kReach = 250;  // of LDRD, in words
  Regs spared = {a_.take_number("", kLoopRegister), a_.take("")};
  first_held_ = words_.size();
  held_ = a_.take_many("constants", first_held_ < kReach ? std::min(kMostHeld, a_.free_registers()) / 2 * 2 : 0);
  for (size_t i = 0; i < held_.size(); i += 2) {
    a_("ldrd", held_[i], held_[i + 1], at(pointer_, static_cast<int64_t>(4 * (first_held_ + i))));
  }
  words_.resize(first_held_ + held_.size());
  spared.clear();
  body();
  held_.clear();
  held_used_ = 0;
}

std::function<std::string(Module&)> Constants::words() const {
  Bytes bytes;
  for (const int32_t word : words_) bytes.word(word);
  return [bytes](Module& module) { return bytes.size() > 0 ? module.words(bytes.data()) : "NULL"; };
}

std::function<std::string(Module&)> Constants::tables() const {
  return [tables = tables_](Module& module) {
    std::string text;
    for (const Tensor& table : tables) text += ", " + module.array(table);
    return text;
  };
}

Reg LaneMath::apply(std::string_view mnemonic, Reg x, AsmOperands rest) {
  rest.insert(rest.begin(), x);
  Reg to = x.use_count() == 1 ? std::move(x) : a.vector("");
  rest.insert(rest.begin(), to);
  a.write(mnemonic, rest);
  return to;
}

Reg LaneMath::combine(std::string_view mnemonic, Reg x, Reg y) {
  AsmOperands operands = {x, y};
  x = y = {};
  Reg to = a.vector("");
  operands.insert(operands.begin(), to);
  a.write(mnemonic, operands);
  return to;
}

Reg LaneMath::owned(Reg x) { return x.use_count() == 1 ? std::move(x) : apply("vmov", std::move(x)); }

Reg LaneMath::duplicate(Reg to, const Reg& scalar) {
  a("vdup.32", to, scalar);
  return to;
}

Reg LaneMath::settled(Vector x) {
  if (x.offset != 0) x.reg = apply("vadd.i32", std::move(x.reg), {constants.integer(x.offset)});
  return x.shift != 0 ? apply("vshl.i32", std::move(x.reg), {x.shift}) : std::move(x.reg);
}

Vector LaneMath::plus(Vector x, int64_t constant) {
  if (constant == 0) return x;
  const int64_t low = x.low + constant;
  const int64_t high = x.high + constant;
  if (!fits_lanes(low, high)) {
    Reg sum = settled(std::move(x));
    return {apply("vqadd.s32", std::move(sum), {constants.integer(constant)}), std::max<int64_t>(low, INT32_MIN),
            std::min<int64_t>(high, INT32_MAX)};
  }
  if (x.shift != 0) return {settled(std::move(x)), low, high, static_cast<int32_t>(constant)};
  return {std::move(x.reg), low, high, static_cast<int32_t>(x.offset + constant)};
}

Vector LaneMath::plus(Vector x, Vector y, bool subtract) {
  const int64_t low = subtract ? x.low - y.high : x.low + y.low;
  const int64_t high = subtract ? x.high - y.low : x.high + y.high;
  const int32_t common = fits_lanes(low, high) ? std::min(x.shift, y.shift) : 0;
  x.shift -= common;
  y.shift -= common;
  Reg left = settled(std::move(x));
  Reg right = settled(std::move(y));
  Vector sum = wrapped(combine(subtract ? "vsub.i32" : "vadd.i32", std::move(left), std::move(right)), low, high);
  sum.shift = common;
  return sum;
}

Vector LaneMath::times(Vector x, Vector y) {
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  const bool squares = x.reg == y.reg && x.offset == y.offset && x.shift == y.shift;
  if (squares) y = {};
  Reg left = settled(std::move(x));
  Reg right = squares ? left : settled(std::move(y));
  return wrapped(combine("vmul.i32", std::move(left), std::move(right)), squares ? 0 : low, high);
}

Vector LaneMath::shifted_left(Vector x, int32_t bits) {
  const int64_t low = x.low * (int64_t{1} << bits);
  const int64_t high = x.high * (int64_t{1} << bits);
  if (fits_lanes(low, high) && x.shift + bits < 32) return {std::move(x.reg), low, high, x.offset, x.shift + bits};
  return wrapped(apply("vshl.i32", settled(std::move(x)), {bits}), low, high);
}

Vector LaneMath::clamped(Vector x, Bounds bounds, int32_t right) {
  const auto [least, most] = bounds;
  const int64_t low = x.low >> right;
  const int64_t high = x.high >> right;
  if (right == 0 && low >= least && high <= most) return x;
  Reg reg = settled(std::move(x));
  const int32_t spare_bits = most == INT8_MAX ? 24 : most == INT16_MAX ? 16 : 0;
  if (spare_bits > 0 && least == -most - 1 && (low < least || high > most)) {
    if (right != spare_bits) {
      reg = apply(right < spare_bits ? "vqshl.s32" : "vshr.s32", std::move(reg), {std::abs(spare_bits - right)});
    }
    reg = apply("vshr.s32", std::move(reg), {spare_bits});
  } else {
    if (right > 0) reg = apply("vshr.s32", std::move(reg), {right});
    if (low < least) reg = apply("vmax.s32", std::move(reg), {broadcast(constants.integer(least))});
    if (high > most) reg = apply("vmin.s32", std::move(reg), {broadcast(constants.integer(most))});
  }
  return {std::move(reg), std::clamp(low, least, most), std::clamp(high, least, most)};
}

bool LaneMath::only_shifts(const Vector& x, ops::Multiplier m) {
  const int64_t factor = int64_t{1} << std::max(m.exponent, 0);
  const int32_t shift = x.shift + m.exponent - 1;
  return m.mantissa == 1 << 30 && shift >= 0 && shift < 32 && fits_lanes(x.low * factor, x.high * factor);
}

Vector LaneMath::multiplied(Vector x, ops::Multiplier m, bool rectified) {
  x = shifted_left(std::move(x), std::max(m.exponent, 0));
  const int32_t low = ops::doubling_high_product(static_cast<int32_t>(x.low), m.mantissa);
  const int32_t high = ops::doubling_high_product(static_cast<int32_t>(x.high), m.mantissa);
  Reg product = settled(std::move(x));
  product = apply("vqrdmulh.s32", std::move(product), {constants.integer(m.mantissa)});
  if (m.exponent >= 0 || low >= 0 || rectified) return {std::move(product), low, high};
  // Adding x / 2^31, which is -1 if x is negative, turns ties away from zero.
  a("vqdmlah.s32", product, product, constants.integer(1));
  return {std::move(product), int64_t{low} - 1, high};
}

Vector LaneMath::rounded(Vector x, int32_t right) {
  if (right == 0) return x;
  return {apply("vrshr.s32", std::move(x.reg), {right}), x.low >> right, (x.high >> right) + 1};
}

Vector LaneMath::rescaled(Vector x, ops::Multiplier m) {
  m = ops::normalized(m);
  if (!only_shifts(x, m)) return rounded(multiplied(std::move(x), m, false), std::max(-m.exponent, 0));
  const auto end = [&](int64_t value) { return ops::rescale(static_cast<int32_t>(value), m); };
  return {std::move(x.reg), end(x.low), end(x.high), x.offset, x.shift + m.exponent - 1};
}

Vector LaneMath::stored(Vector x, ops::Multiplier m, const Type& type, Bounds bounds) {
  m = ops::normalized(m);
  const int32_t zero = type.quant.zero_point();
  if (only_shifts(x, m)) return clamped(plus(rescaled(std::move(x), m), zero), bounds);
  x = multiplied(std::move(x), m, bounds.first >= zero);
  const int32_t right = std::max(-m.exponent, 0);
  const int64_t step = int64_t{1} << right;
  const int64_t addend = zero * step + step / 2;
  if (fits_lanes(x.low + addend, x.high + addend)) return clamped(plus(std::move(x), addend), bounds, right);
  return clamped(plus(rounded(std::move(x), right), zero), bounds);
}

Vector LaneMath::looked_up(Vector x, const Tensor& table) {
  const Reg index = settled(plus(std::move(x), 128));
  const int64_t size = size_of(table.dtype());
  Reg entries = a.vector("");
  a.load(entries, {size, 4}, gathered(constants.table(table), index, static_cast<int>(size / 2)));
  return Vector::of(std::move(entries), table.dtype());
}

}  // namespace firn::codegen::helium
