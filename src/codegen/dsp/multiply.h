// The multiplication that all integer products share: a word of weights for each channel, against each pixel's inputs.
#pragma once

#include "codegen/assembler/bytes.h"
#include "codegen/dsp/cursor.h"
#include "codegen/dsp/weights.h"

namespace firn::codegen::dsp {

/// For each place in a patch, the index in the product's depth; -1 where it holds nothing.
using DepthOrder = std::vector<int64_t>;

/// The depth in its own order.
DepthOrder plain_order(const Product& layer);

struct TileShape {
  /// Where the inputs are.
  enum class Source : uint8_t {
    vector,   // in the tensor
    patches,  // gathered, with the pixels taking turns word by word
    strip,    // gathered, with each pixel `apart` elements after the one before; their patches may overlap
  };

  Source source = Source::patches;
  int64_t depth = 1;  // of a patch, with its gaps
  int64_t apart = 0;
  int64_t pixels = 1;
  int64_t channels = 1;
  bool weights_apart = false;  // from the other constants; only for a vector of integers
};

struct Arithmetic {
  /// As FIRN_FORM in patches.c.h.
  enum class Inputs : uint8_t {
    plain,    // int16 or float, as they are
    biased,   // int8, with 128 added to bytes 0 and 2
    widened,  // int8: bytes 0 and 2 as halfwords, then bytes 1 and 3
  };

  Inputs inputs = Inputs::plain;
  const WeightLoader* weights = nullptr;
  bool long_sums = false;  // of 64 bits

  /// The fastest that is exact, if the layer is an integer one.
  static std::optional<Arithmetic> of(const Product& layer);

  /// A step takes a word of each channel's weights.
  [[nodiscard]] int64_t steps_for(int64_t depth) const;
  /// The words that a step takes of one pixel, from a patch or straight from the input.
  [[nodiscard]] int64_t input_words(bool direct) const;

  /// Of gathered inputs.
  [[nodiscard]] int64_t bytes_of(int64_t elements) const { return inputs == Inputs::biased ? elements : 2 * elements; }

  /// `bias` has the sums' scale.
  void pack_bias(Bytes& bytes, const Product& layer, int64_t channel, const DepthOrder& order, int64_t bias) const;
  void pack_weights(Bytes& bytes, const Product& layer, int64_t channel, const DepthOrder& order, int64_t step) const;
};

struct Sum {
  Reg low;
  Reg high;  // if it is long
};

/// An integer kernel, in the best order for the target. It may load words at any address.
std::optional<Code> finish_integer_code(Thumb2& a, const Context& context);

/// The sums of some pixels and channels, and the code that adds to them.
class Multiplication {
 public:
  Multiplication(Thumb2& a, const Arithmetic& arithmetic, const TileShape& shape);

  /// Loads each channel's bias. With `lazily`, the first step spreads them over the pixels at no cost.
  void start(Cursor& from, bool lazily, bool settle);
  /// `loaded` runs after the first loads, and may take a register for a moment. No instruction here changes the flags.
  void step(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded = {});
  /// By channel, then pixel. It gives up all its registers.
  std::vector<std::vector<Sum>> finish();

 private:
  void step_pixels(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded);
  void step_vector(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded);
  void load_inputs(Cursor& inputs, const Regs& xs, bool settle);
  Regs unpack_vector(const Regs& words);
  void add_product(size_t channel, size_t pixel, int64_t part, const Reg& x, const Reg& w);

  Thumb2& a_;
  Arithmetic arithmetic_;
  TileShape shape_;
  std::vector<std::vector<Sum>> sums_;
  Reg mask_;
  bool unspread_ = false;  // only the last pixel's sums have the biases yet
};

}  // namespace firn::codegen::dsp
