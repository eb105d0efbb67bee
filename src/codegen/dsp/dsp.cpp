#include "codegen/dsp/dsp.h"

#include "codegen/mps_boards.h"

namespace firn::codegen::dsp {

const Family& family() {
  static const Family family{
      .generators = {convolutions, strip_convolutions, dense_layers, depthwise_pixels, depthwise_rows, float_depthwise},
      .selectors = {select_max_pool},
      .needs = "defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)",
      .header = "dsp/enable.c.h"};
  return family;
}

std::vector<Target> targets() {
  Board m4 = mps2_board("mps2-an386", {"-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"});
  m4.counts_cycles = true;
  return {{.name = "cortex-m4", .board = m4, .families = {&family()}},
          {.name = "cortex-m7",
           .timings = {.load = 1, .taken_branch = 0, .float_access = 1, .float_multiply_add = 1, .dual_issue = true},
           .board = mps2_board("mps2-an500", {"-mcpu=cortex-m7", "-mfloat-abi=hard", "-mfpu=fpv5-d16"}),
           .families = {&family()}},
          {.name = "cortex-m33",
           .board = mps2_an505({"-mcpu=cortex-m33", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"}),
           .families = {&family()}}};
}

}  // namespace firn::codegen::dsp
