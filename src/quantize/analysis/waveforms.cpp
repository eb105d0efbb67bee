#include "quantize/analysis/waveforms.h"

#include <algorithm>

#include "ops/composite/spectrogram.h"
#include "quantize/nodes.h"
#include "quantize/value_map.h"

namespace firn::quantize {

bool is_waveform(const Graph& graph, Value value) {
  if (!value.type().is_float()) return false;
  ValueSet reached = {value};
  for (const Node* node : graph.nodes()) {
    if (std::ranges::none_of(node->inputs, [&](Value input) { return reached.contains(input); })) continue;
    if (node->op.as<ops::Spectrogram>() != nullptr) return true;
    if (keeps_grid(*node) || is_elementwise(*node)) reached.insert(node->output());
  }
  return false;
}

std::optional<Element> pcm_grid(Interval seen) {
  constexpr float kFullScale = 32768;
  constexpr float kLeastPeak = 128;  // in steps
  for (const float step : {1 / kFullScale, 1.0F}) {
    const float peak = seen.magnitude() / step;
    // A reader that divides by 32767 goes a step beyond.
    if (peak >= kLeastPeak && peak <= kFullScale + 2) return Element{DType::i16, Quant::uniform(step, 0)};
  }
  return std::nullopt;
}

}  // namespace firn::quantize
