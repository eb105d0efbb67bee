// Non-maximum suppression gives as many rows as it finds boxes, and firn's tensors have fixed sizes. So the rows are
// filled up, and a count goes with them. That is right as long as the model treats each row alone.
#pragma once

#include "ir/builder.h"

namespace firn {

/// The sizes of `x` as a vector, with the number of rows in use if it has such rows. It looks at all that leads to
/// `x`, so call it only in a model with suppression.
Value sizes_in_use(Builder& b, Value x, DType dtype);

/// Adds `outputs`, and after them the count of each set of such rows. Throws if the filling would change a result.
void add_outputs_and_counts(Builder& b, const std::vector<Port>& outputs, Diagnostics& diagnostics);

}  // namespace firn
