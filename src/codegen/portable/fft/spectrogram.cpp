#include "codegen/portable/fft/spectrogram.h"

#include <algorithm>

#include "ops/composite/spectrogram.h"
#include "ops/composite/spectrogram_tables.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

using SpectrumKind = ops::Spectrogram::Kind;

class SpectrogramWriter {
 public:
  SpectrogramWriter(const Node& node, bool is_fixed)
      : node_(node), op_(*node.op.as<ops::Spectrogram>()), is_fixed_(is_fixed), plan_(op_.length) {}

  std::string call(Module& module) const {
    const std::string function = kernel(module);
    const Value signal = node_.inputs[0];
    const std::vector<double> window = ops::scaled_window(signal.type(), *node_.inputs[1].constant());
    const ops::FixedTable fixed_window = ops::fixed_window(window);
    const auto logarithm = op_.logarithm.value_or(ops::Spectrogram::Logarithm{});
    const Quant& quant = op_.result.quant;
    Bindings fields = {{"signals", signal.size(0)},
                       {"samples", signal.size(1)},
                       {"frames", node_.output().size(1)},
                       {"hop", op_.hop},
                       {"frame_size", window.size()},
                       {"points", plan_.points},
                       {"exponent", is_fixed_ ? fixed_window.exponent : 0},
                       {"window", table(module, window, fixed_window)},
                       {"cosines", table(module, plan_.cosines(), ops::fixed_cosines(plan_))},
                       {"places", places(module)}};
    add_bank(module, fields);
    fields.insert(fields.end(), {{"offset", logarithm.offset},
                                 {"floor", logarithm.floor},
                                 {"half_steps", quant.empty() ? 0 : 2 / quant.scale()},
                                 {"zero_point", quant.empty() ? 0 : quant.zero_point()}});
    return fmt::format("{}(&{}, $in0, $out0, $scratch)", function, module.object("firn_spectrogram", fields));
  }

 private:
  [[nodiscard]] std::string_view real() const { return is_fixed_ ? "int32_t" : "float"; }
  [[nodiscard]] std::string named(std::string_view step) const {
    return fmt::format("firn_{}_{}", step, is_fixed_ ? "fixed" : "float");
  }

  std::string kernel(Module& module) const {
    const DType sample = node_.inputs[0].dtype();
    const DType result = node_.output().dtype();
    const bool is_power = op_.kind == SpectrumKind::power;
    const std::string frame =
        !is_fixed_             ? module.function("portable/fft/frame_float.c", {{"FIRN_SAMPLE", c_type(sample)}}, 200)
        : sample == DType::f32 ? module.function("portable/fft/frame_fixed_of_floats.c", {}, 300)
                               : module.function("portable/fft/frame_fixed.c", {}, 550);
    return module.function("portable/fft/spectrogram.c",
                           {{"FIRN_SAMPLE", c_type(sample)},
                            {"FIRN_RESULT", c_type(result)},
                            {"FIRN_LOWEST", fmt::format("({})", result == DType::f32 ? 0 : range_of(result).first)},
                            {"FIRN_COMPLEX", op_.kind == SpectrumKind::complex},
                            {"FIRN_POWER", is_power},
                            {"FIRN_BANK", node_.inputs.size() == 3},
                            {"FIRN_LOGARITHM", op_.logarithm.has_value()},
                            {"FIRN_REAL", real()},
                            {"FIRN_TIMES", named("times")},
                            {"FIRN_FRAME", frame + "(layer, samples, frame)"},
                            {"FIRN_PASSES", passes(module)},
                            {"FIRN_PART", named("part") + "(x, exponent)"},
                            {"FIRN_KEEP", named(is_power ? "keep_power" : "keep_magnitude") + "(bin, re, im)"},
                            {"FIRN_ENERGY", named("energy") + "(bin, exponent)"},
                            {"FIRN_BAND", named("band") + "(z, places, weights, first, count, exponent)"},
                            {"FIRN_LOG", named("log") + "(x)"}},
                           !op_.logarithm ? 600
                           : is_fixed_    ? 900
                                          : 1400);
  }

