#pragma once

#include <string>

#include "codegen/generate.h"
#include "ir/graph.h"

namespace firn::codegen {

/// NAME_self_test, with the reference evaluator's outputs to compare with. Throws if the model refuses its inputs.
std::string write_self_test(const Graph& graph, const Options& options, Module& module);

}  // namespace firn::codegen
