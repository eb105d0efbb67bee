// What the two tables of operations share. An argument goes by the names that TensorFlow and Keras 3 give it.
#pragma once

#include "import/keras/layers/shared.h"

namespace firn::keras {

inline Value first_operand(Call& call) { return call.tensor(call.argument(0, {"x", "x1"})); }

/// Both as tensors of one type, by the rules of Python's numbers and Keras 3's promotion.
std::pair<Value, Value> promoted_operands(Call& call, const Config& first, const Config& second);

}  // namespace firn::keras
