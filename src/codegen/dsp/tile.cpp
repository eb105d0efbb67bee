#include "codegen/dsp/tile.h"

#include <algorithm>
#include <cmath>

namespace firn::codegen::dsp {
namespace {

/// Pixels and channels.
std::vector<std::pair<int64_t, int64_t>> tile_shapes(const Product& layer) {
  if (layer.form == Product::Form::dense) return {{1, 4}, {1, 8}, {1, 6}, {1, 5}, {1, 3}, {1, 2}, {1, 1}};
  if (layer.is_float()) return {{3, 8}, {3, 6}, {3, 5}, {3, 4}, {2, 8}, {3, 3}, {3, 2}, {3, 1}};
  return {{3, 2}, {2, 2}, {3, 1}, {2, 1}};
}

std::optional<Epilogue> tile_epilogue(const Product& layer, const Arithmetic& arithmetic) {
  const int scale_bits = arithmetic.weights->scale_bits;
  // The linear form stores a mantissa for every channel, which is worth it only for many pixels.
  constexpr int64_t kManyPixels = 64;
  const bool uniform = layer.has_one_multiplier();
  if (scale_bits > 0 && !arithmetic.long_sums && (!uniform || layer.pixels() >= kManyPixels)) {
    if (auto scale = LinearScale::with_one_addend(layer, scale_bits)) return Epilogue::linear(layer, std::move(*scale));
  }
  return Epilogue::of(layer, scale_bits, arithmetic.long_sums, uniform || layer.form != Product::Form::dense);
}

}  // namespace

std::optional<Tile> Tile::of(const Product& layer, TileShape shape, const Context& context) {
  const std::optional<Arithmetic> arithmetic = Arithmetic::of(layer);
  const std::optional<Epilogue> epilogue = arithmetic ? tile_epilogue(layer, *arithmetic) : std::nullopt;
  if (!epilogue && !layer.is_float()) return std::nullopt;
  // Channels that are computed twice are also stored twice.
  const auto cost = [&](const Tile& tile) {
    return tile.cycles(layer) + std::min<int64_t>(cycles_per_byte(shape), 4) *
                                    (tile.code_bytes() + 4 * tile.steps * tile.channels * tile.blocks(layer));
  };
  std::optional<Tile> best;
  for (const auto& [pixels, channels] : tile_shapes(layer)) {
    if (channels > layer.group_channels()) continue;
    shape.pixels = pixels;
    shape.channels = channels;
    std::optional<Tile> tile =
        epilogue ? integer_tile(layer, *arithmetic, *epilogue, shape, context) : float_tile(layer, shape, context);
    if (tile && (!best || cost(*tile) < cost(*best))) best = std::move(tile);
  }
  return best;
}

int64_t Tile::cycles(const Product& layer) const {
  return std::llround(code.cycles * static_cast<double>(count(layer)) / static_cast<double>(tiles_per_call)) +
         (rest ? layer.images * layer.output_height * std::llround(rest->cycles) : 0);
}

std::vector<int64_t> Tile::first_channels(const Product& layer, int64_t group) const {
  std::vector<int64_t> firsts;
  for (int64_t first = 0; first < layer.group_channels(); first += channels) {
    firsts.push_back(group * layer.group_channels() + std::min(first, layer.group_channels() - channels));
  }
  return firsts;
}

Bytes Tile::pack(const Product& layer, const DepthOrder& order) const {
  Bytes bytes;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (const char byte : header.data()) bytes.byte(byte);
    pack_blocks(bytes, layer, first_channels(layer, group), order);
  }
  return bytes;
}

}  // namespace firn::codegen::dsp
