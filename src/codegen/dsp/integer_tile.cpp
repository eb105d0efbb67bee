// The tile of integer layers. A block's constants are the biases; a word of each channel for every step; and, unless
// one scale serves all, the shifts and the mantissas.
#include <algorithm>

#include "codegen/dsp/depth_loop.h"
#include "codegen/dsp/epilogue.h"
#include "codegen/dsp/tile.h"

namespace firn::codegen::dsp {
namespace {

/// The words of the constants' header.
enum TileHeader : uint8_t { kLoopMark, kRestLoopMark, kSpan, kOffset, kPixelStride, kTileBytes, kMantissa, kShift };

struct IntegerTile : Tile {
  Arithmetic arithmetic;
  Epilogue epilogue;
  bool uniform = false;  // one scale serves all channels
  bool is_rest = false;
  int64_t loop_mark = 0;  // how far into a patch its pointer is, in the last round of the loop over the depth
};

class TileWriter {
 public:
  TileWriter(IntegerTile& tile, const Product& layer, const Context& context)
      : a_(tile.source == Tile::Source::vector ? "dsp_dense" : "dsp_tile", context),
        context_(context),
        tile_(tile),
        layer_(layer),
        element_(size_of(layer.output)),
        weights_(a_, a_.argument("const uint32_t *constants")) {
    const int64_t runs = (tile.is_rest ? layer.images * layer.output_height : tile.count(layer)) * tile.blocks(layer);
    const int64_t step_bytes = tile.arithmetic.weights->parts * tile.channels * (4 * tile.pixels + 7);
    loop_ = DepthLoop::of(tile.steps, runs, step_bytes, cycles_per_byte(tile), context);
  }

  std::optional<Code> write() {
    write_frame();
    const Assembler::Label top = a_.label();
    const auto tiles = static_cast<double>(tile_.tiles_per_call);
    a_.place(top);
    a_.times(tiles, [&] {
      write_tile_start();
      write_blocks();
      if (tile_.tiles_per_call > 1) write_next_tile(top, 1 - 1 / tiles);
    });
    return finish_integer_code(a_, context_);
  }

 private:
  [[nodiscard]] AsmOperand header(TileHeader field) const { return at(weights_.pointer(), 4 * field); }

  /// Only patches come in tiles that are not full.
  [[nodiscard]] bool may_lack_pixels() const { return tile_.source == Tile::Source::patches; }

  AsmOperand saved_from_header(TileHeader field) {
    const Reg value = a_.take("");
    a_("ldr", value, header(field));
    return a_.saved(value);
  }

  void write_frame() {
    input_ = a_.argument("const void *input");
    output_ = a_.argument("void *output");
    if (tile_.source != Tile::Source::vector) count_ = a_.argument("int32_t pixels");
    if (tile_.weights_apart) {
      const Reg weights = a_.argument("const uint32_t *weights");
      a_("subs", weights, 4);
      other_array_ = a_.saved(weights);
    }
    a_("subs", input_, 4);
    if (tile_.epilogue.wants_offset_register()) offset_ = saved_from_header(kOffset);
    if (tile_.uniform) {
      mantissa_ = saved_from_header(kMantissa);
      shift_ = saved_from_header(kShift);
    }
    if (tile_.tiles_per_call > 1) constants_ = a_.saved(weights_.pointer());
  }

  /// A missing pixel is stored where the one before it goes, and then overwritten.
  void write_distances(const Reg& stride) {
    const Reg distance = a_.take("");
    for (int64_t pixel = 1; pixel < tile_.pixels; ++pixel) {
      if (pixel == 1) a_("movs", distance, 0);
      a_("cmp", count_, pixel);
      a_("it gt");
      a_("addgt", distance, stride);
      distances_.push_back(a_.saved(distance));
    }
  }

