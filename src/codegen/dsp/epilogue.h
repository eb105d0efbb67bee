// From an integer sum to the stored output, with TFLM's roundings.
//
// Every form but the linear one multiplies for the high word, shifts right by one bit less than it has to, adds twice
// the zero point and 1 for the rounding, and leaves the last bit of the shift to the saturation.
#pragma once

#include "codegen/drivers/linear_scale.h"
#include "codegen/dsp/multiply.h"

namespace firn::codegen::dsp {

class Epilogue {
 public:
  /// A channel's constants, in registers. Only the low byte of `shift` counts.
  struct Scale {
    Reg mantissa;
    Reg shift;
    Reg offset;  // empty to add offset() as an immediate
    Reg addend;  // set by prepare()
  };

  /// For sums that are `scale_bits` too far left. With `shared`, several use the same constants.
  static std::optional<Epilogue> of(const Product& layer, int scale_bits, bool long_sums, bool shared);

  /// The shortest form: it has no shift register, and the addend is the offset.
  static Epilogue linear(const Product& layer, LinearScale scale);

  [[nodiscard]] bool is_linear() const { return form_ == Form::linear; }
  /// With the sums' scale.
  [[nodiscard]] int64_t bias(const Product& layer, int64_t channel) const;
  [[nodiscard]] int64_t mantissa(const Product& layer, int64_t channel) const;
  [[nodiscard]] int64_t shift(const Product& layer, int64_t channel) const;
  [[nodiscard]] int64_t offset(int64_t channel = 0) const {
    return is_linear() ? linear_->channels[channel].addend : offset_;
  }
  /// Long sums leave no register for it.
  [[nodiscard]] bool wants_offset_register() const { return form_ != Form::wide_long; }
  [[nodiscard]] std::string_view store() const { return bits_ == 8 ? "strb" : "strh"; }
  /// Adds a word with the shifts of up to four channels, or more words for more, if it has any; and then their
  /// mantissas.
  void pack(Bytes& bytes, const Product& layer, int64_t first, int64_t count) const;

  /// Once for each channel.
  void prepare(Thumb2& a, Scale& scale) const;
  /// Leaves the output in `sum.low`.
  void write(Thumb2& a, const Sum& sum, const Scale& scale) const;

 private:
  enum class Form : uint8_t {
    doubled,     // twice the mantissa wraps; adding the sum to the high word makes up for that
    either_way,  // likewise, but a shift of 0x80 or more is to the left, for a factor that is rounded once
    folded,      // both roundings and the zero point are one addend of the multiplication
    wide,        // TFLM's 16-bit mantissa, for sums that fit 32 bits all the same
    wide_long,
    linear,
  };

  void write_doubled(Thumb2& a, const Reg& sum, const Scale& scale) const;
  void write_clamp(Thumb2& a, const Reg& value, int shift = 1) const;

  std::shared_ptr<const LinearScale> linear_;
  Form form_ = Form::doubled;
  bool wide_ = false;
  bool negatives_ = false;  // they survive the clamp, so ties must go away from zero
  int scale_bits_ = 0;
  int bits_ = 8;
  int64_t offset_ = 1;
  int64_t low_ = 0;
  int64_t high_ = 0;
};

}  // namespace firn::codegen::dsp
