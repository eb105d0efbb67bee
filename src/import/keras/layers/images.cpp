// Resizing and cropping images.
#include <algorithm>

#include "import/keras/layers/operations.h"
#include "ops/resample.h"

namespace firn::keras {
namespace {

/// The centred part of the image `x` whose sides are as `size`; or else the image with borders of `fill` up to that.
Value with_aspect_ratio(Builder& b, Value x, const Shape& size, std::optional<float> fill) {
  const Shape wanted = {x.size(2) * size[0] / size[1], x.size(1) * size[1] / size[0]};
  ops::Pad borders{.before = Shape(4), .after = Shape(4), .value = fill.value_or(0)};
  for (const int64_t axis : {1, 2}) {
    const int64_t change = std::max<int64_t>(wanted[axis - 1], 1) - x.size(axis);
    if (fill.has_value() != (change > 0)) continue;
    borders.before[axis] = change / 2;
    borders.after[axis] = fill ? change / 2 : change - change / 2;
  }
  return ops::pad(b, x, borders);
}

/// Runs `work` on a batch of float images with the channels last, whatever the layout of `x`.
template <typename Work>
Value as_images(Call& call, Value x, Work work) {
  Builder& b = call.b;
  if (x.rank() == 3) return ops::squeeze(b, as_images(call, ops::unsqueeze(b, x, {0}), work), {0});
  if (x.rank() != 4) throw error("bad-shape", "a tensor of shape {} is not an image", to_string(x.shape()));
  x = ops::cast(b, x, DType::f32);
  return is_channels_first(call) ? ops::move_axis(b, work(ops::move_axis(b, x, 1, -1)), -1, 1) : work(x);
}

/// tf.image.resize, after any cropping or padding that the options ask for.
Value resized(Call& call, Value x, const Shape& size, const std::string& method) {
  if (std::ranges::min(size) < 1) throw error("bad-model", "cannot resize to {}", to_string(size));
  call.ignore({"fill_mode"});  // Keras has only "constant"
  const auto fill = static_cast<float>(call.option("fill_value").number_or(0));
  if (call.option("crop_to_aspect_ratio").flag_or(false)) x = with_aspect_ratio(call.b, x, size, std::nullopt);
  if (call.option("pad_to_aspect_ratio").flag_or(false)) x = with_aspect_ratio(call.b, x, size, fill);
  const bool antialias = call.argument(4, {"antialias"}).flag_or(false);
  if (const auto y = ops::resize_as_tensorflow(call.b, x, size[0], size[1], method, antialias)) return *y;
  throw call.unsupported(fmt::format("{} interpolation", method));
}

Shape layer_size(Call& call) { return {call.required("height").integer(), call.required("width").integer()}; }

Signals resizing_layer(Call& call) {
  call.ignore({"bounding_box_format"});
  const std::string method = call.option("interpolation").text_or("bilinear");
  return {as_images(call, call.input(), [&](Value x) { return resized(call, x, layer_size(call), method); })};
}

Signals upsampling_2d_layer(Call& call) {
  const Shape factor = call.required("size").integers(2);
  const std::string method = call.option("interpolation").text_or("nearest");
  return {as_images(call, call.input(4), [&](Value x) {
    const Shape size = {x.size(1) * factor[0], x.size(2) * factor[1]};
    if (method != "bilinear" || !call.conversion.version.predates_tensorflow2) return resized(call, x, size, method);
    return call.b.add(ops::Resize{ops::Resize::Kind::bilinear, size[0], size[1]}, {x});
  })};
}

Signals upsampling_1d_layer(Call& call) {
  const Value x = ops::unsqueeze(call.b, call.input(3), {1});
  return {ops::squeeze(call.b, resized(call, x, {1, x.size(2) * call.required("size").integer()}, "nearest"), {1})};
}

Signals center_crop_layer(Call& call) {
  const Shape size = layer_size(call);
  return {as_images(call, call.input(), [&](Value x) {
    for (const int64_t axis : {1, 2}) {
      const int64_t kept = size[axis - 1];
      if (kept < 1 || kept > x.size(axis)) throw call.unsupported("a crop that is larger than the image");
      const int64_t start = (x.size(axis) - kept) / 2;
      x = ops::slice(call.b, x, axis, start, start + kept);
    }
    return x;
  })};
}

/// What it does in inference has changed from release to release.
Signals random_crop_layer(Call& call) {
  const Version& version = call.conversion.version;
  const Shape size = layer_size(call);
  call.ignore({"seed", "rng_type", "bounding_box_format"});
  if (call.is_training()) throw call.unsupported("a call with training=True");
  const bool resizes = version.is_keras3() ? version.release < 6 : version.release >= 7;
  return {as_images(call, call.input(), [&](Value x) {
    const bool fits = x.size(1) == size[0] && x.size(2) == size[1];
    if (fits || (version.is_keras3() && version.release >= 8)) return x;
    if (!resizes || std::ranges::min(size) < 1) {
      throw error("unsupported", "RandomCrop of Keras {}.{} is not supported", version.generation, version.release)
          .help("put a CenterCrop or a Resizing in its place");
    }
    return resized(call, with_aspect_ratio(call.b, x, size, std::nullopt), size, "bilinear");
  })};
}

/// tf.compat.v1.image.resize samples other places, and numbers its methods.
Signals resize_operation(Call& call) {
  const Config& given = call.argument(1, {"size"});
  const Shape size = call.integers(given);
  if (size.size() != 2) given.expected("a height and a width");
  const Config& method = call.argument(2, {"method", "interpolation"});
  return {as_images(call, first_operand(call), [&](Value x) {
    if (!call.option("function").string.starts_with("compat.v1"))
      return resized(call, x, size, method.text_or("bilinear"));
    const bool nearest = method.is_number() ? method.value == 1 : method.string == "nearest";
    if (!nearest && (method.is_number() ? method.value != 0 : method.text_or("bilinear") != "bilinear")) {
      throw call.unsupported("this method of tf.compat.v1.image.resize");
    }
    const auto kind = nearest ? ops::Resize::Kind::nearest : ops::Resize::Kind::bilinear;
    return call.b.add(ops::Resize{kind, size[0], size[1], call.keyword("align_corners").flag_or(false)}, {x});
  })};
}

}  // namespace

std::span<const LayerKind> image_layers() {
  static constexpr LayerKind kinds[] = {
      {"Resizing", resizing_layer},      {"UpSampling1D", upsampling_1d_layer}, {"UpSampling2D", upsampling_2d_layer},
      {"CenterCrop", center_crop_layer}, {"RandomCrop", random_crop_layer},
  };
  return kinds;
}

std::span<const LayerKind> image_operations() {
  static constexpr LayerKind kinds[] = {{"resize image.resize image.resizeimages", resize_operation}};
  return kinds;
}

}  // namespace firn::keras
