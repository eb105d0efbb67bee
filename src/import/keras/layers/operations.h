// What the tables of operations share. An argument goes by the names that TensorFlow and Keras 3 give it.
#pragma once

#include "import/keras/layers/shared.h"

namespace firn::keras {

inline Value first_operand(Call& call) { return call.tensor(call.argument(0, {"x", "x1"})); }

/// The second argument, "axis"; if that is None, all axes of `x`.
Axes named_or_all_axes(Call& call, Value x);
/// `x` as the type of the argument "dtype", if that is given.
Value in_requested_type(Call& call, Value x);
/// Both as tensors of one type, by the rules of Python's numbers and Keras 3's promotion.
std::pair<Value, Value> promoted_operands(Call& call, const Config& first, const Config& second);

}  // namespace firn::keras
