// Resize and Upsample. Each axis is worked out as ONNX defines it.
#include <algorithm>
#include <cmath>

#include "import/onnx/operators/shared.h"
#include "ops/resample.h"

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

ops::ResampledAxis sampled_places(const Sampling& sampling, const ResizedAxis& axis) {
  const bool nearest = sampling.mode == "nearest";
  ops::ResampledAxis sampled{.width = sampling.antialias && !nearest ? 1 / std::min(axis.scale, 1.0F) : 1};
  for (int64_t i = 0; i < axis.output; ++i) {
    const float x = source_coordinate(sampling.coordinates, axis, i);
    sampled.places.push_back(nearest ? nearest_cell(sampling.rounding, x, axis.scale) : x);
  }
  return sampled;
}

Value import_resize(Site& n) {
  const Sampling sampling = sampling_of(n);
  const std::vector<ResizedAxis> axes = resized_axes(n);
  const Value x = n[0];
  if (sampling.mode != "nearest" && !x.type().is_float()) {
    throw unsupported("interpolation of plain integers", "cast the image to float first");
  }
  std::map<int64_t, ops::ResampledAxis> changed;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (axes[i].scale != 1 || axes[i].output != axes[i].input) changed[i] = sampled_places(sampling, axes[i]);
  }
  using enum ops::ResampleFilter::Kind;
  const auto kind = sampling.mode == "nearest" ? nearest : sampling.mode == "linear" ? linear : cubic;
  return ops::resample(n.b, x, {kind, sampling.cubic_a, sampling.exclude_outside}, changed);
}

constexpr OperatorRow kResizeRows[] = {
    {"Resize", 10, "X:M roi:R?~@11- scales:R@-10 scales:R?@11- sizes:I?@11-",
     "antialias:int@18- axes:ints@18- coordinate_transformation_mode:string@11- cubic_coeff_a:float@11- "
     "exclude_outside:int@11- extrapolation_value:float~@11- keep_aspect_ratio_policy:string~@18- mode:string "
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
