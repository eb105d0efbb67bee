// Which elements of a result are the same quantity, such as all boxes' widths, wherever the layout has put them.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace firn::quantize {

/// A channel of the layer that computes it.
struct Column {
  int part = 0;  // of a concatenation
  bool is_probability = false;
};

struct Columns {
  std::vector<Column> all;
  std::vector<int64_t> of_element;
};

Columns find_columns(Value result);

}  // namespace firn::quantize
