// Dense layers on one vector, where each weight is used once.
//
// With int8 inputs, three multiplications make the products of four channels. Their weights, made unsigned, are the
// bytes of a word. The sums of the input times that word, times its upper half, and times a third form of it (the
// reversed word, or its middle half) determine the four sums, as long as those fit 24 bits.
#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/scalar/epilogue.h"
#include "codegen/scalar/scalar.h"
#include "codegen/scalar/weights.h"
#include "plan/allocator.h"

namespace firn::codegen::scalar {
namespace {

constexpr int64_t kDenseSteps = 4;  // of a round
constexpr int64_t kQuadBits = 24;

struct DenseBlock {
  const Core* core = nullptr;
  Scaling scaling;
  int64_t channels = 8;
  int64_t weight_bits = 8;
  bool in_quads = true;

  [[nodiscard]] int64_t step_words() const { return channels * weight_bits / 32; }
  /// How many of its channels are real.
  [[nodiscard]] int64_t outputs(const Product& layer) const { return std::min(channels, layer.output_channels); }
  [[nodiscard]] int64_t count(const Product& layer) const { return (layer.output_channels + channels - 1) / channels; }

  void pack_header(Bytes& bytes, const Product& layer) const {
    bytes.word(plan::round_up(layer.depth(), kDenseSteps));
    bytes.word(layer.output_channels);
    scaling.pack_header(bytes, layer);
  }

  void pack_step(Bytes& bytes, std::vector<int64_t>& weights) const {
    if (!in_quads) return WeightRun::pack(bytes, weights, *core, weight_bits);
    for (int64_t& weight : weights) weight += 1 << (weight_bits - 1);
    // Of int4, the second quad is in the upper halves of the first one's bytes.
    for (int64_t i = 0; i < 4 * step_words(); ++i)
      bytes.byte(weights[i] + (weight_bits == 4 ? 16 * weights[i + 4] : 0));
  }

  [[nodiscard]] int64_t first_channel(const Product& layer, int64_t block) const {
    return std::min(block * channels, layer.output_channels - outputs(layer));
  }

  [[nodiscard]] Bytes pack_weights(const Product& layer) const {
    Bytes bytes;
    std::vector<int64_t> weights(channels);
    for (int64_t block = 0; block < count(layer); ++block) {
      const int64_t first = first_channel(layer, block);
      for (int64_t index = 0; index < plan::round_up(layer.depth(), kDenseSteps); ++index) {
        for (int64_t lane = 0; lane < channels; ++lane) weights[lane] = layer.weight(first + lane, index);
        pack_step(bytes, weights);
      }
    }
    return bytes;
  }

  void pack_scalings(Bytes& bytes, const Product& layer) const {
    for (int64_t i = 0; i < count(layer) * outputs(layer); ++i) {
      scaling.pack_channel(bytes, layer, first_channel(layer, i / outputs(layer)) + i % outputs(layer));
    }
  }
};

/// `void dot(sums, weights, input, count)` adds the products of `count` inputs to the block's sums.
class DotWriter {
 public:
  DotWriter(const DenseBlock& block, Machine& machine) : block_(block), m_(machine) {}

  void write(const Product& layer) {
    const Width width = Width::of(layer.input);
    Reg results = m_.assembler().argument("int32_t *sums");
    weights_ = {m_.assembler().argument("const uint32_t *weights")};
    Cursor input{m_.assembler().argument(fmt::format("const {} *input", c_type(layer.input)))};
    Reg count = m_.assembler().argument("int32_t count");
    results_ = m_.keep_on_stack(std::exchange(results, {}));
    if (width.bytes > 1) m_.add(count, count, count);
    m_.add(count, count, input.base);
    if (block_.weight_bits == 4 && block_.in_quads) make_nibble_mask();
    for (int64_t i = 0; i < (block_.in_quads ? block_.channels / 4 * 3 : block_.channels); ++i) {
      sums_.push_back(m_.take_sum("sum"));
    }
    if (block_.in_quads) total_ = m_.take_sum("sum of the inputs");
    m_.clear(sums_);
    if (total_) m_.clear({total_});
    constexpr int64_t kWorking = 4;
    const Kept end = m_.assembler().free_registers() >= kWorking ? Kept{count} : m_.keep_on_stack(count);
    count = {};
    m_.repeat_until({input.base}, end, plan::round_up(layer.depth(), kDenseSteps) / kDenseSteps, [&] {
      for (int64_t step = 0; step < kDenseSteps; ++step, input.ahead += width.bytes) {
        const Reg value = m_.take();
        m_.load(width, value, input.base, input.ahead);
        block_.in_quads ? multiply_quads(value) : multiply_singly(value);
      }
      m_.settle(input);
      m_.settle(weights_);
    });
    weights_ = input = {};
    block_.in_quads ? finish_quads() : finish_singly();
  }

