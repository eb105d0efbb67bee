// Integer convolutions and dense layers, as dot products of a vector at a time. A tile has up to eight sums, which is
// all that VMLADAVA can have: it adds only to even registers.
#include <algorithm>

#include "codegen/helium/products.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {
namespace {

class IntegerTile {
 public:
  IntegerTile(const Layer& layer, TileShape shape, const Context& context)
      : tiles_("dot", layer, shape, context),
        a_(tiles_.a),
        stream_(shape.weights_apart ? *tiles_.weights_apart : *tiles_.stream),
        layer_(*layer),
        input_{size_of(layer->input)},
        steps_(plan::round_up(layer->depth(), input_.lanes()) / input_.lanes()),
        weights_(a_, stream_, layer, input_.lane_bytes, true),
        save_flash_(context.save_flash),
        may_overflow_(!Epilogue::serves(*layer)) {}

  std::optional<Kernel> kernel() {
    if (tiles_.shape.folds) {
      fold();
    } else {
      tiles_.run([&] { start_tile(); },
                 [&] { finish(may_overflow_ ? multiply_saturating() : to_lanes(multiply_all())); });
    }
    return tiles_.kernel();
  }

 private:
  static constexpr int64_t kMostHeld = 3;        // each further one takes more stack, for little gain
  static constexpr int64_t kOneRound = 1 << 16;  // in `channels_left`

  /// After the first step, a deep layer has a loop. It leaves out a short last step.
  [[nodiscard]] int64_t unrolled() const { return save_flash_ ? 1 : 4; }
  [[nodiscard]] int64_t rounds() const {
    return steps_ > (save_flash_ ? 3 : 9) ? (layer_.depth() / input_.lanes() - 1) / unrolled() : 0;
  }

  Regs take_sums() {
    Regs sums;
    for (int i = 0; i < tiles_.shape.pixels * tiles_.shape.channels; ++i) {
      sums.push_back(a_.take_number(i == 0 ? "sums, as in the next even registers" : "", 2 * i));
    }
    return sums;
  }

  /// Two vectors of sums are those of two pixels, or of the even and the odd channels.
  [[nodiscard]] size_t sum_index(int64_t pixel, int64_t channel) const {
    return tiles_.shape.channels == 4 ? 4 * pixel + channel : channel % 2 * 4 + channel / 2;
  }

  /// The last steps of the patches stay in the registers that a block does not need. Among them is any short one,
  /// whose other lanes are then zero.
  void hold_last_steps() {
    const int64_t working = may_overflow_ ? 5 + tiles_.shape.pixels : 3;
    const int64_t room = std::min(kMostHeld, (a_.free_registers(Mve::kVectors) - working) / tiles_.shape.pixels);
    const int64_t count = std::min(room, rounds() > 0 && !may_overflow_ ? steps_ - 1 - rounds() * unrolled() : steps_);
    const int64_t first = (steps_ - count) * kVectorBytes;
    const int64_t rest = layer_.depth() % input_.lanes();
    const Reg spare = a_.take("");
    if (rest != 0) {
      a_("movs", spare, rest);
      a_.mask(input_, spare);
    }
    held_.resize(count);
    for (const Reg& input : tiles_.inputs) {
      const bool is_far = (steps_ - 1) * kVectorBytes > input_.reach();
      if (is_far) a_.add(spare, input, first);
      for (int64_t i = 0; i < count; ++i) {
        a_.load(held_[i].emplace_back(a_.vector("")), input_,
                at(is_far ? spare : input, (is_far ? 0 : first) + i * kVectorBytes), rest != 0 && i == count - 1);
      }
    }
  }

  void start_tile() {
    hold_last_steps();
    if (layer_.weight_zero != 0) sum_patches();
  }

  /// What the zero point of a matrix adds to all sums of a pixel.
  void sum_patches() {
    const Reg total = a_.take_number("total", 0);
    const Reg next = a_.take("");
    for (const Reg& input : tiles_.inputs) {
      const Reg lr = a_.take_number("", kLoopRegister);
      a_("movs", total, 0);
      a_("mov", next, input);
      a_.constant(lr, layer_.depth());
      a_.for_lanes(lr, input_, static_cast<double>(steps_), [&] {
        const Reg x = a_.vector("");
        a_.load(x, input_, then_step(next, kVectorBytes));
        a_("vaddva.s8", total, x);
      });
      a_.constant(next, -layer_.weight_zero);
      a_("muls", total, total, next);
      pixel_terms_.push_back(a_.saved(total));
    }
  }

