// One output row of an int8 3x3 depthwise convolution. It slides along the row with one channel's weights in
// registers, so each input is loaded once for the three outputs that it takes part in.
//
// For each channel the constants, w[row][column], are five words: bytes 00 01 20 21; bytes 02 10 22 11; the halfword
// 12, in the linear epilogue's addend or above the shift; the bias; the mantissa.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/epilogue.h"

namespace firn::codegen::dsp {
namespace {

constexpr int64_t kLastWeight = 5;

/// A row is its first output's first columns, `rounds` of a loop, some more outputs, and the last one.
struct Slide {
  int64_t round = 0;
  int64_t rounds = 0;
  int64_t rest = 0;

  static Slide along(const Product& layer) {
    const int64_t outputs = layer.output_width - 1;
    const int64_t longest = layer.window.x.stride == 1 ? 6 : 4;
    if (outputs <= longest) return {0, 0, outputs};
    // An output written out is worth so many rounds of the whole layer.
    const auto cost = [&](int64_t round) {
      return outputs / round * layer.pixels() / layer.output_width * layer.output_channels +
             300 * (round + outputs % round);
    };
    int64_t best = 2;
    for (int64_t round = 3; round <= longest; ++round) best = cost(round) < cost(best) ? round : best;
    return {best, outputs / best, outputs % best};
  }
};

int64_t columns_past_edge(const Product& layer) {
  return std::max<int64_t>(0, layer.window.x.input_index(layer.output_width - 1, 2) - (layer.input_width - 1));
}

bool can_slide(const Product& layer) {
  const auto& [y, x] = layer.window;
  const bool middle_row_inside =
      y.input_index(0, 1) >= 0 && y.input_index(layer.output_height - 1, 1) < layer.input_height;
  return layer.form == Product::Form::depthwise && layer.group_channels() == 1 && layer.is(DType::i8, DType::i8) &&
         y.size == 3 && x.size == 3 && x.stride <= 2 && x.dilation == 1 && x.pad_before <= 1 &&
         columns_past_edge(layer) <= 1 && middle_row_inside && layer.sums_fit(31, true);
}

class RowWriter {
 public:
  RowWriter(const Product& layer, const Epilogue& epilogue, const Context& context)
      : a_("dsp_depthwise_row", context),
        context_(context),
        layer_(layer),
        epilogue_(epilogue),
        slide_(Slide::along(layer)) {}

  std::optional<Code> write() {
    const auto channels = static_cast<double>(layer_.output_channels);
    const Assembler::Label next_channel = a_.label();
    const Assembler::Label start = a_.label();
    const Assembler::Label padded = a_.label();
    const Assembler::Label done = a_.label();
    write_frame();
    a_.branch("bne", padded, padded_share());
    a_.place(next_channel);
    a_.times(channels, [&] {
      a_.times(1 - padded_share(), [&] { write_channel_start(); });
      a_.place(start);
      write_row();
      a_("ldr", middle_, *next_);
      a_("ldr", outer_, *inside_end_);
      a_("cmp", middle_, outer_);
      a_.branch("blo", next_channel, (1 - 1 / channels) * (1 - padded_share()));
    });
    a_.place(padded);
    a_.times(1 + channels * padded_share(), [&] {
      a_("ldr", outer_, *end_);
      a_("ldr", older_, *outside_);
      a_("cmp", middle_, outer_);
      a_.branch("beq", done, 1 / (1 + channels * padded_share()));
    });
    a_.times(channels * padded_share(), [&] {
      write_channel_start();
      write_padded_rows(start);
    });
    a_.place(done);
    return finish_integer_code(a_, context_);
  }

 private:
  [[nodiscard]] double padded_share() const {
    const ops::WindowAxis& y = layer_.window.y;
    const int rows =
        (y.input_index(0) < 0 ? 1 : 0) + (y.input_index(layer_.output_height - 1, 2) >= layer_.input_height ? 1 : 0);
    return std::min(1.0, rows / static_cast<double>(layer_.output_height));
  }

