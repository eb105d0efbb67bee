// Assignment to a part of a tensor, which the IR's immutable values lack.
#pragma once

#include "ir/builder.h"

namespace firn::pytorch {

/// The constant 0, 1, 2, ... in that shape. Moved or cut as a tensor is, it tells where the elements came from.
Value element_numbers(Builder& b, const Shape& shape);

/// `whole` with `part` at `places`, which are constant element numbers. `part` broadcasts to their shape.
Value overwrite(Builder& b, Value whole, Value places, Value part);
/// Likewise, but adds, also where a place occurs several times.
Value add_at(Builder& b, Value whole, Value places, Value part);

}  // namespace firn::pytorch
