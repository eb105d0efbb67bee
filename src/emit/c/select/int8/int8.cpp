#include "emit/c/select/int8/int8.h"

#include "emit/c/select/selectors.h"

namespace firn::c {

std::span<const Selector> int8_selectors() {
  static constexpr Selector kSelectors[] = {select_table};
  return kSelectors;
}
std::span<const Selector> dsp_selectors() { return {}; }

}  // namespace firn::c
