#include "codegen/portable/int8/int8.h"

#include "codegen/selectors.h"

namespace firn::codegen {

std::span<const Selector> int8_selectors() {
  static constexpr Selector kSelectors[] = {select_table,     select_fused_recurrent,  select_int8_weighted,
                                            select_int8_pool, select_int8_global_pool, select_int8_arithmetic};
  return kSelectors;
}

}  // namespace firn::codegen
