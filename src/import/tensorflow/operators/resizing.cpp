// Operators that change the size of an image.
#include <algorithm>
#include <cmath>

#include "import/tensorflow/operators/rules.h"
#include "ops/resample.h"

namespace firn::tensorflow {
namespace {

Shape new_image_size(const Call& c) {
  const Shape size = c.ints(1, "the new size");
  if (size.size() != 2 || std::ranges::min(size) < 1) throw invalid_node("the new size must be a height and a width");
  const Value image = c.in(0);
  if (image.rank() != 4) throw invalid_node(fmt::format("{} is not a batch of images", to_string(image.shape())));
  validate({DType::f32, {image.size(0), size[0], size[1], image.size(3)}});
  return size;
}

template <ops::Resize::Kind kind>
Results resize(const Call& c) {
  const Shape size = new_image_size(c);
  const Value image = kind == ops::Resize::Kind::bilinear ? ops::cast(c.b, c.in(0), DType::f32) : c.in(0);
  const Attributes& options = c.attributes();
  return c.b.add(ops::Resize{kind, size[0], size[1], options.flag("align_corners"), options.flag("half_pixel_centers")},
                 {image});
}

/// Without half-pixel centres, it is TensorFlow 1's: a sharper filter, which repeats the edges.
Results resize_bicubic(const Call& c) {
  const Shape size = new_image_size(c);
  const Value image = ops::cast(c.b, c.in(0), DType::f32);
  const bool aligns_corners = c.attributes().flag("align_corners");
  if (c.attributes().flag("half_pixel_centers")) {
    if (aligns_corners) throw invalid_node("align_corners and half_pixel_centers exclude each other");
    return ops::resize_as_tensorflow(c.b, image, size[0], size[1], "bicubic", false).value_or(Value());
  }
  std::map<int64_t, ops::ResampledAxis> axes;
  for (const int64_t axis : {1, 2}) {
    const int64_t output = size[axis - 1];
    const int64_t ends = aligns_corners && output > 1 ? 1 : 0;
    const float step = static_cast<float>(image.size(axis) - ends) / static_cast<float>(output - ends);
    // The weights come from a table of 1024 fractions.
    for (int64_t i = 0; i < output; ++i) {
      axes[axis].places.push_back(std::nearbyint(static_cast<float>(i) * step * 1024) / 1024);
    }
  }
  return ops::resample(c.b, image, {ops::ResampleFilter::Kind::cubic}, axes);
}

/// What tf.image.resize makes of antialiasing, and of the methods that have no operator of their own.
Results scale_and_translate(const Call& c) {
  using Kind = ops::ResampleFilter::Kind;
  static const std::map<std::string, Kind> kKernels = {{"triangle", Kind::linear},        {"keyscubic", Kind::cubic},
                                                       {"mitchellcubic", Kind::mitchell}, {"gaussian", Kind::gaussian},
                                                       {"lanczos3", Kind::lanczos3},      {"lanczos5", Kind::lanczos5}};
  const Shape size = new_image_size(c);
  const std::string kernel = c.attributes().has("kernel_type") ? c.attributes().text("kernel_type") : "lanczos3";
  if (!kKernels.contains(kernel)) throw unsupported_use(fmt::format("the kernel_type {}", kernel));
  const bool antialias = c.attributes().flag("antialias", true);
  const std::vector<float> scales = ops::require_constant(c.in(2), "the scale").to_floats();
  const std::vector<float> shifts = ops::require_constant(c.in(3), "the translation").to_floats();
  if (scales.size() != 2 || shifts.size() != 2 || !(scales[0] > 0 && scales[1] > 0)) {
    throw invalid_node("the scale and the translation must be two numbers each, and the scale positive");
  }
  const Value image = ops::cast(c.b, c.in(0), DType::f32);
  std::map<int64_t, ops::ResampledAxis> axes;
  for (const int64_t axis : {1, 2}) {
    const float step = 1 / scales[axis - 1];
    axes[axis].width = antialias ? std::max(step, 1.0F) : 1;
    for (int64_t i = 0; i < size[axis - 1]; ++i) {
      const float place = (static_cast<float>(i) + 0.5F) * step - step * shifts[axis - 1];
      if (!(place >= 0 && place <= static_cast<float>(image.size(axis)))) {
        throw unsupported_use("a result that reaches beyond the image");
      }
      axes[axis].places.push_back(place - 0.5F);
    }
  }
  return ops::resample(c.b, image, {kKernels.at(kernel), -0.5F, true}, axes);
}

Results resize_area(const Call& c) {
  const Shape size = new_image_size(c);
  if (c.attributes().flag("align_corners")) throw unsupported_use("align_corners");
  const Value image = ops::cast(c.b, c.in(0), DType::f32);
  return ops::resize_as_tensorflow(c.b, image, size[0], size[1], "area", false).value_or(Value());
}

}  // namespace

RuleTable resizing_rules() {
  return {
      {"ResizeArea", resize_area},
      {"ResizeBicubic", resize_bicubic},
      {"ResizeBilinear", resize<ops::Resize::Kind::bilinear>},
      {"ResizeNearestNeighbor", resize<ops::Resize::Kind::nearest>},
      {"ScaleAndTranslate", scale_and_translate},
  };
}

}  // namespace firn::tensorflow
