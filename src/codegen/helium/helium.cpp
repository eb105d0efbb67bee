#include "codegen/helium/helium.h"

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/mps_boards.h"

namespace firn::codegen::helium {

const Family& family() {
  static const Family family{
      .generators = {one_offer<select_conv>, one_offer<select_dense>, one_offer<select_depthwise>},
      .selectors = {select_arithmetic, select_table},
      .needs = "defined(__ARM_FEATURE_MVE)"};
  return family;
}

std::vector<Target> targets() {
  return {{.name = "cortex-m55",
           .board = mps3_an547({"-mcpu=cortex-m55", "-mfloat-abi=hard"}),
           .families = {&dsp::family(), &family()}}};
}

}  // namespace firn::codegen::helium
