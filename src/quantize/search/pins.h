// The precisions that the user's options ask for, from which a search starts.
#pragma once

#include "quantize/calibration.h"

namespace firn::quantize {

/// Throws if a pin names nothing in `graph`, or the options contradict each other.
void check_pins(const Graph& graph, const Options& options);

Precisions requested_precisions(const Calibration& calibration);

}  // namespace firn::quantize
