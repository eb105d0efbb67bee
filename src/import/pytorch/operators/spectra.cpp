// Fourier transforms, their windows, and the complex numbers that they give.
#include <cmath>

#include "import/pytorch/operators/table.h"
#include "ops/composite/fourier.h"

namespace firn::pytorch {
namespace {

using ops::Complex;

/// In the order of ATen's numbers for them.
enum class Normalization : uint8_t { none, by_root, by_length };

Complex complex_argument(Call& call, std::string_view name) {
  const Parts parts = call.parts(name);
  return {ops::cast(call.b, parts.value, DType::f32), parts.imaginary};
}

/// A real number gets an imaginary part of zeros.
Complex with_both_parts(Builder& b, Complex x) {
  return {x.real, x.imaginary ? x.imaginary : ops::filled(b, x.real.shape(), 0)};
}

Complex with_axis_moved(Builder& b, Complex x, int64_t from, int64_t to) {
  return {ops::move_axis(b, x.real, from, to), x.imaginary ? ops::move_axis(b, x.imaginary, from, to) : Value()};
}

Complex scaled(Builder& b, Complex x, double factor) {
  if (factor == 1) return x;
  return {ops::mul(b, x.real, factor), x.imaginary ? ops::mul(b, x.imaginary, factor) : Value()};
}

Values as_results(Complex x) { return x.imaginary ? Values{x.real, x.imaginary} : Values{x.real}; }

double factor_for(Normalization normalization, int64_t length) {
  const auto size = static_cast<double>(length);
  return normalization == Normalization::none ? 1
                                              : 1 / (normalization == Normalization::by_root ? std::sqrt(size) : size);
}

enum class Transform : uint8_t { forward, to_half, inverse, from_half };

Complex transformed(Builder& b, Complex x, Transform kind, int64_t axis, int64_t length, Normalization normalization) {
  x = with_axis_moved(b, x, axis, -1);
  const double factor = factor_for(normalization, length);
  if (kind == Transform::forward || kind == Transform::to_half) {
    x = scaled(b, ops::fourier(b, x, length, kind == Transform::forward ? length : length / 2 + 1), factor);
  } else {
    x = kind == Transform::inverse ? ops::inverse_fourier(b, x, length)
                                   : Complex{ops::inverse_real_fourier(b, x, length)};
    if (normalization != Normalization::by_length) x = scaled(b, x, factor * static_cast<double>(length));
  }
  return with_axis_moved(b, x, -1, axis);
}

/// torch.fft's functions of one axis.
template <Transform Kind>
Values named_transform(Call& call) {
  const Complex x = complex_argument(call, "");
  const int64_t axis = call.integer("dim", -1);
  const int64_t size = x.real.size(axis);
  const int64_t length = call.integer("n", Kind == Transform::from_half ? 2 * (size - 1) : size);
  const std::string norm = call.text("norm", "backward");
  const bool is_inverse = Kind == Transform::inverse || Kind == Transform::from_half;
  const Normalization normalization = norm == "ortho"                      ? Normalization::by_root
                                      : (norm == "backward") == is_inverse ? Normalization::by_length
                                                                           : Normalization::none;
  return as_results(transformed(call.b, x, Kind, axis, length, normalization));
}

/// What run_decompositions() makes of all transforms. Only the last of the axes may be halved.
Values core_transform(Call& call) {
  Complex x = complex_argument(call, "");
  const Shape axes = call.integers("dim");
  const int64_t number = call.integer("normalization");
  if (axes.empty() || number < 0 || number > 2) throw call.unsupported("this transform");
  const auto along = [&](Transform kind, int64_t axis, int64_t length) {
    x = transformed(call.b, x, kind, axis, length, static_cast<Normalization>(number));
  };
  const bool to_real = call.has("last_dim_size");
  const Transform whole = to_real || !call.flag("forward", true) ? Transform::inverse : Transform::forward;
  if (!to_real) along(call.flag("onesided") ? Transform::to_half : whole, axes.back(), x.real.size(axes.back()));
  for (size_t i = 0; i + 1 < axes.size(); ++i) along(whole, axes[i], x.real.size(axes[i]));
  if (to_real) along(Transform::from_half, axes.back(), call.integer("last_dim_size"));
  return as_results(x);
}

/// torch.stft pads the signal in Python, before this.
Values short_time_transform(Call& call) {
  Builder& b = call.b;
  const Complex x = complex_argument(call, "");
  const int64_t length = call.integer("n_fft");
  const int64_t size = call.integer("win_length", length);
  const int64_t hop = call.integer("hop_length", length / 4);
  if (size < 1 || size > length || hop < 1) throw error("bad-attribute", "the window or the hop does not fit n_fft");
  const Complex window = call.has("window") ? complex_argument(call, "window") : Complex{ops::filled(b, {size}, 1)};
  if (window.imaginary || window.real.shape() != Shape{size}) throw call.unsupported("this window");
  const int64_t before = (length - size) / 2;
  Value weights = ops::pad(b, window.real, {{before}, {length - size - before}});
  if (call.flag("normalized")) weights = ops::mul(b, weights, factor_for(Normalization::by_root, length));
  const int64_t bins = call.flag("onesided", !x.imaginary) ? length / 2 + 1 : length;
  const Complex y = with_axis_moved(b, ops::short_time_fourier(b, x, {weights, hop, length}, bins), -1, -2);
  return call.flag("return_complex", static_cast<bool>(x.imaginary)) ? as_results(y) : Values{ops::interleaved(b, y)};
}

Values cosine_window(Call& call, double a0, double a1, double a2 = 0) {
  const int64_t size = call.integer("window_length");
  const int64_t period = call.flag("periodic", true) ? size : size - 1;
  return {size == 1 ? ops::filled(call.b, {1}, 1) : ops::cosine_window(call.b, size, period, a0, a1, a2)};
}

Values hann_window(Call& call) { return cosine_window(call, 0.5, 0.5); }
Values blackman_window(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

Values hamming_window(Call& call) {
  const double alpha = call.number("alpha", 0.54);
  return cosine_window(call, alpha, call.number("beta", 0.46));
}

/// `height` gets the distance from the middle, which is 1 at the ends.
template <typename Height>
Values symmetric_window(Call& call, Height height) {
  const int64_t size = call.integer("window_length");
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  Tensor window(Type{DType::f32, {size}});
  double step = 0;
  for (float& value : window.mutable_data<float>()) {
    value = size == 1 ? 1 : static_cast<float>(height(std::abs(2 * step++ / period - 1)));
  }
  return {call.b.constant(window)};
}

Values bartlett_window(Call& call) {
  return symmetric_window(call, [](double distance) { return 1 - distance; });
}

/// The modified Bessel function of order 0, by its series. Not every C++ library has it.
double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; k < 1000 && term > 1e-17 * sum; ++k) sum += term *= x * x / (4.0 * k * k);
  return sum;
}

Values kaiser_window(Call& call) {
  const double beta = call.number("beta", 12);
  return symmetric_window(call, [beta](double d) { return bessel_i0(beta * std::sqrt(1 - d * d)) / bessel_i0(beta); });
}

Values as_pairs(Call& call) { return {ops::interleaved(call.b, complex_argument(call, ""))}; }
Values from_pairs(Call& call) { return as_results(ops::complex_parts(call.b, call.real_self())); }
Values real_part(Call& call) { return {call.parts("").value}; }
Values imaginary_part(Call& call) { return {with_both_parts(call.b, complex_argument(call, "")).imaginary}; }

Values from_parts(Call& call) {
  const Value real = call.real("real");
  const Value imaginary = call.real("imag");
  const Shape shape = ops::add(call.b, real, imaginary).shape();
  return {ops::broadcast_to(call.b, real, shape), ops::broadcast_to(call.b, imaginary, shape)};
}

Values conjugated(Call& call) {
  const Parts x = call.parts("");
  return x.imaginary ? Values{x.value, ops::unary(call.b, UnaryKind::neg, x.imaginary)} : Values{x.value};
}

Values phase_angle(Call& call) {
  const Complex x = with_both_parts(call.b, complex_argument(call, ""));
  return {ops::binary(call.b, BinaryKind::atan2, x.imaginary, x.real)};
}

}  // namespace

