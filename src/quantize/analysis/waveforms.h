// The inputs of audio and vibration front ends. int8 would lose their quiet sounds, so they are int16.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "quantize/analysis/histogram.h"

namespace firn::quantize {

/// Whether `value` is float, and reaches a spectrogram through nothing but moves and elementwise arithmetic.
bool is_waveform(const Graph& graph, Value value);

/// The grid on which a microphone's 16-bit samples go in as they are, if the values seen look like those.
std::optional<Element> pcm_grid(Interval seen);

}  // namespace firn::quantize
