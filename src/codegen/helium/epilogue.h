// From a layer's sums to its results: bias, rescaling, zero point and clamp.
#pragma once

#include "codegen/helium/stream.h"

namespace firn::codegen::helium {

/// The channels in a vector of four sums, from the first of their block.
struct Lanes {
  int64_t first = 0;
  int64_t step = 1;
};

/// Limits signed lanes to the bounds, where those are narrower than `dtype`.
void clamp_integers(Mve& a, const Reg& x, int64_t lane_bytes, DType dtype, std::pair<int32_t, int32_t> bounds);
/// NaN stays. It changes the mask.
void clamp_floats(Mve& a, const Regs& values, std::pair<float, float> bounds);

/// Whether a product gives the mean of so many values from their sum. Integers take a little more than 2^31 / count.
bool divides_by_reciprocal(const Type& type, int64_t count, const Context& context);

class Epilogue {
 public:
  /// Whether 32-bit lanes give the layer's results.
  static bool serves(const Product& layer);
  /// Whether they do if sums that pass 32 bits saturate, to any size over 2^30.
  static bool serves_saturated(const Product& layer);

  /// Loads what all channels share through `spare`. It keeps that in any registers that are free now, else in the
  /// frame. The functions below need a free register of each kind.
  Epilogue(Mve& a, Stream& stream, Layer layer, const Reg& spare);

  // The vectors in one call have the same lanes.

  /// Sets sums to their biases; add_biases() is for those that started without.
  void start(const Regs& sums, Lanes lanes);
  void add_biases(const Regs& sums, Lanes lanes);
  /// Floats are then finished.
  void rescale(const Regs& sums, Lanes lanes);
  /// Leaves the results of one, two or four rescaled vectors in the first, with the lanes of the others between its
  /// own, and returns how to store it. Only bytes come in fours.
  Access narrow(const Regs& sums);

 private:
  /// In a register, or else in the frame.
  struct Kept {
    Reg reg;
    std::optional<AsmOperand> place;
  };
  void shared_constant(const Reg& to, int32_t value);
  Kept keep(std::string_view role, int32_t value, const Reg& spare);
  Reg fetch(const Kept& kept);
  /// `value` gives a channel's bits.
  void load(const Reg& to, Lanes lanes, int64_t bytes, std::function<int64_t(const Product&, int64_t)> value);
  void rescale_integers(const Regs& sums, Lanes lanes);

  Mve& a_;
  Stream& stream_;
  Layer layer_;
  bool on_grid_;      // float sums count steps of the weights' grid
  bool shifts_left_;  // in some channel
  bool uniform_;
  bool breaks_ties_;
  Kept mantissa_;
  Kept shift_;
  Kept zero_;
  Reg one_;
};

}  // namespace firn::codegen::helium
