// One output pixel of a depthwise convolution of any window, four channels at a time, for drivers/depthwise.c.
//
// The constants are a header, and then for each four channels: their biases, the taps' weights, the shifts and the
// mantissas. Where four does not divide the channels, the last four overlap those before.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/epilogue.h"

namespace firn::codegen::dsp {
namespace {

constexpr int64_t kPixelChannels = 4;

class PixelWriter {
 public:
  PixelWriter(const Product& layer, const Epilogue& epilogue, const Context& context)
      : a_("dsp_depthwise", context),
        context_(context),
        layer_(layer),
        epilogue_(epilogue),
        element_(size_of(layer.input)) {
    // A short window is written out; a long one is a loop that windows of any length share.
    constexpr int64_t kShortWindow = 10;
    constexpr int64_t kManyOutputs = 1500;
    const bool unrolls = layer.taps() <= kShortWindow && layer.pixels() * layer.output_channels >= kManyOutputs;
    rounds_ = unrolls && !context.save_flash ? 0 : layer.taps() / 2;
  }

  std::optional<Code> write() {
    weights_ = a_.argument("const uint32_t *constants");
    taps_ = a_.argument("const int8_t *const *taps");
    offset_ = a_.argument("int32_t offset");
    Reg output = a_.argument("int8_t *output");
    Regs header = a_.take_many("", 3);  // the bytes of the list of taps and up to the last block; the outputs' offset
    a_("ldm", stepping(weights_), list(header));
    a_("subs", output, output, offset_);
    a_("add", header[1], offset_);
    const AsmOperand first_tap = a_.saved(taps_);
    const AsmOperand outputs = a_.saved(output);
    const AsmOperand last_block = a_.saved(header[1]);
    const AsmOperand rounding = a_.saved(header[2]);
    a_("adds", output, header[0], taps_);
    const AsmOperand taps_end = a_.saved(output);
    header = {};
    output = {};

    const double blocks = std::ceil(static_cast<double>(layer_.output_channels) / kPixelChannels);
    const Assembler::Label top = a_.label();
    Reg last;
    a_.place(top);
    a_.times(blocks, [&] {
      sums_ = a_.take_many("sums", kPixelChannels);
      a_("ldr", taps_, first_tap);
      for (const Reg& sum : sums_) a_("ldr", sum, then_step(weights_, 4));
      write_taps(taps_end);
      last = a_.take("last block");
      a_("ldr", last, last_block);
      write_outputs(outputs, rounding);
      a_("adds", offset_, kPixelChannels * element_);
      a_("subs", taps_, offset_, last);
      a_.branch("ble", top, 1 - 1 / blocks);
    });
    if (layer_.output_channels % kPixelChannels != 0) {
      a_("mov", offset_, last);
      a_("cmp", taps_, kPixelChannels * element_);
      a_.branch("blt", top, 1);
    }
    return finish_integer_code(a_, context_);
  }

 private:
  void write_taps(const AsmOperand& taps_end) {
    if (layer_.taps() % 2 != 0) write_one_tap();
    for (int64_t pair = 0; rounds_ == 0 && pair < layer_.taps() / 2; ++pair) write_two_taps();
    if (rounds_ == 0) return;
    const Reg end = a_.take("end of the taps");
    a_("ldr", end, taps_end);
    a_.loop(static_cast<double>(rounds_), "bne", [&] {
      write_two_taps();
      a_("cmp", taps_, end);
    });
  }

  /// The word of weights has the channels in the order that the inputs' halfwords do.
  void write_one_tap() {
    const Regs x = a_.take_many("", 2);
    const Regs w = a_.take_many("", 2);
    a_("ldr", x[1], then_step(taps_, 4));
    a_("ldr", w[1], then_step(weights_, 4));
    if (element_ == 1) {
      a_("ldr", x[1], at(x[1], offset_));
      a_("sxtb16", x[0], x[1]);
      a_("sxtb16", x[1], shifted(x[1], "ror", 8));
    } else {
      a_("add", x[1], offset_);
      a_("ldr", x[0], at(x[1]));
      a_("ldr", x[1], at(x[1], 4));
    }
    a_("sxtb16", w[0], w[1]);
    a_("sxtb16", w[1], shifted(w[1], "ror", 8));
    for (size_t channel = 0; channel < sums_.size(); ++channel) {
      const size_t word = element_ == 1 ? channel % 2 : channel / 2;
      const bool top = (element_ == 1 ? channel / 2 : channel % 2) != 0;
      a_(top ? "smlatt" : "smlabb", sums_[channel], x[word], w[word], sums_[channel]);
    }
  }

