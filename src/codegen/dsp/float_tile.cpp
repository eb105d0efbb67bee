// The tile of float layers. Its header holds the rounds of the loop over the depth, and the bytes from the first output
// to the last block's and to the next pixel's.
#include <algorithm>

#include "codegen/dsp/depth_loop.h"
#include "codegen/dsp/floats.h"
#include "codegen/dsp/tile.h"

namespace firn::codegen::dsp {
namespace {

class FloatTileWriter {
 public:
  FloatTileWriter(const Tile& tile, const Product& layer, const Context& context)
      : a_(tile.pixels > 1 ? "fpu_tile" : "fpu_dense", context),
        tile_(tile),
        layer_(layer),
        arithmetic_(layer, context),
        loop_(DepthLoop::of(tile.steps - 1, tile.count(layer) * tile.blocks(layer),
                            8 * tile.channels * (tile.pixels + 1), cycles_per_byte(tile), context)) {}

  [[nodiscard]] int64_t rounds() const { return loop_.rounds; }
  [[nodiscard]] const FloatArithmetic& arithmetic() const { return arithmetic_; }

  std::optional<Code> write() {
    write_frame();
    const auto blocks = static_cast<double>(tile_.blocks(layer_));
    const Assembler::Label top = a_.label();
    a_.place(top);
    a_.times(blocks, [&] {
      write_block();
      a_("subs", inputs_, output_, last_block_);
      a_.branch("ble", top, 1 - 1 / blocks);
    });
    if (layer_.group_channels() % tile_.channels != 0) {
      a_("mov", output_, last_block_);
      a_("cmp", inputs_, 4 * tile_.channels);
      a_.branch("blt", top, 1);
    }
    return a_.finish();
  }

 private:
  void write_frame() {
    constants_ = a_.argument("const uint32_t *constants");
    patches_ = a_.argument("const void *input");
    output_ = a_.argument("void *output");
    counter_ = tile_.pixels > 1 ? a_.argument("int32_t pixels") : a_.take("");
    rounds_ = a_.take("rounds");
    last_block_ = a_.take("last output");
    inputs_ = a_.take("inputs");
    a_("ldm", stepping(constants_), list({rounds_, last_block_, inputs_}));
    a_("add", last_block_, output_);
    // A missing pixel is stored where the one before it goes, and then overwritten.
    distances_ = a_.take_many("to the next pixels", tile_.pixels - 1);
    for (int64_t pixel = 1; pixel < tile_.pixels; ++pixel) {
      pixel == 1 ? a_("mov", distances_[0], 0) : a_("mov", distances_[pixel - 1], distances_[pixel - 2]);
      a_("cmp", counter_, pixel);
      a_("it gt");
      a_("addgt", distances_[pixel - 1], inputs_);
    }
    x_ = a_.take_many("inputs", tile_.pixels, Thumb2::kFloats);
    products_ = a_.take_many("products", tile_.pixels - 1, Thumb2::kFloats);
    const int64_t room = a_.free_registers(Thumb2::kFloats) - tile_.pixels * tile_.channels;
    w_ = a_.take_many("weights", std::clamp<int64_t>(room, 1, tile_.channels), Thumb2::kFloats);
    while (std::ssize(sums_) < tile_.channels) sums_.push_back(a_.take_many("sums", tile_.pixels, Thumb2::kFloats));
  }

  /// A weight's last product takes its place.
  void write_step(bool first) {
    a_("vldmia", stepping(inputs_), list(x_));
    for (size_t channel = 0; channel < sums_.size(); channel += w_.size()) {
      Regs w = w_;
      w.resize(std::min(w.size(), sums_.size() - channel));
      arithmetic_.load_weights(a_, constants_, w);
      if (tile_.pixels == 1) {
        Regs sums;
        for (size_t i = 0; i < w.size(); ++i) sums.push_back(sums_[channel + i].front());
        arithmetic_.multiply(a_, sums, Regs(w.size(), x_.front()), w, w, first);
        continue;
      }
      for (size_t i = 0; i < w.size(); ++i) {
        Regs spares = products_;
        spares.push_back(w[i]);
        arithmetic_.multiply(a_, sums_[channel + i], x_, Regs(x_.size(), w[i]), spares, first);
      }
    }
  }

  void write_block() {
    a_("mov", inputs_, patches_);
    for (int64_t step = 0; step <= loop_.head; ++step) write_step(step == 0);
    if (loop_.rounds > 0) {
      a_("mov", counter_, rounds_);
      a_.loop(static_cast<double>(loop_.rounds), "bne", [&] {
        for (int64_t step = 0; step < loop_.unrolled; ++step) write_step(false);
        a_("subs", counter_, 1);
      });
    }
    arithmetic_.finish(a_, constants_, sums_, w_);
    for (const Regs& channel : sums_) {
      for (size_t pixel = channel.size() - 1; pixel > 0; --pixel) {
        arithmetic_.store(a_, channel[pixel], at(output_, distances_[pixel - 1]));
      }
      arithmetic_.store(a_, channel.front(), then_step(output_, 4));
    }
  }

  Thumb2 a_;
  const Tile& tile_;
  const Product& layer_;
  FloatArithmetic arithmetic_;
  DepthLoop loop_;
  Reg constants_, patches_, output_, counter_, rounds_, last_block_, inputs_;
  Regs distances_, x_, w_, products_;
  std::vector<Regs> sums_;
};

}  // namespace

std::optional<Tile> float_tile(const Product& layer, TileShape shape, const Context& context) {
  // Plain C needs no patches, and is worth its time where they would be this large.
  constexpr int64_t kMostScratch = 8192;
  Tile tile{shape, Arithmetic::Inputs::plain, shape.depth};
  if (!context.features().fpu || (shape.pixels > 1 && tile.input_bytes() > kMostScratch)) return std::nullopt;
  FloatTileWriter writer(tile, layer, context);
  std::optional<Code> code = writer.write();
  if (!code) return std::nullopt;
  tile.code = std::move(*code);
  for (const int64_t field :
       {writer.rounds(), 4 * (layer.group_channels() - shape.channels), 4 * layer.output_stride}) {
    tile.header.word(field);
  }
  tile.pack_blocks = [arithmetic = writer.arithmetic(), shape](Bytes& bytes, const Product& layer,
                                                               const std::vector<int64_t>& firsts,
                                                               const DepthOrder& order) {
    for (const int64_t first : firsts) arithmetic.pack(bytes, layer, first, shape.channels, order);
  };
  return tile;
}

}  // namespace firn::codegen::dsp
