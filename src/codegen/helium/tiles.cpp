#include "codegen/helium/tiles.h"

#include <cmath>

#include "codegen/drivers/drivers.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {

bool Tiles::has_window() const { return layer->form == Product::Form::conv || layer->form == Product::Form::depthwise; }

bool Tiles::is_any_width() const {
  return shape.pixels == 2 && !second_output_ && layer->form == Product::Form::pointwise &&
         layer->output_channels % shape.channels == 0;
}

Tiles::Tiles(const std::string& name, Layer shared_layer, TileShape shape, const Context& context)
    : a(name, context), layer(std::move(shared_layer)), shape(shape) {
  if (shape.pixels == 2 && context.reserve_r9) second_output_ = a.local();
  const bool is_dense = layer->form == Product::Form::dense;
  Regs even = {a.argument(has_window() || shape.folds ? "void *scratch"
                          : is_dense                  ? "int32_t channels"
                                                      : "int32_t pixels")};
  stream.emplace(a, a.argument("const void *constants"));
  even.push_back(a.argument("const void *input"));
  outputs_ = {a.argument("void *output")};
  inputs = {a.take_number("input", 7)};
  take_tile_registers();
  if (has_window()) {
    patches_.emplace(a, *layer, even[0], even[1]);
  } else {
    a("mov", inputs[0], even[1]);
  }
  if (shape.folds) {
    first_and_end = {a.stack_argument("int32_t first"), a.stack_argument("int32_t end")};
    scratch = a.saved(even[0]);
    a.constant(channels_left, layer->output_channels);
  } else if (is_dense) {
    a("mov", channels_left, even[0]);
    if (shape.weights_apart) {
      weights_apart.emplace(a, a.take_number("weights", 5));
      a("ldr", weights_apart->pointer(), a.stack_argument("const void *weights"));
    }
  } else {
    pixels_left_ = a.saved(even[0]);
  }
  for (int number = 4; number <= kLoopRegister && !layer->is_float(); number += 2) {
    even.push_back(a.take_number("", number));
  }
  epilogue.emplace(a, *stream, layer, even[0]);
  if (!is_dense) first_block_ = a.saved(stream->pointer());
}

void Tiles::take_tile_registers() {
  // Loads that widen weights need a low register.
  channels_left = a.take_number("channels left", shape.weights_apart                   ? 11
                                                 : shape.pixels == 1 || second_output_ ? 5
                                                                                       : 9);
  if (shape.pixels == 1) return;
  inputs.push_back(a.take_number("second input", 11));
  if (!second_output_) outputs_.push_back(a.take_number("second output", 5));
}

void Tiles::blocks(const std::function<void()>& block) {
  const int64_t count = plan::round_up(layer->group_channels(), shape.channels) / shape.channels;
  const auto loop = [&] {
    if (count == 1 && layer->form != Product::Form::dense) return block();
    a.loop(static_cast<double>(count), "bgt", [&] {
      block();
      a("subs", channels_left, channels_left, shape.channels);
    });
  };
  const Position step{shape.channels, 0};
  stream->repeat(count, step, [&] { weights_apart ? weights_apart->repeat(count, step, loop) : loop(); });
}

void Tiles::next_tile() {
  if (patches_) {
    // It needs their registers.
    inputs.resize(1);
    outputs_.resize(1);
    channels_left = {};
    patches_->gather(inputs[0], shape.pixels);
    take_tile_registers();
  }
  const Reg left = a.take("pixels left");
  a("ldr", left, *pixels_left_);
  a("ldr", stream->pointer(), *first_block_);
  a("subs", left, left, shape.pixels);
  a("str", left, *pixels_left_);
  is_any_width() ? stream->word(channels_left, layer->output_channels)
                 : a.constant(channels_left, layer->group_channels());
  if (shape.pixels == 1) return;
  a.add(inputs[1], inputs[0], patches_ ? Patches::pitch(*layer) : layer->depth() * size_of(layer->input));
  const int64_t apart = layer->output_stride * size_of(layer->output);
  if (is_any_width()) {
    a("add", outputs_[1], outputs_[0], shifted(channels_left, "lsl", static_cast<int>(size_of(layer->output) / 2)));
  } else {
    second_output_ ? a.constant(left, apart) : a.add(outputs_[1], outputs_[0], apart);
  }
  a.unless("bpl", 0, [&] {
    a.comment("a last, odd pixel is computed twice");
    a("mov", inputs[1], inputs[0]);
    second_output_ ? a.constant(left, 0) : a("mov", outputs_[1], outputs_[0]);
  });
  if (second_output_) a("str", left, *second_output_);
}

