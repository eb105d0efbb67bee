#include "codegen/helium/helium.h"

#include "codegen/dsp/dsp.h"
#include "codegen/mps_boards.h"

namespace firn::codegen::helium {
namespace {

/// The DSP instructions serve where Helium has no kernel, or one for small groups of channels.
std::vector<Kernel> best_products(const Product& layer, const Context& context) {
  std::vector<Kernel> offers = depthwise_kernels(layer, context);
  if (!offers.empty()) return offers;
  offers = product_kernels(layer, context);
  if (!offers.empty() && layer.groups == 1) return offers;
  for (const Generator generator : dsp::family().generators) {
    for (Kernel& offer : generator(layer, context)) offers.push_back(std::move(offer));
  }
  return offers;
}

}  // namespace

const Family& family() {
  // Each function asks for Helium itself, so that a file built without it falls back on plain C.
  static const Family family{
      .generators = {best_products},
      .selectors = {select_rows, select_pool, select_mean, select_softmax, select_float_softmax, select_table},
      .needs = dsp::family().needs,
      .header = dsp::family().header};
  return family;
}

std::vector<Target> targets() {
  // Neither GCC 12 nor QEMU knows the Cortex-M85 by name. It has the instructions of the M55.
  return {
      {.name = "cortex-m55", .board = mps3_an547({"-mcpu=cortex-m55", "-mfloat-abi=hard"}), .families = {&family()}},
      {.name = "cortex-m85",
       .board = mps3_an547({"-march=armv8.1-m.main+mve.fp+fp.dp", "-mfloat-abi=hard"}),
       .families = {&family()}}};
}

}  // namespace firn::codegen::helium
