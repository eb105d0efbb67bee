// The forms in which a word holds one channel's weights: how it is packed, and how SMLAD's operands come out of it.
#pragma once

#include <span>

#include "codegen/assembler/thumb2.h"

namespace firn::codegen::dsp {

struct WeightLoader {
  int64_t parts = 1;   // operands in a word, each a pair of halfwords
  int scale_bits = 0;  // the sums come out this many bits too far left
  int64_t spares = 0;  // registers that `operand` takes
  uint32_t mask = 0;   // if a register holds this, `operand` is faster
  /// From the weights by part, the low half's first.
  uint32_t (*pack)(std::span<const int64_t> weights) = nullptr;
  /// The parts are asked for in order, and the word is spent afterwards. `mask` may be empty.
  Reg (*operand)(Thumb2& a, const Reg& word, int64_t part, const Reg& mask) = nullptr;
};

const WeightLoader& int16_weights();
const WeightLoader& int8_weights();
const WeightLoader& int4_weights();

/// int8 weights that take half the unpacking, against inputs that take half of theirs.
///
/// A halfword of inputs is V = 256 y + u, with its low byte made unsigned, and one of weights H = 256 a + b. Then
///     u H - V b = 256 (u a - y b),
/// where H and V are used as they are loaded. SMLSD gives that for the low halves, and its negative for the high ones.
/// The signs are packed into the weights, none of which may be -128; the bias makes up for u being 128 too large.
const WeightLoader& folded_weights();

}  // namespace firn::codegen::dsp
