// From a channel's 32-bit sums to its outputs: the bias, the rescaling and the clamp.
#pragma once

#include "codegen/assembler/bytes.h"
#include "codegen/scalar/machine.h"

namespace firn::codegen::scalar {

/// The arithmetic that a layer needs, and its constants.
struct Scaling {
  enum class Form : uint8_t {
    compact,  // sums of 30 bits and right shifts. Two words: bias << 8 | shift, and the mantissa
    shared,   // likewise, with the one mantissa in the header
    general,  // three words: the bias, the mantissa, right shift | left shift << 8
    wide,     // rescale_wide(). Two words: the bias, mantissa << 16 | shift
  };

  Form form = Form::general;
  bool rectifies = false;  // every negative sum gives the least output
  bool long_multiply = false;

  /// Nothing unless the layer is one of integers whose sums need no more than 32 bits.
  static std::optional<Scaling> of(const Product& layer, const Features& features);

  [[nodiscard]] int64_t channel_words() const;
  /// How far left the bias stands in a channel's first word.
  [[nodiscard]] int64_t bias_shift() const { return form == Form::compact || form == Form::shared ? 8 : 0; }
  void pack_header(Bytes& bytes, const Product& layer) const;
  void pack_channel(Bytes& bytes, const Product& layer, int64_t channel) const;
};

class Epilogue {
 public:
  /// Reads the header.
  Epilogue(Machine& machine, const Scaling& scaling, Cursor& header);

  /// Reads a channel's constants, and hands the output for each of its sums to `store`, with that sum's index.
  void write(const std::vector<Kept>& sums, Cursor& constants, const std::function<void(size_t, const Reg&)>& store);

 private:
  /// Of the compact forms. Without a long product, the mantissa is in halves.
  struct Channel {
    Reg bias, shift, mantissa, lower_half;
  };

  Channel read_channel(Cursor& constants);
  void rescale_compact(const Reg& sum, const Channel& channel);
  void product_by_halves(const Reg& sum, const Channel& channel);
  void rescale_general(const Reg& sum, const Cursor& constants);
  void doubling_product(const Reg& sum, const Cursor& constants);
  void doubling_product_by_halves(const Reg& sum, const Cursor& constants);
  void rescale_wide(const Reg& sum, const Cursor& constants);
  void shift_and_round(const Reg& sum, const Reg& shift);
  void rescale_and_clamp(const Reg& sum, const std::function<void()>& rescale);
  Reg loaded(Width width, const Cursor& constants, int64_t offset);

  Machine& m_;
  Scaling scaling_;
  Kept offset_, high_, low_, mantissa_;
};

}  // namespace firn::codegen::scalar