void Tiles::run(const std::function<void()>& start_tile, const std::function<void()>& block) {
  if (layer->form == Product::Form::dense) {
    start_tile();
    return blocks(block);
  }
  a.loop(std::ceil(static_cast<double>(layer->pixels()) / static_cast<double>(shape.pixels)), "bgt", [&] {
    next_tile();
    start_tile();
    blocks(block);
    const int64_t passed = plan::round_up(layer->group_channels(), shape.channels);
    const int64_t onward = (shape.pixels * layer->output_stride - passed) * size_of(layer->output);
    is_any_width() ? a("mov", outputs_[0], outputs_[1]) : a.add(outputs_[0], outputs_[0], onward);
    if (!patches_) a.add(inputs[0], inputs.back(), layer->depth() * size_of(layer->input));
    const Reg left = a.take("");
    a("ldr", left, *pixels_left_);
    a("cmp", left, 0);
  });
}

void Tiles::store(const Reg& results, Access access, int64_t pixel, int64_t channel) {
  const bool masked = layer->group_channels() % shape.channels != 0 && channel + access.lanes() == shape.channels;
  if (masked && pixel == 0) {
    const Reg left = channel == 0 ? channels_left : a.take("");
    a.add(left, channels_left, -channel);
    a.mask(access, left);
  }
  if (pixel == 0 || !second_output_)
    return a.store(results, access, then_step(outputs_[pixel], access.bytes()), masked);
  const Reg output = a.take("");
  a("ldr", output, *second_output_);
  a("add", output, outputs_[0]);
  a.store(results, access, at(output, -access.bytes()), masked);
}

std::optional<Kernel> Tiles::kernel() {
  const std::optional<Code> code = a.finish();
  if (!code) return std::nullopt;
  constexpr int64_t kArgumentBytes = 16;
  Kernel kernel{.stack_bytes = code->stack_bytes + kArgumentBytes,
                .cycles = layer->groups * std::llround(code->cycles),
                .tile = shape.pixels,
                .code_bytes = code->bytes};
  std::string arguments = "($count, $constants, $in0, $out0)";
  if (has_window()) {
    kernel.name = "helium conv";
    kernel.access = rows_of(*layer);
    // A tile's patches are all gathered before it is written, but each group reads the input anew.
    kernel.write_lead = layer->groups == 1 ? 1 : kNoOverlap;
    kernel.scratch_bytes = (shape.pixels - 1) * Patches::pitch(*layer) + plan::round_up(Patches::pitch(*layer), 16);
    kernel.overread_bytes = kVectorBytes - 1;
    arguments = "($scratch, $constants, $in0, $out0, $ring, $first, $end)";
  } else if (layer->form != Product::Form::dense) {
    kernel.name = "helium pointwise";
    kernel.access = Items{layer->pixels()};
    kernel.write_lead = shape.pixels;
  } else if (shape.folds) {
    kernel.name = "helium dense, folded";
    kernel.access = Fold{layer->depth() * size_of(layer->input) / kVectorBytes};
    kernel.write_lead = layer->output_channels <= shape.channels ? 0 : kNoOverlap;
    kernel.scratch_bytes = 4 * plan::round_up(layer->output_channels, shape.channels);
    kernel.call_cycles += 2 * kernel.scratch_bytes;
    arguments = "($scratch, $constants, $in0, $out0, $first, $end)";
  } else {
    kernel.name = "helium dense";
    arguments =
        fmt::format("({}, $constants, $in0, $out0{})", layer->output_channels, weights_apart ? ", $weights" : "");
  }
  const Filler weights = weights_apart ? weights_apart->contents() : Filler();
  kernel.define = [code = *code, layer = layer, contents = stream->contents(), weights, arguments](Module& module) {
    std::string call = module.function(code) + arguments;
    if (weights) {
      Bytes bytes;
      weights({}, bytes);
      call = with_placeholders(call, {{"weights", module.words(bytes.data())}});
    }
    if (layer->form == Product::Form::matrices) return with_placeholders(call, {{"constants", "$scratch"}});
    Bytes bytes;
    for (int64_t group = 0; group < layer->groups; ++group) contents({group * layer->group_channels(), 0}, bytes);
    const std::string constants = module.words(bytes.data());
    if (layer->groups == 1) return with_placeholders(call, {{"constants", constants}});
    return fmt::format(
        "for (int32_t group = 0; group < {}; ++group) {}", layer->groups,
        with_placeholders(call,
                          {{"constants", fmt::format("{} + group * {}", constants, bytes.size() / 4 / layer->groups)},
                           {"in0", fmt::format("$in0 + group * {}", layer->group_inputs())},
                           {"out0", fmt::format("$out0 + group * {}", layer->group_channels())}}));
  };
  return kernel;
}

}  // namespace firn::codegen::helium