 private:
  void make_nibble_mask() {
    const Reg mask = m_.take();
    const Reg copy = m_.take();
    m_.clear({mask});
    m_.add(mask, 15);
    for (const int64_t by : {8, 16}) {
      m_.shift(Shift::left, copy, mask, by);
      m_.add(mask, mask, copy);
    }
    nibbles_ = block_.core->loads_weights ? m_.keep("0x0F0F0F0F", mask) : m_.keep_on_stack(mask);
  }

  void multiply_singly(const Reg& value) {
    WeightRun run(m_, *block_.core, weights_, block_.weight_bits);
    for (const Reg& sum : sums_) m_.multiply_add({sum}, {run.next()}, value);
    run.finish();
  }

  void multiply_quads(const Reg& value) {
    const Regs words = m_.assembler().take_many("", block_.channels / 4);
    m_.load_words({words.begin(), words.begin() + block_.step_words()}, weights_);
    m_.add(total_, total_, value);
    if (block_.weight_bits == 4) {
      m_.shift(Shift::right_unsigned, words[1], words[0], 4);
      const Reg mask = m_.fetch(nibbles_);
      for (const Reg& word : words) m_.mask(word, mask);
    }
    const Reg form = m_.take();
    for (size_t quad = 0; quad < words.size(); ++quad) {
      block_.core->reverses_bytes ? m_.reverse_bytes(form, words[quad]) : m_.field(form, words[quad], 8, 16, false);
      m_.multiply_add({sums_[3 * quad + 2]}, {form}, value);
      m_.shift(Shift::right_unsigned, form, words[quad], 16);
      m_.multiply_add({sums_[3 * quad], sums_[3 * quad + 1]}, {words[quad], form}, value);
    }
  }

  void add_result(const Reg& results, int64_t lane, const Reg& sum) {
    const Reg result = m_.take();
    m_.load(kWord, result, results, 4 * lane);
    m_.add(result, result, sum);
    m_.store(kWord, result, results, 4 * lane);
  }

  void finish_singly() {
    const Reg results = m_.fetch(results_);
    for (int64_t lane = 0; lane < block_.channels; ++lane) add_result(results, lane, sums_[lane]);
  }

  /// Takes out what making the weights unsigned added to each form.
  void remove_offsets() {
    const Reg whole = m_.take();
    const Reg half = m_.take();
    m_.clear({whole});
    m_.subtract(whole, whole, m_.fetch({std::exchange(total_, {})}));
    m_.shift(Shift::left, whole, whole, block_.weight_bits - 1);
    m_.shift(Shift::left, half, whole, 8);
    m_.add(half, half, whole);
    m_.shift(Shift::left, whole, half, 16);
    m_.add(whole, whole, half);
    for (size_t i = 0; i < sums_.size(); ++i) {
      m_.add(sums_[i], sums_[i], i % 3 == 0 || (i % 3 == 2 && block_.core->reverses_bytes) ? whole : half);
    }
  }

  /// `pair` is one sum plus 256 times the next, and `known` is the first of them: leaves the next in `pair`.
  void take_off(const Reg& pair, const Reg& known) {
    m_.subtract(pair, pair, known);
    m_.shift(Shift::right, pair, pair, 8);
  }

