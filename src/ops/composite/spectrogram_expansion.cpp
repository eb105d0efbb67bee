// A transform of N = P Q points is Q transforms of P points, a rotation of each result, and P transforms of Q
// points. As matrices those take about N floats each, where the whole transform would take N squared.
#include <cmath>
#include <numbers>

#include "ir/loop.h"
#include "ops/build.h"
#include "ops/composite/fourier.h"
#include "ops/composite/spectrogram.h"

namespace firn::ops {
namespace {

/// Where the result is 0, each C library gives other noise.
float cleaned(double x) { return std::abs(x) < 1e-12 ? 0 : static_cast<float>(x); }

/// The real and the imaginary part of exp(-2 pi i row column / period).
std::pair<Value, Value> roots_of_unity(Builder& b, int64_t rows, int64_t columns, int64_t period) {
  std::vector<float> real;
  std::vector<float> imaginary;
  for (int64_t i = 0; i < element_count({rows, columns}); ++i) {
    const double turns = static_cast<double>(i / columns * (i % columns) % period) / static_cast<double>(period);
    real.push_back(cleaned(std::cos(2 * std::numbers::pi * turns)));
    imaginary.push_back(cleaned(-std::sin(2 * std::numbers::pi * turns)));
  }
  return {b.constant(Tensor::from_floats({rows, columns}, real)),
          b.constant(Tensor::from_floats({rows, columns}, imaginary))};
}

/// [R, N] -> [R, N / 2 + 1, 2]
Value transform_by_matrices(Builder& b, Value frames) {
  const int64_t rows = frames.size(0);
  const int64_t length = frames.size(1);
  auto q = static_cast<int64_t>(std::sqrt(length));
  while (length % q != 0) --q;
  const int64_t p = length / q;

  const Value columns = transpose(b, reshape(b, frames, {rows, p, q}), {0, 2, 1});
  const auto [first_real, first_imaginary] = roots_of_unity(b, p, p, p);
  const Value real = dense(b, columns, first_real, {});
  const Value imaginary = dense(b, columns, first_imaginary, {});
  const auto [cosines, sines] = roots_of_unity(b, q, p, length);
  const Complex turned = product(b, {real, imaginary}, {cosines, sines});
  const Value rotated = concat(b, {turned.real, turned.imaginary}, 1);
  // Bin k is at (k % P, k / P), and only the lower half is wanted.
  const auto [second_real, second_imaginary] = roots_of_unity(b, q / 2 + 1, q, q);
  const Value second = stack(
      b, {concat(b, {second_real, mul(b, second_imaginary, -1.0)}, 1), concat(b, {second_imaginary, second_real}, 1)},
      1);
  const Value bins = dense(b, transpose(b, rotated, {0, 2, 1}), reshape(b, second, {-1, 2 * q}), {});
  const Value ordered = transpose(b, reshape(b, bins, {rows, p, -1, 2}), {0, 2, 1, 3});
  return slice(b, reshape(b, ordered, {rows, -1, 2}), 1, 0, length / 2 + 1);
}

/// From [R, L] frames to the operator's result. `constants` are the node's inputs.
Value spectra_of_frames(Builder& b, const Spectrogram& op, Value frames, const Values& constants) {
  if (!frames.type().is_float()) {
    frames = frames.type().is_quantized() ? convert(b, frames, {}) : cast(b, frames, DType::f32);
  }
  const Value windowed = mul(b, frames, b.constant(*constants[1].constant()));
  Value x = transform_by_matrices(b, pad(b, windowed, {{0, 0}, {0, op.length - frames.size(1)}}));
  if (op.kind == Spectrogram::Kind::complex) return x;
  x = reduce(b, Reduce::Kind::sum, mul(b, x, x), {2}, false);
  if (op.kind == Spectrogram::Kind::magnitude) x = unary(b, Unary::Kind::sqrt, x);
  if (constants.size() == 3) x = dense(b, x, b.constant(*constants[2].constant()), {});
  if (op.logarithm) {
    if (op.logarithm->offset != 0) x = add(b, x, op.logarithm->offset);
    x = unary(b, Unary::Kind::log, op.logarithm->floor > 0 ? clamp(b, x, op.logarithm->floor, INFINITY) : x);
  }
  return convert(b, x, op.result);
}

}  // namespace

Value Spectrogram::expand(Builder& b, const Values& inputs) const {
  const Shape shape = infer(types_of(inputs)).shape;
  const int64_t size = inputs[1].size(0);
  const Value framed = frames_of(b, inputs[0], size, hop);
  const int64_t rows = shape[0] * shape[1];
  if (rows == 1) return reshape(b, spectra_of_frames(b, *this, reshape(b, framed, {1, size}), inputs), shape);
  // One frame at a time, since each step between holds several floats for each sample.
  Builder body;
  body.set_origin(b.origin());
  body.output("", spectra_of_frames(body, *this, body.input("frame", framed.type().with_shape({1, size})), inputs));
  return reshape(b, b.add(Loop{body.finish(), rows, 0, 1}, {reshape(b, framed, {rows, 1, size})}), shape);
}

}  // namespace firn::ops
