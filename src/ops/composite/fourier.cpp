#include "ops/composite/fourier.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "ops/build.h"
#include "ops/composite/spectrogram.h"
#include "support/limits.h"

namespace firn::ops {
namespace {

Shape with_last_axes(const Shape& shape, std::initializer_list<int64_t> last) {
  Shape result(shape.begin(), shape.end() - 1);
  result.insert(result.end(), last);
  return result;
}

void expect_transform_length(int64_t length) {
  if (length < 1 || length > limits::kTensorBytes / 16) {
    throw error("bad-attribute", "a Fourier transform cannot have {} points", length);
  }
}

Complex real_short_time_fourier(Builder& b, Value signal, const Framing& framing, int64_t bins) {
  std::vector<BinPart> parts;
  for (int64_t i = 0; i < 2 * bins; ++i) parts.push_back({i / 2, i % 2 == 1});
  const Value y = fourier_parts(b, signal, framing, parts);
  return complex_parts(b, reshape(b, y, with_last_axes(y.shape(), {bins, 2})));
}

/// The tensor of pairs of which `part` is element `index` of each; else no value.
Value pairs_behind(Value part, int64_t index) {
  while (part.made_by<Reshape>() != nullptr) part = part.producer()->inputs[0];
  const auto* cut = part.made_by<Slice>();
  if (cut == nullptr || part.rank() == 0) return {};
  const Value pairs = part.producer()->inputs[0];
  const bool fits = pairs.size(-1) == 2 && cut->sizes == with_last_axes(pairs.shape(), {1}) &&
                    cut->starts.back() == index && std::ranges::min(cut->steps) > 0;
  return fits ? pairs : Value();
}

Complex each_part(Complex x, const std::function<Value(Value)>& work) {
  return {work(x.real), x.imaginary ? work(x.imaginary) : Value()};
}

}  // namespace

Complex complex_parts(Builder& b, Value x) {
  if (x.rank() == 0 || x.size(-1) != 2 || !x.type().is_float()) {
    throw error("bad-shape", "{} does not hold complex numbers", to_string(x.type()));
  }
  const auto* joined = x.made_by<Concat>();
  if (joined != nullptr && joined->axis == x.rank() - 1 && x.producer()->inputs[0].size(-1) == 1 &&
      x.producer()->inputs.size() == 2) {
    return {squeeze(b, x.producer()->inputs[0], {-1}), squeeze(b, x.producer()->inputs[1], {-1})};
  }
  return {take(b, x, -1, 0), take(b, x, -1, 1)};
}

Value interleaved(Builder& b, Complex x) {
  if (const Value pairs = pairs_behind(x.real, 0); pairs && x.imaginary && pairs == pairs_behind(x.imaginary, 1)) {
    Shape shape = x.real.shape();
    shape.push_back(2);
    return reshape(b, pairs, shape);
  }
  return stack(b, {x.real, x.imaginary ? x.imaginary : filled(b, x.real.shape(), 0)}, -1);
}

Value fourier_parts(Builder& b, Value signal, const Framing& framing, const std::vector<BinPart>& parts) {
  // Another length is every second or fourth bin of a longer transform.
  const int64_t spread = 4 / std::gcd(framing.length, 4);
  const Spectrogram op{spread * framing.length, framing.hop};
  const Value spectrum = b.add(op, {reshape(b, signal, {-1, signal.size(-1)}), framing.window});
  std::vector<int64_t> indices;
  std::vector<float> factors;
  for (const BinPart& part : parts) {
    // The upper half mirrors the lower.
    indices.push_back(2 * spread * std::min(part.bin, framing.length - part.bin) + (part.is_imaginary ? 1 : 0));
    factors.push_back(part.is_imaginary && 2 * part.bin > framing.length ? -part.factor : part.factor);
  }
  const int64_t count = std::ssize(parts);
  Value y = gather(b, reshape(b, spectrum, {spectrum.size(0), -1, 2 * op.bins()}),
                   int_constant(b, {count}, indices, DType::i32), 2);
  y = reshape(b, y, with_last_axes(signal.shape(), {spectrum.size(1), count}));
  return std::ranges::count(factors, 1) == count ? y : mul(b, y, b.constant(Tensor::from_floats({count}, factors)));
}

Complex short_time_fourier(Builder& b, Complex signal, const Framing& framing, int64_t bins) {
  expect_transform_length(framing.length);
  const int64_t size = require_constant(framing.window, "the window").count();
  if (!signal.real.type().is_float() || signal.real.type().count() == 0 || signal.real.size(-1) < size ||
      size > framing.length) {
    throw error("bad-shape", "cannot take frames of {} samples from {} for a transform of {} points", size,
                to_string(signal.real.type()), framing.length)
        .help("give the model a float input of at least one frame, with --shape");
  }
  const Complex first = real_short_time_fourier(b, signal.real, framing, bins);
  if (!signal.imaginary) return first;
  const Complex second = real_short_time_fourier(b, signal.imaginary, framing, bins);
  return {sub(b, first.real, second.imaginary), add(b, first.imaginary, second.real)};
}

Complex fourier(Builder& b, Complex x, int64_t length, int64_t bins) {
  expect_transform_length(length);
  x = each_part(x, [&](Value part) { return slice(b, part, -1, 0, length); });
  const int64_t size = x.real.size(-1);
  return each_part(short_time_fourier(b, x, {filled(b, {size}, 1), size, length}, bins),
                   [&](Value part) { return squeeze(b, part, {-2}); });
}

Complex real_fourier_2d(Builder& b, Value x, int64_t rows, int64_t columns) {
  expect_transform_length(rows);
  const Complex along_rows = fourier(b, {slice(b, x, -2, 0, rows)}, columns, columns / 2 + 1);
  if (rows == 1) return along_rows;
  const auto turned = [&](Value part) { return move_axis(b, part, -1, -2); };
  return each_part(fourier(b, each_part(along_rows, turned), rows, rows), turned);
}

Complex inverse_fourier(Builder& b, Complex x, int64_t length) {
  if (x.imaginary) x.imaginary = mul(b, x.imaginary, -1.0);
  const Complex conjugate = fourier(b, x, length, length);
  const double share = 1 / static_cast<double>(length);
  return {mul(b, conjugate.real, share), mul(b, conjugate.imaginary, -share)};
}

Value inverse_real_fourier(Builder& b, Complex x, int64_t length) {
  expect_transform_length(length);
  // A bin also stands for its mirror image.
  std::vector<float> copies;
  for (int64_t bin = 0; bin < std::min(length / 2 + 1, x.real.size(-1)); ++bin) {
    copies.push_back(bin == 0 || 2 * bin == length ? 1 : 2);
  }
  const Value weights = b.constant(Tensor::from_floats({std::ssize(copies)}, copies));
  const auto weighted = [&](Value part) { return mul(b, slice(b, part, -1, 0, weights.size(0)), weights); };
  return inverse_fourier(b, each_part(x, weighted), length).real;
}

Complex product(Builder& b, Complex x, Complex y) {
  const Value reals = mul(b, x.real, y.real);
  const Value real = sub(b, reals, mul(b, x.imaginary, y.imaginary));
  const Value mixed = mul(b, x.real, y.imaginary);
  return {real, add(b, mixed, mul(b, x.imaginary, y.real))};
}

Value squared_magnitude(Builder& b, Complex x) {
  const Value real_square = mul(b, x.real, x.real);
  return add(b, real_square, mul(b, x.imaginary, x.imaginary));
}

Value magnitude(Builder& b, Complex x) { return unary(b, Unary::Kind::sqrt, squared_magnitude(b, x)); }

Value frames_of(Builder& b, Value signal, int64_t size, int64_t hop) {
  const int64_t count = WindowAxis{size, hop}.output_size(signal.size(-1));
  // Frames are made of whole blocks, so there is an index for each block and not for each sample.
  const int64_t block = count == 1 ? size : std::gcd(size, hop);
  const int64_t blocks = ((count - 1) * hop + size) / block;
  std::vector<int64_t> indices(element_count({count, size / block}));
  for (int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = i / (size / block) * hop / block + i % (size / block);
  const Value cut = reshape(b, slice(b, signal, -1, 0, blocks * block), {-1, blocks, block});
  return reshape(b, gather(b, cut, int_constant(b, {std::ssize(indices)}, indices, DType::i32), 1),
                 with_last_axes(signal.shape(), {count, size}));
}

Value cosine_window(Builder& b, int64_t size, int64_t period, double a0, double a1, double a2) {
  Tensor window(Type{DType::f32, {size}});
  double step = 0;
  for (float& value : window.mutable_data<float>()) {
    const double t = 2 * std::numbers::pi * step++ / static_cast<double>(period);
    value = static_cast<float>(a0 - a1 * std::cos(t) + a2 * std::cos(2 * t));
  }
  return b.constant(window);
}

}  // namespace firn::ops
