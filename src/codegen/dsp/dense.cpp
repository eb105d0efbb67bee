// Dense layers on one vector. No weight is used twice, so the input is unpacked in registers.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/tile.h"

namespace firn::codegen::dsp {
namespace {

/// dot(sums, weights, input, count), for drivers/dense.c.
std::optional<Code> dot_code(const Arithmetic& arithmetic, int64_t channels, int64_t steps, const Context& context) {
  const int64_t unrolled = context.save_flash ? 1 : 5;
  const int64_t grain = 2 * arithmetic.weights->parts;
  Thumb2 a("dsp_dot", context);
  Reg sums = a.argument("int32_t *sums");
  Cursor weights(a, a.argument("const int8_t *weights"));
  Cursor inputs(a, a.argument("const int8_t *input"));
  const Reg count = a.argument("int32_t count");
  const AsmOperand kept = a.saved(sums);
  for (const Reg& pointer : {sums, weights.pointer(), inputs.pointer()}) a("subs", pointer, 4);
  Multiplication product(a, arithmetic, {.source = TileShape::Source::vector, .channels = channels});
  {
    Cursor before(a, std::move(sums));
    product.start(before, true, false);
  }
  const auto take_steps = [&](int64_t each, int64_t rounds) {
    a("subs", count, each * grain);
    a.unless("blt", rounds > 0 ? 1 : 0, [&] {
      a.loop(static_cast<double>(rounds), "bge", [&] {
        for (int64_t step = 1; step <= each; ++step) product.step(weights, inputs, step == each);
        a("subs", count, each * grain);
      });
    });
    a("adds", count, each * grain);
  };
  take_steps(unrolled, steps / unrolled);
  if (unrolled > 1) take_steps(1, steps % unrolled);
  a("ldr", count, kept);
  for (const std::vector<Sum>& channel : product.finish()) a("str", channel.front().low, then_step(count, 4));
  return finish_integer_code(a, context);
}

/// Through the shared driver, which can take the input in pieces.
std::optional<Kernel> dense_in_pieces(const Product& layer, const Context& context) {
  const std::optional<Arithmetic> arithmetic = Arithmetic::of(layer);
  if (!arithmetic || !layer.is(DType::i8, DType::i8) || layer.weight_bits() != 8) return std::nullopt;
  const int64_t block = std::min<int64_t>(4, layer.output_channels);
  const int64_t steps = arithmetic->steps_for(layer.depth());
  const std::optional<Code> dot = dot_code(*arithmetic, block, steps, context);
  if (!dot) return std::nullopt;
  const auto define = [arithmetic = *arithmetic, dot = *dot, block, steps](Module& module, const Product& layer,
                                                                           Bindings& macros) {
    macros.emplace_back("FIRN_SUM_SHIFT", arithmetic.weights->scale_bits);
    macros.emplace_back("FIRN_DOT", module.function(dot));
    const DepthOrder order = plain_order(layer);
    Bytes biases;
    Bytes weights;
    for (int64_t first = 0; first < layer.output_channels; first += block) {
      for (int64_t channel = first; channel < first + block; ++channel) {
        channel < layer.output_channels
            ? arithmetic.pack_bias(biases, layer, channel, order,
                                   layer.biases[channel] * (1 << arithmetic.weights->scale_bits))
            : biases.word(0);
      }
      for (int64_t i = 0; i < steps * block; ++i)
        arithmetic.pack_weights(weights, layer, first + i % block, order, i / block);
    }
    const Tensor words = Tensor::from_bytes({DType::i32, {biases.size() / 4}}, biases.data());
    return TileConstants{weights.data(), words.to_ints(), 4 * steps, layer.output_channels}.define(module, layer);
  };
  const int64_t cycles =
      std::llround(dot->cycles + 40) * round_up(layer.output_channels, block) / block + 30 * layer.output_channels;
  Kernel kernel = dense_kernel(layer, {"dsp dense in pieces", cycles, define}, block, 4);
  return std::holds_alternative<Fold>(kernel.access) ? std::optional(kernel) : std::nullopt;
}

}  // namespace

std::vector<Kernel> dense_layers(const Product& layer, const Context& context) {
  if (layer.form != Product::Form::dense) return {};
  // Taking the input in pieces saves RAM, which is worth the slower loop where the input is large.
  constexpr int64_t kLargeInput = 1024;
  if (layer.depth() >= kLargeInput) {
    if (std::optional<Kernel> kernel = dense_in_pieces(layer, context)) return {*kernel};
  }
  const std::optional<Tile> tile = Tile::of(
      layer, {.source = TileShape::Source::vector, .depth = layer.depth(), .weights_apart = context.shares_weights},
      context);
  if (!tile) return {};
  const auto define = [layer, tile = *tile](Module& module) {
    const std::string call = fmt::format("{}({}, $in0, $out0", module.function(tile.code),
                                         module.words(tile.pack(layer, plain_order(layer)).data()));
    if (!tile.weights_apart) return call + ")";
    Bytes weights;
    tile.pack_weights(weights, layer, tile.first_channels(layer, 0), plain_order(layer));
    return fmt::format("{}, {})", call, module.words(weights.data()));
  };
  return {{.name = "dsp dense",
           .define = define,
           .overread_bytes = tile->input_bytes() - layer.depth() * size_of(layer.input),
           .stack_bytes = tile->code.stack_bytes,
           .cycles = tile->cycles(layer),
           .code_bytes = tile->code.bytes}};
}

}  // namespace firn::codegen::dsp