  void write_frame() {
    rows_ = {a_.argument("const uint32_t *constants"), a_.argument("const int8_t *const *rows"),
             a_.argument("int32_t outside")};
    output_ = a_.argument("int8_t *output");
    columns_ = a_.take_many("each column's outer two weights", 3);
    middle_weights_ = a_.take("the middle row's first two");
    last_weight_ = a_.take("its last, with the addend or the shift");
    (epilogue_.is_linear() ? scale_.offset : scale_.shift) = last_weight_;
    older_ = a_.take("older sum");
    newer_ = a_.take("newer sum or bias");
    scale_.mantissa = a_.take("mantissa");
    outer_ = a_.take("a column's outer two inputs");
    middle_ = a_.take("its middle one");
    a_("mov", middle_, rows_[0]);
    a_("mov", older_, rows_[2]);
    a_.add(outer_, middle_, 20 * layer_.output_channels);
    outside_ = a_.saved(older_);
    end_ = a_.saved(outer_);
    // A row with padding takes the long way after every channel.
    a_("cmp", older_, 0);
    a_("it ne");
    a_("movne", outer_, 0);
    inside_end_ = a_.saved(outer_);
    next_ = a_.local();
    bias_ = a_.local();
    a_("ldm", rows_[1], list(rows_));
  }

  void write_channel_start() {
    a_("ldm", stepping(middle_), list({columns_[0], columns_[2], last_weight_, newer_, scale_.mantissa}));
    a_("str", middle_, *next_);
    a_("sxtb16", columns_[1], shifted(columns_[0], "ror", 8));
    a_("sxtb16", columns_[0], columns_[0]);
    a_("sxtb16", middle_weights_, shifted(columns_[2], "ror", 8));
    a_("sxtb16", columns_[2], columns_[2]);
  }

  /// Bit 0 of `outside` is set if the top row is padding, and bit 1 if the bottom one is. Such a row points to any
  /// other; its weights go into the bias and become zero.
  void write_padded_rows(Assembler::Label start) {
    const auto clear = [&](std::string_view multiply, int64_t first_bit) {
      for (const Reg& column : columns_) a_(multiply, newer_, middle_, column, newer_);
      for (const Reg& column : columns_) a_("bfc", column, first_bit, 16);
    };
    a_.constant(middle_, layer_.input_zero);
    a_("lsls", older_, older_, 31);
    a_.unless("bpl", 0.5, [&] {
      clear("smlabb", 0);
      a_.branch("bcc", start, 1);
    });
    a_.times(0.5, [&] {
      clear("smlabt", 16);
      a_.branch("b", start, 1);
    });
  }

  /// A row that is written out is read at offsets, and its pointers only move on to the next channel.
  [[nodiscard]] bool by_offsets() const {
    return slide_.rounds == 0 && layer_.input_width * layer_.input_channels < 4096;
  }

  void access(std::string_view mnemonic, const Reg& value, const Reg& pointer, int64_t index) {
    if (!by_offsets()) return a_.access_and_step(mnemonic, value, pointer, layer_.input_channels);
    a_(mnemonic, value, index == 0 ? then_step(pointer, 1) : at(pointer, index * layer_.input_channels - 1));
  }

  void load_column(bool padding = false) {
    if (padding) {
      a_.constant(outer_, static_cast<int32_t>((layer_.input_zero & 0xFFFFU) * 0x10001U));
      third_ = outer_;
      return;
    }
    third_ = middle_;
    access("ldrsb", outer_, rows_[0], loaded_);
    access("ldrsb", middle_, rows_[2], loaded_);
    a_("pkhbt", outer_, outer_, shifted(middle_, "lsl", 16));
    access("ldrsb", middle_, rows_[1], loaded_++);
  }

  // A column is the left one of one output, the middle one of another, and the right one of a third.
  void as_left(const Reg& sum) {
    a_("smlad", sum, outer_, columns_[0], newer_);
    a_("smlabb", sum, third_, middle_weights_, sum);
  }
  void as_middle(const Reg& from) {
    a_("smlad", older_, outer_, columns_[1], from);
    a_("smlabt", older_, third_, middle_weights_, older_);
  }
  void as_right() {
    a_("smlad", older_, outer_, columns_[2], older_);
    a_(epilogue_.is_linear() ? "smlabb" : "smlabt", older_, third_, last_weight_, older_);
    epilogue_.write(a_, {older_}, scale_);
    access("strb", older_, output_, stored_++);
  }

