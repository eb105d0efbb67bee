#include "codegen/drivers/transposed.h"

#include <algorithm>

namespace firn::codegen {
namespace {

struct Phase {
  int64_t y = 0;
  int64_t x = 0;
  Kernel kernel;
};

/// Calls a phase's kernel if the output row `line` has pixels of it.
std::string phase_call(const Product& layer, const Phase& phase, Module& module) {
  const int64_t stride = layer.window.y.stride;
  const std::string call = with_placeholders(
      phase.kernel.define(module),
      {{"out0", fmt::format("($out0 + (line - $first) * {} + {})", layer.output_width * layer.output_channels,
                            phase.x * layer.output_channels)},
       {"first", fmt::format("(int32_t)((uint32_t)line / {})", stride)},
       {"end", fmt::format("(int32_t)((uint32_t)line / {} + 1)", stride)}});
  return fmt::format("    if ((uint32_t)line % {} == {}) {{ {}; }}\n", stride, phase.y, call);
}

/// A phase without taps has one of zeros, so the window is at least a stride long.
Rows rows_of_phases(const Product& layer) {
  const ops::WindowAxis& down = layer.window.y;
  const int64_t size = std::max(down.size, down.stride);
  return {layer.output_height,
          layer.input_height,
          {.size = size, .pad_before = size - 1 - down.pad_before},
          layer.images,
          down.stride};
}

}  // namespace

std::optional<Kernel> transposed_kernel(const Product& layer,
                                        const std::function<std::optional<Kernel>(const Product&)>& choose) {
  // Each phase has biases and code of its own.
  constexpr int64_t kMostPhases = 64;
  if (layer.window.y.stride * layer.window.x.stride > kMostPhases) return std::nullopt;
  Kernel whole{.access = rows_of_phases(layer), .write_lead = 1, .stack_bytes = 0, .call_cycles = 30};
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
      phases.push_back({y, x, *kernel});
    }
  }
  whole.define = [layer, phases](Module& module) {
    std::string text = "for (int32_t line = $first; line < $end; ++line) {\n";
    for (const Phase& phase : phases) text += phase_call(layer, phase, module);
    return text + "  }";
  };
  return whole;
}

}  // namespace firn::codegen