  void write_tile_start() {
    const Reg span = a_.take("");
    const Reg mark = a_.take("");
    const Reg stride = a_.take("");
    a_("ldr", span, header(kSpan));
    if (loop_.rounds > 0) a_("ldr", mark, header(tile_.is_rest ? kRestLoopMark : kLoopMark));
    if (may_lack_pixels()) {
      a_("ldr", stride, header(kPixelStride));
      write_distances(stride);
    }
    a_("add", span, output_);
    last_block_ = a_.saved(span);
    next_block_ = a_.saved(output_);
    inputs_ = a_.saved(input_);
    if (loop_.rounds > 0) {
      a_("add", mark, input_);
      last_round_ = a_.saved(mark);
    }
    if (tile_.tiles_per_call > 1) {
      left_ = a_.saved(count_);
      tile_output_ = a_.saved(output_);
    }
    a_("adds", weights_.pointer(), 4 * (tile_.uniform ? kShift : kTileBytes));
    input_ = output_ = count_ = {};
  }

  void write_next_tile(Assembler::Label top, double taken) {
    const Reg input = a_.take_number("", 1);
    const Reg output = a_.take_number("", 2);
    const Reg count = a_.take_number("", 3);
    const Regs steps = a_.take_many("", 2);
    a_("ldr", weights_.pointer(), *constants_);
    a_("ldr", input, *inputs_);
    a_("ldr", output, *tile_output_);
    a_("ldr", count, *left_);
    a_("ldr", steps[0], header(kTileBytes));
    a_("ldr", steps[1], header(kPixelStride));
    a_("add", input, steps[0]);
    a_("add", output, output, shifted(steps[1], "lsl", 1));
    if (tile_.pixels == 3) a_("add", output, steps[1]);
    a_("subs", count, tile_.pixels);
    a_.branch("bgt", top, taken);
  }

  void write_blocks() {
    const auto blocks = static_cast<double>(tile_.blocks(layer_));
    const Assembler::Label top = a_.label();
    Reg output;
    Reg last;
    a_.place(top);
    a_.times(blocks, [&] {
      std::vector<std::vector<Sum>> sums = write_sums();
      switch_arrays();
      output = a_.take("output");
      last = write_outputs(std::move(sums), output);
      a_("str", output, *next_block_);
      a_("subs", output, output, last);
      a_.branch("ble", top, 1 - 1 / blocks);
    });
    if (layer_.group_channels() % tile_.channels == 0) return;
    a_("str", last, *next_block_);
    a_("cmp", output, tile_.channels * element_);
    a_.branch("blt", top, 1);
  }

  /// One register takes turns between the weights and the other constants, if those are apart.
  void switch_arrays() {
    if (!other_array_) return;
    const Reg other = a_.take("");
    a_("ldr", other, *other_array_);
    a_("str", weights_.pointer(), *other_array_);
    a_("mov", weights_.pointer(), other);
  }

  std::vector<std::vector<Sum>> write_sums() {
    Cursor inputs(a_, a_.take("inputs"));
    Multiplication product(a_, tile_.arithmetic, tile_);
    a_("ldr", inputs.pointer(), *inputs_);
    product.start(weights_, loop_.head > 0, loop_.head == 0 || tile_.weights_apart);
    switch_arrays();
    for (int64_t step = 1; step <= loop_.head; ++step) {
      product.step(weights_, inputs, step == loop_.head && (loop_.rounds > 0 || tile_.uniform || tile_.weights_apart));
    }
    if (loop_.rounds == 0) return product.finish();
    // No register can hold the end, so it joins a round's first loads, and the flags keep the answer.
    const auto compare = [&] {
      const Reg last_round = a_.take("");
      a_("ldr", last_round, *last_round_);
      a_("cmp", inputs.pointer(), last_round);
      const int64_t step_bytes = (may_lack_pixels() ? tile_.input_bytes() : tile_.patch_bytes()) / tile_.steps;
      tile_.loop_mark = inputs.moved() + (loop_.rounds - 1) * loop_.unrolled * step_bytes;
    };
    a_.loop(static_cast<double>(loop_.rounds), "bne", [&] {
      for (int64_t step = 1; step <= loop_.unrolled; ++step) {
        product.step(weights_, inputs, step == loop_.unrolled, step == 1 ? compare : std::function<void()>());
      }
    });
    return product.finish();
  }

