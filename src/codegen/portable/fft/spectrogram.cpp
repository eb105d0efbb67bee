#include "codegen/portable/fft/spectrogram.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/composite/spectrogram.h"

namespace firn::codegen {
namespace {

using SpectrumKind = ops::Spectrogram::Kind;

constexpr int64_t kLongestFft = 1 << 14;    // its tables are int16
constexpr int64_t kLongestFixedFft = 4096;  // a band's sum has 12 bits to spare
constexpr int64_t kLargestRadix = 31;       // a butterfly's values are on the stack

/// The odd factors, then fours, then any two that is left.
std::vector<int64_t> radices_of(int64_t points) {
  std::vector<int64_t> radices = ops::prime_factors(points);
  const auto twos = std::erase(radices, 2);
  radices.insert(radices.end(), twos / 2, 4);
  radices.insert(radices.end(), twos % 2, 2);
  return radices;
}

/// Decimation in frequency leaves the results with their digits reversed.
int64_t place_of_frequency(int64_t frequency, int64_t points, const std::vector<int64_t>& radices) {
  int64_t place = 0;
  for (const int64_t radix : radices) {
    points /= radix;
    place += frequency % radix * points;
    frequency /= radix;
  }
  return place;
}

class SpectrogramWriter {
 public:
  SpectrogramWriter(const Node& node, bool is_fixed)
      : node_(node), op_(*node.op.as<ops::Spectrogram>()), is_fixed_(is_fixed), points_(op_.length / 2) {}

  std::string call(Module& module) const {
    const Value signal = node_.inputs[0];
    const DType result = node_.output().dtype();
    const int64_t lowest = result == DType::f32 ? 0 : range_of(result).first;
    const std::string frame =
        is_fixed_ ? module.function("portable/fft/frame_fixed.c", {}, 700)
                  : module.function("portable/fft/frame_float.c", {{"FIRN_SAMPLE", c_type(signal.dtype())}}, 200);
    const std::string bin = op_.kind == SpectrumKind::complex ? named("bin_part") + "(re, exponent)"
                            : op_.kind == SpectrumKind::power ? named("bin_power") + "(re, im, exponent)"
                                                              : named("bin_magnitude") + "(re, im, exponent)";
    const std::string function = module.function("portable/fft/spectrogram.c",
                                                 {{"FIRN_SAMPLE", c_type(signal.dtype())},
                                                  {"FIRN_RESULT", c_type(result)},
                                                  {"FIRN_LOWEST", fmt::format("({})", lowest)},
                                                  {"FIRN_COMPLEX", op_.kind == SpectrumKind::complex},
                                                  {"FIRN_BANK", node_.inputs.size() == 3},
                                                  {"FIRN_LOGARITHM", op_.logarithm.has_value()},
                                                  {"FIRN_REAL", real()},
                                                  {"FIRN_TIMES", named("times")},
                                                  {"FIRN_FRAME", frame + "(layer, samples, frame)"},
                                                  {"FIRN_BIN", bin},
                                                  {"FIRN_BAND", named("band") + "(bins, weights, count)"},
                                                  {"FIRN_LOG", named("band_log") + "(x)"}},
                                                 op_.logarithm ? 1400 : 600);
    const int exponent = is_fixed_ ? window_exponent() : 0;
    Bindings fields = {{"signals", signal.size(0)},
                       {"samples", signal.size(1)},
                       {"frames", node_.output().size(1)},
                       {"hop", op_.hop},
                       {"frame_size", node_.inputs[1].size(0)},
                       {"points", points_},
                       {"exponent", exponent},
                       {"window", table(module, window(), exponent)},
                       {"cosines", table(module, cosines(), -31)},
                       {"passes", passes(module)},
                       {"order", order(module)}};
    add_bank(module, fields);
    const auto logarithm = op_.logarithm.value_or(ops::Spectrogram::Logarithm{});
    const Quant& quant = op_.result.quant;
    fields.insert(fields.end(),
                  {{"offset", logarithm.offset},
                   {"floor", logarithm.floor},
                   {"steps", quant.empty() ? 1 : 1 / quant.scale()},
                   {"half_above_lowest", quant.empty() ? 0 : static_cast<float>(quant.zero_point() - lowest) + 0.5F}});
    return fmt::format("{}(&{}, $in0, $out0, $scratch)", function, module.object("firn_spectrogram", fields));
  }

 private:
  [[nodiscard]] std::string_view real() const { return is_fixed_ ? "int32_t" : "float"; }
  [[nodiscard]] std::string named(std::string_view step) const {
    return fmt::format("firn_{}_{}", step, is_fixed_ ? "fixed" : "float");
  }

