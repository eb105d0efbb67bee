// What a model shows of the data that it was made for.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "ir/graph.h"

namespace firn::data {

/// A pixel of 0 to 255 becomes (pixel - mean) / deviation.
struct PixelScaling {
  float mean = 0;
  float deviation = 1;
};

struct InputExpectation {
  std::optional<PixelScaling> pixels;  // if the model shows it
  bool takes_pcm = false;              // sound from -32768 to 32767, and not from -1 to 1
};

struct Expectations {
  std::vector<InputExpectation> inputs;
  std::set<int64_t> sample_rates;  // that the model states, in Hz
};

/// From the inputs' types and the first operators. `graph` is as imported, since the passes fold those away.
std::vector<InputExpectation> input_expectations(const Graph& graph);

}  // namespace firn::data
