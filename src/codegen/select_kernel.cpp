#include "codegen/selectors.h"

namespace firn::codegen {
namespace {

std::vector<std::span<const Selector>> families_for(Isa isa) {
  std::vector<std::span<const Selector>> families = {int8_selectors(), generic_selectors(), custom_selectors()};
  if (isa == Isa::thumb1) families.push_back(thumb1_selectors());
  if (isa == Isa::dsp || isa == Isa::helium) families.push_back(dsp_selectors());
  if (isa == Isa::helium) families.push_back(helium_selectors());
  return families;
}

}  // namespace

std::optional<Kernel> select_kernel(const Node& node, const Context& context) {
  std::optional<Kernel> best;
  for (const std::span<const Selector> family : families_for(context.isa)) {
    for (const Selector selector : family) {
      std::optional<Kernel> offer = selector(node, context);
      if (offer && (!best || offer->cycles < best->cycles)) best = std::move(offer);
    }
  }
  return best;
}

}  // namespace firn::codegen
