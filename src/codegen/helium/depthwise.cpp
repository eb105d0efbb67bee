// Depthwise convolutions of any window, with one output for each input channel.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/helium/helium.h"
#include "codegen/helium/stream.h"

namespace firn::codegen::helium {
namespace {

std::string depthwise_stream(const Product& layer) {
  const int64_t channels = layer.output_channels;
  LayerStream stream(layer);
  stream.word(layer.output_zero);
  stream.word(channels);
  for (int64_t first = 0; first < channels; first += kVectorBytes) {
    const Lanes sums = lanes_of(first, {0, 4, 8, 12, 2, 6, 10, 14, 1, 5, 9, 13, 3, 7, 11, 15}, channels);
    stream.biases(sums);
    for (int64_t tap = 0; tap < layer.taps(); ++tap) {
      for (int64_t channel = first; channel < first + kVectorBytes; ++channel) {
        stream.weights(channel < channels ? channel : -1, tap, 1);
      }
    }
    stream.scales(sums);
  }
  return stream.bytes();
}

std::string define_depthwise(Module& module, const Product& layer, Bindings& driver) {
  const bool pairs_fit = layer.weights.bytes().find(static_cast<char>(INT8_MIN)) == std::string_view::npos;
  Bindings macros = output_macros(layer);
  macros.insert(macros.end(), {{"FIRN_TAPS", layer.taps()},
                               {"FIRN_PAIRS", pairs_fit ? layer.taps() / 2 : 0},
                               {"FIRN_RAGGED", layer.output_channels % kVectorBytes != 0 ? 1 : 0}});
  const std::string pixel =
      module.function("helium/depthwise_pixel.c", macros, pairs_fit && layer.taps() == 9 ? 520 : 300);
  driver.insert(driver.end(), {{"FIRN_LAYER", "uint32_t"}, {"FIRN_PIXEL", pixel + "(layer, taps, offset, output)"}});
  return module.words(depthwise_stream(layer)) + "[0]";
}

}  // namespace

std::optional<Kernel> select_depthwise(const Product& given, const Context& context) {
  constexpr int64_t kMostTaps = 65'535;
  const std::optional<Product> layer = int8_only(given);
  if (!layer || layer->form != Product::Form::depthwise || layer->group_channels() != 1) return std::nullopt;
  if (layer->taps() > kMostTaps) return std::nullopt;
  const int64_t filled = round_up(layer->output_channels, kVectorBytes);
  const int64_t cycles = layer->pixels() * (30 + filled / kVectorBytes * (15 * layer->taps() + 44));
  Kernel kernel = depthwise_kernel(*layer, {"helium depthwise", cycles, define_depthwise}, context.features());
  // A short last block loads a whole vector, from the input or from the pixel of zero points.
  kernel.overread_bytes = filled - layer->output_channels;
  kernel.scratch_bytes += kernel.overread_bytes;
  return kernel;
}

}  // namespace firn::codegen::helium
