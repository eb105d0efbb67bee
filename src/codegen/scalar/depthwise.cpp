// Depthwise convolutions: all the channels of one output pixel, from a list of pointers to its taps.
#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "codegen/scalar/epilogue.h"
#include "codegen/scalar/scalar.h"
#include "codegen/scalar/weights.h"

namespace firn::codegen::scalar {
namespace {

/// The constants are the bytes of an input pixel and the scaling's header. Then, for each `channels`, come a run of
/// weights, tap by tap, and their scaling.
struct DepthwisePixel {
  const Core* core = nullptr;
  Scaling scaling;
  int64_t channels = 1;  // at a time

  [[nodiscard]] Bytes pack(const Product& layer) const {
    Bytes bytes;
    bytes.word(layer.input_channels * size_of(layer.input));
    scaling.pack_header(bytes, layer);
    std::vector<int64_t> run(layer.taps() * channels);
    for (int64_t first = 0; first < layer.output_channels; first += channels) {
      for (int64_t i = 0; i < std::ssize(run); ++i) run[i] = layer.weight(first + i % channels, i / channels);
      WeightRun::pack(bytes, run, *core, layer.weight_bits());
      for (int64_t lane = 0; lane < channels; ++lane) scaling.pack_channel(bytes, layer, first + lane);
    }
    return bytes;
  }

  void sum_taps(Machine& m, const Product& layer, const Regs& sums, const Kept& list, const Reg& offset,
                Cursor& constants) const {
    const Width width = Width::of(layer.input);
    const int64_t batch = channels == 1 ? 3 : 1;
    WeightRun run(m, *core, constants, layer.weight_bits());
    Cursor taps{m.take("tap")};
    m.copy(taps.base, list);
    m.clear(sums);
    for (int64_t tap = 0; tap < layer.taps(); tap += batch) {
      const Regs pointers = m.assembler().take_many("", std::min(batch, layer.taps() - tap));
      m.load_words(pointers, taps);
      for (const Reg& pointer : pointers) {
        if (channels == 1) {
          m.load_indexed(width, pointer, pointer, offset);
          m.multiply_add(sums, {pointer}, run.next());
          continue;
        }
        m.add(pointer, pointer, offset);
        for (int64_t lane = 0; lane < channels; ++lane) {
          const Reg value = m.take();
          m.load(width, value, pointer, lane * width.bytes);
          m.multiply_add({sums[lane]}, {value}, run.next());
        }
      }
    }
    run.finish();
  }

  [[nodiscard]] std::optional<Code> write(const Product& layer, const Context& context) const {
    const std::unique_ptr<Machine> machine = core->start("depthwise_pixel", context);
    Machine& m = *machine;
    Cursor constants{m.assembler().argument("const uint32_t *constants")};
    Reg taps = m.assembler().argument("const int8_t *const *taps");
    const Reg offset = m.assembler().argument("int32_t offset");
    Reg output = m.assembler().argument("int8_t *output");
    Regs sums;
    for (int64_t lane = 0; lane < channels; ++lane) sums.push_back(m.take_sum("sum"));
    Reg bytes = m.take();
    m.load_words({bytes}, constants);
    m.add(bytes, bytes, offset);
    const Kept end = m.keep("end", std::exchange(bytes, {}));
    m.subtract(output, output, offset);
    const Kept outputs = m.keep("output less offset", std::exchange(output, {}));
    const Kept list = m.keep("taps", std::exchange(taps, {}));
    Epilogue epilogue(m, scaling, constants);
    m.settle(constants);
    const Width width = Width::of(layer.output);
    m.repeat_until({offset}, end, layer.output_channels / channels, [&] {
      sum_taps(m, layer, sums, list, offset, constants);
      for (int64_t lane = 0; lane < channels; ++lane) {
        epilogue.write({{sums[lane]}}, constants, [&](size_t, const Reg& value) {
          m.store_indexed(width, value, m.fetch(outputs), offset, lane * width.bytes);
        });
      }
      m.settle(constants);
      m.add(offset, channels * width.bytes);
    });
    return m.assembler().finish();
  }
};

}  // namespace

std::optional<Kernel> depthwise_pixels(const Product& layer, const Core& core, const Context& context) {
  constexpr int64_t kMostProducts = 128;  // unrolled, they must stay within the reach of a branch
  if (layer.form != Product::Form::depthwise || layer.group_channels() != 1 || layer.input != layer.output) return {};
  const std::optional<Scaling> scaling = Scaling::of(layer, context.features());
  if (!scaling) return std::nullopt;
  std::optional<Kernel> best;
  for (int64_t channels = 1; channels <= (core.loads_weights && !context.save_flash ? 4 : 1); ++channels) {
    if (layer.output_channels % channels != 0 || channels * layer.taps() > kMostProducts) continue;
    const DepthwisePixel pixel{&core, *scaling, channels};
    const std::optional<Code> code = pixel.write(layer, context);
    if (!code) continue;
    const auto define = [pixel, code](Module& module, const Product& layer, Bindings& macros) {
      macros.emplace_back("FIRN_LAYER", "uint32_t");
      macros.emplace_back("FIRN_PIXEL", module.function(*code) + "(layer, taps, offset, output)");
      return module.words(pixel.pack(layer).data()) + "[0]";
    };
    const int64_t cycles = layer.pixels() * std::llround(code->cycles);
    Kernel kernel =
        depthwise_kernel(layer, {fmt::format("{} depthwise", core.name), cycles, define}, context.features());
    kernel.code_bytes = code->bytes;
    const auto cost = [](const Kernel& each) { return each.cycles + kByteCycles * each.code_bytes; };
    if (!best || cost(kernel) < cost(*best)) best = std::move(kernel);
  }
  return best;
}

}  // namespace firn::codegen::scalar
