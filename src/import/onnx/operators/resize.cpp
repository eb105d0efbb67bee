// Resize and Upsample. Each axis is worked out as ONNX defines it. If the IR's Resize samples the same places, the
// node becomes that; otherwise it becomes weighted gathers.
#include <algorithm>
#include <cmath>

#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

struct ResizedAxis {
  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
};

struct Sampling {
  std::string_view mode;
  std::string_view coordinates;
  std::string_view rounding;
  float cubic_a = 0;
  bool antialias = false;
  bool exclude_outside = false;
};

/// For one tap of the filter: the input cell and the weight of each output cell.
struct Tap {
  Ints cells;
  std::vector<float> weights;
};

Sampling sampling_of(const Site& n) {
  const std::string_view given = n.choice("mode", {"nearest", "linear", "cubic", "bilinear"});
  const std::string_view mode = given == "bilinear" ? "linear" : given;
  if (n.opset < 11) return {mode, "asymmetric", "legacy"};
  const std::string_view coordinates = n.choice(
      "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  if (coordinates == "tf_crop_and_resize") throw unsupported("tf_crop_and_resize", "slice the image, then resize it");
  return {mode,
          coordinates,
          n.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
          n.real("cubic_coeff_a", -0.75F),
          n.flag("antialias"),
          n.flag("exclude_outside")};
}

void apply_sizes(const Site& n, const Axes& named, const Ints& sizes, std::vector<ResizedAxis>& axes) {
  element_count(sizes);
  std::vector<float> scales;
  for (size_t i = 0; i < named.size(); ++i) {
    ResizedAxis& axis = axes[named[i]];
    axis.output = sizes[i];
    scales.push_back(axis.scale = static_cast<float>(axis.output) / static_cast<float>(axis.input));
  }
  const std::string_view policy = n.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;
  for (const int64_t index : named) {
    ResizedAxis& axis = axes[index];
    axis.scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    axis.output = saturate_to_int64(std::round(axis.scale * static_cast<float>(axis.input)));
  }
}

std::vector<ResizedAxis> resized_axes(const Site& n) {
  const auto is_given = [&](size_t index) { return n.has(index) && n[index].type().count() > 0; };
  const size_t scales_at = n.opset < 11 ? 1 : 2;
  const std::vector<float> scales =
      is_given(scales_at) ? n.constant(scales_at, "the scales").to_floats() : n.reals("scales");
  const Ints sizes = is_given(3) ? n.constant(3, "the sizes").to_ints() : Ints{};
  const Axes named = checked_axes(n.integers("axes", counting(0, n[0].rank())), n[0].rank());
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != named.size()) {
    throw invalid("the node needs either {0} scales or {0} sizes", named.size());
  }
  std::vector<ResizedAxis> axes;
  for (const int64_t size : n[0].shape()) axes.push_back({size, size});
  if (!sizes.empty()) apply_sizes(n, named, sizes, axes);
  for (size_t i = 0; i < scales.size(); ++i) {
    ResizedAxis& axis = axes[named[i]];
    axis.scale = scales[i];
    axis.output = saturate_to_int64(axis.scale * static_cast<float>(axis.input));
  }
  Shape result;
  for (const ResizedAxis& axis : axes) {
    if (axis.input < 1 || axis.output < 1) throw invalid("the input or the result is empty");
    result.push_back(axis.output);
  }
  validate(n[0].type().with_shape(result));
  return axes;
}

