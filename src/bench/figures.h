// Reads what the rig and the cycle plugin wrote.
#pragma once

#include <string>

#include "bench/emulator.h"

namespace firn::bench {

/// All but the outputs, from the text of figures.txt and that of cycles.txt, which may be empty.
Measurement read_figures(const std::string& figures, const std::string& cycles);

}  // namespace firn::bench
