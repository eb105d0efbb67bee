// Dense layers on one vector.
#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/packing.h"

namespace firn::codegen::dsp {
namespace {

constexpr int64_t kDotChannels = 4;

/// A classifier's small last layer is not worth the flash of an unrolled loop.
bool deserves_unrolling(const Product& layer, const Context& context) {
  constexpr int64_t kSmallLayer = 1024;
  return !context.save_flash && layer.depth() * layer.output_channels >= kSmallLayer;
}

/// Adds, for each step, a word of each of four channels; zeros for those that do not exist.
void pack_steps(Stream& stream, const Product& layer, const Packer& packer, int64_t first, int64_t steps) {
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t channel = first; channel < first + kDotChannels; ++channel) {
      stream.word(channel < layer.output_channels ? packer.word(channel, step) : 0);
    }
  }
}

Kernel through_shared_driver(const Product& layer, const Context& context) {
  const int64_t unrolled = deserves_unrolling(layer, context) ? 4 : 1;
  const auto define = [unrolled](Module& module, const Product& layer, Bindings& macros) {
    const Packer packer(layer, true);
    macros.emplace_back("FIRN_SUM_SHIFT", packer.scaled() ? 8 : 0);
    macros.emplace_back(
        "FIRN_DOT", module.function("dsp/dot.c", {{"FIRN_STEPS", unrolled}, {"FIRN_SCALED", packer.scaled() ? 1 : 0}},
                                    unrolled == 1 ? 1 : 340));
    TileConstants constants{.depth = round_up(layer.depth(), 4), .channels = layer.output_channels};
    Stream stream;
    for (int64_t channel = 0; channel < round_up(layer.output_channels, kDotChannels); ++channel) {
      constants.biases.push_back(channel < layer.output_channels ? packer.bias(channel) : 0);
      if (channel % kDotChannels == 0) pack_steps(stream, layer, packer, channel, constants.depth / 4);
    }
    constants.weights = stream.data();
    return constants.define(module, layer);
  };
  const int64_t cycles = round_up(layer.output_channels, kDotChannels) * (layer.depth() * 3 / 2 + 45);
  return dense_kernel(layer, {"dsp dense", cycles, define}, kDotChannels, 4);
}

/// See codegen/dsp/dense.c.
std::string define_dense_layer(Module& module, const Product& layer, const Packer& packer, int64_t steps) {
  const bool uniform = layer.has_one_multiplier();
  Stream stream;
  for (int64_t start = 0; start < layer.output_channels; start += kDotChannels) {
    const int64_t first = std::min(start, layer.output_channels - kDotChannels);
    for (int64_t lane = 0; lane < kDotChannels; ++lane) stream.word(packer.bias(first + lane));
    pack_steps(stream, layer, packer, first, steps);
    if (!uniform) stream.four_scales(layer, first);
  }
  module.include("dsp/dense.c.h");
  return module.object("firn_dsp_dense_layer", {{"weights", module.words(stream.data())},
                                                {"depth", 4 * steps},
                                                {"channels", layer.output_channels},
                                                {"doubled", static_cast<int32_t>(doubled_mantissa(layer, 0))},
                                                {"shift", shift_less_one(layer, 0)},
                                                {"offset", rounding_offset(layer)}});
}

Kernel in_assembly(const Product& layer, const Context& context) {
  const int64_t needed = round_up(layer.depth(), 4) / 4;
  const auto cost = [&](int64_t unrolled) { return round_up(needed, unrolled) / unrolled * (20 * unrolled + 4); };
  int64_t unrolled = 1;
  for (int64_t more = 2; more <= 8 && deserves_unrolling(layer, context); ++more)
    unrolled = cost(more) < cost(unrolled) ? more : unrolled;
  const int64_t steps = round_up(needed, unrolled);
  const auto define = [layer, unrolled, steps](Module& module) {
    const Packer packer(layer, true);
    Bindings macros = clamp_macros(layer);
    macros.insert(macros.end(), {{"FIRN_STEPS", unrolled},
                                 {"FIRN_SCALED", packer.scaled() ? 1 : 0},
                                 {"FIRN_UNIFORM", layer.has_one_multiplier() ? 1 : 0}});
    return fmt::format("{}(&{}, $in0, $out0)",
                       module.function("dsp/dense.c", macros, 160 + unrolled * (packer.scaled() ? 76 : 92)),
                       define_dense_layer(module, layer, packer, steps));
  };
  return {.name = "dsp dense",
          .define = define,
          .overread_bytes = 4 * steps - layer.depth(),
          .stack_bytes = 64,
          .cycles = round_up(layer.output_channels, kDotChannels) / kDotChannels * (cost(unrolled) + 45)};
}

}  // namespace

std::optional<Kernel> select_dense(const Product& given, const Context& context) {
  const std::optional<Product> layer = int8_only(given);
  if (!layer || layer->form != Product::Form::dense) return std::nullopt;
  Kernel shared = through_shared_driver(*layer, context);
  // Taking the input in pieces saves RAM, which is worth the slower loop where the input is large.
  constexpr int64_t kLargeInput = 1024;
  const bool saves_ram = std::holds_alternative<Fold>(shared.access) && layer->depth() >= kLargeInput;
  if (saves_ram || layer->output_channels < kDotChannels) return shared;
  return in_assembly(*layer, context);
}

}  // namespace firn::codegen::dsp