/// Where in the input an output cell lies. In float, as in ONNX Runtime, so that ties round alike.
float source_coordinate(std::string_view coordinates, const ResizedAxis& axis, int64_t index) {
  const auto x = static_cast<float>(index);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  if (coordinates == "asymmetric") return x / axis.scale;
  if (coordinates == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
  if (coordinates == "align_corners") return axis.output == 1 ? 0 : x * (input - 1) / (output - 1);
  if (coordinates == "pytorch_half_pixel" && axis.output == 1) return 0;
  const float offset = coordinates == "half_pixel_symmetric" ? input / 2 * (1 - output / (axis.scale * input)) : 0;
  return offset + (x + 0.5F) / axis.scale - 0.5F;
}

float nearest_cell(std::string_view rounding, float x, float scale) {
  if (rounding == "round_prefer_floor") return std::ceil(x - 0.5F);
  if (rounding == "round_prefer_ceil") return std::floor(x + 0.5F);
  return rounding == "ceil" || (rounding == "legacy" && scale < 1) ? std::ceil(x) : std::floor(x);
}

float filter_weight(const Sampling& sampling, float distance) {
  const float d = std::abs(distance);
  const float a = sampling.cubic_a;
  if (sampling.mode == "linear") return std::max(1 - d, 0.0F);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
}

std::vector<Tap> axis_taps(const Sampling& sampling, const ResizedAxis& axis) {
  const bool nearest = sampling.mode == "nearest";
  const float narrowing = sampling.antialias ? std::min(axis.scale, 1.0F) : 1;
  const int64_t reach = saturate_to_int64(std::ceil((sampling.mode == "cubic" ? 2.0F : 1.0F) / narrowing));
  const int64_t count = nearest ? 1 : element_count({2, reach});
  validate({DType::i64, {count, axis.output, 2}});
  std::vector<Tap> taps(count);
  for (int64_t i = 0; i < axis.output; ++i) {
    const float x = source_coordinate(sampling.coordinates, axis, i);
    int64_t cell =
        saturate_to_int64(nearest ? nearest_cell(sampling.rounding, x, axis.scale) : std::floor(x) + 1 - reach);
    float total = 0;
    for (Tap& tap : taps) {
      const bool excluded = sampling.exclude_outside && (cell < 0 || cell >= axis.input);
      tap.weights.push_back(nearest ? 1 : excluded ? 0 : filter_weight(sampling, (cell - x) * narrowing));
      tap.cells.push_back(std::clamp<int64_t>(cell++, 0, axis.input - 1));
      total += tap.weights.back();
    }
    for (Tap& tap : taps) tap.weights.back() /= total;
  }
  std::erase_if(taps, [&](const Tap& tap) { return std::ranges::count(tap.weights, 0.0F) == axis.output; });
  return taps;
}

Value resize_axis(Builder& b, Value x, int64_t axis, const std::vector<Tap>& taps) {
  Value sum;
  for (const Tap& tap : taps) {
    const Shape shape{std::ssize(tap.cells)};
    Value term = ops::gather(b, x, ops::int_constant(b, shape, tap.cells), axis);
    if (taps.size() > 1) {
      term = ops::mul(b, term, along_axis(b, b.constant(Tensor::from_floats(shape, tap.weights)), axis, x.rank()));
    }
    sum = sum ? ops::add(b, sum, term) : term;
  }
  return sum;
}

/// Nearest and linear sampling of the ramp 0, 1, 2, ... gives the places that are sampled, so it tells them apart.
bool samples_alike(ops::Resize resize, const Sampling& sampling, const ResizedAxis& axis) {
  Builder b;
  const Value ramp = ops::cast(b, ops::int_constant(b, {1, 1, axis.input, 1}, counting(0, axis.input)), DType::f32);
  resize.height = 1;
  resize.width = axis.output;
  const float tolerance = std::min(0.25F, 1e-6F * static_cast<float>(axis.input));
  return std::ranges::equal(b.add(resize, {ramp}).constant()->data<float>(),
                            resize_axis(b, ramp, 2, axis_taps(sampling, axis)).constant()->data<float>(),
                            [&](float got, float wanted) { return std::abs(got - wanted) <= tolerance; });
}

std::optional<ops::Resize> matching_resize(const Sampling& sampling, const ResizedAxis& y, const ResizedAxis& x) {
  if (sampling.mode == "cubic" || (sampling.antialias && std::min(y.scale, x.scale) < 1)) return std::nullopt;
  const auto kind = sampling.mode == "nearest" ? ops::Resize::Kind::nearest : ops::Resize::Kind::bilinear;
  for (const auto& [corners, half_pixel] : {std::pair{false, false}, {false, true}, {true, false}}) {
    const ops::Resize resize{kind, y.output, x.output, corners, half_pixel};
    if (samples_alike(resize, sampling, y) && samples_alike(resize, sampling, x)) return resize;
  }
  return std::nullopt;
}

Value import_resize(Site& n) {
  const Sampling sampling = sampling_of(n);
  const std::vector<ResizedAxis> axes = resized_axes(n);
  Value x = n[0];
  if (sampling.mode != "nearest" && !x.type().is_float()) {
    throw unsupported("interpolation of plain integers", "cast the image to float first");
  }
  const auto is_kept = [](const ResizedAxis& axis) { return axis.scale == 1 && axis.output == axis.input; };
  if (std::ranges::all_of(axes, is_kept)) return x;
  if (x.type().is_float() && (x.rank() == 3 || x.rank() == 4) && is_kept(axes[0])) {
    if (is_kept(axes[1])) {
      const auto resize = matching_resize(sampling, x.rank() == 4 ? axes[2] : ResizedAxis{}, axes.back());
      if (resize) return from_image(n.b, n.b.add(*resize, {to_image(n.b, x)}), x.rank());
    } else if (x.rank() == 4 && is_kept(axes[3])) {
      if (const auto resize = matching_resize(sampling, axes[1], axes[2])) return n.b.add(*resize, {x});
    }
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!is_kept(axes[axis])) x = resize_axis(n.b, x, axis, axis_taps(sampling, axes[axis]));
  }
  return x;
}

constexpr OperatorRow kResizeRows[] = {
    {"Resize", 10, "X:M roi:R?@11- scales:R@-10 scales:R?@11- sizes:I?@11-",
     "antialias:int@18- axes:ints@18- coordinate_transformation_mode:string@11- cubic_coeff_a:float@11- "
     "exclude_outside:int@11- extrapolation_value:float@11- keep_aspect_ratio_policy:string@18- mode:string "
     "nearest_mode:string@11-",
     import_resize, "not tf_crop_and_resize"},
    {"Upsample", 7, "X:M scales:R@9-", "mode:string scales:floats!@-8",
     [](Site& n) {
       if (n.opset > 10) throw invalid("Upsample was replaced by Resize in opset 10");
       return import_resize(n);
     }},
};

}  // namespace

OperatorRows resize_operators() { return kResizeRows; }

}  // namespace firn::onnx_import
