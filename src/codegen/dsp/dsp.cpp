#include "codegen/dsp/dsp.h"

#include "codegen/selectors.h"

namespace firn::codegen {

std::span<const Selector> dsp_selectors() {
  static constexpr Selector kSelectors[] = {dsp::select_conv, dsp::select_dense, dsp::select_depthwise,
                                            dsp::select_depthwise_3x3};
  return kSelectors;
}

}  // namespace firn::codegen