  std::string table(Module& module, const std::vector<double>& reals, const ops::FixedTable& fixed) const {
    return is_fixed_ ? module.array(DType::i32, fixed.integers)
                     : module.array(Tensor::from_floats({std::ssize(reals)}, {reals.begin(), reals.end()}));
  }

  std::string passes(Module& module) const {
    std::vector<std::string> calls;
    int64_t span = plan_.points;
    for (const int64_t radix : plan_.radices) {
      span /= radix;
      Bindings macros = {{"FIRN_REAL", real()}, {"FIRN_POINTS", plan_.points}};
      if (radix != 2) macros.insert(macros.end(), {{"FIRN_TIMES", named("times")}, {"FIRN_SPAN", span}});
      if (radix % 2 == 1) macros.emplace_back("FIRN_RADIX", radix);
      const std::string path = fmt::format("portable/fft/radix_{}.c", radix % 2 == 1 ? "odd" : std::to_string(radix));
      const int64_t code_bytes = radix % 2 == 1 ? 700 : span == 1 ? 35 * radix : 600;
      calls.push_back(module.function(path, macros, code_bytes) + "(z, cosines)");
    }
    return fmt::format("({})", join(calls));
  }

  std::string places(Module& module) const {
    std::vector<int64_t> words;
    for (int64_t k = 0; k < plan_.points; ++k) words.push_back(2 * plan_.place_of(k));
    words.push_back(2 * plan_.points);
    return module.array(DType::i16, words);
  }

  void add_bank(Module& module, Bindings& fields) const {
    if (node_.inputs.size() == 2) {
      fields.insert(fields.end(), {{"bands", 0}, {"band_bins", "NULL"}, {"weights", "NULL"}});
      return;
    }
    std::vector<int64_t> ranges;
    std::vector<double> reals;
    std::vector<int64_t> integers;
    for (const ops::Band& band : ops::bands_of(*node_.inputs[2].constant())) {
      const ops::FixedTable fixed = band.fixed_weights();
      ranges.insert(ranges.end(), {band.first, std::ssize(band.weights), is_fixed_ ? fixed.exponent : 0});
      reals.insert(reals.end(), band.weights.begin(), band.weights.end());
      // The kernel reads them without a sign.
      for (const int64_t weight : fixed.integers) integers.push_back(static_cast<int16_t>(weight));
    }
    fields.insert(fields.end(),
                  {{"bands", ranges.size() / 3},
                   {"band_bins", module.array(DType::i16, ranges)},
                   {"weights", is_fixed_ ? module.array(DType::i16, integers) : table(module, reals, {})}});
  }

  const Node& node_;
  const ops::Spectrogram& op_;
  bool is_fixed_;
  ops::FftPlan plan_;
};

}  // namespace

std::optional<Kernel> select_spectrogram(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Spectrogram>();
  if (op == nullptr) return std::nullopt;
  const ops::FftPlan plan(op->length);
  if (!plan.is_practical()) return std::nullopt;
  const Features& features = context.features();
  const bool is_fixed = op->is_fixed_point() || (!features.fpu && node.inputs[0].dtype() == DType::i16);
  const int64_t cycles_per_mac = is_fixed ? (features.long_multiply ? 8 : 30) : (features.fpu ? 8 : 200);
  return Kernel{.name = is_fixed ? "fft_fixed" : "fft_float",
                .define = [writer = SpectrogramWriter(node, is_fixed)](Module& module) { return writer.call(module); },
                .scratch_bytes = 4 * (op->length + 2),
                .stack_bytes = 400 + 32 * std::ranges::max(plan.radices),
                .cycles = node.macs() * cycles_per_mac};
}

}  // namespace firn::codegen