bool has_complex_operand(Call& call) {
  const auto is_complex = [&](std::string_view name) { return call[name].is_tensor() && call.parts(name).imaginary; };
  return is_complex("") || is_complex("other") || is_complex("exponent");
}

Values complex_arithmetic(Call& call, BinaryKind kind) {
  Builder& b = call.b;
  const auto operand = [&](std::string_view name) {
    return call[name].is_tensor() ? complex_argument(call, name) : Complex{call.real(name)};
  };
  Complex x = operand("");
  if (kind == BinaryKind::pow) {
    const double exponent = call["exponent"].is_tensor() ? 0 : call.number("exponent", 2);
    if (exponent != 1 && exponent != 2) throw call.unsupported("a power of complex numbers other than their square");
    return as_results(exponent == 1 ? x : ops::product(b, x, x));
  }
  Complex y = operand("other");
  if (kind == BinaryKind::mul && !x.imaginary) std::swap(x, y);
  x = with_both_parts(b, x);
  if (kind == BinaryKind::add || kind == BinaryKind::sub) {
    y = scaled(b, with_both_parts(b, y), call.number("alpha", 1));
    return {ops::binary(b, kind, x.real, y.real), ops::binary(b, kind, x.imaginary, y.imaginary)};
  }
  if (y.imaginary && kind == BinaryKind::mul) return as_results(ops::product(b, x, y));
  if (y.imaginary) {
    x = ops::product(b, x, {y.real, ops::unary(b, UnaryKind::neg, y.imaginary)});
    y = {ops::squared_magnitude(b, y)};
  }
  return {ops::binary(b, kind, x.real, y.real), ops::binary(b, kind, x.imaginary, y.real)};
}

std::span<const OperatorKind> spectrum_operators() {
  constexpr Complexes kWhole = Complexes::whole;
  using enum Sharing;
  static constexpr OperatorKind kinds[] = {
      {"stft", short_time_transform, none, kWhole},
      {"fft_fft", named_transform<Transform::forward>, none, kWhole},
      {"fft_rfft", named_transform<Transform::to_half>, none, kWhole},
      {"fft_ifft", named_transform<Transform::inverse>, none, kWhole},
      {"fft_irfft", named_transform<Transform::from_half>, none, kWhole},
      {"_fft_r2c _fft_c2c _fft_c2r", core_transform, none, kWhole},
      {"hann_window", hann_window},
      {"hamming_window", hamming_window},
      {"blackman_window", blackman_window},
      {"bartlett_window", bartlett_window},
      {"kaiser_window", kaiser_window},
      {"view_as_real", as_pairs, view, kWhole},
      {"view_as_complex", from_pairs, view, kWhole},
      {"real", real_part, view, kWhole},
      {"imag", imaginary_part, view, kWhole},
      {"conj _conj", conjugated, view, kWhole},
      {"conj_physical _conj_physical", conjugated, none, kWhole},
      {"complex", from_parts, none, kWhole},
      {"angle", phase_angle, none, kWhole},
  };
  return kinds;
}

}  // namespace firn::pytorch
