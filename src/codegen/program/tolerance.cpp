#include "codegen/program/tolerance.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ops/composite/spectrogram.h"

namespace firn::codegen {

std::vector<bool> inexact_outputs(const Graph& graph) {
  enum class Gap : uint8_t { none, rounding, steps };
  std::vector<Gap> gaps(graph.value_count());
  for (const Node* node : graph.nodes()) {
    Gap gap = node->op.as<ops::Spectrogram>() != nullptr ? Gap::rounding : Gap::none;
    for (const Value input : node->inputs) gap = std::max(gap, gaps[input.id()]);
    for (const Value output : node->outputs) {
      gaps[output.id()] = gap != Gap::none && output.type().is_quantized() ? Gap::steps : gap;
    }
  }
  std::vector<bool> inexact;
  for (const auto& [name, value] : graph.outputs()) {
    inexact.push_back(gaps[value.id()] == Gap::steps && (value.type().is_float() || value.type().is_quantized()));
  }
  return inexact;
}

float inexact_tolerance(const Tensor& expected) {
  // One step of a logit moves a softmax by up to a tenth of its peak.
  constexpr float kShare = 0.125F;
  const bool is_quantized = expected.type().is_quantized();
  const float zero = is_quantized ? static_cast<float>(expected.quant().zero_point()) : 0;
  float largest = 0;
  for (const float value : expected.to_floats()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value - zero));
  }
  return kShare * largest + (is_quantized ? 1 : 0);
}

}  // namespace firn::codegen