  void finish_quads() {
    remove_offsets();
    const Reg results = m_.fetch(results_);
    for (int64_t first = 0; first < block_.channels; first += 4) {
      const auto form = [&](int64_t i) { return m_.fetch({std::exchange(sums_[first / 4 * 3 + i], {})}); };
      const Reg lower = form(0);
      const Reg upper = form(1);
      const Reg third = form(2);
      const Reg sum = m_.take();
      const auto with_shifted = [&](bool adds, const Reg& to, const Reg& from, const Reg& other, int64_t by) {
        const Reg shifted = m_.take();
        m_.shift(Shift::left, shifted, other, by);
        adds ? m_.add(to, from, shifted) : m_.subtract(to, from, shifted);
      };
      // With the sums s0 to s3, `lower` becomes s0 + 256 s1, and `upper` is s2 + 256 s3.
      if (block_.core->reverses_bytes) {
        with_shifted(false, lower, lower, upper, 16);
        with_shifted(true, sum, upper, upper, 16);
        with_shifted(false, sum, sum, third, 8);
        m_.field(sum, sum, 0, kQuadBits, true);
        take_off(upper, sum);
        add_result(results, first + 2, sum);
        m_.subtract(third, third, upper);
        with_shifted(false, third, third, sum, 8);  // 2^16 (s1 + 256 s0)
        m_.shift(Shift::right, third, third, 8);
        with_shifted(true, sum, lower, lower, 16);
        m_.subtract(sum, sum, third);
        m_.field(sum, sum, 0, kQuadBits, true);
        take_off(lower, sum);
      } else {
        with_shifted(false, sum, lower, third, 8);
        m_.field(sum, sum, 0, kQuadBits, true);
        with_shifted(false, lower, lower, upper, 16);
        take_off(lower, sum);
        take_off(third, lower);
        take_off(upper, third);
        add_result(results, first + 2, third);
      }
      add_result(results, first, sum);
      add_result(results, first + 1, lower);
      add_result(results, first + 3, upper);
    }
  }

