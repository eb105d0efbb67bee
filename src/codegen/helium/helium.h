// The selectors of the Helium family. Their `cycles` are instructions, with two for each on vectors.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::helium {

std::optional<Kernel> select_conv(const Product& layer, const Context& context);
std::optional<Kernel> select_dense(const Product& layer, const Context& context);
std::optional<Kernel> select_depthwise(const Product& layer, const Context& context);
std::optional<Kernel> select_arithmetic(const Node& node, const Context& context);
std::optional<Kernel> select_pool(const Node& node, const Context& context);
std::optional<Kernel> select_global_pool(const Node& node, const Context& context);
std::optional<Kernel> select_table(const Node& node, const Context& context);

const Family& family();
std::vector<Target> targets();

}  // namespace firn::codegen::helium
