// Values that are elementwise functions of one float tensor, however many nodes they take. On int8, each is a table.
#pragma once

#include "quantize/value_map.h"

namespace firn::quantize {

struct Chain {
  Value root;                      // the one tensor
  int64_t length = 1;              // of the longest path from it, in nodes
  bool is_inner = false;           // read only by longer chains from the same root
  bool is_sensitive = false;       // holds a division, root or logarithm
  bool has_int16_kernels = false;  // for every node
};

/// In `graph` and its loops, by the chain's last value.
ValueMap<Chain> find_chains(const Graph& graph);

/// What `end` is where `root` takes each of `points`.
std::vector<float> tabulate(Value root, Value end, const std::vector<float>& points);

}  // namespace firn::quantize
