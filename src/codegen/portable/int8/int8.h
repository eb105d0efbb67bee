// The selectors of the portable int8 family.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

std::optional<Kernel> select_fused_recurrent(const Node& node, const Context& context);
std::optional<Kernel> select_table(const Node& node, const Context& context);
std::optional<Kernel> select_int8_weighted(const Node& node, const Context& context);
std::optional<Kernel> select_int8_pool(const Node& node, const Context& context);
std::optional<Kernel> select_int8_global_pool(const Node& node, const Context& context);
std::optional<Kernel> select_int8_arithmetic(const Node& node, const Context& context);

}  // namespace firn::codegen
