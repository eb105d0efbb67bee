// Small graphs, each with something that TFLM does not run as it stands.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace firn::tflm {

struct LoweringCase {
  std::string name;
  Graph graph;
};

std::vector<LoweringCase> lowering_cases();

/// Floats from -2 to 2, 32-bit integers from -50 to 50 but never 0, and others from their whole range.
Tensor random_tensor(const Type& type, unsigned seed);
std::vector<Tensor> random_inputs(const Graph& graph, unsigned seed);

}  // namespace firn::tflm
