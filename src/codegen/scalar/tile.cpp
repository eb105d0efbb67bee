#include "codegen/scalar/tile.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/scalar/weights.h"

namespace firn::codegen::scalar {
namespace {

constexpr int64_t kLaneShift = Tile::kLaneShift;
constexpr int64_t kLaneBits = 32 - kLaneShift;

class TileWriter {
 public:
  TileWriter(const Tile& tile, const Product& layer, Machine& machine)
      : tile_(tile),
        m_(machine),
        output_width_(Width::of(layer.output)),
        blocks_(layer.group_channels() / tile.channels) {}

  void write() {
    read_arguments();
    Epilogue epilogue(m_, tile_.scaling, constants_);
    m_.settle(constants_);
    m_.repeat_until(output_, output_end_, blocks_, [&] {
      if (tile_.pieces() > 1) {
        sum_in_pieces();
      } else {
        sum_piece(first_element(), tile_.rounds);
      }
      for (int64_t lane = 0; lane < tile_.channels; ++lane) {
        epilogue.write(tile_.pieces() > 1 ? totals_[lane] : pixel_sums(lane), constants_,
                       [&](size_t pixel, const Reg& value) { store(lane, pixel, value); });
      }
      m_.settle(constants_);
      const Reg output = m_.fetch(output_);
      m_.add(output, tile_.channels * output_width_.bytes);
      m_.put(output_, output);
    });
  }

 private:
  /// And the header, up to the scaling's part.
  void read_arguments() {
    constants_ = {m_.assembler().argument("const uint32_t *constants")};
    const Reg patches = m_.assembler().argument("const int32_t *patches");
    const Reg output = m_.assembler().argument("void *output");
    const Reg pixels = m_.assembler().argument("int32_t pixels");
    for (int64_t i = 0; i < 2 * tile_.channels; ++i) sums_.push_back(m_.take_sum("sum"));
    if (tile_.pixels == 3) first_sum_ = m_.take_sum("sum");
    const Reg word = m_.take();
    const auto next_word = [&]() -> const Reg& { return m_.load_words({word}, constants_), word; };
    m_.add(word, next_word(), patches);
    end_ = m_.keep("end of the loop", word);
    if (tile_.pieces() > 1) {
      patch_end_ = m_.keep("end of the patches", word);
      piece_ = m_.keep("bytes of a piece", next_word());
    }
    // A pixel that is missing is written where the first one then goes.
    for (int64_t pixel = 1; pixel < tile_.pixels; ++pixel) {
      next_word();
      m_.add(pixels, pixel == 1 ? -2 : -1);
      m_.unless(Test::at_least, pixels, {}, 0.1, [&] { m_.clear({word}); });
      distances_.push_back(tile_.core->keeps_factors ? m_.keep("distance", word) : m_.keep_on_stack(word));
    }
    m_.add(word, next_word(), output);
    output_end_ = m_.keep_on_stack(word);
    patches_ = m_.keep_on_stack(patches);
    output_ = tile_.core->keeps_factors ? m_.keep("output", output) : m_.keep_on_stack(output);
  }

  Reg first_element() {
    Reg element = m_.take("element");
    m_.copy(element, patches_);
    return element;
  }

  void round(Cursor& elements) {
    WeightRun run(m_, *tile_.core, constants_, tile_.weight_bits);
    // With one channel there are registers to load two elements at once.
    const int64_t batch = tile_.channels == 1 ? 2 : 1;
    for (int64_t step = 0; step < tile_.steps; step += batch) {
      const Regs words = m_.assembler().take_many("", 2 * std::min(batch, tile_.steps - step));
      m_.load_words(words, elements);
      for (size_t i = 0; i < words.size(); i += 2) {
        // Each weight is loaded a product ahead where that costs no more than a register.
        Reg ahead = tile_.core->loads_weights ? run.next() : Reg{};
        for (int64_t lane = 0; lane < tile_.channels; ++lane) {
          const Reg weight = ahead ? std::exchange(ahead, {}) : run.next();
          if (tile_.core->loads_weights && lane + 1 < tile_.channels) ahead = run.next();
          m_.multiply_add({sums_[2 * lane], sums_[2 * lane + 1]}, {words[i], words[i + 1]}, weight);
        }
      }
    }
    run.finish();
  }

