// The frame of the kernels that multiply patches with all of a layer's weights: the function's parameters, the loop
// over tiles of one or two pixels, and the loop over blocks of channels. It keeps to the odd registers, since only the
// even ones can hold sums.
#pragma once

#include "codegen/helium/epilogue.h"
#include "codegen/helium/patches.h"

namespace firn::codegen::helium {

struct TileShape {
  int64_t pixels = 1;
  int64_t channels = 4;
  bool folds = false;          // a dense layer takes its input in pieces
  bool weights_apart = false;  // from the other constants, in a dense layer that does not fold
};

class Tiles {
 public:
  Tiles(const std::string& name, Layer layer, TileShape shape, const Context& context);

  /// `start_tile` and `block` find `inputs` at the tile's patches, and leave them there. `block` stores a block.
  void run(const std::function<void()>& start_tile, const std::function<void()>& block);
  /// Of the vector that starts so many channels into the block.
  void store(const Reg& results, Access access, int64_t pixel, int64_t channel);
  /// Nothing if there are too few registers.
  std::optional<Kernel> kernel();

  Mve a;
  const Layer layer;
  const TileShape shape;
  Regs inputs;
  Reg channels_left;  // a block may count in its upper half, which it leaves at zero
  std::optional<Stream> stream;
  std::optional<Stream> weights_apart;
  std::optional<Epilogue> epilogue;
  std::optional<AsmOperand> scratch;  // of a fold, like the next
  AsmOperands first_and_end;

 private:
  void take_tile_registers();
  void blocks(const std::function<void()>& block);
  void next_tile();
  [[nodiscard]] bool has_window() const;
  /// Whether the number of channels is among the constants, so that more layers share the code.
  [[nodiscard]] bool is_any_width() const;

  Regs outputs_;
  std::optional<AsmOperand> second_output_;  // its distance from the first, if it has no register
  std::optional<Patches> patches_;
  std::optional<AsmOperand> pixels_left_;
  std::optional<AsmOperand> first_block_;
};

}  // namespace firn::codegen::helium
