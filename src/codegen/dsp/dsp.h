// The selectors of the DSP family.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::dsp {

std::optional<Kernel> select_conv(const Node& node, const Context& context);
std::optional<Kernel> select_dense(const Node& node, const Context& context);
std::optional<Kernel> select_depthwise(const Node& node, const Context& context);
std::optional<Kernel> select_depthwise_3x3(const Node& node, const Context& context);

}  // namespace firn::codegen::dsp
