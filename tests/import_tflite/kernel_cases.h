// Models of one operator, sound and unsound, for each of TFLM's kernels.
#pragma once

#include "formats/tflite/model.h"

namespace firn::tflite {

struct KernelCase {
  std::string name;
  Model model;
  bool is_sound = false;  // as a converter would write it
};

/// One use of a kernel on each type, and its variants.
struct KernelCases {
  std::string name;
  std::vector<KernelCase> cases;
};

/// tests/tflm_oracle/verdicts.py records what real interpreters make of these.
std::vector<KernelCases> kernel_cases();

}  // namespace firn::tflite
