#include "codegen/dsp/epilogue.h"

#include <algorithm>

namespace firn::codegen::dsp {

std::optional<Epilogue> Epilogue::of(const Product& layer, int scale_bits, bool long_sums, bool shared) {
  if (layer.output != DType::i8 && layer.output != DType::i16) return std::nullopt;
  Epilogue epilogue;
  epilogue.wide_ = layer.wide;
  epilogue.negatives_ = layer.keeps_negatives();
  epilogue.scale_bits_ = scale_bits;
  epilogue.bits_ = 8 * static_cast<int>(size_of(layer.output));
  epilogue.offset_ = 2 * layer.output_zero + 1;
  epilogue.low_ = layer.low;
  epilogue.high_ = layer.high;
  const auto every_shift = [&](const auto& holds) {
    for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
      if (!holds(channel, epilogue.shift(layer, channel))) return false;
    }
    return true;
  };

  const bool can_fold = layer.wide || (scale_bits >= 2 && !epilogue.negatives_ && layer.shifts_right());
  epilogue.form_ = Form::folded;
  // The addend must leave room for the high word.
  const auto addend_fits = [&](int64_t, int64_t shift) {
    return shift >= 0 && shift < 30 && std::abs(epilogue.offset_) << shift < (1 << 30) - (1 << scale_bits);
  };
  if (can_fold && shared && !long_sums && every_shift(addend_fits)) return epilogue;
  if (!layer.wide) {
    epilogue.form_ = layer.shifts_right() ? Form::doubled : Form::either_way;
    return epilogue;
  }
  epilogue.form_ = long_sums ? Form::wide_long : Form::wide;
  const auto result_fits = [&](int64_t channel, int64_t shift) {
    if (shift < 0 || !long_sums) return shift >= 0;
    const Product::Range sums = layer.sum_range(channel);
    const int64_t bias = std::clamp(layer.biases[channel], -(int64_t{1} << 62), int64_t{1} << 62);
    // TFLM's own product has 64 bits.
    return Product::Range{sums.least + bias, sums.most + bias}.fits(
        static_cast<int>(std::min<int64_t>(32 + shift, 48)));
  };
  return every_shift(result_fits) ? std::optional(epilogue) : std::nullopt;
}

Epilogue Epilogue::linear(const Product& layer, LinearScale scale) {
  Epilogue epilogue;
  epilogue.form_ = Form::linear;
  epilogue.linear_ = std::make_shared<const LinearScale>(std::move(scale));
  epilogue.low_ = layer.low;
  epilogue.high_ = layer.high;
  return epilogue;
}

int64_t Epilogue::bias(const Product& layer, int64_t channel) const {
  return is_linear() ? linear_->channels[channel].bias : layer.biases[channel] * (int64_t{1} << scale_bits_);
}

int64_t Epilogue::mantissa(const Product& layer, int64_t channel) const {
  if (is_linear()) return linear_->channels[channel].mantissa;
  const int64_t mantissa = layer.multipliers[channel].mantissa;
  if (wide_) return std::min<int64_t>((mantissa + 0x8000) >> 16, 0x7FFF) << 16;
  return form_ == Form::folded ? mantissa : 2 * mantissa;
}

int64_t Epilogue::shift(const Product& layer, int64_t channel) const {
  const int64_t exponent = layer.multipliers[channel].exponent;
  if (wide_) return -2 - exponent;
  if (form_ == Form::folded) return scale_bits_ - 2 - exponent;
  return exponent < 0 ? -1 - exponent : 0x80 + exponent;
}

void Epilogue::pack(Bytes& bytes, const Product& layer, int64_t first, int64_t count) const {
  for (int64_t channel = first; channel < first + count && !is_linear(); ++channel) bytes.byte(shift(layer, channel));
  bytes.align(4);
  for (int64_t channel = first; channel < first + count; ++channel) bytes.word(mantissa(layer, channel));
}

void Epilogue::prepare(Thumb2& a, Scale& scale) const {
  if (form_ != Form::folded) return;
  if (!scale.addend) scale.addend = a.take("addend");
  a("lsl", scale.addend, scale.offset, scale.shift);
  if (!wide_) a.add(scale.addend, scale.addend, 1 << (scale_bits_ - 2));
}

void Epilogue::write_doubled(Thumb2& a, const Reg& sum, const Scale& scale) const {
  if (form_ == Form::either_way) {
    a("tst", scale.shift, 0x80);
    a("ittt ne");
    a("eorne", scale.shift, scale.shift, 0x80);
    a("lslne", sum, sum, scale.shift);
    a("eorne", scale.shift, scale.shift, 0x80);
  }
  a("smmlar", sum, sum, scale.mantissa, sum);
  if (form_ == Form::either_way) {
    a("ittee ne");
    a("ssatne", sum, 24, sum);
    a("lslne", sum, sum, 1);
    a("addeq", sum, sum, shifted(sum, "asr", 31));
    a("asreq", sum, sum, scale.shift);
    return;
  }
  if (negatives_) a("add", sum, sum, shifted(sum, "asr", 31));
  a("asr", sum, sum, scale.shift);
}

void Epilogue::write(Thumb2& a, const Sum& sum, const Scale& scale) const {
  const Reg& value = sum.low;
  switch (form_) {
    case Form::linear:
      a("smmla", value, value, scale.mantissa, scale.offset);
      return write_clamp(a, value, linear_->shift);
    case Form::folded:
      a("smmla", value, value, scale.mantissa, scale.addend);
      a("asr", value, value, scale.shift);
      return write_clamp(a, value);
    case Form::wide:
      a("smmul", value, value, scale.mantissa);
      a("asr", value, value, scale.shift);
      break;
    case Form::wide_long: {
      const Reg top = a.take("");
      a("umull", top, value, value, scale.mantissa);
      a.constant(top, 0);
      a("smlal", value, top, sum.high, scale.mantissa);
      a("lsr", value, value, scale.shift);
      a("rsb", sum.high, scale.shift, 32);
      a("lsl", top, top, sum.high);
      a("orr", value, value, top);
      break;
    }
    default:
      if (scale_bits_ > 0) a(sum.high ? "lsr" : "asr", value, value, scale_bits_);
      if (sum.high) a("orr", value, value, shifted(sum.high, "lsl", 32 - scale_bits_));
      write_doubled(a, value, scale);
  }
  scale.offset ? a("qadd", value, value, scale.offset) : a.add(value, value, offset_);
  write_clamp(a, value);
}

void Epilogue::write_clamp(Thumb2& a, const Reg& value, int shift) const {
  const int64_t most = (1 << (bits_ - 1)) - 1;
  a(low_ == 0 ? "usat" : "ssat", value, low_ == 0 ? bits_ - 1 : bits_, shifted(value, "asr", shift));
  // With neither a register for the bound nor the flags.
  const auto limit = [&](std::string_view keep, int64_t bound) {
    a.add(value, value, -bound);
    a(keep, value, value, shifted(value, "asr", 31));
    a.add(value, value, bound);
  };
  if (low_ != 0 && low_ != -most - 1) limit("bic", low_);
  if (high_ != most) limit("and", high_);
}

}  // namespace firn::codegen::dsp
