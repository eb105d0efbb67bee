// Follows an index through operators that treat each of its values alone, such as the sample in a batch.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace firn {

/// Position p along `axis` belongs to lane p / width % count.
struct Lanes {
  int64_t axis = 0;
  int64_t count = 1;
  int64_t width = 1;

  bool operator==(const Lanes&) const = default;
};
using MaybeLanes = std::optional<Lanes>;

/// Where a node's inputs and outputs have the lanes. An input has none if all lanes read the whole of it.
struct LaneFlow {
  std::vector<MaybeLanes> inputs;
  std::vector<MaybeLanes> outputs;
};

/// Whether follow_lanes() can see through this composite without its expansion.
bool shows_its_lanes(const Node& node);

/// `given` says which inputs are known to have lanes, at least one. Nothing if the node may mix them.
std::optional<LaneFlow> follow_lanes(const Node& node, const std::vector<MaybeLanes>& given);

}  // namespace firn