  /// For int8, a word of weights has two channels of the first tap, and then of the second.
  void write_two_taps() {
    if (element_ == 2) {
      write_one_tap();
      return write_one_tap();
    }
    Regs x = a_.take_many("", 2);
    const Regs w = a_.take_many("", 2);
    for (const Reg& tap : x) a_("ldr", tap, then_step(taps_, 4));
    for (const Reg& word : w) a_("ldr", word, then_step(weights_, 4));
    for (const Reg& tap : x) a_("ldr", tap, at(tap, offset_));
    Regs pairs = {a_.take(""), x[1]};
    a_("pkhbt", pairs[0], x[0], shifted(x[1], "lsl", 16));
    a_("pkhtb", pairs[1], x[1], shifted(x[0], "asr", 16));
    const Reg even_weights = a_.take("");
    for (size_t half = 0; half < 2; ++half) {
      a_("sxtb16", x[0], pairs[half]);
      a_("sxtb16", even_weights, w[half]);
      a_("sxtb16", pairs[half], shifted(pairs[half], "ror", 8));
      a_("sxtb16", w[half], shifted(w[half], "ror", 8));
      a_("smlad", sums_[2 * half], x[0], even_weights, sums_[2 * half]);
      a_("smlad", sums_[2 * half + 1], pairs[half], w[half], sums_[2 * half + 1]);
    }
  }

  void write_outputs(const AsmOperand& outputs, const AsmOperand& rounding) {
    const Reg& output = taps_;
    Epilogue::Scale scale{.shift = a_.take("shifts"), .offset = a_.take("offset")};
    const Regs mantissas = a_.take_many("mantissas", 2);
    a_("ldr", output, outputs);
    a_("ldr", scale.offset, rounding);
    a_("ldr", scale.shift, then_step(weights_, 4));
    for (int64_t channel = 0; channel < kPixelChannels; ++channel) {
      for (size_t i = 0; i < 2 && channel % 2 == 0; ++i) a_("ldr", mantissas[i], then_step(weights_, 4));
      channel == 0 ? a_("add", output, offset_) : a_("lsrs", scale.shift, scale.shift, 8);
      scale.mantissa = mantissas[channel % 2];
      epilogue_.write(a_, {sums_[channel]}, scale);
      a_(epilogue_.store(), sums_[channel], at(output, channel * element_));
    }
    sums_ = {};
  }

  Thumb2 a_;
  const Context& context_;
  const Product& layer_;
  const Epilogue& epilogue_;
  int64_t element_;
  int64_t rounds_ = 0;
  Reg weights_, taps_, offset_;
  Regs sums_;
};

Bytes pack_pixel(const Product& layer, const Epilogue& epilogue) {
  const int64_t element = size_of(layer.input);
  const int64_t last = layer.output_channels - kPixelChannels;
  Bytes bytes;
  for (const int64_t field : {4 * layer.taps(), last * element, epilogue.offset()}) bytes.word(field);
  for (int64_t start = 0; start < layer.output_channels; start += kPixelChannels) {
    const int64_t first = std::min(start, last);
    const auto add = [&](int64_t tap, std::initializer_list<int64_t> lanes) {
      for (const int64_t lane : lanes) bytes.byte(layer.weight(first + lane, tap));
    };
    for (int64_t lane = 0; lane < kPixelChannels; ++lane) bytes.word(layer.biases[first + lane]);
    for (int64_t tap = 0; element == 2 && tap < layer.taps(); ++tap) add(tap, {0, 2, 1, 3});
    if (element == 1 && layer.taps() % 2 != 0) add(0, {0, 1, 2, 3});
    for (int64_t tap = layer.taps() % 2; element == 1 && tap < layer.taps(); tap += 2) {
      for (const int64_t lane : {0, 2}) add(tap, {lane, lane + 1}), add(tap + 1, {lane, lane + 1});
    }
    epilogue.pack(bytes, layer, first, kPixelChannels);
  }
  return bytes;
}

}  // namespace

std::vector<Kernel> depthwise_pixels(const Product& layer, const Context& context) {
  if (layer.form != Product::Form::depthwise || layer.group_channels() != 1 || layer.output_channels < kPixelChannels ||
      layer.input != layer.output || layer.is_float() || (layer.wide && !layer.sums_fit(32, true))) {
    return {};
  }
  const std::optional<Epilogue> epilogue = Epilogue::of(layer, 0, false, false);
  const std::optional<Code> code = epilogue ? PixelWriter(layer, *epilogue, context).write() : std::nullopt;
  if (!code) return {};
  const auto define = [epilogue = *epilogue, code = *code](Module& module, const Product& layer, Bindings& macros) {
    macros.emplace_back("FIRN_LAYER", "uint32_t");
    macros.emplace_back("FIRN_PIXEL", module.function(code) + "(layer, taps, offset, output)");
    return module.words(pack_pixel(layer, epilogue).data()) + "[0]";
  };
  Kernel kernel = depthwise_kernel(layer, {"dsp depthwise", layer.pixels() * std::llround(code->cycles), define},
                                   context.features());
  kernel.code_bytes = code->bytes;
  return {kernel};
}

}  // namespace firn::codegen::dsp
