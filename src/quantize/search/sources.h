// The sources of rounding noise in a model, and which places must be wide for each to fall silent.
#pragma once

#include "quantize/calibration.h"

namespace firn::quantize {

/// A tensor, with all that only moves it; or the constants of one layer.
struct Source {
  Values tensors;               // where the tensor is made
  const Node* layer = nullptr;  // whose constants it is
  std::vector<size_t> places;   // that make or read it. It is as narrow as the narrowest of them
  std::vector<size_t> moves;    // in between
};

/// Leaves out what the model itself rounds. The first `count` places are the model's; the others are taps.
std::vector<Source> find_sources(const Calibration& calibration, const Plan& plan, size_t count);

}  // namespace firn::quantize