  /// Loads as many mantissas, from that of `first` on, as there are registers for. The linear form has no shifts.
  Regs load_mantissas(int64_t first, const Reg& shift) {
    if (tile_.uniform) {
      Reg mantissa = a_.take("mantissa");
      a_("ldr", shift, *shift_);
      a_("ldr", mantissa, *mantissa_);
      return {mantissa};
    }
    const int64_t shift_words = shift ? (tile_.channels + 3) / 4 : 0;
    if (first == 0) weights_.skip(shift_words);
    if (shift) weights_.peek(shift, first - 4 * (shift_words + first));
    const int64_t count = shift ? 1 : std::clamp<int64_t>(a_.free_registers() - 1, 1, tile_.channels - first);
    Regs mantissas = a_.take_many("mantissas", count);
    for (int64_t i = 0; i < count; ++i) weights_.load(mantissas[i], first + i == tile_.channels - 1);
    return mantissas;
  }

  /// Gives a register with where the last block's output starts.
  Reg write_outputs(std::vector<std::vector<Sum>> sums, const Reg& output) {
    const Epilogue& epilogue = tile_.epilogue;
    Epilogue::Scale scale{.shift = epilogue.is_linear() ? Reg() : a_.take("shift"),
                          .offset = offset_ ? a_.take("offset") : Reg()};
    const Regs distances = a_.take_many("to the next pixels", std::ssize(distances_));
    a_("ldr", output, *next_block_);
    if (offset_) a_("ldr", scale.offset, *offset_);
    for (size_t i = 0; i < distances.size(); ++i) a_("ldr", distances[i], distances_[i]);
    const auto address = [&](int64_t pixel) {
      if (pixel == 0) return then_step(output, element_);
      return may_lack_pixels() ? at(output, distances[pixel - 1]) : at(output, pixel * layer_.output_stride * element_);
    };
    Reg last;
    Regs mantissas;
    for (int64_t channel = 0; channel < tile_.channels; ++channel) {
      if (mantissas.empty()) {
        scale.mantissa = {};
        mantissas = load_mantissas(channel, scale.shift);
        // It joins the last loads, if a register is left beside the one that the epilogue may take.
        const bool are_last = tile_.uniform || channel + std::ssize(mantissas) == tile_.channels;
        if (are_last && a_.free_registers() > (scale.shift ? 1 : 0))
          a_("ldr", last = a_.take("last output"), *last_block_);
        epilogue.prepare(a_, scale);
      }
      scale.mantissa = mantissas.front();
      if (!tile_.uniform) mantissas.erase(mantissas.begin());
      for (int64_t pixel = tile_.pixels - 1; pixel >= 0; --pixel) {
        const Sum sum = std::move(sums[channel][pixel]);
        epilogue.write(a_, sum, scale);
        a_(epilogue.store(), sum.low, address(pixel));
      }
    }
    if (!last) a_("ldr", last = a_.take("last output"), *last_block_);
    return last;
  }

