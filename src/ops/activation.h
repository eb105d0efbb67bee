// The clamps that a layer can apply to its own result: those that TFLM fuses.
#pragma once

#include "ir/type.h"

namespace firn::ops {

enum class Activation : uint8_t { none, relu, relu6, relu1 };  // relu1 is [-1, 1]

std::string_view to_string(Activation activation);

/// The real bounds; infinite where there is none.
std::pair<float, float> real_bounds(Activation activation);

/// The bounds as stored values of the integer type `result`, as TFLM rounds them.
std::pair<int32_t, int32_t> stored_bounds(Activation activation, const Type& result);

}  // namespace firn::ops
