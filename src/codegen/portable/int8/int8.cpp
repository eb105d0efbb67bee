#include "codegen/portable/int8/int8.h"

#include "codegen/portable/portable.h"

namespace firn::codegen {

const Family& int8_family() {
  static const Family family{.generators = {plain_int8_product, sparse_int8_product}, .selectors = {select_table}};
  return family;
}

}  // namespace firn::codegen
