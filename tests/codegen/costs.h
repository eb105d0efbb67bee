// Going through the kernels that a layer is offered, and checking what they say of themselves.
#pragma once

#include "codegen/generate.h"

namespace firn::testing {

/// Each round's options take the next offer for every layer, until the layer with the most has had them all. Plain C
/// is left to the target "portable".
void for_each_offer(const Graph& graph, const codegen::Target& target,
                    const std::function<void(const codegen::Options&)>& round);

/// Assembles each generated function, whose stated size must be within 5%.
void expect_true_code_sizes(const std::string& source, const codegen::Target& target);

}  // namespace firn::testing
