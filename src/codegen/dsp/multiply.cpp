#include "codegen/dsp/multiply.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "codegen/dsp/dual_issue.h"

namespace firn::codegen::dsp {
namespace {

constexpr uint32_t kEvenSigns = 0x00800080;

int64_t weight_at(const Product& layer, int64_t channel, const DepthOrder& order, int64_t place) {
  return place < std::ssize(order) && order[place] >= 0 ? layer.weight(channel, order[place]) : 0;
}

}  // namespace

DepthOrder plain_order(const Product& layer) {
  DepthOrder order(layer.depth());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::optional<Arithmetic> Arithmetic::of(const Product& layer) {
  const bool variable = layer.form == Product::Form::matrices;
  if (layer.input == DType::i16) {
    return Arithmetic{Inputs::plain, variable ? &int16_weights() : &int8_weights(),
                      layer.wide && !layer.sums_fit(32, true)};
  }
  if (layer.input != DType::i8) return std::nullopt;
  if (variable) return Arithmetic{Inputs::widened, &int16_weights()};
  if (layer.weight_bits() == 4) {
    return Arithmetic{Inputs::widened, &int4_weights(), !layer.sums_fit(32 - int4_weights().scale_bits, true)};
  }
  const bool folds = layer.sums_fit(32 - folded_weights().scale_bits, true) &&
                     layer.weights.bytes().find(static_cast<char>(INT8_MIN)) == std::string_view::npos;
  return folds ? Arithmetic{Inputs::biased, &folded_weights()} : Arithmetic{Inputs::widened, &int8_weights()};
}

int64_t Arithmetic::steps_for(int64_t depth) const {
  const int64_t parts = inputs == Inputs::plain ? (depth + 1) / 2 : (depth + 3) / 4 * 2;
  return (parts + weights->parts - 1) / weights->parts;
}

int64_t Arithmetic::input_words(bool direct) const {
  return inputs == Inputs::biased || (direct && inputs == Inputs::widened) ? weights->parts / 2 : weights->parts;
}

void Arithmetic::pack_bias(Bytes& bytes, const Product& layer, int64_t channel, const DepthOrder& order,
                           int64_t bias) const {
  for (int64_t place = 0; inputs == Inputs::biased && place < std::ssize(order); place += 2) {
    bias -= (128 << weights->scale_bits) * weight_at(layer, channel, order, place);
  }
  bytes.word(bias);
  if (long_sums) bytes.word(bias >> 32);
}

void Arithmetic::pack_weights(Bytes& bytes, const Product& layer, int64_t channel, const DepthOrder& order,
                              int64_t step) const {
  std::array<int64_t, 8> values{};
  for (int64_t i = 0; i < 2 * weights->parts; ++i) {
    const int64_t part = step * weights->parts + i / 2;
    const int64_t place = inputs == Inputs::plain ? 2 * part + i % 2 : part / 2 * 4 + part % 2 + i % 2 * 2;
    values[i] = weight_at(layer, channel, order, place);
  }
  bytes.word(weights->pack(values));
}

std::optional<Code> finish_integer_code(Thumb2& a, const Context& context) {
  std::optional<Code> code = a.finish();
  if (!code) return code;
  code->needs = "defined(__ARM_FEATURE_UNALIGNED)";
  if (context.target->timings.dual_issue) order_for_dual_issue(*code);
  return code;
}

Multiplication::Multiplication(Thumb2& a, const Arithmetic& arithmetic, const TileShape& shape)
    : a_(a), arithmetic_(arithmetic), shape_(shape), sums_(shape.channels) {
  const int64_t pixels = shape.pixels;
  const int64_t channels = shape.channels;
  // The operands get the low registers, whose loads are short.
  const int64_t words = arithmetic.long_sums ? 2 : 1;
  const Regs operands = a.take_many("", std::max<int64_t>(0, a.free_registers() - words * pixels * channels));
  for (int64_t channel = 0; channel < channels; ++channel) {
    const Regs regs = a.take_many(fmt::format("sums of channel {}", channel), words * pixels);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      sums_[channel].push_back({regs[words * pixel], arithmetic.long_sums ? regs[2 * pixel + 1] : Reg()});
    }
  }
  const int64_t needed =
      (shape.source != TileShape::Source::vector ? pixels + channels : arithmetic.weights->parts + 1) +
      arithmetic.weights->spares;
  if (arithmetic.weights->mask != 0 && std::ssize(operands) > needed) mask_ = operands.back();
}

void Multiplication::start(Cursor& from, bool lazily, bool settle) {
  for (const std::vector<Sum>& channel : sums_) {
    const bool last = settle && &channel == &sums_.back();
    from.load(channel.back().low, last && !arithmetic_.long_sums);
    if (arithmetic_.long_sums) from.load(channel.back().high, last);
  }
  if (mask_) a_.constant(mask_, arithmetic_.weights->mask);
  unspread_ = lazily && !arithmetic_.long_sums;
  if (unspread_) return;
  for (const std::vector<Sum>& channel : sums_) {
    for (const Sum& sum : std::span(channel).first(channel.size() - 1)) {
      a_("mov", sum.low, channel.back().low);
      if (sum.high) a_("mov", sum.high, channel.back().high);
    }
  }
}

void Multiplication::add_product(size_t channel, size_t pixel, int64_t part, const Reg& x, const Reg& w) {
  const Sum& sum = sums_[channel][pixel];
  if (sum.high) return a_("smlald", sum.low, sum.high, x, w);
  const Reg& before = unspread_ && part == 0 ? sums_[channel].back().low : sum.low;
  if (arithmetic_.inputs != Arithmetic::Inputs::biased) return a_("smlad", sum.low, x, w, before);
  part == 0 ? a_("smlsd", sum.low, x, w, before) : a_("smlsdx", sum.low, w, x, before);
}

void Multiplication::step(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded) {
  shape_.source != TileShape::Source::vector ? step_pixels(weights, inputs, settle, loaded)
                                             : step_vector(weights, inputs, settle, loaded);
  unspread_ = false;
}

void Multiplication::load_inputs(Cursor& inputs, const Regs& xs, bool settle) {
  if (shape_.source == TileShape::Source::patches) {
    for (const Reg& x : xs) inputs.load(x, settle && &x == &xs.back());
    return;
  }
  inputs.load(xs.front(), settle);
  for (int64_t pixel = 1; pixel < shape_.pixels; ++pixel) {
    inputs.load_further(xs[pixel], pixel * arithmetic_.bytes_of(shape_.apart));
  }
}

void Multiplication::step_pixels(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded) {
  const WeightLoader& loader = *arithmetic_.weights;
  const bool biased = arithmetic_.inputs == Arithmetic::Inputs::biased;
  const Regs words = a_.take_many("", std::ssize(sums_));
  const Regs xs = a_.take_many("", std::ssize(sums_.front()));
  for (const Reg& word : words) weights.load(word, settle && &word == &words.back());
  for (int64_t part = 0; part < loader.parts; ++part) {
    if (part == 0 || !biased) load_inputs(inputs, xs, settle && (biased || part == loader.parts - 1));
    if (part == 0 && loaded) loaded();
    if (biased && part == 0) {
      for (size_t pixel = 0; pixel < xs.size(); ++pixel) {
        const Reg even = a_.take("");
        a_("uxtb16", even, xs[pixel]);
        for (size_t channel = 0; channel < words.size(); ++channel)
          add_product(channel, pixel, 0, even, words[channel]);
      }
      continue;
    }
    for (size_t channel = 0; channel < words.size(); ++channel) {
      const Reg w = loader.operand(a_, words[channel], part, mask_);
      for (size_t pixel = 0; pixel < xs.size(); ++pixel) add_product(channel, pixel, part, xs[pixel], w);
    }
  }
}

Regs Multiplication::unpack_vector(const Regs& words) {
  if (arithmetic_.inputs == Arithmetic::Inputs::plain) return words;
  Regs parts;
  for (const Reg& word : words) {
    const Reg even = a_.take("");
    if (arithmetic_.inputs == Arithmetic::Inputs::biased) {
      a_("eor", word, word, kEvenSigns);
      a_("uxtb16", even, word);
    } else {
      a_("sxtb16", even, word);
      a_("sxtb16", word, shifted(word, "ror", 8));
    }
    parts.insert(parts.end(), {even, word});
  }
  return parts;
}

// The inputs stay, and the channels' weights pass through the registers that are left.
void Multiplication::step_vector(Cursor& weights, Cursor& inputs, bool settle, const std::function<void()>& loaded) {
  const WeightLoader& loader = *arithmetic_.weights;
  const int64_t room = std::max<int64_t>(1, a_.free_registers() - loader.parts - loader.spares);
  const Regs words = a_.take_many("", arithmetic_.input_words(true));
  for (const Reg& word : words) inputs.load(word, settle && &word == &words.back());
  Regs parts;
  for (int64_t first = 0; first < std::ssize(sums_); first += room) {
    const Regs group = a_.take_many("", std::min(room, std::ssize(sums_) - first));
    for (int64_t i = 0; i < std::ssize(group); ++i)
      weights.load(group[i], settle && first + i == std::ssize(sums_) - 1);
    if (first == 0 && loaded) loaded();
    if (first == 0) parts = unpack_vector(words);
    for (int64_t i = 0; i < std::ssize(group); ++i) {
      for (int64_t part = 0; part < loader.parts; ++part) {
        add_product(first + i, 0, part, parts[part], loader.operand(a_, group[i], part, mask_));
      }
    }
  }
}

std::vector<std::vector<Sum>> Multiplication::finish() {
  mask_ = {};
  return std::move(sums_);
}

}  // namespace firn::codegen::dsp
