#include "ops/composite/spectrogram.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "ops/composite/spectrogram_tables.h"
#include "ops/convert.h"
#include "ops/detail/checks.h"

namespace firn::ops {
namespace {

/// The transform of one frame in double precision, by splitting off one prime factor at a time.
class FrameTransform {
 public:
  using Number = std::complex<double>;

  explicit FrameTransform(int64_t length) : factors_(prime_factors(length)), bins_(length), sums_(factors_.back()) {
    for (int64_t k = 0; k < length; ++k) {
      roots_.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length)));
    }
  }

  const std::vector<Number>& of(const std::vector<double>& frame) {
    transform(frame.data(), 1, 0, bins_.data());
    return bins_;
  }

 private:
  /// Of the samples that are `stride` apart.
  void transform(const double* samples, int64_t stride, size_t level, Number* out) {
    if (level == factors_.size()) {
      *out = *samples;
      return;
    }
    const int64_t length = std::ssize(roots_);
    const int64_t radix = factors_[level];
    const int64_t part = length / stride / radix;
    for (int64_t r = 0; r < radix; ++r) transform(samples + r * stride, stride * radix, level + 1, out + r * part);
    for (int64_t k = 0; radix == 2 && k < part; ++k) {
      const Number turned = out[part + k] * roots_[k * stride];
      out[part + k] = out[k] - turned;
      out[k] += turned;
    }
    for (int64_t k = 0; radix > 2 && k < part; ++k) {
      for (int64_t q = 0; q < radix; ++q) {
        sums_[q] = out[k];
        for (int64_t r = 1; r < radix; ++r)
          sums_[q] += out[r * part + k] * roots_[r * (k + q * part) * stride % length];
      }
      for (int64_t q = 0; q < radix; ++q) out[q * part + k] = sums_[q];
    }
  }

  std::vector<int64_t> factors_;
  std::vector<Number> roots_;
  std::vector<Number> bins_;
  std::vector<Number> sums_;
};

std::vector<double> through_bank(const std::vector<double>& bins, const Tensor& bank) {
  std::vector<double> bands;
  const std::span<const float> weights = bank.data<float>();
  for (size_t row = 0; row < weights.size(); row += bins.size()) {
    bands.push_back(std::inner_product(bins.begin(), bins.end(), &weights[row], 0.0));
  }
  return bands;
}

}  // namespace

bool Spectrogram::is_fixed_point() const {
  return (quantized_signal || result != Element{}) && FftPlan(length).is_practical();
}

std::string Spectrogram::attributes() const {
  constexpr std::string_view kKinds[] = {"complex", "power", "magnitude"};
  std::string text = fmt::format("{} of {} points every {}", kKinds[static_cast<size_t>(kind)], length, hop);
  if (logarithm) text += fmt::format(", log(max(x + {}, {}))", logarithm->offset, logarithm->floor);
  return result == Element{} ? text : text + " to " + to_string(result);
}

Type Spectrogram::infer(Types inputs) const {
  if (inputs.size() != 3) expect_inputs(kName, inputs, 2);
  const Type& signal = inputs[0];
  expect_rank(kName, "the signal", signal, 2);
  expect_not_empty(kName, "the signal", signal);
  expect_rank(kName, "the window", inputs[1], 1);
  if (!inputs[1].is_float()) throw unsupported_type(kName, inputs[1]);
  if ((!signal.is_float() && signal.dtype != DType::i16) || signal.is_quantized() != quantized_signal) {
    throw unsupported_type(kName, signal);
  }
  expect_symmetric_int16(kName, signal);
  if (length < std::max<int64_t>(inputs[1].count(), 4) || length % 4 != 0) {
    throw error("bad-attribute", "{}: a transform of {} points does not fit a window of {}", kName, length,
                inputs[1].count());
  }
  Shape shape = {signal.shape[0], frames(inputs[1]).output_size(signal.shape[1]), bins()};
  if (kind == Kind::complex) shape.push_back(2);
  const bool has_bank = inputs.size() == 3;
  if (kind == Kind::complex ? has_bank || logarithm || result != Element{}
                            : has_bank && (inputs[2].rank() != 2 || inputs[2].shape[1] != bins())) {
    throw internal_error("{}: {} does not fit its inputs", kName, attributes());
  }
  if (has_bank) shape[2] = inputs[2].shape[0];
  return Type{.shape = shape}.with_element(result);
}

void Spectrogram::evaluate(Tensors inputs, Tensor& output) const {
  if (is_fixed_point()) {
    evaluate_in_fixed_point(inputs, output);
    return;
  }
  const std::vector<float> signal = inputs[0].to_floats();
  const double unit = inputs[0].type().is_quantized() ? inputs[0].quant().scale() : 1;
  const std::span<const float> window = inputs[1].data<float>();
  const int64_t frame_count = output.shape()[1];
  FrameTransform transform(length);
  std::vector<double> frame(length);
  std::vector<float> results;
  for (int64_t row = 0; row < output.shape()[0] * frame_count; ++row) {
    const float* samples = &signal[row / frame_count * inputs[0].shape()[1] + row % frame_count * hop];
    for (size_t i = 0; i < window.size(); ++i) frame[i] = unit * samples[i] * window[i];
    std::vector<double> values;
    for (const std::complex<double>& bin : std::span(transform.of(frame)).first(bins())) {
      values.push_back(kind == Kind::complex ? bin.real()
                       : kind == Kind::power ? std::norm(bin)
                                             : std::sqrt(std::norm(bin)));
      if (kind == Kind::complex) values.push_back(bin.imag());
    }
    if (inputs.size() == 3) values = through_bank(values, inputs[2]);
    for (const double value : values) {
      results.push_back(static_cast<float>(
          logarithm ? std::log(std::max<double>(value + logarithm->offset, logarithm->floor)) : value));
    }
  }
  output = Tensor::from_floats(output.shape(), results);
  if (result != Element{}) output = converted(output, result);
}

int64_t Spectrogram::macs(Types inputs, Types outputs) const {
  const std::vector<int64_t> factors = prime_factors(length);
  const int64_t transform = length * std::accumulate(factors.begin(), factors.end(), int64_t{0}) / 2;
  // A bin lies in about two bands.
  return outputs[0].shape[0] * outputs[0].shape[1] * (transform + (inputs.size() == 3 ? 2 * bins() : 0));
}

}  // namespace firn::ops
