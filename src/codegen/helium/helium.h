// The selectors of the Helium family. Their `cycles` are instructions, with two for each on vectors.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::helium {

std::optional<Kernel> select_conv(const Node& node, const Context& context);
std::optional<Kernel> select_dense(const Node& node, const Context& context);
std::optional<Kernel> select_depthwise(const Node& node, const Context& context);
std::optional<Kernel> select_arithmetic(const Node& node, const Context& context);

}  // namespace firn::codegen::helium
