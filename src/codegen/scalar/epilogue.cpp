#include "codegen/scalar/epilogue.h"

#include <algorithm>

namespace firn::codegen::scalar {
namespace {

/// Whether the biases fit 24 bits, and the sums with them 30.
bool has_short_sums(const Product& layer) {
  // A bias of matrices is the left zero point times a column, less its zero point.
  if (layer.form == Product::Form::matrices) return Product::Range{0, layer.depth() * 128 * 255}.fits(24);
  return std::ranges::all_of(layer.biases, [](int64_t bias) { return Product::Range{bias, bias}.fits(24); }) &&
         layer.sums_fit(30, true);
}

/// rescale_wide() shifts by 15 - exponent. The product drops 16 bits, and rounding one.
int64_t wide_shift(const ops::Multiplier& multiplier) { return -2 - multiplier.exponent; }

}  // namespace

std::optional<Scaling> Scaling::of(const Product& layer, const Features& features) {
  if (layer.is_float() || size_of(layer.input) > 2 || size_of(layer.output) > 2) return std::nullopt;
  Scaling scaling{.long_multiply = features.long_multiply};
  if (layer.wide) {
    const bool shifts = std::ranges::all_of(layer.multipliers, [](const auto& each) { return wide_shift(each) >= 0; });
    if (layer.form == Product::Form::matrices || !shifts || !layer.sums_fit(32, true)) return std::nullopt;
    scaling.form = Form::wide;
  } else if (layer.shifts_right() && has_short_sums(layer)) {
    scaling.form = Form::compact;
  }
  // A left shift can wrap, and change the sign.
  scaling.rectifies = !layer.keeps_negatives() && layer.low == layer.output_zero && layer.shifts_right();
  return scaling;
}

int64_t Scaling::channel_words() const { return form == Form::shared ? 1 : form == Form::general ? 3 : 2; }

void Scaling::pack_header(Bytes& bytes, const Product& layer) const {
  bytes.word(form == Form::general ? layer.output_zero : 2 * layer.output_zero + 1);
  bytes.word(layer.high);
  bytes.word(layer.low);
  if (form == Form::shared) bytes.word(layer.multipliers.front().mantissa);
}

void Scaling::pack_channel(Bytes& bytes, const Product& layer, int64_t channel) const {
  const ops::Multiplier& multiplier = layer.multipliers[channel];
  bytes.word(bias_shift() > 0 ? layer.biases[channel] * 256 - multiplier.exponent : layer.biases[channel]);
  if (form == Form::wide) {
    bytes.halfword(wide_shift(multiplier));
    bytes.halfword(std::min<int64_t>((int64_t{multiplier.mantissa} + (1 << 15)) >> 16, 0x7FFF));
  } else if (form != Form::shared) {
    bytes.word(multiplier.mantissa);
  }
  if (form == Form::general) bytes.word(multiplier.exponent < 0 ? -multiplier.exponent : multiplier.exponent * 256);
}

Epilogue::Epilogue(Machine& machine, const Scaling& scaling, Cursor& header) : m_(machine), scaling_(scaling) {
  const auto read = [&](std::string_view role) {
    Kept place = m_.reserve(role);
    const Reg value = place.reg && m_.is_handy(place.reg) ? place.reg : m_.take();
    m_.load_words({value}, header);
    m_.put(place, value);
    return place;
  };
  offset_ = read("offset");
  high_ = read("greatest output");
  low_ = read("least output");
  if (scaling.form == Scaling::Form::shared) mantissa_ = read("mantissa");
}

Reg Epilogue::loaded(Width width, const Cursor& constants, int64_t offset) {
  Reg value = m_.take();
  m_.load(width, value, constants.base, constants.ahead + offset);
  return value;
}

Epilogue::Channel Epilogue::read_channel(Cursor& constants) {
  Channel channel{.shift = m_.take("shift")};
  channel.mantissa = m_.take("mantissa");
  if (scaling_.form == Scaling::Form::shared) {
    m_.load_words({channel.shift}, constants);
    m_.copy(channel.mantissa, mantissa_);
  } else {
    m_.load_words({channel.shift, channel.mantissa}, constants);
  }
  channel.bias = m_.take("bias");
  m_.shift(Shift::right, channel.bias, channel.shift, 8);
  if (!scaling_.long_multiply) {
    channel.lower_half = m_.take("its lower half");
    m_.field(channel.lower_half, channel.mantissa, 0, 16, false);
    m_.shift(Shift::right_unsigned, channel.mantissa, channel.mantissa, 16);
  }
  return channel;
}

/// sum * mantissa >> 30. Most sums have no upper half, and need only two of the four products.
void Epilogue::product_by_halves(const Reg& sum, const Channel& channel) {
  constexpr double kLongShare = 0.15;
  const bool is_signed = !scaling_.rectifies;
  const Shift down = is_signed ? Shift::right : Shift::right_unsigned;
  const Reg lower = m_.take();
  const Reg part = m_.take();
  const auto lower_product = [&](const Reg& half) {
    m_.multiply(part, half, channel.lower_half);
    m_.multiply(half, half, channel.mantissa);
    m_.shift(down, part, part, 16);
    m_.add(half, half, part);
  };
  const Machine::Label is_short = m_.assembler().label();
  const Machine::Label done = m_.assembler().label();
  is_signed ? m_.field(lower, sum, 0, 16, true) : m_.shift(down, lower, sum, 16);
  m_.branch(Test::equal, lower, is_signed ? sum : Reg{}, is_short, 1 - kLongShare);
  m_.assembler().times(kLongShare, [&] {
    is_signed ? m_.subtract(sum, sum, lower) : m_.field(lower, sum, 0, 16, false);
    m_.shift(Shift::right, sum, sum, 16);
    lower_product(lower);
    m_.multiply(part, sum, channel.lower_half);
    m_.add(lower, lower, part);
    m_.shift(down, lower, lower, 14);
    m_.multiply(sum, sum, channel.mantissa);
    m_.shift(Shift::left, sum, sum, 2);
    m_.add(sum, sum, lower);
    m_.jump(done);
  });
  m_.place(is_short);
  m_.assembler().times(1 - kLongShare, [&] {
    lower_product(sum);
    m_.shift(down, sum, sum, 14);
  });
  m_.place(done);
}

/// The offset is twice the zero point, and 1 for the rounding.
void Epilogue::shift_and_round(const Reg& sum, const Reg& shift) {
  m_.shift(Shift::right, sum, shift);
  m_.add(sum, sum, m_.peek(offset_));
  m_.shift(Shift::right, sum, sum, 1);
}

/// With one more bit of the product, the first of the two roundings is an addition.
void Epilogue::rescale_compact(const Reg& sum, const Channel& channel) {
  if (scaling_.long_multiply) {
    m_.shift(Shift::left, sum, sum, 2);
    m_.multiply_high(sum, sum, channel.mantissa);
  } else {
    product_by_halves(sum, channel);
  }
  m_.add(sum, 1);
  if (!scaling_.rectifies) {
    // Ties go away from zero.
    const Reg sign = m_.take();
    m_.shift(Shift::right, sign, sum, 31);
    m_.add(sum, sum, sign);
    m_.add(sum, sum, sign);
  }
  shift_and_round(sum, channel.shift);
}

/// Leaves the upper word of the product in `sum`, and doubles it with the rounded bits below.
void Epilogue::doubling_product(const Reg& sum, const Cursor& constants) {
  const Reg mantissa = loaded(kWord, constants, 4);
  const Reg lower = m_.take();
  m_.multiply(lower, sum, mantissa);
  m_.multiply_high(sum, sum, mantissa);
  m_.shift(Shift::right_unsigned, lower, lower, 30);
  m_.add(lower, 1);
  m_.shift(Shift::right_unsigned, lower, lower, 1);
  m_.add(sum, sum, sum);
  m_.add(sum, sum, lower);
}

void Epilogue::doubling_product_by_halves(const Reg& sum, const Cursor& constants) {
  const Reg lower = m_.take();
  m_.field(lower, sum, 0, 16, false);
  m_.shift(Shift::right, sum, sum, 16);
  const Reg cross = loaded(kUnsignedHalf, constants, 4);
  const Reg part = m_.take();
  m_.multiply(part, lower, cross);
  m_.multiply(cross, cross, sum);
  m_.shift(Shift::right_unsigned, part, part, 16);
  m_.add(cross, cross, part);
  m_.load(kUnsignedHalf, part, constants.base, constants.ahead + 6);
  m_.multiply(lower, lower, part);
  m_.multiply(sum, sum, part);
  m_.field(part, cross, 0, 16, false);
  m_.add(lower, lower, part);
  m_.shift(Shift::right, cross, cross, 16);
  m_.add(sum, sum, cross);
  m_.shift(Shift::right_unsigned, lower, lower, 14);
  m_.add(lower, 1);
  m_.shift(Shift::right_unsigned, lower, lower, 1);
  m_.add(sum, sum, sum);
  m_.add(sum, sum, lower);
}

void Epilogue::rescale_general(const Reg& sum, const Cursor& constants) {
  m_.shift(Shift::left, sum, loaded(kUnsignedByte, constants, 9));
  scaling_.long_multiply ? doubling_product(sum, constants) : doubling_product_by_halves(sum, constants);
  const Reg shift = loaded(kUnsignedByte, constants, 8);
  const Reg part = m_.take();
  m_.unless(Test::equal, shift, {}, 1, [&] {
    m_.shift(Shift::right, part, sum, 31);
    m_.add(sum, sum, part);
    m_.add(shift, -1);
    m_.shift(Shift::right, sum, shift);
    m_.shift(Shift::right, part, sum, 1);
    m_.subtract(sum, sum, part);
  });
  m_.add(sum, sum, m_.peek(offset_));
}

void Epilogue::rescale_wide(const Reg& sum, const Cursor& constants) {
  const Reg factor = loaded(kUnsignedHalf, constants, 6);
  if (scaling_.long_multiply) {
    m_.shift(Shift::left, factor, factor, 16);
    m_.multiply_high(sum, sum, factor);
  } else {
    const Reg lower = m_.take();
    m_.field(lower, sum, 0, 16, false);
    m_.shift(Shift::right, sum, sum, 16);
    m_.multiply(lower, lower, factor);
    m_.multiply(sum, sum, factor);
    m_.shift(Shift::right_unsigned, lower, lower, 16);
    m_.add(sum, sum, lower);
  }
  shift_and_round(sum, loaded(kUnsignedByte, constants, 4));
}

void Epilogue::rescale_and_clamp(const Reg& sum, const std::function<void()>& rescale) {
  constexpr double kClampedShare = 0.02;
  if (!scaling_.rectifies) {
    rescale();
    const Reg low = m_.peek(low_);
    m_.unless(Test::at_least, sum, low, kClampedShare, [&] { m_.move(sum, low); });
    const Reg high = m_.peek(high_);
    m_.unless(Test::at_least, high, sum, kClampedShare, [&] { m_.move(sum, high); });
    return;
  }
  const Machine::Label negative = m_.assembler().label();
  const Machine::Label done = m_.assembler().label();
  m_.branch(Test::less, sum, {}, negative, 0.5);
  m_.assembler().times(0.5, [&] {
    rescale();
    const Reg high = m_.peek(high_);
    m_.branch(Test::at_least, high, sum, done, 1 - kClampedShare);
    m_.assembler().times(kClampedShare, [&] { m_.move(sum, high), m_.jump(done); });
    m_.place(negative);
    m_.copy(sum, low_);
  });
  m_.place(done);
}

void Epilogue::write(const std::vector<Kept>& sums, Cursor& constants,
                     const std::function<void(size_t, const Reg&)>& store) {
  const bool compact = scaling_.bias_shift() > 0;
  const Channel channel = compact ? read_channel(constants) : Channel{};
  for (size_t i = sums.size(); i-- > 0;) {
    // The last sum takes the bias's register.
    const Reg sum = !compact ? loaded(kWord, constants, 0) : i == 0 ? channel.bias : m_.take();
    m_.add(sum, compact ? channel.bias : sum, m_.peek(sums[i]));
    rescale_and_clamp(sum, [&] {
      if (compact) return rescale_compact(sum, channel);
      scaling_.form == Scaling::Form::wide ? rescale_wide(sum, constants) : rescale_general(sum, constants);
    });
    store(i, sum);
  }
  if (!compact) constants.ahead += 4 * scaling_.channel_words();
}

}  // namespace firn::codegen::scalar
