// Dense layers on one vector, which is unpacked in registers: no weight is used twice, so patches would not pay.
#include "emit/c/select/dsp/dsp.h"
#include "emit/c/select/dsp/packing.h"
#include "emit/c/select/int8/drivers.h"

namespace firn::c::dsp {
namespace {

constexpr int64_t kDotChannels = 4;

TileConstants pack_dense(const WeightedLayer& layer, const Packer& packer) {
  TileConstants constants{.depth = round_up(layer.depth(), 4), .channels = layer.output_channels};
  Stream stream;
  for (int64_t first = 0; first < layer.output_channels; first += kDotChannels) {
    for (int64_t channel = first; channel < first + kDotChannels; ++channel) {
      constants.biases.push_back(channel < layer.output_channels ? packer.bias(channel) : 0);
    }
    for (int64_t step = 0; step < constants.depth / 4; ++step) {
      for (int64_t channel = first; channel < first + kDotChannels; ++channel) {
        stream.word(channel < layer.output_channels ? packer.word(channel, step) : 0);
      }
    }
  }
  constants.weights = stream.data();
  return constants;
}

}  // namespace

std::optional<Kernel> select_dense(const Node& node, const Context& context) {
  const std::optional<WeightedLayer> layer = WeightedLayer::of(node);
  if (!layer || layer->form != WeightedLayer::Form::dense) return std::nullopt;
  // A classifier's small last layer is not worth the flash of an unrolled loop.
  constexpr int64_t kSmallLayer = 1024;
  const int64_t macs = round_up(layer->depth(), 4) * round_up(layer->output_channels, kDotChannels);
  const int64_t steps = context.save_flash || macs < kSmallLayer ? 1 : 8;
  const auto define = [steps](Module& module, const WeightedLayer& layer, Bindings& macros) {
    const Packer packer(layer, true);
    macros.emplace_back("FIRN_SUM_SHIFT", packer.scaled() ? 8 : 0);
    macros.emplace_back("FIRN_DOT",
                        module.function("dsp/dot.c", {{"FIRN_STEPS", steps}, {"FIRN_SCALED", packer.scaled() ? 1 : 0}},
                                        steps == 1 ? 1 : 640));
    return pack_dense(layer, packer).define(module, layer);
  };
  return dense_kernel(*layer, {"dsp dense", macs * 3 / 2 + 26 * layer->output_channels, define}, kDotChannels, 4);
}

}  // namespace firn::c::dsp
