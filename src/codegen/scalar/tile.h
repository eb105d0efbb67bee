// Multiplies the patches of a few pixels with all the channels of a group, and writes their outputs.
//
// A patch element takes two words. Of int16 they are two pixels. Of int8 they hold three, a + (b << 11) and
// b + (c << 11), so that two multiplications make three products: the sums of the words, modulo 2^32, determine the
// three sums as long as those fit 21 bits. A patch whose weights do not prove that is summed in pieces.
#pragma once

#include "codegen/scalar/epilogue.h"

namespace firn::codegen::scalar {

/// `void tile(constants, patches, output, pixels)`; `pixels` may be more than it takes.
struct Tile {
  static constexpr int64_t kElementBytes = 8;
  static constexpr int64_t kLaneShift = 11;

  const Core* core = nullptr;
  Scaling scaling;
  int64_t weight_bits = 8;
  int64_t pixels = 3;
  int64_t channels = 1;  // at a time; it divides those of a group
  int64_t steps = 4;     // in a round of the inner loop
  int64_t rounds = 1;
  int64_t piece_rounds = 1;
  Code code;

  /// The fastest for the layer, if there is any.
  static std::optional<Tile> of(const Product& layer, const Core& core, const Context& context);

  [[nodiscard]] int64_t patch_bytes() const { return kElementBytes * steps * rounds; }
  [[nodiscard]] int64_t pieces() const { return (rounds + piece_rounds - 1) / piece_rounds; }
  /// How many calls the layer takes, and what they cost.
  [[nodiscard]] int64_t calls(const Product& layer) const;
  [[nodiscard]] int64_t cycles(const Product& layer) const;

  /// Each group has a header. Then, for each `channels`, come a run of weights for each round, and their scaling.
  [[nodiscard]] Bytes pack(const Product& layer) const;
  void pack_header(Bytes& bytes, const Product& layer) const;
};

}  // namespace firn::codegen::scalar
