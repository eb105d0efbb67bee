// Where accuracy is measured. An output that follows a decision, such as the best class or the boxes that survive
// suppression, jumps at the least noise; so the scores that the decision reads are measured in its place.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace firn::quantize {

struct Tap {
  size_t measured = 0;  // an output of the tapped graph
  size_t output = 0;    // of the model, which it stands for
};

struct Tapped {
  Graph graph;  // the same nodes and outputs, and maybe further outputs
  std::vector<Tap> taps;
};

Tapped with_taps(const Graph& graph);

}  // namespace firn::quantize
