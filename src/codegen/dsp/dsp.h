// Armv7E-M's DSP instructions: the Cortex-M4, M7 and M33.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::dsp {

std::vector<Kernel> convolutions(const Product& layer, const Context& context);
std::vector<Kernel> strip_convolutions(const Product& layer, const Context& context);
std::vector<Kernel> dense_layers(const Product& layer, const Context& context);
std::vector<Kernel> depthwise_pixels(const Product& layer, const Context& context);
std::vector<Kernel> depthwise_rows(const Product& layer, const Context& context);
std::vector<Kernel> float_depthwise(const Product& layer, const Context& context);
std::optional<Kernel> select_max_pool(const Node& node, const Context& context);

const Family& family();
std::vector<Target> targets();

}  // namespace firn::codegen::dsp