  /// Up to end_.
  void sum_piece(const Reg& element, int64_t rounds) {
    m_.clear(sums_);
    Cursor elements{element};
    m_.repeat_until({element}, end_, rounds, [&] {
      round(elements);
      m_.settle(elements);
      m_.settle(constants_);
    });
  }

  void sum_in_pieces() {
    const Reg element = m_.take("element");
    m_.clear({element});
    totals_.resize(tile_.channels);
    for (std::vector<Kept>& totals : totals_) {
      for (int64_t pixel = 0; pixel < tile_.pixels; ++pixel) totals.push_back(m_.keep_on_stack(element));
    }
    m_.copy(element, patches_);
    const int64_t mean_rounds = (tile_.rounds + tile_.pieces() - 1) / tile_.pieces();
    m_.repeat_until({element}, patch_end_, tile_.pieces(), [&] {
      set_end_of_piece(element);
      sum_piece(element, mean_rounds);
      for (int64_t lane = 0; lane < tile_.channels; ++lane) {
        const std::vector<Kept> sums = pixel_sums(lane);
        for (size_t pixel = 0; pixel < sums.size(); ++pixel) {
          const Reg total = m_.fetch(totals_[lane][pixel]);
          m_.add(total, total, sums[pixel].reg);
          m_.put(totals_[lane][pixel], total);
        }
      }
    });
  }

  void set_end_of_piece(const Reg& element) {
    const Reg end = m_.take();
    m_.subtract(end, m_.fetch(patch_end_), element);
    const Reg piece = m_.peek(piece_);
    m_.unless(Test::less, end, piece, 0.7, [&] { m_.move(end, piece); });
    m_.add(end, end, element);
    m_.put(end_, end);
  }

  /// Takes the sums of a channel's two words apart.
  std::vector<Kept> pixel_sums(int64_t lane) {
    const Kept lower{sums_[2 * lane]};
    const Kept upper{sums_[2 * lane + 1]};
    if (tile_.pixels == 2) return {lower, upper};
    const Kept first{first_sum_};
    const Reg a = m_.is_handy(first_sum_) ? first_sum_ : m_.take();
    const Reg b = m_.fetch(lower);
    const Reg c = m_.fetch(upper);
    m_.shift(Shift::left, a, c, kLaneShift);
    m_.subtract(a, b, a);
    m_.field(a, a, 0, kLaneBits, true);
    m_.subtract(b, b, a);
    m_.shift(Shift::right, b, b, kLaneShift);
    m_.subtract(c, c, b);
    m_.shift(Shift::right, c, c, kLaneShift);
    m_.put(first, a);
    m_.put(lower, b);
    m_.put(upper, c);
    return {first, lower, upper};
  }

  void store(int64_t lane, size_t pixel, const Reg& value) {
    const Reg output = m_.fetch(output_);
    const int64_t offset = lane * output_width_.bytes;
    if (pixel == 0) return m_.store(output_width_, value, output, offset);
    m_.store_indexed(output_width_, value, output, m_.fetch(distances_[pixel - 1]), offset);
  }

  const Tile& tile_;
  Machine& m_;
  Width output_width_;
  int64_t blocks_;
  Cursor constants_;
  Regs sums_;  // two for each channel
  Reg first_sum_;
  Kept patches_, end_, patch_end_, piece_, output_, output_end_;
  std::vector<Kept> distances_;  // of the other pixels' outputs
  std::vector<std::vector<Kept>> totals_;
};

/// The steps of a round: a whole short patch, or as many as waste little.
int64_t steps_of_round(const Product& layer, const Context& context) {
  constexpr int64_t kMostSteps = 16;
  constexpr int64_t kLargeLayer = 200'000;  // products
  const int64_t depth = layer.depth();
  const int64_t fewest = layer.weight_bits() == 4 ? 8 : 4;
  if (context.save_flash) return fewest;
  if (depth <= kMostSteps && depth % fewest != 0 && layer.form != Product::Form::matrices) return depth;
  const bool large = layer.pixels() * layer.output_channels * depth >= kLargeLayer;
  return large && depth % kMostSteps == 0 ? kMostSteps : depth % 8 == 0 || depth % 8 > 4 ? 8 : fewest;
}

/// The rounds of the fewest equal pieces in which no sum can outgrow its lane.
int64_t rounds_of_piece(const Product& layer, int64_t steps, int64_t rounds) {
  constexpr int64_t kMostWeight = (1 << (kLaneBits - 1)) / 128 - 1;  // the sum of the weights' magnitudes
  const auto equal_pieces = [&](int64_t pieces) { return (rounds + pieces - 1) / pieces; };
  const bool constant = layer.form != Product::Form::matrices;
  const int64_t safe = kMostWeight / ((constant ? 1 << (layer.weight_bits() - 1) : 255) * steps);
  if (rounds <= safe || !constant) return equal_pieces((rounds + safe - 1) / safe);
  std::vector<int64_t> before;  // for each channel and round
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    before.push_back(0);
    for (int64_t index = 0; index < steps * rounds; ++index) {
      if (index % steps == 0) before.push_back(before.back());
      before.back() += std::abs(layer.weight(channel, index));
    }
  }
  const auto fits = [&](int64_t length) {
    for (int64_t row = 0; row < std::ssize(before); row += rounds + 1) {
      for (int64_t first = 0; first < rounds; first += length) {
        if (before[row + std::min(first + length, rounds)] - before[row + first] > kMostWeight) return false;
      }
    }
    return true;
  };
  int64_t pieces = 1;
  while (equal_pieces(pieces) > safe && !fits(equal_pieces(pieces))) pieces += 1 + pieces / 8;
  return equal_pieces(pieces);
}

}  // namespace

