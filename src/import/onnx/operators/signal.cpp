// Fourier transforms are products with a constant matrix. A last axis of size 2 holds real and imaginary parts.
#include <cmath>
#include <numbers>

#include "import/onnx/table.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

/// a0 - a1 cos(t) + a2 cos(2t) over one period.
Items cosine_window(Site& n, double a0, double a1, double a2) {
  const int64_t size = n.constant_int(0, "the size");
  Tensor window(Type{DType::f32, {size}});
  const auto period = static_cast<double>(n.flag("periodic", true) ? size : size - 1);
  double step = 0;
  for (float& value : window.mutable_data<float>()) {
    const double t = 2 * std::numbers::pi * step++ / period;
    value = static_cast<float>(a0 - a1 * std::cos(t) + a2 * std::cos(2 * t));
  }
  const auto data_type = static_cast<int32_t>(n.integer("output_datatype", 1));
  return {{ops::cast(n.b, n.b.constant(window), dtype_for(data_type)), data_type}};
}

Items import_hamming_window(Site& n) {
  if (n.opset < 29) return cosine_window(n, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(n, n.real("alpha", 0.54F), n.real("beta", 0.46F), 0);
}

/// [bins * 2, samples, parts], for the first `samples` cells of a transform of size `length`.
Value fourier_matrix(Builder& b, int64_t bins, int64_t samples, int64_t parts, int64_t length, bool inverse) {
  Tensor matrix(Type{DType::f32, {element_count({bins, 2}), samples, parts}});
  auto out = matrix.mutable_data<float>().begin();
  const double size = inverse ? 1.0 / static_cast<double>(length) : 1;
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  for (int64_t row = 0; row < 2 * bins; ++row) {
    for (int64_t sample = 0; sample < samples; ++sample) {
      const double angle = turn * static_cast<double>(row / 2 * sample % length);
      const auto real = static_cast<float>(size * std::cos(angle));
      const auto imaginary = static_cast<float>(size * std::sin(angle));
      *out++ = row % 2 == 0 ? real : imaginary;
      if (parts == 2) *out++ = row % 2 == 0 ? -imaginary : real;
    }
  }
  return b.constant(matrix);
}

int64_t complex_parts(Value x) {
  if (x.size(-1) != 1 && x.size(-1) != 2) throw invalid("the signal's last axis must have size 1 or 2");
  return x.size(-1);
}

int64_t bin_count(const Site& n, int64_t length, bool onesided_by_default) {
  if (length < 1 || length > limits::kTensorBytes) throw invalid("the transform's length is {}", length);
  return n.flag("onesided", onesided_by_default) ? length / 2 + 1 : length;
}

/// [length, bins, parts]: from half a spectrum to a real signal. A bin also stands for its mirror image.
Value inverse_real_matrix(Builder& b, int64_t bins, int64_t parts, int64_t length) {
  std::vector<float> copies;
  for (int64_t bin = 0; bin < bins; ++bin) copies.push_back(bin == 0 || 2 * bin == length ? 1 : 2);
  const Value real_rows = ops::slice(b, fourier_matrix(b, length, bins, parts, length, true), 0, 0, 2 * length, 2);
  return ops::mul(b, real_rows, b.constant(Tensor::from_floats({bins, 1}, copies)));
}

Value import_dft(Site& n) {
  const Value input = n.ranked(0, 2, limits::kRank);
  const int64_t given = n.has(2) ? n.constant_int(2, "the axis") : n.integer("axis", n.opset < 20 ? 1 : -2);
  const int64_t axis = normalize_axis(given, input.rank());
  if (axis == input.rank() - 1) throw invalid("the last axis cannot be transformed");
  const bool to_real = n.flag("inverse") && n.flag("onesided");
  const int64_t size = input.size(axis);
  const int64_t length = n.has(1) ? n.constant_int(1, "the length") : to_real ? 2 * (size - 1) : size;
  const int64_t bins = bin_count(n, length, false);
  const Value x = ops::move_axis(n.b, ops::slice(n.b, input, axis, 0, to_real ? bins : length), axis, -2);
  const Value matrix = to_real ? inverse_real_matrix(n.b, x.size(-2), complex_parts(x), length)
                               : fourier_matrix(n.b, bins, x.size(-2), complex_parts(x), length, n.flag("inverse"));
  const int64_t features = x.size(-2) * x.size(-1);
  const Value rows = ops::reshape(n.b, x, {size_between(x.shape(), 0, x.rank() - 2), features});
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  shape.insert(shape.end(), {to_real ? length : bins, to_real ? 1 : 2});
  const Value y = ops::dense(n.b, rows, ops::reshape(n.b, matrix, {matrix.size(0), features}), {});
  return ops::move_axis(n.b, ops::reshape(n.b, y, shape), -2, axis);
}

Value import_stft(Site& n) {
  // PyTorch leaves out the last axis of a real signal.
  const Value x = n.ranked(0, 2, 3).rank() == 2 ? ops::unsqueeze(n.b, n[0], {2}) : n[0];
  const int64_t length = n.has(3) ? n.constant_int(3, "the frame length") : n.has(2) ? n[2].size(0) : x.size(1);
  const int64_t bins = bin_count(n, length, true);
  Value filter = fourier_matrix(n.b, bins, length, complex_parts(x), length, false);
  if (n.has(2))
    filter = ops::mul(n.b, filter, ops::reshape(n.b, n.b.constant(n.constant(2, "the window")), {length, 1}));
  const ops::Window frames{{}, {length, n.constant_int(1, "the frame step")}};
  const Value y = ops::conv(n.b, ops::unsqueeze(n.b, x, {1}), ops::unsqueeze(n.b, filter, {1}), {}, frames);
  return ops::reshape(n.b, y, {y.size(0), y.size(2), bins, 2});
}

constexpr std::string_view kWindowAttributes = "output_datatype:int periodic:int";

constexpr OperatorRow kSignalRows[] = {
    {"BlackmanWindow", 17, "size:I", kWindowAttributes, [](Site& n) { return cosine_window(n, 0.42, 0.5, 0.08); }},
    {"DFT", 17, "input:F dft_length:I? axis:I?@20-", "axis:int@-19 inverse:int onesided:int", import_dft,
     "a matrix product, not an FFT"},
    {"HammingWindow", 17, "size:I", "alpha:float@29- beta:float@29- output_datatype:int periodic:int",
     import_hamming_window},
    {"HannWindow", 17, "size:I", kWindowAttributes, [](Site& n) { return cosine_window(n, 0.5, 0.5, 0); }},
    {"STFT", 17, "signal:F frame_step:I window:F? frame_length:I?", "onesided:int", import_stft,
     "a convolution, not an FFT; constant window"},
};

}  // namespace

OperatorRows signal_operators() { return kSignalRows; }

}  // namespace firn::onnx_import
