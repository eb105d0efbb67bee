#include "codegen/drivers/transposed.h"

#include <algorithm>

namespace firn::codegen {
namespace {

struct Phase {
  int64_t y = 0;
  int64_t x = 0;
  int64_t rows = 0;
  Kernel kernel;
};

/// The loops that call a phase's kernel for one row at a time.
std::string phase_calls(const Product& layer, const Phase& phase, Module& module) {
  const int64_t row = layer.output_width * layer.output_channels;
  const std::string call = with_placeholders(
      phase.kernel.define(module),
      {{"in0", fmt::format("($in0 + image * {})", layer.input_height * layer.input_width * layer.input_channels)},
       {"out0", fmt::format("($out0 + image * {} + line * {} + {})", layer.output_height * row,
                            layer.window.y.stride * row, phase.y * row + phase.x * layer.output_channels)},
       {"ring", layer.input_height},
       {"first", "line"},
       {"end", "(line + 1)"}});
  return fmt::format("    for (int32_t line = 0; line < {}; ++line) {};\n", phase.rows, call);
}

}  // namespace

std::optional<Kernel> transposed_kernel(const Product& layer,
                                        const std::function<std::optional<Kernel>(const Product&)>& choose) {
  // Each phase has biases and code of its own.
  constexpr int64_t kMostPhases = 64;
  if (layer.window.y.stride * layer.window.x.stride > kMostPhases) return std::nullopt;
  Kernel whole{.stack_bytes = 0};
  std::vector<Phase> phases;
  for (int64_t y = 0; y < std::min(layer.window.y.stride, layer.output_height); ++y) {
    for (int64_t x = 0; x < std::min(layer.window.x.stride, layer.output_width); ++x) {
      const Product part = layer.phase(y, x);
      const std::optional<Kernel> kernel = choose(part);
      if (!kernel) return std::nullopt;
      whole.name = kernel->name + ", transposed";
      whole.scratch_bytes = std::max(whole.scratch_bytes, kernel->scratch_bytes);
      whole.overread_bytes = std::max(whole.overread_bytes, kernel->overread_bytes);
      whole.stack_bytes = std::max(whole.stack_bytes, kernel->stack_bytes);
      whole.cycles += layer.images * (kernel->cycles + part.output_height * kernel->call_cycles);
      phases.push_back({y, x, part.output_height, *kernel});
    }
  }
  whole.define = [layer, phases](Module& module) {
    std::string text = fmt::format("for (int32_t image = 0; image < {}; ++image) {{\n", layer.images);
    for (const Phase& phase : phases) text += phase_calls(layer, phase, module);
    return text + "  }";
  };
  return whole;
}

}  // namespace firn::codegen