  const DenseBlock& block_;
  Machine& m_;
  Cursor weights_;
  Regs sums_;  // in quads: of the word, its upper half, and the third form
  Reg total_;
  Kept results_, nibbles_;
};

std::optional<Code> dense_outputs(const Product& layer, const DenseBlock& block, const Context& context) {
  const std::unique_ptr<Machine> machine = block.core->start("dense_outputs", context);
  Machine& m = *machine;
  Cursor header{m.assembler().argument("const uint32_t *header")};
  Cursor scaling{m.assembler().argument("const uint32_t *scaling")};
  Cursor sums{m.assembler().argument("const int32_t *sums")};
  Reg output = m.assembler().argument("void *output");
  const Width width = Width::of(layer.output);
  const Kept next = m.keep("output", output);
  m.add(output, block.outputs(layer) * width.bytes);
  const Kept end = m.keep("end", std::exchange(output, {}));
  const Kept sum{m.take_sum("sum")};
  Epilogue epilogue(m, block.scaling, header);
  header = {};
  m.repeat_until(next, end, block.outputs(layer), [&] {
    {
      const Reg loaded = m.is_handy(sum.reg) ? sum.reg : m.take();
      m.load_words({loaded}, sums);
      m.put(sum, loaded);
    }
    epilogue.write({sum}, scaling, [&](size_t, const Reg& value) {
      const Reg to = m.fetch(next);
      m.store(width, value, to, 0);
      m.add(to, width.bytes);
      m.put(next, to);
    });
    m.settle(sums);
    m.settle(scaling);
  });
  return m.assembler().finish();
}

std::optional<Kernel> dense_with(const Product& layer, const DenseBlock& block, const Context& context) {
  const std::unique_ptr<Machine> machine = block.core->start("dot", context);
  DotWriter(block, *machine).write(layer);
  const std::optional<Code> dot = machine->assembler().finish();
  const std::optional<Code> outputs = dense_outputs(layer, block, context);
  if (!dot || !outputs) return std::nullopt;

  constexpr int64_t kSafePiece = 508;  // so many products of two int8 fit 24 bits
  const int64_t piece = block.in_quads && !layer.sums_fit(kQuadBits, false) ? kSafePiece : 0;
  const int64_t depth = plan::round_up(layer.depth(), kDenseSteps);
  const int64_t sum_bytes = 4 * block.channels * block.count(layer);
  // Keeping sums pays where they are much smaller than the input, which then need not be in memory at once.
  const bool folds = layer.pixels() == 1 && depth == layer.depth() && 4 * sum_bytes <= depth;
  const auto define = [=](Module& module) {
    Bytes constants;
    block.pack_header(constants, layer);
    const int64_t header_words = constants.size() / 4;
    block.pack_scalings(constants, layer);
    const std::string dot_name = module.function(*dot);
    const std::string outputs_name = module.function(*outputs);
    const std::string driver =
        module.function("scalar/dense.c",
                        {{"FIRN_INPUT", c_type(layer.input)},
                         {"FIRN_OUTPUT", c_type(layer.output)},
                         {"FIRN_BLOCK", block.channels},
                         {"FIRN_STEP_WORDS", block.step_words()},
                         {"FIRN_HEADER_WORDS", header_words},
                         {"FIRN_SCALING_WORDS", block.outputs(layer) * block.scaling.channel_words()},
                         {"FIRN_PIECE", piece},
                         {"FIRN_FOLDS", folds ? 1 : 0},
                         {"FIRN_DOT", dot_name + "(sums, weights, input, count)"},
                         {"FIRN_OUTPUTS", outputs_name + "(header, scaling, sums, output)"}},
                        140);
    const std::string weights = module.words(block.pack_weights(layer).data());
    const std::string start = fmt::format("{}({}, {}", driver, module.words(constants.data()), weights);
    if (folds) {
      return fmt::format("{0}, $in0, $out0, ($first) * {1}, ($end) * {1}, (int32_t *)$scratch)", start, kDenseSteps);
    }
    if (layer.pixels() == 1) return fmt::format("{}, $in0, $out0, 0, {}, NULL)", start, depth);
    return fmt::format("for (int32_t row = 0; row < $count; ++row) {}, $in0 + row * {}, $out0 + row * {}, 0, {}, NULL)",
                       start, layer.depth(), layer.output_channels, depth);
  };
  Kernel kernel{.name = fmt::format("{} dense", block.core->name),
                .define = define,
                .overread_bytes = (depth - layer.depth()) * size_of(layer.input),
                .stack_bytes = 112 + std::max(dot->stack_bytes, outputs->stack_bytes),
                .cycles = layer.pixels() * block.count(layer) * std::llround(50 + dot->cycles + outputs->cycles),
                .code_bytes = dot->bytes + outputs->bytes};
  if (folds) {
    kernel.access = Fold{depth / kDenseSteps};
    kernel.write_lead = 0;
    kernel.scratch_bytes = sum_bytes;
    kernel.call_cycles += 8 * sum_bytes;
  } else if (layer.pixels() > 1) {
    kernel.access = Items{layer.pixels()};
    kernel.write_lead = 1;
  }
  return kernel;
}

}  // namespace

std::vector<Kernel> dense_kernels(const Product& layer, const Core& core, const Context& context) {
  constexpr int64_t kFewPixels = 4;  // which would leave a tile half empty
  const bool few = layer.form == Product::Form::pointwise && layer.pixels() <= kFewPixels;
  std::optional<Scaling> scaling =
      few || layer.form == Product::Form::dense ? Scaling::of(layer, context.features()) : std::nullopt;
  if (!scaling) return {};
  if (scaling->form == Scaling::Form::compact && layer.has_one_multiplier()) scaling->form = Scaling::Form::shared;
  std::vector<Kernel> offers;
  for (const int64_t channels : {8, 4}) {
    const DenseBlock block{&core, *scaling, channels, layer.weight_bits(), layer.input == DType::i8};
    if (block.step_words() == 0) continue;
    if (std::optional<Kernel> offer = dense_with(layer, block, context)) offers.push_back(std::move(*offer));
  }
  return offers;
}

}  // namespace firn::codegen::scalar
