// The inner kernel of convolutions and dense layers: all channels of a few pixels, a block of channels at a time.
//
// It is called as tile(constants, patches, output, pixels), or for one vector as tile(constants, input, output). The
// constants are a header, and then those of each block. Where the block does not divide the channels, the last two
// overlap. Weights that are kept apart are a vector's fourth argument.
#pragma once

#include "codegen/dsp/epilogue.h"

namespace firn::codegen::dsp {

struct Tile : TileShape {
  Arithmetic::Inputs inputs = Arithmetic::Inputs::plain;
  int64_t steps = 1;
  int64_t step_words = 1;  // of one pixel's inputs
  int64_t bias_words = 0;  // of each channel, before a block's weights
  int64_t tiles_per_call = 1;
  Code code;
  std::optional<Code> rest;  // for the pixels that a row of strips leaves over, which `code` does not take
  Bytes header;
  /// The blocks of one group, given their first channels.
  using Packer = std::function<void(Bytes&, const Product&, const std::vector<int64_t>& firsts, const DepthOrder&)>;
  Packer pack_blocks;
  Packer pack_weights;  // if they are apart

  /// The fastest, if there is any. It chooses the shape's pixels and channels.
  static std::optional<Tile> of(const Product& layer, TileShape shape, const Context& context);

  /// Of one pixel's patch, or of the vector.
  [[nodiscard]] int64_t patch_bytes() const { return 4 * steps * step_words; }
  /// Of one tile's patches, if they do not overlap.
  [[nodiscard]] int64_t input_bytes() const { return pixels * patch_bytes(); }
  [[nodiscard]] int64_t blocks(const Product& layer) const {
    return (layer.group_channels() + channels - 1) / channels;
  }
  /// The tiles of the whole layer.
  [[nodiscard]] int64_t count(const Product& layer) const {
    if (source == Source::strip) return layer.images * layer.output_height * (layer.output_width / pixels);
    return layer.groups * layer.images * ((layer.output_height * layer.output_width + pixels - 1) / pixels);
  }
  /// For the whole layer, if the calls are full.
  [[nodiscard]] int64_t cycles(const Product& layer) const;
  [[nodiscard]] int64_t code_bytes() const { return code.bytes + (rest ? rest->bytes : 0); }
  [[nodiscard]] std::vector<int64_t> first_channels(const Product& layer, int64_t group) const;
  /// The constants of each group, one after the other.
  [[nodiscard]] Bytes pack(const Product& layer, const DepthOrder& order) const;
};

/// The cycles that a byte of code is worth. A dense layer runs for about a cycle for each byte of its weights, which
/// dwarf its code; in any other, code is a larger share of the flash than of the time.
inline int64_t cycles_per_byte(const TileShape& shape) { return shape.source == TileShape::Source::vector ? 1 : 24; }

/// They give nothing for a shape that takes too many registers.
std::optional<Tile> integer_tile(const Product& layer, const Arithmetic& arithmetic, const Epilogue& epilogue,
                                 TileShape shape, const Context& context);
std::optional<Tile> float_tile(const Product& layer, TileShape shape, const Context& context);

}  // namespace firn::codegen::dsp
