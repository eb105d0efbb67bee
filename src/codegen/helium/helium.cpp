#include "codegen/helium/helium.h"

#include "codegen/selectors.h"

namespace firn::codegen {

std::span<const Selector> helium_selectors() {
  static constexpr Selector kSelectors[] = {helium::select_conv, helium::select_dense, helium::select_depthwise,
                                            helium::select_arithmetic};
  return kSelectors;
}

}  // namespace firn::codegen
