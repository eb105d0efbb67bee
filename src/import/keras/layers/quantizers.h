// QKeras's quantizers. One stands as an object or as text, such as "quantized_bits(4, 0, alpha=1)".
#pragma once

#include "import/keras/config.h"
#include "ir/builder.h"

namespace firn::keras {

bool is_quantizer(const Config& function);
/// For weights and activations alike. A constant result remembers its grid, if that fits 8 bits.
Value apply_quantizer(Builder& b, const Config& function, Value x);

}  // namespace firn::keras
