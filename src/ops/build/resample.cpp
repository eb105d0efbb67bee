#include "ops/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/float_math.h"

namespace firn::ops {
namespace {

using FilterKind = ResampleFilter::Kind;

/// For one tap of the filter: the input cell and the weight of each output cell.
struct FilterTap {
  std::vector<int64_t> cells;
  std::vector<float> weights;
};

/// Beyond this distance the weight is zero.
float filter_radius(FilterKind kind) {
  if (kind == FilterKind::lanczos3) return 3;
  if (kind == FilterKind::lanczos5) return 5;
  if (kind == FilterKind::gaussian) return 1.5F;
  return kind == FilterKind::cubic || kind == FilterKind::mitchell ? 2 : 1;
}

float filter_weight(const ResampleFilter& filter, float offset, float width) {
  if (filter.kind == FilterKind::area) {
    return std::max(std::min(offset + 0.5F, width / 2) - std::max(offset - 0.5F, -width / 2), 0.0F);
  }
  const float d = std::abs(offset) / width;
  const float a = filter.cubic_a;
  const float radius = filter_radius(filter.kind);
  if (d >= radius) return 0;
  switch (filter.kind) {
    case FilterKind::cubic:
      return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
    case FilterKind::mitchell:
      return (d < 1 ? (21 * d - 36) * d * d + 16 : ((36 - 7 * d) * d - 60) * d + 32) / 18;
    case FilterKind::gaussian:
      return float_math::exp(-2 * d * d);
    case FilterKind::lanczos3:
    case FilterKind::lanczos5: {
      const float angle = std::numbers::pi_v<float> * d;
      return d <= 1e-3F ? 1 : radius * float_math::sin(angle) * float_math::sin(angle / radius) / (angle * angle);
    }
    default:
      return 1 - d;
  }
}

std::vector<FilterTap> filter_taps(const ResampleFilter& filter, const ResampledAxis& axis, int64_t input) {
  const bool nearest = filter.kind == FilterKind::nearest;
  const int64_t reach = saturate_to_int64(std::ceil(filter_radius(filter.kind) * axis.width));
  const int64_t count = nearest ? 1 : element_count({2, reach});
  const int64_t output = std::ssize(axis.places);
  validate({DType::i64, {count, output, 2}});
  std::vector<FilterTap> taps(count);
  for (const float place : axis.places) {
    int64_t cell = saturate_to_int64(nearest ? place : std::floor(place) + 1 - static_cast<float>(reach));
    float total = 0;
    for (FilterTap& tap : taps) {
      const bool excluded = filter.exclude_outside && (cell < 0 || cell >= input);
      const float offset = static_cast<float>(cell) - place;
      tap.weights.push_back(nearest ? 1 : excluded ? 0 : filter_weight(filter, offset, axis.width));
      tap.cells.push_back(std::clamp<int64_t>(cell++, 0, input - 1));
      total += tap.weights.back();
    }
    for (FilterTap& tap : taps) tap.weights.back() /= total;
  }
  std::erase_if(taps, [&](const FilterTap& tap) { return std::ranges::count(tap.weights, 0.0F) == output; });
  return taps;
}

Value resample_axis(Builder& b, Value x, const ResampleFilter& filter, int64_t index, const ResampledAxis& axis) {
  const std::vector<FilterTap> taps = filter_taps(filter, axis, x.size(index));
  Shape along(x.rank() - index, 1);
  along[0] = std::ssize(axis.places);
  Value sum;
  for (const FilterTap& tap : taps) {
    Value term = gather(b, x, int_constant(b, {along[0]}, tap.cells), index);
    if (taps.size() > 1) term = mul(b, term, b.constant(Tensor::from_floats(along, tap.weights)));
    sum = sum ? add(b, sum, term) : term;
  }
  return sum;
}

/// Nearest and linear sampling of the ramp 0, 1, 2, ... gives the places that are sampled, so it tells them apart.
bool samples_alike(Resize resize, const ResampleFilter& filter, const ResampledAxis& axis, int64_t input) {
  if (axis.width != 1) return false;
  Builder b;
  std::vector<float> cells(input);
  std::iota(cells.begin(), cells.end(), 0.0F);
  const Value ramp = b.constant(Tensor::from_floats({1, 1, input, 1}, cells));
  resize.height = 1;
  resize.width = std::ssize(axis.places);
  const float tolerance = std::min(0.25F, 1e-6F * static_cast<float>(input));
  return std::ranges::equal(b.add(resize, {ramp}).constant()->data<float>(),
                            resample_axis(b, ramp, filter, 2, axis).constant()->data<float>(),
                            [&](float got, float wanted) { return std::abs(got - wanted) <= tolerance; });
}

/// Axes 1 and 2 of `image` through the IR's Resize, if one of its forms fits. A null axis stays as it is.
std::optional<Value> as_resize(Builder& b, Value image, const ResampleFilter& filter, const ResampledAxis* y,
                               const ResampledAxis* x) {
  const auto kind = filter.kind == FilterKind::nearest ? Resize::Kind::nearest : Resize::Kind::bilinear;
  const auto size = [&](const ResampledAxis* axis, int64_t index) {
    return axis != nullptr ? std::ssize(axis->places) : image.size(index);
  };
  for (const auto& [corners, half_pixel] : {std::pair{false, false}, {false, true}, {true, false}}) {
    const Resize resize{kind, size(y, 1), size(x, 2), corners, half_pixel};
    if ((y == nullptr || samples_alike(resize, filter, *y, image.size(1))) &&
        (x == nullptr || samples_alike(resize, filter, *x, image.size(2)))) {
      return b.add(resize, {image});
    }
  }
  return std::nullopt;
}

/// A sequence or an image with the channels first, or an image with them last.
std::optional<Value> resample_image(Builder& b, Value x, const ResampleFilter& filter,
                                    const std::map<int64_t, ResampledAxis>& axes) {
  const auto along = [&](int64_t index) { return axes.contains(index) ? &axes.at(index) : nullptr; };
  if (!x.type().is_float() || filter.kind > FilterKind::linear || axes.contains(0)) return std::nullopt;
  if (x.rank() == 4 && axes.contains(1) && !axes.contains(3)) return as_resize(b, x, filter, along(1), along(2));
  if (axes.contains(1) || (x.rank() != 3 && x.rank() != 4)) return std::nullopt;
  const bool is_sequence = x.rank() == 3;
  const Value last = move_axis(b, x, 1, -1);
  const std::optional<Value> resized = is_sequence ? as_resize(b, unsqueeze(b, last, {1}), filter, nullptr, along(2))
                                                   : as_resize(b, last, filter, along(2), along(3));
  if (!resized) return std::nullopt;
  return move_axis(b, is_sequence ? squeeze(b, *resized, {1}) : *resized, -1, 1);
}

}  // namespace

Value resample(Builder& b, Value x, const ResampleFilter& filter, const std::map<int64_t, ResampledAxis>& axes) {
  if (axes.empty()) return x;
  for (const auto& [index, axis] : axes) {
    if (x.size(index) < 1 || axis.places.empty()) throw error("bad-shape", "cannot resize from or to a size of 0");
  }
  if (const std::optional<Value> whole = resample_image(b, x, filter, axes)) return *whole;
  for (const auto& [index, axis] : axes) x = resample_axis(b, x, filter, index, axis);
  return x;
}

std::optional<Value> resize_as_tensorflow(Builder& b, Value image, int64_t height, int64_t width,
                                          std::string_view method, bool antialias) {
  static const std::map<std::string_view, FilterKind> kKinds = {
      {"nearest", FilterKind::nearest},        {"bilinear", FilterKind::linear},   {"bicubic", FilterKind::cubic},
      {"mitchellcubic", FilterKind::mitchell}, {"gaussian", FilterKind::gaussian}, {"lanczos3", FilterKind::lanczos3},
      {"lanczos5", FilterKind::lanczos5},      {"area", FilterKind::area}};
  if (!kKinds.contains(method)) return std::nullopt;
  const FilterKind kind = kKinds.at(method);
  validate(image.type().with_shape({image.size(0), height, width, image.size(3)}));
  const bool shrinks = height < image.size(1) || width < image.size(2);
  if (kind == FilterKind::nearest || (kind == FilterKind::linear && !(antialias && shrinks))) {
    const auto plain = kind == FilterKind::nearest ? Resize::Kind::nearest : Resize::Kind::bilinear;
    return b.add(Resize{.kind = plain, .height = height, .width = width, .half_pixel = true}, {image});
  }
  std::map<int64_t, ResampledAxis> axes;
  for (const auto& [index, output] : {std::pair<int64_t, int64_t>{1, height}, {2, width}}) {
    const float step = static_cast<float>(image.size(index)) / static_cast<float>(output);
    ResampledAxis& axis = axes[index];
    axis.width = kind == FilterKind::area ? step : antialias ? std::max(step, 1.0F) : 1;
    for (int64_t i = 0; i < output; ++i) {
      const float place = (static_cast<float>(i) + 0.5F) * step - 0.5F;
      // ResizeBicubic looks its weights up in a table of 1024 fractions.
      axis.places.push_back(kind == FilterKind::cubic && !antialias ? std::nearbyint(place * 1024) / 1024 : place);
    }
  }
  return resample(b, image, {kind, -0.5F, true}, axes);
}

}  // namespace firn::ops
