// A real FFT that rounds where TFLM's does, which is KISS FFT 1.3.0: in fixed point, each stage first divides by its
// radix, and each product is rounded to the samples' width.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/detail/checks.h"
#include "ops/tflm_signal.h"

namespace firn::ops::tflm_signal {
namespace {

/// A sample: a float, or a fraction in an integer whose sums wrap.
template <typename T>
struct Sample {
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  using Wide = std::conditional_t<kIsFloat, float, int64_t>;

  T value = 0;

  static Sample of(Wide exact) { return {static_cast<T>(exact)}; }
  static Sample of_product(Wide exact) {
    if constexpr (kIsFloat) {
      return of(exact);
    } else {
      constexpr int kBits = std::numeric_limits<T>::digits;
      return of((exact + (Wide{1} << (kBits - 1))) >> kBits);
    }
  }
  [[nodiscard]] Wide wide() const { return value; }
  Sample operator+(Sample other) const { return of(wide() + other.wide()); }
  Sample operator-(Sample other) const { return of(wide() - other.wide()); }
  Sample operator-() const { return of(-wide()); }
  Sample operator*(Sample other) const { return of_product(wide() * other.wide()); }
  /// Floats have the range to do without.
  [[nodiscard]] Sample divided(int64_t radix) const {
    return kIsFloat ? *this : *this * of(std::numeric_limits<T>::max() / static_cast<Wide>(radix));
  }
  /// 16-bit sums are halved before they wrap, and 32-bit ones after.
  [[nodiscard]] static Sample half(Wide sum) {
    if constexpr (kIsFloat) {
      return of(sum / 2);
    } else {
      return of(static_cast<int32_t>(sum) >> 1);
    }
  }
};

template <typename T>
struct Phasor {
  Sample<T> re;
  Sample<T> im;

  Phasor operator+(Phasor other) const { return {re + other.re, im + other.im}; }
  Phasor operator-(Phasor other) const { return {re - other.re, im - other.im}; }
  Phasor operator*(Sample<T> factor) const { return {re * factor, im * factor}; }
  Phasor operator*(Phasor other) const {
    return {Sample<T>::of_product(re.wide() * other.re.wide() - im.wide() * other.im.wide()),
            Sample<T>::of_product(re.wide() * other.im.wide() + im.wide() * other.re.wide())};
  }
  [[nodiscard]] Phasor times_i() const { return {-im, re}; }
  [[nodiscard]] Phasor conjugate() const { return {re, -im}; }
  [[nodiscard]] Phasor divided(int64_t radix) const { return {re.divided(radix), im.divided(radix)}; }
};

template <typename T>
class RealTransform {
 public:
  explicit RealTransform(const Fft& op, DType dtype)
      : plan_(op.plan(dtype)), size_(op.length / 2), inverse_(op.inverse) {}

  void run(const Tensor& input, Tensor& output) {
    const int64_t width = input.shape().back();
    T* out = output.mutable_data<T>().data();
    for (int64_t start = 0; start < input.count(); start += width) {
      const std::span<const T> row = input.data<T>().subspan(start, width);
      for (const Point point : inverse_ ? signal_of(row) : spectrum_of(row)) {
        for (const T part : {point.re.value, point.im.value}) {
          *out++ = Sample<T>::kIsFloat && inverse_ ? static_cast<T>(part / static_cast<T>(2 * size_)) : part;
        }
      }
    }
  }

 private:
  using Point = Phasor<T>;
  using Points = std::vector<Point>;

  /// Zeros follow the values.
  static Point pair_at(std::span<const T> values, int64_t i) {
    const auto at = [&](int64_t k) { return Sample<T>{k < std::ssize(values) ? values[k] : T{}}; };
    return {at(2 * i), at(2 * i + 1)};
  }
  [[nodiscard]] Point twiddle(int64_t i) const { return pair_at(plan_.twiddles.data<T>(), i); }

