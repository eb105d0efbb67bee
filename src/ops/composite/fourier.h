// Fourier transforms for importers, all built on ops::Spectrogram. They may be spelt in any way from here on: the
// pass recognize_front_ends joins a transform with the framing, window, magnitude, filter bank and logarithm around it.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// Complex numbers as two float tensors of one shape. `imaginary` may be left out of an argument.
struct Complex {
  Value real;
  Value imaginary;
};

/// From and to one tensor with a last axis of 2.
Complex complex_parts(Builder& b, Value x);
Value interleaved(Builder& b, Complex x);

struct Framing {
  Value window;  // a constant vector, whose size is a frame's
  int64_t hop = 1;
  int64_t length = 1;  // of the transform; at least a frame's
};

struct BinPart {
  int64_t bin = 0;
  bool is_imaginary = false;
  float factor = 1;
};

/// [..., T] -> [..., frames, parts], of a real signal.
Value fourier_parts(Builder& b, Value signal, const Framing& framing, const std::vector<BinPart>& parts);
/// [..., T] -> [..., frames, bins], for the first `bins` of the transform.
Complex short_time_fourier(Builder& b, Complex signal, const Framing& framing, int64_t bins);
/// The first `bins` of the transform along the last axis, which is cut or filled up with zeros to `length`.
Complex fourier(Builder& b, Complex x, int64_t length, int64_t bins);
/// Over the last two axes, with the lower half of the bins along the last.
Complex real_fourier_2d(Builder& b, Value x, int64_t rows, int64_t columns);
Complex inverse_fourier(Builder& b, Complex x, int64_t length);
/// From the lower half of a spectrum to `length` real samples.
Value inverse_real_fourier(Builder& b, Complex x, int64_t length);

Complex product(Builder& b, Complex x, Complex y);
Value squared_magnitude(Builder& b, Complex x);
Value magnitude(Builder& b, Complex x);

/// [..., T] -> [..., frames, size]
Value frames_of(Builder& b, Value signal, int64_t size, int64_t hop);
/// a0 - a1 cos(t) + a2 cos(2t), where t goes once around in `period` samples. Hann's has 0.5, 0.5 and 0.
Value cosine_window(Builder& b, int64_t size, int64_t period, double a0, double a1, double a2 = 0);

}  // namespace firn::ops
