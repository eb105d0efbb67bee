// Products on processors without SIMD. The generators here serve any instruction set that gives them a Core.
#pragma once

#include "codegen/scalar/machine.h"

namespace firn::codegen::scalar {

std::optional<Kernel> tiled_kernel(const Product& layer, const Core& core, const Context& context);
std::optional<Kernel> depthwise_pixels(const Product& layer, const Core& core, const Context& context);
std::vector<Kernel> dense_kernels(const Product& layer, const Core& core, const Context& context);
std::optional<Kernel> soft_float_kernel(const Product& layer, const Context& context);

/// For Core::start.
template <typename Spelling>
std::unique_ptr<Machine> start(std::string function, const Context& context) {
  return std::make_unique<Spelling>(std::move(function), context);
}

/// The generator of a family.
template <const Core& kCore>
std::vector<Kernel> products(const Product& layer, const Context& context) {
  std::vector<Kernel> offers = dense_kernels(layer, kCore, context);
  for (const std::optional<Kernel>& offer :
       {tiled_kernel(layer, kCore, context), depthwise_pixels(layer, kCore, context),
        soft_float_kernel(layer, context)}) {
    if (offer) offers.push_back(*offer);
  }
  return offers;
}

}  // namespace firn::codegen::scalar
