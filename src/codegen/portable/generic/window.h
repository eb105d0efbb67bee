// The geometry of a firn_generic_layer (layer.c.h).
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

inline Bindings generic_window_fields(const ops::Geometry& layer, int64_t groups) {
  const auto axis = [](const ops::WindowAxis& window, int64_t inputs, int64_t outputs) {
    return fmt::format("{{{}, {}, {}, {}, {}, {}}}", inputs, outputs, window.size, window.stride, window.dilation,
                       window.pad_before);
  };
  return {{"y", axis(layer.window.y, layer.input_height, layer.output_height)},
          {"x", axis(layer.window.x, layer.input_width, layer.output_width)},
          {"in_channels", layer.input_channels},
          {"out_channels", layer.output_channels},
          {"group_inputs", layer.input_channels / groups},
          {"group_outputs", layer.output_channels / groups}};
}

}  // namespace firn::codegen
