// interpolate() and grid_sample().
#include <algorithm>
#include <cmath>

#include "import/pytorch/operators/table.h"
#include "ops/resample.h"

namespace firn::pytorch {
namespace {

using Filter = ops::ResampleFilter;

/// For each spatial axis, the factor that the caller gave, or 0.
std::vector<double> given_factors(Call& call, int64_t rank) {
  std::vector<double> factors = call.numbers("scale_factors");
  if (factors.empty()) {
    for (const std::string_view name : {"scales_d", "scales_h", "scales_w"}) factors.push_back(call.number(name, 0));
    factors.back() = call.number("scales", factors.back());
    factors.erase(factors.begin(), factors.end() - rank);
  }
  if (std::ssize(factors) != rank) throw damaged_program("the scale factors do not fit the axes");
  return factors;
}

ops::ResampledAxis resampled_axis(Call& call, const Filter& filter, int64_t input, int64_t output, double factor) {
  const bool aligns = call.flag("align_corners");
  const bool is_nearest = filter.kind == Filter::Kind::nearest;
  const bool by_centres =
      is_nearest ? call.operation.name.find("exact") != std::string::npos : !aligns || filter.exclude_outside;
  float step = factor > 0 ? static_cast<float>(1 / factor) : static_cast<float>(input) / static_cast<float>(output);
  if (aligns) step = output > 1 ? static_cast<float>(input - 1) / static_cast<float>(output - 1) : 0;
  ops::ResampledAxis axis{.width = filter.exclude_outside ? std::max(step, 1.0F) : 1};
  for (int64_t i = 0, count = element_count({output}); i < count; ++i) {
    const float place = step * (static_cast<float>(i) + (by_centres ? 0.5F : 0));
    axis.places.push_back(is_nearest ? std::floor(place) : place - (by_centres ? 0.5F : 0));
  }
  return axis;
}

template <Filter::Kind Kind, bool Antialiases = false>
Values upsampled(Call& call) {
  const Value x = call.real_self();
  const int64_t rank = call.spatial_rank();
  const std::vector<double> factors = given_factors(call, rank);
  const Shape sizes = call.integers("output_size", rank, -1);
  const Filter filter{Kind, Antialiases ? -0.5F : -0.75F, Antialiases};
  call.ignore({"align_corners"});  // in case no axis changes
  std::map<int64_t, ops::ResampledAxis> axes;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t input = x.size(i + 2);
    const int64_t output = sizes[i] >= 0 ? sizes[i] : saturate_to_int64(static_cast<double>(input) * factors[i]);
    if (output != input) axes[i + 2] = resampled_axis(call, filter, input, output, factors[i]);
  }
  return {ops::resample(call.b, x, filter, axes)};
}

/// The cells that are read along one axis of an image, with their weights.
struct GridTap {
  Value cells;
  Value weights;
};

std::vector<GridTap> grid_taps(Call& call, Value coordinates, int64_t size) {
  Builder& b = call.b;
  const auto last = static_cast<float>(size - 1);
  const double half = (last + (call.flag("align_corners") ? 0.0 : 1.0)) / 2;
  Value place = ops::add(b, ops::mul(b, coordinates, half), last / 2.0);
  if (call.integer("padding_mode") == 1) place = ops::clamp(b, place, 0, last);
  const auto tap = [&](Value cell, Value weight) {
    const Value inside = ops::clamp(b, cell, 0, last);
    const Value counts = ops::cast(b, ops::binary(b, BinaryKind::equal, inside, cell), DType::f32);
    return GridTap{ops::cast(b, inside, DType::i32), weight ? ops::mul(b, counts, weight) : counts};
  };
  if (call.integer("interpolation_mode") == 1) return {tap(ops::unary(b, UnaryKind::round, place), {})};
  const Value low = ops::unary(b, UnaryKind::floor, place);
  const Value beyond = ops::sub(b, place, low);
  return {tap(low, ops::sub(b, 1.0, beyond)), tap(ops::add(b, low, 1.0), beyond)};
}

/// The modes are numbered bilinear, nearest, bicubic; and zeros, border, reflection.
Values grid_sampled(Call& call) {
  Builder& b = call.b;
  const Value x = call.real_self();
  if (x.rank() != 4) throw call.unsupported("a volume");
  if (call.integer("interpolation_mode") > 1) throw call.unsupported("mode=\"bicubic\"");
  if (call.integer("padding_mode") > 1) throw call.unsupported("padding_mode=\"reflection\"");
  const Value pixels = ops::reshape(b, ops::move_axis(b, x, 1, -1), {x.size(0), -1, x.size(1)});
  const std::vector<GridTap> columns = grid_taps(call, ops::take(b, call.real("grid"), -1, 0), x.size(3));
  Value sum;
  for (const GridTap& row : grid_taps(call, ops::take(b, call.real("grid"), -1, 1), x.size(2))) {
    for (const GridTap& column : columns) {
      const Value cells = ops::add(b, ops::mul(b, row.cells, static_cast<double>(x.size(3))), column.cells);
      const Value weights = ops::unsqueeze(b, ops::mul(b, row.weights, column.weights), {-1});
      const Value term = ops::mul(b, ops::batched_gather(b, pixels, cells, 1), weights);
      sum = sum ? ops::add(b, sum, term) : term;
    }
  }
  return {ops::move_axis(b, sum, -1, 1)};
}

Values affine_grid(Call& call) {
  const Shape size = call.integers("size");
  if (size.size() != 4) throw call.unsupported("a volume");
  const auto coordinate = [aligns = call.flag("align_corners")](int64_t index, int64_t count) {
    return count == 1 ? 0 : static_cast<float>(2 * index + 1 - count) / static_cast<float>(count - (aligns ? 1 : 0));
  };
  std::vector<float> points;
  for (int64_t i = 0, count = element_count({size[2], size[3]}); i < count; ++i) {
    points.insert(points.end(), {coordinate(i % size[3], size[3]), coordinate(i / size[3], size[2]), 1});
  }
  const Value plain = call.b.constant(Tensor::from_floats({size[2] * size[3], 3}, points));
  const Value moved = ops::matmul(call.b, plain, ops::move_axis(call.b, call.real_self(), -1, -2));
  return {ops::reshape(call.b, moved, {size[0], size[2], size[3], 2})};
}

}  // namespace

std::span<const OperatorKind> sampling_operators() {
  static constexpr OperatorKind kinds[] = {
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d "
       "_upsample_nearest_exact3d",
       upsampled<Filter::Kind::nearest>},
      {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", upsampled<Filter::Kind::linear>},
      {"upsample_bicubic2d", upsampled<Filter::Kind::cubic>},
      {"_upsample_bilinear2d_aa", upsampled<Filter::Kind::linear, true>},
      {"_upsample_bicubic2d_aa", upsampled<Filter::Kind::cubic, true>},
      {"grid_sampler grid_sampler_2d", grid_sampled},
      {"affine_grid_generator", affine_grid},
  };
  return kinds;
}

}  // namespace firn::pytorch