std::optional<Tile> Tile::of(const Product& layer, const Core& core, const Context& context) {
  constexpr int64_t kMostChannels = 4;
  constexpr int64_t kMostProducts = 32;  // of a round
  const std::optional<Scaling> scaling = Scaling::of(layer, context.features());
  if (!scaling) return std::nullopt;
  std::optional<Tile> best;
  for (int64_t channels = 1; channels <= (core.keeps_factors && !context.save_flash ? kMostChannels : 1); ++channels) {
    if (layer.group_channels() % channels != 0) continue;
    Tile tile{.core = &core,
              .scaling = *scaling,
              .weight_bits = layer.form == Product::Form::matrices ? 16 : layer.weight_bits(),
              .pixels = layer.input == DType::i8 ? 3 : 2,
              .channels = channels,
              .steps = steps_of_round(layer, context)};
    if (tile.steps * channels > kMostProducts && tile.steps % 8 == 0) tile.steps /= 2;
    tile.rounds = (layer.depth() + tile.steps - 1) / tile.steps;
    tile.piece_rounds = tile.pixels == 3 ? rounds_of_piece(layer, tile.steps, tile.rounds) : tile.rounds;
    const std::unique_ptr<Machine> machine = core.start("tile", context);
    TileWriter(tile, layer, *machine).write();
    const std::optional<Code> code = machine->assembler().finish();
    if (!code) continue;
    tile.code = *code;
    const auto cost = [&](const Tile& each) { return each.cycles(layer) + kByteCycles * each.code.bytes; };
    if (!best || cost(tile) < cost(*best)) best = std::move(tile);
  }
  return best;
}

int64_t Tile::calls(const Product& layer) const {
  return layer.groups * layer.images * ((layer.output_height * layer.output_width + pixels - 1) / pixels);
}

int64_t Tile::cycles(const Product& layer) const { return calls(layer) * std::llround(code.cycles); }

void Tile::pack_header(Bytes& bytes, const Product& layer) const {
  bytes.word(patch_bytes());
  if (pieces() > 1) bytes.word(kElementBytes * steps * piece_rounds);
  for (int64_t pixel = 1; pixel < pixels; ++pixel) bytes.word(pixel * layer.output_stride * size_of(layer.output));
  bytes.word(layer.group_channels() * size_of(layer.output));
  scaling.pack_header(bytes, layer);
}

Bytes Tile::pack(const Product& layer) const {
  Bytes bytes;
  std::vector<int64_t> run(steps * channels);
  for (int64_t first = 0; first < layer.output_channels; first += channels) {
    if (first % layer.group_channels() == 0) pack_header(bytes, layer);
    for (int64_t index = 0; index < steps * rounds; index += steps) {
      for (int64_t i = 0; i < std::ssize(run); ++i) run[i] = layer.weight(first + i % channels, index + i / channels);
      WeightRun::pack(bytes, run, *core, weight_bits);
    }
    for (int64_t lane = 0; lane < channels; ++lane) scaling.pack_channel(bytes, layer, first + lane);
  }
  return bytes;
}

}  // namespace firn::codegen::scalar
