// TFLM rounds a sum twice and shifts each channel by an amount of its own. Where no output is negative, one
// multiplication and one shift for the whole layer can give the same bytes:
//
//     clamp((high word of ((sum << scale_bits) + bias) * mantissa + addend) >> shift, low, high)
//
// An int8 output rises in at most 255 steps. The constants are searched for, and taken only if every step then comes
// at the very sum at which TFLM's does.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

struct LinearScale {
  struct Channel {
    int64_t mantissa = 0;
    int64_t bias = 0;  // in place of the product's
    int64_t addend = 0;
  };

  int shift = 0;
  std::vector<Channel> channels;

  /// With one addend for all channels. The bias then has to place the steps, which takes about 8 `scale_bits`.
  static std::optional<LinearScale> with_one_addend(const Product& layer, int scale_bits);
  /// With an addend for each, whose low halfword is the channel's weight `index`; they can share a register.
  static std::optional<LinearScale> with_weight_in_addend(const Product& layer, int64_t index);
};

}  // namespace firn::codegen
