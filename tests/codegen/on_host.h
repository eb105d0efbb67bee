#pragma once

#include <vector>

#include "codegen/generate.h"

namespace firn::testing {

/// Builds the program, which must be called "model", as strict C99 under sanitizers, and runs the samples in order
/// on a dirty arena of exactly its size. Throws a Diagnostic with the output of whatever failed.
std::vector<std::vector<Tensor>> run_on_host(const codegen::Program& program, const Graph& graph,
                                             const std::vector<std::vector<Tensor>>& samples);

}  // namespace firn::testing
