#include "emit/c/select/dsp/dsp.h"

#include "emit/c/select/selectors.h"

namespace firn::c {

std::span<const Selector> dsp_selectors() {
  static constexpr Selector kSelectors[] = {dsp::select_conv, dsp::select_dense, dsp::select_depthwise,
                                            dsp::select_depthwise_3x3};
  return kSelectors;
}

}  // namespace firn::c
