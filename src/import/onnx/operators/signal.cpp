// Windows, Fourier transforms and mel filter banks. A last axis of size 2 holds real and imaginary parts.
#include <algorithm>
#include <cmath>

#include "import/onnx/importer.h"
#include "import/onnx/table.h"
#include "ops/composite/fourier.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

Items in_output_datatype(Site& n, Value x) {
  const auto data_type = static_cast<int32_t>(n.integer("output_datatype", 1));
  return {{ops::cast(n.b, x, dtype_for(data_type)), data_type}};
}

Items import_window(Site& n, double a0, double a1, double a2) {
  const int64_t size = n.constant_int(0, "the size");
  return in_output_datatype(n, ops::cosine_window(n.b, size, n.flag("periodic", true) ? size : size - 1, a0, a1, a2));
}

Items import_hamming_window(Site& n) {
  if (n.opset < 29) return import_window(n, 25.0 / 46, 21.0 / 46, 0);
  return import_window(n, n.real("alpha", 0.54F), n.real("beta", 0.46F), 0);
}

/// Unlike other frameworks', these triangles have their corners on whole bins, and end a band short of the top.
Items import_mel_weight_matrix(Site& n) {
  const int64_t bands = n.constant_int(0, "the number of bands");
  const int64_t length = n.constant_int(1, "the transform's length");
  const int64_t rate = n.constant_int(2, "the sample rate");
  const double lowest = n.constant_float(3, "the lower edge");
  const double highest = n.constant_float(4, "the upper edge");
  if (bands < 1 || length < 1 || rate < 1 || !(lowest >= 0 && lowest <= highest)) {
    throw invalid("there cannot be {} mel bands from {} to {} Hz, over {} points at {} Hz", bands, lowest, highest,
                  length, rate);
  }
  const int64_t bins = length / 2 + 1;
  Tensor matrix(Type{DType::f32, {bins, bands}});
  const auto corner = [&](int64_t index) {
    const double share = static_cast<double>(index) / static_cast<double>(bands + 2);
    const double hertz = (700 + lowest) * std::pow((700 + highest) / (700 + lowest), share) - 700;
    return saturate_to_int64(static_cast<double>(length + 1) * hertz / static_cast<double>(rate));
  };
  if (corner(bands + 1) > bins || corner(bands) >= bins) {
    throw invalid("mel bands up to {} Hz do not fit a sample rate of {} Hz", highest, rate);
  }
  const std::span<float> weights = matrix.mutable_data<float>();
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = corner(band + 1);
    weights[peak * bands + band] = 1;
    for (const int64_t foot : {corner(band), corner(band + 2)}) {
      for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
        weights[bin * bands + band] = static_cast<float>(bin - foot) / static_cast<float>(peak - foot);
      }
    }
  }
  n.importer.options().note_sample_rate(rate);
  return in_output_datatype(n, n.b.constant(matrix));
}

ops::Complex real_or_complex(Builder& b, Value x) {
  if (x.size(-1) != 1 && x.size(-1) != 2) throw invalid("the signal's last axis must have size 1 or 2");
  return x.size(-1) == 2 ? ops::complex_parts(b, x) : ops::Complex{ops::squeeze(b, x, {-1})};
}

Value import_dft(Site& n) {
  const Value input = n.ranked(0, 2, limits::kRank);
  const int64_t given = n.has(2) ? n.constant_int(2, "the axis") : n.integer("axis", n.opset < 20 ? 1 : -2);
  const int64_t axis = normalize_axis(given, input.rank());
  if (axis == input.rank() - 1) throw invalid("the last axis cannot be transformed");
  const bool inverse = n.flag("inverse");
  const bool onesided = n.flag("onesided");
  const int64_t size = input.size(axis);
  const int64_t length = n.has(1) ? n.constant_int(1, "the length") : inverse && onesided ? 2 * (size - 1) : size;
  const ops::Complex x = real_or_complex(n.b, ops::move_axis(n.b, input, axis, -2));
  const Value y = inverse && onesided ? ops::unsqueeze(n.b, ops::inverse_real_fourier(n.b, x, length), {-1})
                  : inverse           ? ops::interleaved(n.b, ops::inverse_fourier(n.b, x, length))
                            : ops::interleaved(n.b, ops::fourier(n.b, x, length, onesided ? length / 2 + 1 : length));
  return ops::move_axis(n.b, y, -2, axis);
}

Value import_stft(Site& n) {
  // PyTorch leaves out the last axis of a real signal.
  const ops::Complex x = n.ranked(0, 2, 3).rank() == 2 ? ops::Complex{n[0]} : real_or_complex(n.b, n[0]);
  const int64_t length = n.has(3)   ? n.constant_int(3, "the frame length")
                         : n.has(2) ? n[2].type().count()
                                    : x.real.size(1);
  const Value window = n.has(2) ? n.b.constant(n.constant(2, "the window")) : ops::filled(n.b, {length}, 1);
  const ops::Framing framing{ops::reshape(n.b, window, {length}), n.constant_int(1, "the frame step"), length};
  return ops::interleaved(n.b,
                          ops::short_time_fourier(n.b, x, framing, n.flag("onesided", true) ? length / 2 + 1 : length));
}

constexpr std::string_view kWindowAttributes = "output_datatype:int periodic:int";

constexpr OperatorRow kSignalRows[] = {
    {"BlackmanWindow", 17, "size:I", kWindowAttributes, [](Site& n) { return import_window(n, 0.42, 0.5, 0.08); }},
    {"DFT", 17, "input:F dft_length:I? axis:I?@20-", "axis:int@-19 inverse:int onesided:int", import_dft},
    {"HammingWindow", 17, "size:I", "alpha:float@29- beta:float@29- output_datatype:int periodic:int",
     import_hamming_window},
    {"HannWindow", 17, "size:I", kWindowAttributes, [](Site& n) { return import_window(n, 0.5, 0.5, 0); }},
    {"MelWeightMatrix", 17, "num_mel_bins:I dft_length:I sample_rate:I lower_edge_hertz:R upper_edge_hertz:R",
     "output_datatype:int", import_mel_weight_matrix, "constant inputs"},
    {"STFT", 17, "signal:F frame_step:I window:F? frame_length:I?", "onesided:int", import_stft, "constant window"},
};

}  // namespace

OperatorRows signal_operators() { return kSignalRows; }

}  // namespace firn::onnx_import
