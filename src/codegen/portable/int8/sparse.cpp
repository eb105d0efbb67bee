// Pruned int8 layers: only the weights that are left are stored and multiplied.
#include <algorithm>
#include <utility>

#include "codegen/drivers/drivers.h"
#include "codegen/portable/int8/int8.h"

namespace firn::codegen {
namespace {

/// As sparse.c reads them, in runs of `length`.
std::string sparse_weights(const Product& layer, int64_t length) {
  constexpr int64_t kLongestGap = 255;
  const int64_t depth = layer.depth();
  std::string bytes;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    std::string runs;
    for (int64_t index = 0, start = 0; index < depth; ++index) {
      if (layer.weight(channel, index) == 0) continue;
      // The last run starts early, so that it ends with the patch.
      const int64_t next = std::min(index, depth - length);
      for (; next - start > kLongestGap; start += kLongestGap) {
        runs += static_cast<char>(kLongestGap) + std::string(length, 0);
      }
      runs += static_cast<char>(next - std::exchange(start, next));
      for (int64_t i = next; i < next + length; ++i)
        runs += static_cast<char>(i < index ? 0 : layer.weight(channel, i));
      index = next + length - 1;
    }
    const int64_t count = std::ssize(runs) / (1 + length);
    bytes += std::string{static_cast<char>(count), static_cast<char>(count >> 8)} + runs;
  }
  return bytes;
}

Kernel sparse_kernel(const Product& layer, const std::string& weights, int64_t length, const Features& features) {
  const bool roomy = features.registers > 8;
  const int64_t tile = std::min<int64_t>(layer.pixels(), roomy ? 6 : 2);
  const int64_t runs = (std::ssize(weights) - 2 * layer.output_channels) / (1 + length);
  const auto tile_cycles = [&](int64_t pixels) {
    return runs * (4 + length * (2 + pixels * (roomy ? 3 : 8))) +
           layer.output_channels * (30 + pixels * (features.long_multiply ? 46 : 110));
  };
  const int64_t cycles = layer.pixels() / tile * tile_cycles(tile) + layer.pixels() % tile * tile_cycles(1);
  const auto function = [=](Module& module) {
    return module.function("portable/int8/sparse.c",
                           {{"FIRN_DEPTH", layer.depth()}, {"FIRN_RUN", length}, {"FIRN_PIXELS", tile}},
                           400 + 60 * tile);
  };
  const auto constants = [=](Module& module) {
    return TileConstants{weights, layer.biases, layer.depth(), layer.output_channels}.define(module, layer);
  };
  const std::string name = fmt::format("sparse, in runs of {}", length);
  if (layer.form == Product::Form::conv) {
    const auto define = [=](Module& module, const Product& layer, Bindings& macros) {
      macros.emplace_back("FIRN_TILE", tile);
      macros.emplace_back("FIRN_PATCH", fmt::format("((int8_t *)(scratch) + (pixel) * {})", layer.depth()));
      macros.emplace_back("FIRN_MULTIPLY", function(module) + "(layer, (const int8_t *)(scratch), output, pixels)");
      return constants(module);
    };
    return conv_kernel(layer, {name, cycles + layer.pixels() * (layer.depth() + 100), define}, tile,
                       tile * layer.depth());
  }
  return {.name = name,
          .define =
              [=](Module& module) {
                return fmt::format("{}(&{}, $in0, $out0, $count)", function(module), constants(module));
              },
          .access = Items{layer.pixels()},
          .write_lead = tile,
          .stack_bytes = 176,
          .cycles = cycles,
          .tile = tile};
}

}  // namespace

std::vector<Kernel> sparse_int8_product(const Product& layer, const Context& context) {
  constexpr int64_t kLongestDepth = 0xFFFF;  // the runs are counted in two bytes
  constexpr int64_t kBlock = 4;
  if (!layer.is(DType::i8, DType::i8) || layer.form == Product::Form::matrices || layer.groups > 1 ||
      layer.depth() < kBlock || layer.depth() > kLongestDepth ||
      4 * std::ranges::count(layer.weights.bytes(), 0) < layer.weights.count()) {
    return {};
  }
  std::vector<Kernel> offers;
  for (const int64_t length : {int64_t{1}, kBlock}) {
    const std::string weights = sparse_weights(layer, length);
    const int64_t saved = layer.weights.count() * layer.weight_bits() / 8 - std::ssize(weights);
    if (saved <= 0) continue;
    offers.push_back(sparse_kernel(layer, weights, length, context.features()));
    // Under a tight budget the flash is worth any time.
    offers.back().code_bytes += 400 - saved;
    if (context.save_flash && offers.back().code_bytes < 0) offers.back().code_bytes *= 16 * layer.pixels();
  }
  return offers;
}

}  // namespace firn::codegen
