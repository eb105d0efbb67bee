// The layers and operations that turn samples into spectra.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "import/keras/layers/operations.h"
#include "ops/composite/fourier.h"
#include "ops/composite/mel.h"

namespace firn::keras {
namespace {

/// A window of `size` in the middle of `length` samples. Without one, Keras takes all of those.
Value centred_window(Call& call, const Config& kind, int64_t size, int64_t length) {
  if (kind.is_null()) return ops::filled(call.b, {length}, 1);
  if (size < 1 || size > length) throw call.unsupported("a window that is longer than its transform");
  Value window;
  if (!kind.is_text()) {
    window = ops::reshape(call.b, call.tensor(kind, DType::f32), {size});
  } else if (kind.text() == "hann" || kind.text() == "hamming") {
    const double a0 = kind.text() == "hann" ? 0.5 : 0.54;
    // As with TensorFlow, a window of odd size is symmetric.
    window = size == 1 ? ops::filled(call.b, {1}, 1) : ops::cosine_window(call.b, size, size - size % 2, a0, 1 - a0);
  } else {
    throw call.unsupported(fmt::format("the window \"{}\"", kind.text()));
  }
  return ops::pad(call.b, window, {{(length - size) / 2}, {(length - size + 1) / 2}});
}

ops::Complex keras_stft(Call& call, Value x, const ops::Framing& framing, bool centred) {
  ops::Pad mirror{Shape(x.rank()), Shape(x.rank()), ops::Pad::Mode::reflect};
  mirror.before.back() = mirror.after.back() = centred ? framing.length / 2 : 0;
  return ops::short_time_fourier(call.b, {ops::pad(call.b, x, mirror)}, framing, framing.length / 2 + 1);
}

Value in_decibels(Call& call, Value power) {
  Builder& b = call.b;
  const double least = call.option("min_power").number_or(1e-10);
  const double reference = std::max(std::abs(call.option("ref_power").number_or(1)), least);
  const Value logarithm = ops::unary(b, UnaryKind::log, ops::clamp(b, power, static_cast<float>(least), INFINITY));
  const Value decibels = ops::sub(b, ops::mul(b, logarithm, 10 / std::numbers::ln10), 10 * std::log10(reference));
  const Value loudest = ops::reduce(b, ReduceKind::max, ops::reshape(b, decibels, {-1}), {0}, false);
  return ops::binary(b, BinaryKind::max, decibels, ops::sub(b, loudest, call.option("top_db").number_or(80)));
}

Signals mel_spectrogram_layer(Call& call) {
  Builder& b = call.b;
  const int64_t length = call.required("fft_length").integer();
  const Value window =
      centred_window(call, call.option("window"), call.option("sequence_length").integer_or(length), length);
  const ops::Complex spectrum =
      keras_stft(call, call.input(), {window, call.required("sequence_stride").integer(), length}, true);
  const double exponent = call.option("mag_exp").number_or(2);
  Value y = exponent == 2 ? ops::squared_magnitude(b, spectrum) : ops::magnitude(b, spectrum);
  if (exponent != 1 && exponent != 2) y = ops::binary(b, BinaryKind::pow, y, exponent);

  const double rate = call.required("sampling_rate").number();
  call.conversion.note_sample_rate(saturate_to_int64(rate));
  const ops::MelBands bands{call.required("num_mel_bins").integer(), rate, call.required("min_freq").number(),
                            call.option("max_freq").number_or(std::floor(rate / 2))};
  y = ops::dense(b, y, ops::mel_bank(b, bands, y.size(-1)), {});
  call.ignore({"min_power", "ref_power", "top_db"});
  return {ops::move_axis(b, call.option("power_to_db").flag_or(true) ? in_decibels(call, y) : y, -1, -2)};
}

/// [N, C, T] -> [N, C, frames, bins]. The kernels are weights, which training may have changed; if it has not, a
/// pass finds the transform in them.
ops::Complex stft_convolutions(Call& call, Value x, const std::string& mode) {
  const int64_t size = call.required("frame_length").integer();
  const Value rows = ops::reshape(call.b, x, {-1, 1, x.size(2), 1});
  ops::Window window{{}, window_axis(size, call.option("frame_step").integer_or(size / 2), 1)};
  if (pads_to_same_size(call)) window = window.padded_same(rows.shape());
  const auto next_part = [&] {
    const Value kernel = ops::reshape(call.b, call.weight({size, 1, -1}), {1, size, 1, -1});
    const Value y = ops::conv(call.b, rows, ops::move_axis(call.b, kernel, 3, 0), {}, window);
    return ops::reshape(call.b, y, {x.size(0), x.size(1), y.size(2), y.size(3)});
  };
  call.ignore({"fft_length", "window", "periodic", "scaling"});
  return {mode != "imag" ? next_part() : Value(), mode != "real" ? next_part() : Value()};
}

Value in_stft_mode(Call& call, ops::Complex x, const std::string& mode) {
  constexpr float kEpsilon = 1e-7F;  // Keras's floor on the power
  Builder& b = call.b;
  if (mode == "real") return x.real;
  if (mode == "imag") return x.imaginary;
  if (mode == "angle") return ops::binary(b, BinaryKind::atan2, x.imaginary, x.real);
  if (mode == "stft") return ops::concat(b, {x.real, x.imaginary}, 3);
  if (mode == "psd") {
    std::vector<float> copies(x.real.size(3), 2);
    copies.front() = copies.back() = 1;
    return ops::mul(b, ops::squared_magnitude(b, x), b.constant(Tensor::from_floats({x.real.size(3)}, copies)));
  }
  if (mode != "magnitude" && mode != "log") throw call.unsupported(fmt::format("the mode \"{}\"", mode));
  const Value magnitude = ops::clamp(b, ops::magnitude(b, x), std::sqrt(kEpsilon), INFINITY);
  return mode == "log" ? ops::unary(b, UnaryKind::log, magnitude) : magnitude;
}

Signals stft_spectrogram_layer(Call& call) {
  Builder& b = call.b;
  const bool channels_first = is_channels_first(call);
  const std::string mode = call.option("mode").text_or("log");
  const Value x = channels_first ? call.input(3) : ops::move_axis(b, call.input(3), 2, 1);
  const Value y = in_stft_mode(call, stft_convolutions(call, x, mode), mode);
  if (call.option("expand_dims").flag_or(false)) return {channels_first ? y : ops::move_axis(b, y, 1, 3)};
  if (channels_first) return {ops::reshape(b, ops::move_axis(b, y, 2, 3), {y.size(0), -1, y.size(2)})};
  return {ops::reshape(b, ops::move_axis(b, y, 1, 2), {y.size(0), y.size(2), -1})};
}

WeightCount stft_kernels(const Config& config) {
  const std::string mode = config["mode"].text_or("log");
  return {mode == "real" || mode == "imag" ? size_t{1} : size_t{2}};
}

Signals stft_operation(Call& call) {
  const int64_t length = call.argument(3, {"fft_length"}).integer();
  const Value window =
      centred_window(call, call.argument(4, {"window"}), call.argument(1, {"sequence_length"}).integer(), length);
  const ops::Complex y =
      keras_stft(call, first_operand(call), {window, call.argument(2, {"sequence_stride"}).integer(), length},
                 call.argument(5, {"center"}).flag_or(true));
  return {y.real, y.imaginary};
}

Signals rfft_operation(Call& call) {
  const Value x = first_operand(call);
  const int64_t length = call.argument(1, {"fft_length"}).integer_or(x.size(-1));
  const ops::Complex y = ops::fourier(call.b, {x}, length, length / 2 + 1);
  return {y.real, y.imaginary};
}

Signals extract_sequences_operation(Call& call) {
  return {ops::frames_of(call.b, first_operand(call), call.argument(1, {"sequence_length"}).integer(),
                         call.argument(2, {"sequence_stride"}).integer())};
}

}  // namespace

std::span<const LayerKind> audio_layers() {
  static constexpr LayerKind kinds[] = {
      {"MelSpectrogram", mel_spectrogram_layer},
      {"STFTSpectrogram", stft_spectrogram_layer, Masking::own, stft_kernels},
  };
  return kinds;
}

std::span<const LayerKind> audio_operations() {
  static constexpr LayerKind kinds[] = {
      {"extractsequences", extract_sequences_operation},
      {"rfft", rfft_operation},
      {"stft", stft_operation},
  };
  return kinds;
}

}  // namespace firn::keras
