// The kernels for Helium, on the Cortex-M55 and M85.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::helium {

std::vector<Kernel> product_kernels(const Product& layer, const Context& context);
std::vector<Kernel> depthwise_kernels(const Product& layer, const Context& context);
std::optional<Kernel> select_rows(const Node& node, const Context& context);
std::optional<Kernel> select_float_softmax(const Node& node, const Context& context);
std::optional<Kernel> select_softmax(const Node& node, const Context& context);
std::optional<Kernel> select_pool(const Node& node, const Context& context);
std::optional<Kernel> select_mean(const Node& node, const Context& context);
std::optional<Kernel> select_table(const Node& node, const Context& context);

const Family& family();
std::vector<Target> targets();

}  // namespace firn::codegen::helium