  [[nodiscard]] std::array<Point, 5> butterfly(const std::array<Point, 5>& v, int64_t radix) const {
    if (radix == 2) return {v[0] + v[1], v[0] - v[1]};
    if (radix == 4) {
      const Point odd = (inverse_ ? v[1] - v[3] : v[3] - v[1]).times_i();
      return {v[0] + v[2] + (v[1] + v[3]), v[0] - v[2] + odd, v[0] + v[2] - (v[1] + v[3]), v[0] - v[2] - odd};
    }
    const Point root = twiddle(size_ / radix);
    if (radix == 3) {
      const Point sum = v[1] + v[2];
      const Point middle = v[0] - Point{Sample<T>::half(sum.re.wide()), Sample<T>::half(sum.im.wide())};
      const Point side = ((v[1] - v[2]) * root.im).times_i();
      return {v[0] + sum, middle + side, middle - side};
    }
    const Point square = twiddle(2 * size_ / radix);
    const Point outer = v[1] + v[4];
    const Point inner = v[2] + v[3];
    const Point near = v[0] + outer * root.re + inner * square.re;
    const Point far = v[0] + outer * square.re + inner * root.re;
    const Point near_side = ((v[1] - v[4]) * root.im + (v[2] - v[3]) * square.im).times_i();
    const Point far_side = ((v[1] - v[4]) * square.im - (v[2] - v[3]) * root.im).times_i();
    return {v[0] + (outer + inner), near + near_side, far + far_side, far - far_side, near - near_side};
  }

  void run_stages(Points& x) const {
    int64_t span = 1;
    for (auto radix = plan_.radices.rbegin(); radix != plan_.radices.rend(); span *= *radix++) {
      const int64_t blocks = size_ / (span * *radix);
      for (int64_t i = 0; i < blocks * span; ++i) {
        Point* first = &x[i / span * span * *radix + i % span];
        std::array<Point, 5> v = {first->divided(*radix)};
        for (int64_t q = 1; q < *radix; ++q) v[q] = first[q * span].divided(*radix) * twiddle(q * (i % span) * blocks);
        v = butterfly(v, *radix);
        for (int64_t q = 0; q < *radix; ++q) first[q * span] = v[q];
      }
    }
  }

  /// The transforms of the even and of the odd samples at k, from the points at k and opposite it.
  [[nodiscard]] std::pair<Point, Point> halves(Point here, Point opposite, int64_t k) const {
    const Point a = here.divided(2);
    const Point b = opposite.conjugate().divided(2);
    return {a + b, (a - b) * pair_at(plan_.split_twiddles.data<T>(), k - 1)};
  }

  [[nodiscard]] Points spectrum_of(std::span<const T> signal) const {
    Points x(size_ + 1);
    for (int64_t i = 0; i < size_; ++i) x[plan_.places[i]] = pair_at(signal, i);
    run_stages(x);
    const Point mean = x[0].divided(2);
    x[0] = {mean.re + mean.im, {}};
    x[size_] = {mean.re - mean.im, {}};
    for (int64_t k = 1; k <= size_ / 2; ++k) {
      const auto [even, odd] = halves(x[k], x[size_ - k], k);
      x[k] = {Sample<T>::half(even.re.wide() + odd.re.wide()), Sample<T>::half(even.im.wide() + odd.im.wide())};
      x[size_ - k] = {Sample<T>::half(even.re.wide() - odd.re.wide()), Sample<T>::half(odd.im.wide() - even.im.wide())};
    }
    return x;
  }

  [[nodiscard]] Points signal_of(std::span<const T> spectrum) const {
    Points x(size_);
    const Sample<T> first = pair_at(spectrum, 0).re;
    const Sample<T> last = pair_at(spectrum, size_).re;
    x[0] = Point{first + last, first - last}.divided(2);
    for (int64_t k = 1; k <= size_ / 2; ++k) {
      const auto [even, odd] = halves(pair_at(spectrum, k), pair_at(spectrum, size_ - k), k);
      x[plan_.places[k]] = even + odd;
      x[plan_.places[size_ - k]] = (even - odd).conjugate();
    }
    run_stages(x);
    return x;
  }