  /// In fixed point, an entry stands for itself times 2^exponent.
  std::string table(Module& module, const std::vector<double>& values, int exponent) const {
    if (!is_fixed_) return module.array(Tensor::from_floats({std::ssize(values)}, {values.begin(), values.end()}));
    std::vector<int64_t> integers;
    for (const double value : values) {
      integers.push_back(std::clamp<int64_t>(std::llround(std::ldexp(value, -exponent)), -INT32_MAX, INT32_MAX));
    }
    return module.array(DType::i32, integers);
  }

  /// With the scale of the samples, and the half that the real transform takes.
  [[nodiscard]] std::vector<double> window() const {
    const Type& signal = node_.inputs[0].type();
    std::vector<double> weights;
    for (const float weight : node_.inputs[1].constant()->data<float>()) {
      weights.push_back(0.5 * weight * (signal.is_quantized() ? signal.quant.scale() : 1));
    }
    return weights;
  }

  /// No bin exceeds the sum of the window, which therefore sets the scale. The margin is for rounding.
  [[nodiscard]] int window_exponent() const {
    double sum = 0;
    for (const double weight : window()) sum += std::abs(weight);
    int exponent = 0;
    std::frexp(1.01 * sum, &exponent);
    return exponent - 30;
  }

  [[nodiscard]] std::vector<double> cosines() const {
    std::vector<double> values;
    for (int64_t i = 0; i <= points_; ++i) {
      // As a sine, so that the middle one is exactly 0.
      values.push_back(std::sin(std::numbers::pi * (0.5 - static_cast<double>(i) / static_cast<double>(points_))));
    }
    return values;
  }

  std::string passes(Module& module) const {
    std::vector<Bindings> list;
    int64_t span = points_;
    for (const int64_t radix : radices_of(points_)) {
      Bindings macros = {{"FIRN_REAL", real()}};
      if (radix != 2) macros.emplace_back("FIRN_TIMES", named("times"));
      if (radix % 2 == 1) macros.emplace_back("FIRN_RADIX", radix);
      const std::string path = fmt::format("portable/fft/radix_{}.c", radix % 2 == 1 ? "odd" : std::to_string(radix));
      span /= radix;
      list.push_back({{"run", module.function(path, macros, radix == 2 ? 70 : 700)}, {"span", span}});
    }
    return module.objects("firn_fft_pass", list);
  }

  std::string order(Module& module) const {
    const std::vector<int64_t> radices = radices_of(points_);
    std::vector<int64_t> places;
    for (int64_t k = 0; k <= points_ / 2; ++k) {
      for (const int64_t frequency : {k, (points_ - k) % points_}) {
        places.push_back(2 * place_of_frequency(frequency, points_, radices));
      }
    }
    return module.array(DType::i16, places);
  }

  /// Each band keeps its weights from the first to the last that is not 0.
  void add_bank(Module& module, Bindings& fields) const {
    std::vector<int64_t> ranges;
    std::vector<float> weights;
    for (int64_t band = 0; node_.inputs.size() == 3 && band < node_.inputs[2].size(0); ++band) {
      const auto row = node_.inputs[2].constant()->data<float>().subspan(band * op_.bins(), op_.bins());
      int64_t first = 0;
      int64_t end = op_.bins();
      while (end > 1 && row[end - 1] == 0) --end;
      while (first + 1 < end && row[first] == 0) ++first;
      ranges.insert(ranges.end(), {first, end - first});
      for (const float weight : row.subspan(first, end - first)) weights.push_back(std::abs(weight));  // never -0
    }
    const bool is_empty = ranges.empty();
    fields.insert(
        fields.end(),
        {{"bands", ranges.size() / 2},
         {"band_bins", is_empty ? "NULL" : module.array(DType::i16, ranges)},
         {"band_weights", is_empty ? "NULL" : module.array(Tensor::from_floats({std::ssize(weights)}, weights))}});
  }

  const Node& node_;
  const ops::Spectrogram& op_;
  bool is_fixed_;
  int64_t points_;
};

}  // namespace

std::optional<Kernel> select_spectrogram(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Spectrogram>();
  if (op == nullptr || op->length > kLongestFft) return std::nullopt;
  const int64_t largest_radix = std::ranges::max(radices_of(op->length / 2));
  if (largest_radix > kLargestRadix) return std::nullopt;
  const bool has_fpu = context.features().fpu;
  const bool is_fixed = !has_fpu && node.inputs[0].dtype() == DType::i16 && op->length <= kLongestFixedFft;
  const bool stores_bins = node.inputs.size() == 3 || op->logarithm || op->result != Element{};
  return Kernel{.name = is_fixed ? "fft_fixed" : "fft_float",
                .define = [writer = SpectrogramWriter(node, is_fixed)](Module& module) { return writer.call(module); },
                .scratch_bytes = 4 * (op->length + (stores_bins ? op->bins() : 0)),
                .stack_bytes = 400 + 32 * largest_radix,
                .cycles = node.macs() * (has_fpu    ? 5
                                         : is_fixed ? 25
                                                    : 200)};
}

}  // namespace firn::codegen
