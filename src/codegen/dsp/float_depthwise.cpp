// One output pixel of a float depthwise convolution, a block of channels at a time, for drivers/depthwise.c. The header
// holds the bytes of the list of taps, and those up to the last block, which may overlap the one before.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/dsp/dsp.h"
#include "codegen/dsp/floats.h"

namespace firn::codegen::dsp {
namespace {

std::optional<Code> float_pixel_code(const Product& layer, const FloatArithmetic& arithmetic, int64_t block,
                                     const Context& context) {
  Thumb2 a("fpu_depthwise", context);
  const Reg constants = a.argument("const uint32_t *constants");
  const Reg taps = a.argument("const int8_t *const *taps");
  const Reg offset = a.argument("int32_t offset");
  const Reg output = a.argument("int8_t *output");
  const Reg taps_end = a.take("end of the taps");
  const Reg last_block = a.take("last block");
  const Reg tap = a.take("tap");
  const Reg cells = a.take("cells");
  const Regs x = a.take_many("inputs", block, Thumb2::kFloats);
  const Regs w = a.take_many("weights", block, Thumb2::kFloats);
  const Regs sums = a.take_many("sums", block, Thumb2::kFloats);
  const auto write_tap = [&](bool first) {
    a("ldr", cells, then_step(tap, 4));
    a("add", cells, offset);
    a("vldmia", cells, list(x));
    arithmetic.load_weights(a, constants, w);
    arithmetic.multiply(a, sums, x, w, w, first);
  };
  a("ldm", stepping(constants), list({taps_end, last_block}));
  a("add", taps_end, taps);
  a("add", last_block, offset);
  a("subs", output, output, offset);
  const double blocks = std::ceil(static_cast<double>(layer.output_channels) / static_cast<double>(block));
  const Assembler::Label top = a.label();
  a.place(top);
  a.times(blocks, [&] {
    a("mov", tap, taps);
    write_tap(true);
    a.loop(static_cast<double>(layer.taps() - 1), "bne", [&] {
      write_tap(false);
      a("cmp", tap, taps_end);
    });
    std::vector<Regs> by_channel;
    for (const Reg& sum : sums) by_channel.push_back({sum});
    arithmetic.finish(a, constants, by_channel, w);
    a("adds", cells, output, offset);
    for (int64_t i = 0; i < block; ++i) arithmetic.store(a, sums[i], at(cells, 4 * i));
    a("adds", offset, 4 * block);
    a("subs", tap, offset, last_block);
    a.branch("ble", top, 1 - 1 / blocks);
  });
  a("mov", offset, last_block);
  a("cmp", tap, 4 * block);
  a.branch("blt", top, layer.output_channels % block != 0 ? 1 : 0);
  return a.finish();
}

}  // namespace

std::vector<Kernel> float_depthwise(const Product& layer, const Context& context) {
  if (layer.form != Product::Form::depthwise || layer.group_channels() != 1 || !layer.is_float() ||
      !context.features().fpu || layer.taps() < 2) {
    return {};
  }
  const FloatArithmetic arithmetic(layer, context);
  const int64_t channels = layer.output_channels;
  const int64_t block = std::min<int64_t>(channels, channels < 8 || channels % 8 == 0 || channels > 32 ? 8 : 4);
  const std::optional<Code> code = float_pixel_code(layer, arithmetic, block, context);
  if (!code) return {};
  const auto define = [arithmetic, block, code = *code](Module& module, const Product& layer, Bindings& macros) {
    macros.emplace_back("FIRN_LAYER", "uint32_t");
    macros.emplace_back("FIRN_PIXEL", module.function(code) + "(layer, taps, offset, output)");
    const int64_t last = layer.output_channels - block;
    Bytes bytes;
    bytes.word(4 * layer.taps());
    bytes.word(4 * last);
    for (int64_t first = 0; first < layer.output_channels; first += block) {
      arithmetic.pack(bytes, layer, std::min(first, last), block, plain_order(layer));
    }
    return module.words(bytes.data()) + "[0]";
  };
  Kernel kernel = depthwise_kernel(layer, {"fpu depthwise", layer.pixels() * std::llround(code->cycles), define},
                                   context.features());
  kernel.code_bytes = code->bytes;
  return {kernel};
}

}  // namespace firn::codegen::dsp