  Thumb2 a_;
  const Context& context_;
  IntegerTile& tile_;
  const Product& layer_;
  int64_t element_;
  Cursor weights_;
  DepthLoop loop_;
  Reg input_, output_, count_;
  // The stack frame.
  std::optional<AsmOperand> constants_, inputs_, tile_output_, left_, next_block_, last_block_, last_round_;
  std::optional<AsmOperand> offset_, mantissa_, shift_, other_array_;
  std::vector<AsmOperand> distances_;
};

Bytes pack_header(const IntegerTile& tile, const Product& layer, int64_t rest_loop_mark) {
  const int64_t element = size_of(layer.output);
  const int64_t tile_bytes =
      tile.source == Tile::Source::strip ? tile.pixels * tile.arithmetic.bytes_of(tile.apart) : tile.input_bytes();
  Bytes bytes;
  for (const int64_t field : {tile.loop_mark, rest_loop_mark, (layer.group_channels() - tile.channels) * element,
                              tile.epilogue.offset(), layer.output_stride * element, tile_bytes}) {
    bytes.word(field);
  }
  if (!tile.uniform) return bytes;
  bytes.word(tile.epilogue.mantissa(layer, 0));
  bytes.word(tile.epilogue.shift(layer, 0));
  return bytes;
}

void pack_integer_weights(const IntegerTile& tile, Bytes& bytes, const Product& layer,
                          const std::vector<int64_t>& firsts, const DepthOrder& order) {
  for (const int64_t first : firsts) {
    for (int64_t i = 0; i < tile.steps * tile.channels; ++i) {
      tile.arithmetic.pack_weights(bytes, layer, first + i % tile.channels, order, i / tile.channels);
    }
  }
}

void pack_integer_blocks(const IntegerTile& tile, Bytes& bytes, const Product& layer,
                         const std::vector<int64_t>& firsts, const DepthOrder& order) {
  for (const int64_t first : firsts) {
    for (int64_t channel = first; channel < first + tile.channels; ++channel) {
      tile.arithmetic.pack_bias(bytes, layer, channel, order, tile.epilogue.bias(layer, channel));
    }
    if (!tile.weights_apart) pack_integer_weights(tile, bytes, layer, {first}, order);
    if (!tile.uniform) tile.epilogue.pack(bytes, layer, first, tile.channels);
  }
}

/// A call costs as much as a short patch, so several tiles of those are gathered at a time. The longer a strip is, the
/// more its patches share.
int64_t tiles_per_call(const IntegerTile& tile, const Product& layer) {
  constexpr int64_t kBatchBytes = 200;
  constexpr int64_t kStripBytes = 480;
  if (tile.source == Tile::Source::patches) {
    const int64_t tiles = (layer.output_height * layer.output_width + tile.pixels - 1) / tile.pixels;
    return std::clamp<int64_t>(kBatchBytes / tile.input_bytes(), 1, std::min<int64_t>(tiles, 8));
  }
  if (tile.source == Tile::Source::vector) return 1;
  const int64_t room = std::max(kStripBytes, tile.input_bytes() * 5 / 4) - tile.patch_bytes();
  return std::max<int64_t>(1,
                           std::min(1 + room / tile.arithmetic.bytes_of(tile.apart), layer.output_width) / tile.pixels);
}

}  // namespace

std::optional<Tile> integer_tile(const Product& layer, const Arithmetic& arithmetic, const Epilogue& epilogue,
                                 TileShape shape, const Context& context) {
  IntegerTile tile{{shape, arithmetic.inputs, arithmetic.steps_for(shape.depth),
                    arithmetic.input_words(shape.source == Tile::Source::vector), arithmetic.long_sums ? 2 : 1},
                   arithmetic,
                   epilogue,
                   layer.has_one_multiplier() && !epilogue.is_linear()};
  if (!context.save_flash) tile.tiles_per_call = tiles_per_call(tile, layer);
  Tile result = static_cast<const Tile&>(tile);
  std::optional<Code> code = TileWriter(tile, layer, context).write();
  if (!code) return std::nullopt;
  result.code = std::move(*code);

  IntegerTile rest = tile;
  rest.pixels = shape.source == Tile::Source::strip ? layer.output_width % shape.pixels : 0;
  rest.tiles_per_call = 1;
  rest.is_rest = true;
  if (rest.pixels > 0) result.rest = TileWriter(rest, layer, context).write();
  result.header = pack_header(tile, layer, rest.loop_mark);
  result.pack_blocks = std::bind_front(pack_integer_blocks, tile);
  if (tile.weights_apart) result.pack_weights = std::bind_front(pack_integer_weights, tile);
  return result;
}

}  // namespace firn::codegen::dsp