  /// Inputs that are not held are loaded just before their first use, so that loads and multiplications overlap.
  void multiply(const Regs& sums, int64_t step, bool starts, bool moves_inputs) {
    const int64_t held = step - (steps_ - std::ssize(held_));
    const Regs x = held >= 0 ? held_[held] : a_.vectors("", tiles_.shape.pixels);
    const Reg w = a_.vector("");
    const int64_t index = step * input_.lanes();
    for (int64_t channel = 0; channel < tiles_.shape.channels; ++channel) {
      weights_.load(w, {channel, index}, {0, 1}, std::min(input_.lanes(), layer_.depth() - index));
      for (int64_t pixel = 0; pixel < tiles_.shape.pixels; ++pixel) {
        const Reg& input = tiles_.inputs[pixel];
        if (channel == 0 && held < 0) {
          a_.load(x[pixel], input_, moves_inputs ? then_step(input, kVectorBytes) : at(input, step * kVectorBytes));
        }
        a_(sized(starts ? "vmladav.s" : "vmladava.s", input_.lane_bytes), sums[sum_index(pixel, channel)], x[pixel], w);
      }
    }
  }

  /// The upper half of `channels_left` holds minus the rounds.
  void in_rounds(int64_t rounds, int64_t steps_each, const std::function<void()>& body) {
    stream_.repeat(rounds, {0, steps_each * input_.lanes()}, [&] {
      a_.loop(static_cast<double>(rounds), "bcc", [&] {
        body();
        a_("adds", tiles_.channels_left, tiles_.channels_left, kOneRound);
      });
    });
  }

  Regs multiply_all() {
    const int64_t loaded = steps_ - std::ssize(held_);
    const bool moves_inputs = rounds() > 0;
    Regs sums = take_sums();
    for (int64_t step = 0; step < steps_; ++step) {
      multiply(sums, step, step == 0, moves_inputs);
      if (step > 0 || rounds() == 0) continue;
      a_("movt", tiles_.channels_left, kOneRound - rounds());
      in_rounds(rounds(), unrolled(), [&] {
        for (int64_t i = 1; i <= unrolled(); ++i) multiply(sums, i, false, true);
      });
      step += rounds() * unrolled();
    }
    for (const Reg& input : tiles_.inputs) a_.add(input, input, moves_inputs ? -loaded * kVectorBytes : 0);
    return sums;
  }

  /// For sums that may pass 32 bits; with the biases. The sums of a few steps at a time go into totals that wrap, and
  /// their upper halves into totals that tell how far.
  Regs multiply_saturating() {
    constexpr int64_t kStepsEach = 8;
    Regs totals = a_.vectors("totals", tiles_.shape.pixels * tiles_.shape.channels / 4);
    for_parts(totals, [&](const Regs& alike, Lanes lanes) { tiles_.epilogue->start(alike, lanes); });
    const Regs uppers = a_.vectors("upper halves", std::ssize(totals));
    for (size_t i = 0; i < totals.size(); ++i) a_("vshr.s32", uppers[i], totals[i], 16);
    const auto add_steps = [&](int64_t first, int64_t end) {
      const Regs sums = take_sums();
      for (int64_t step = first; step < end; ++step) multiply(sums, step, step == first, true);
      const Reg x = a_.vector("");
      for (size_t i = 0; i < totals.size(); ++i) {
        a_.move_to_lanes(x, std::span(sums).subspan(4 * i));
        a_("vadd.i32", totals[i], totals[i], x);
        a_("vshr.s32", x, x, 16);
        a_("vadd.i32", uppers[i], uppers[i], x);
      }
    };
    const int64_t loaded = steps_ - std::ssize(held_);
    const int64_t rounds = loaded / kStepsEach;
    if (rounds > 0) {
      a_("movt", tiles_.channels_left, kOneRound - rounds);
      in_rounds(rounds, kStepsEach, [&] { add_steps(0, kStepsEach); });
    }
    if (rounds * kStepsEach < steps_) add_steps(rounds * kStepsEach, steps_);
    for (const Reg& input : tiles_.inputs) a_.add(input, input, -loaded * kVectorBytes);
    const Reg x = a_.vector("");
    for (size_t i = 0; i < totals.size(); ++i) {
      a_("vshl.i32", x, uppers[i], 16);
      a_("vsub.i32", totals[i], totals[i], x);
      a_("vqshl.s32", x, uppers[i], 16);
      a_("vqadd.s32", totals[i], totals[i], x);
    }
    return totals;
  }