  Fft::Plan plan_;
  int64_t size_;  // in complex points
  bool inverse_;
};

/// Leaves in `size` its prime factors above 5.
std::vector<int64_t> radices_of(int64_t& size) {
  std::vector<int64_t> radices;
  for (const int64_t radix : {4, 2, 3, 5}) {
    for (; size % radix == 0; size /= radix) radices.push_back(radix);
  }
  return radices;
}

Tensor unit_phasors(const std::vector<double>& angles, DType dtype) {
  std::vector<double> parts;
  for (const double angle : angles) parts.insert(parts.end(), {std::cos(angle), std::sin(angle)});
  if (dtype == DType::f32) return Tensor::from_floats({std::ssize(parts)}, {parts.begin(), parts.end()});
  for (double& part : parts) part = std::floor(0.5 + static_cast<double>(range_of(dtype).second) * part);
  return Tensor::from_ints({dtype, {std::ssize(parts)}}, {parts.begin(), parts.end()});
}

}  // namespace

std::string Fft::attributes() const { return fmt::format("{}{}", length, inverse ? " inverse" : ""); }

Fft::Plan Fft::plan(DType dtype) const {
  const int64_t size = length / 2;
  int64_t rest = size;
  Plan plan{radices_of(rest)};
  std::vector<double> angles;
  std::vector<double> split_angles;
  const double half_turn = inverse ? std::numbers::pi : -std::numbers::pi;
  for (int64_t i = 0; i < size; ++i) {
    // The digits of the index, in the opposite order.
    int64_t place = 0;
    int64_t digits = i;
    for (const int64_t radix : plan.radices) place = place * radix + std::exchange(digits, digits / radix) % radix;
    plan.places.push_back(place);
    angles.push_back(2 * half_turn * static_cast<double>(i) / static_cast<double>(size));
    if (i < size / 2)
      split_angles.push_back(half_turn * (static_cast<double>(i + 1) / static_cast<double>(size) + 0.5));
  }
  plan.twiddles = unit_phasors(angles, dtype);
  plan.split_twiddles = unit_phasors(split_angles, dtype);
  return plan;
}

Type Fft::infer(Types inputs) const {
  constexpr int64_t kLongest = 65536;  // so that a place fits int16
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  if (input.is_quantized() || (!input.is_float() && input.dtype != DType::i16 && input.dtype != DType::i32)) {
    throw unsupported_type(kName, input);
  }
  expect_min_rank(kName, "input", input, 1);
  expect_not_empty(kName, "input", input);
  int64_t rest = std::max<int64_t>(length / 2, 1);
  radices_of(rest);
  if (length < 4 || length > kLongest || length % 2 != 0 || rest != 1) {
    throw error("bad-attribute", "TFLM has no FFT of length {}", length)
        .help("use an even length from 4 to 65,536 with no prime factor above 5");
  }
  if (inverse ? input.shape.back() != length + 2 : input.shape.back() > length) {
    throw error("bad-shape", "rows of {} values do not fit an FFT of length {}", input.shape.back(), length);
  }
  Shape shape = input.shape;
  shape.back() = inverse ? length : length + 2;
  return {input.dtype, shape};
}

void Fft::evaluate(Tensors inputs, Tensor& output) const {
  if (output.dtype() == DType::f32) return RealTransform<float>(*this, DType::f32).run(inputs[0], output);
  if (output.dtype() == DType::i16) return RealTransform<int16_t>(*this, DType::i16).run(inputs[0], output);
  RealTransform<int32_t>(*this, DType::i32).run(inputs[0], output);
}

}  // namespace firn::ops::tflm_signal