  /// With a stride of 1: the column goes on to the next output, and begins another if there is one.
  void pass_on(int64_t outputs_left) {
    as_middle(newer_);
    if (outputs_left < 2) return;
    a_("ldr", newer_, *bias_);
    as_left(newer_);
  }

  void write_output(int64_t outputs_left) {
    if (layer_.window.x.stride == 2) {
      load_column();
      as_middle(older_);
    }
    load_column(outputs_left == 0 && columns_past_edge(layer_) > 0);
    as_right();
    if (outputs_left > 0) layer_.window.x.stride == 2 ? as_left(older_) : pass_on(outputs_left);
  }

  void write_row() {
    const bool overlaps = layer_.window.x.stride == 1;
    if (overlaps) a_("str", newer_, *bias_);
    load_column(layer_.window.x.pad_before > 0);
    as_left(overlaps ? newer_ : older_);
    if (overlaps) {
      load_column();
      pass_on(layer_.output_width);
    }
    if (slide_.rounds > 0) {
      a_.add(outer_, output_, slide_.rounds * slide_.round * layer_.input_channels);
      const AsmOperand loop_end = a_.saved(outer_);
      a_.loop(static_cast<double>(slide_.rounds), "bne", [&] {
        for (int64_t i = 0; i < slide_.round; ++i) write_output(2);
        a_("ldr", outer_, loop_end);
        a_("cmp", output_, outer_);
      });
    }
    for (int64_t left = slide_.rest; left >= 0; --left) write_output(left);
    if (by_offsets()) return;
    const int64_t columns = layer_.window.x.input_index(layer_.output_width - 1, 2) + 1 - columns_past_edge(layer_);
    for (const Reg& row : rows_) a_.add(row, row, 1 - columns * layer_.input_channels);
    a_.add(output_, output_, 1 - layer_.output_width * layer_.input_channels);
  }

  Thumb2 a_;
  const Context& context_;
  const Product& layer_;
  const Epilogue& epilogue_;
  Slide slide_;
  Regs rows_, columns_;
  Reg output_, middle_weights_, last_weight_, older_, newer_, outer_, middle_;
  Reg third_;  // has the column's middle input in its low half
  Epilogue::Scale scale_;
  std::optional<AsmOperand> outside_, end_, inside_end_, next_, bias_;
  int64_t loaded_ = 0;
  int64_t stored_ = 0;
};

Bytes pack_rows(const Product& layer, const Epilogue& epilogue) {
  Bytes bytes;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    for (const int64_t tap : {0, 1, 6, 7, 2, 3, 8, 4}) bytes.byte(layer.weight(channel, tap));
    bytes.word(epilogue.is_linear() ? epilogue.offset(channel)
                                    : layer.weight(channel, kLastWeight) * 0x10000 + epilogue.shift(layer, channel));
    bytes.word(epilogue.bias(layer, channel));
    bytes.word(epilogue.mantissa(layer, channel));
  }
  return bytes;
}

}  // namespace

std::vector<Kernel> depthwise_rows(const Product& layer, const Context& context) {
  if (context.save_flash || !can_slide(layer)) return {};
  const std::optional<LinearScale> scale = LinearScale::with_weight_in_addend(layer, kLastWeight);
  const Epilogue epilogue = scale ? Epilogue::linear(layer, *scale) : *Epilogue::of(layer, 0, false, false);
  const std::optional<Code> code = RowWriter(layer, epilogue, context).write();
  if (!code) return {};
  const auto define = [layer, epilogue, code = *code](Module& module) {
    return fmt::format("{}(&{}, {}, {}, $in0, $ring, $out0, $first, $end)",
                       module.function("dsp/depthwise_3x3.c", {}, 170), define_window(module, layer, 0),
                       module.words(pack_rows(layer, epilogue).data()), module.function(code));
  };
  return {{.name = "dsp depthwise 3x3",
           .define = define,
           .access = rows_of(layer),
           .write_lead = 1,
           .stack_bytes = 88 + code->stack_bytes,
           .cycles = layer.images * layer.output_height * std::llround(70 + code->cycles),
           .code_bytes = code->bytes}};
}

}  // namespace firn::codegen::dsp
