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

}  // namespace

std::optional<Tile> Tile::of(const Product& layer, int64_t depth, const Context& context) {
  const std::optional<Arithmetic> arithmetic = Arithmetic::of(layer);
  if (!arithmetic && !layer.is_float()) return std::nullopt;
  // Channels that are computed twice are also stored twice.
  const auto cost = [&](const Tile& tile) {
    return tile.cycles(layer) + 4 * (tile.code.bytes + 4 * tile.steps * tile.channels * tile.blocks(layer));
  };
  std::optional<Tile> best;
  for (const auto& [pixels, channels] : tile_shapes(layer)) {
    if (channels > layer.group_channels()) continue;
    const TileShape shape{pixels, channels, depth};
    std::optional<Tile> tile =
        arithmetic ? integer_tile(layer, *arithmetic, shape, context) : float_tile(layer, shape, context);
    if (tile && (!best || cost(*tile) < cost(*best))) best = std::move(tile);
  }
  return best;
}

int64_t Tile::cycles(const Product& layer) const {
  return std::llround(code.cycles * static_cast<double>(count(layer)) / static_cast<double>(tiles_per_call));
}

Bytes Tile::pack(const Product& layer, const DepthOrder& order) const {
  Bytes bytes;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (const char byte : header.data()) bytes.byte(byte);
    for (int64_t block = 0; block < blocks(layer); ++block) {
      const int64_t first = std::min(block * channels, layer.group_channels() - channels);
      pack_block(bytes, layer, group * layer.group_channels() + first, order);
    }
  }
  return bytes;
}

}  // namespace firn::codegen::dsp
