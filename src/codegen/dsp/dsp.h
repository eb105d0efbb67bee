// The selectors of the DSP family.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::dsp {

std::optional<Kernel> select_conv(const Product& layer, const Context& context);
std::optional<Kernel> select_dense(const Product& layer, const Context& context);
std::optional<Kernel> select_depthwise(const Product& layer, const Context& context);
std::optional<Kernel> select_depthwise_3x3(const Product& layer, const Context& context);
std::optional<Kernel> select_max_pool(const Node& node, const Context& context);

const Family& family();
std::vector<Target> targets();

}  // namespace firn::codegen::dsp
