#include "emit/c/select/helium/helium.h"

#include "emit/c/select/selectors.h"

namespace firn::c {

std::span<const Selector> helium_selectors() {
  static constexpr Selector kSelectors[] = {helium::select_conv, helium::select_dense, helium::select_depthwise,
                                            helium::select_arithmetic};
  return kSelectors;
}

}  // namespace firn::c
