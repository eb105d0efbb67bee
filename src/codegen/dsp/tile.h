// The inner kernel of convolutions and dense layers: all channels of a few pixels, a block of channels at a time.
//
// It is called as tile(constants, patches, output, pixels), or for one vector as tile(constants, input, output). The
// constants are a header, and then those of each block. Where the block does not divide the channels, the last two
// overlap.
#pragma once

#include "codegen/dsp/multiply.h"

namespace firn::codegen::dsp {

struct TileShape {
  int64_t pixels = 1;
  int64_t channels = 1;
  int64_t depth = 1;  // of a patch, with its gaps
};

struct Tile : TileShape {
  Arithmetic::Inputs inputs = Arithmetic::Inputs::plain;
  int64_t steps = 1;
  int64_t step_words = 1;  // of one pixel's inputs
  int64_t bias_words = 0;  // of each channel, before a block's weights
  int64_t tiles_per_call = 1;
  Code code;
  Bytes header;
  std::function<void(Bytes& bytes, const Product& layer, int64_t first_channel, const DepthOrder& order)> pack_block;

  /// The fastest for patches of `depth` elements, if there is any.
  static std::optional<Tile> of(const Product& layer, int64_t depth, const Context& context);

  /// Of one tile's patches, or of the vector.
  [[nodiscard]] int64_t input_bytes() const { return 4 * pixels * steps * step_words; }
  [[nodiscard]] int64_t blocks(const Product& layer) const {
    return (layer.group_channels() + channels - 1) / channels;
  }
  /// The tiles of the whole layer.
  [[nodiscard]] int64_t count(const Product& layer) const {
    return layer.groups * layer.images * ((layer.output_height * layer.output_width + pixels - 1) / pixels);
  }
  /// For the whole layer, if the calls are full.
  [[nodiscard]] int64_t cycles(const Product& layer) const;
  /// The constants of each group, one after the other.
  [[nodiscard]] Bytes pack(const Product& layer, const DepthOrder& order) const;
};

/// They give nothing for a shape that takes too many registers.
std::optional<Tile> integer_tile(const Product& layer, const Arithmetic& arithmetic, TileShape shape,
                                 const Context& context);
std::optional<Tile> float_tile(const Product& layer, TileShape shape, const Context& context);

}  // namespace firn::codegen::dsp