  Regs to_lanes(Regs sums) {
    Regs vectors = a_.vectors("", std::ssize(sums) / 4);
    for (size_t i = 0; i < vectors.size(); ++i) a_.move_to_lanes(vectors[i], std::span(sums).subspan(4 * i));
    sums.clear();
    for (size_t i = 0; i < pixel_terms_.size(); ++i) {
      const Reg term = a_.take("");
      a_("ldr", term, pixel_terms_[i]);
      a_("vadd.i32", vectors[i], vectors[i], term);
    }
    return vectors;
  }

  /// `body` gets the vectors of sums that have the same channels.
  void for_parts(const Regs& sums, const std::function<void(const Regs& alike, Lanes lanes)>& body) const {
    const int64_t parts = tiles_.shape.channels / 4;
    for (int64_t part = 0; part < parts; ++part) body(parts == 1 ? sums : Regs{sums[part]}, {part, parts});
  }

  Access rescale(const Regs& sums) {
    for_parts(sums, [&](const Regs& alike, Lanes lanes) {
      if (!may_overflow_) tiles_.epilogue->add_biases(alike, lanes);
      tiles_.epilogue->rescale(alike, lanes);
    });
    return tiles_.epilogue->narrow(sums);
  }

  void finish(const Regs& sums) {
    const Access access = rescale(sums);
    if (tiles_.shape.pixels == 1) return tiles_.store(sums[0], access, 0, 0);
    tiles_.store(sums[0], {access.element_bytes, 4}, 0, 0);
    a_("vshr.u32", sums[1], sums[0], 16);
    tiles_.store(sums[1], {access.element_bytes, 4}, 1, 0);
  }

  /// Each call adds some steps to sums in the scratch, and passes over the weights of the others.
  void fold() {
    const int64_t step_bytes = tiles_.shape.channels * input_.lanes() * layer_.weight_bits() / 8;
    const AsmOperand count = a_.local();
    const AsmOperand& before = tiles_.first_and_end[0];
    const AsmOperand& after = tiles_.first_and_end[1];
    const auto start = [&] {
      const Regs range = a_.take_many("first, end and a spare", 3);
      a_("ldrd", range[0], range[1], before);
      a_("subs", range[2], range[1], range[0]);
      a_("str", range[2], count);
      a_.constant(range[2], steps_);
      a_("subs", range[1], range[2], range[1]);
      a_.constant(range[2], step_bytes);
      for (const int i : {0, 1}) a_("muls", range[i], range[i], range[2]);
      a_("strd", range[0], range[1], before);
    };
    const auto add_saved = [&](std::string_view mnemonic, const Reg& to, const AsmOperand& place, int shift) {
      const Reg value = a_.take("");
      a_("ldr", value, place);
      a_(mnemonic, to, to, shifted(value, "lsl", shift));
    };
    const auto unless_saved = [&](std::string_view branch_over, const AsmOperand& place, const auto& body) {
      const Reg value = a_.take("");
      a_("ldr", value, place);
      a_("cmp", value, 0);
      a_.unless(branch_over, 1, body);
    };
    tiles_.run(start, [&] {
      add_saved("add", stream_.pointer(), before, 0);
      add_saved("sub", tiles_.channels_left, count, 16);
      Regs sums = take_sums();
      for (const Reg& sum : sums) a_("movs", sum, 0);
      in_rounds(steps_, 1, [&] { multiply(sums, 0, false, true); });
      const Regs vectors = to_lanes(std::move(sums));
      add_saved("add", stream_.pointer(), after, 0);
      add_saved("sub", tiles_.inputs[0], count, 4);
      const Reg partial = a_.take("partial sums");
      a_("ldr", partial, *tiles_.scratch);
      for (const Reg& sum : vectors) {
        unless_saved("beq", before, [&] {
          const Reg earlier = a_.vector("");
          a_.load(earlier, {4}, at(partial));
          a_("vadd.i32", sum, sum, earlier);
        });
        a_.store(sum, {4}, then_step(partial, kVectorBytes));
      }
      a_("str", partial, *tiles_.scratch);
      const Access access = rescale(vectors);
      unless_saved("bne", after, [&] { tiles_.store(vectors[0], access, 0, 0); });
    });
  }

  Tiles tiles_;
  Mve& a_;
  Stream& stream_;  // of the weights
  const Product& layer_;
  Access input_;
  int64_t steps_;
  Weights weights_;
  bool save_flash_;
  bool may_overflow_;
  std::vector<Regs> held_;  // by step and pixel
  AsmOperands pixel_terms_;
};

}  // namespace

std::optional<Kernel> integer_tile(const Layer& layer, TileShape shape, const Context& context) {
  return IntegerTile(layer, shape, context).kernel();
}

}  // namespace firn::codegen::helium
