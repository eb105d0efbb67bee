#include "data/feed.h"

#include <algorithm>
#include <cmath>

#include "data/image.h"
#include "data/sound.h"

namespace firn::data {
namespace {

void check_finite(const Tensor& tensor) {
  const float* values = tensor.data<float>().data();
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    if (std::isfinite(values[i])) continue;
    throw error("bad-data", "element {} is {}", i, std::isnan(values[i]) ? "NaN" : "infinite")
        .help("remove the sample, or correct its values");
  }
}

}  // namespace

InputFeed::InputFeed(Source source, const Port& input, const InputExpectation& expected, const DataOptions& options,
                     Diagnostics& diagnostics)
    : source_(std::move(source)), type_(input.value.type()), requires_finite_(options.require_finite) {
  // A plain integer input takes indices, raw pixels or PCM, which are never normalized.
  if (!type_.is_float() && !type_.is_quantized()) return;
  mean_ = options.mean;
  deviation_ = options.deviation;
  check_normalization(input.name);
  if (source_.medium == Medium::images) scale_pixels(input.name, expected.pixels, diagnostics);
  if (source_.medium == Medium::sound && expected.takes_pcm && !normalizes()) deviation_ = {1 / kPcmScale};
}

void InputFeed::scale_pixels(const std::string& name, const std::optional<PixelScaling>& shown,
                             Diagnostics& diagnostics) {
  if (normalizes()) {
    const bool divides_again = shown && shown->deviation < 2 && !deviation_.empty() && deviation_[0] >= 2;
    if (!divides_again) return;
    diagnostics.add(
        warning("image-scale", "--std divides the pixels, but the input \"{}\" seems to take them undivided", name)
            .help("unless training divided them too, drop --mean and --std"));
    return;
  }
  if (!shown) {
    throw error("image-scale", "the model does not show how pixels were scaled for its input \"{}\"", name)
        .in(source_.name)
        .note("for 0 to 1: --std 255")
        .note("for -1 to 1: --mean 127.5 --std 127.5")
        .note("for 0 to 255: --std 1")
        .note("for torchvision's ImageNet models: --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375")
        .help("give --mean and --std as in training: a pixel of 0 to 255 becomes (pixel - mean) / std");
  }
  mean_ = {shown->mean};
  deviation_ = {shown->deviation};
  const auto scaled = [&](float pixel) { return (pixel - shown->mean) / shown->deviation; };
  diagnostics.add(remark("image-scale", "the input \"{}\" gets pixels from {:.3g} to {:.3g}, as the model shows", name,
                         scaled(0), scaled(255)));
}

Tensor InputFeed::read(int64_t index) const {
  RawSample sample = source_.read(index);
  try {
    if (normalizes() || type_.is_float()) sample.values = normalized(sample.values);
    if (requires_finite_ && sample.values.type().is_float()) check_finite(sample.values);
    if (type_.is_float()) return sample.values.viewed_as(type_);
    return sample.values.type().is_float() ? from_reals(sample.values) : from_stored(sample.values.to_ints());
  } catch (Diagnostic& problem) {
    throw problem.in(sample.file).at(source_.medium == Medium::images ? "" : fmt::format("sample {}", sample.index));
  }
}

void InputFeed::check_normalization(const std::string& name) {
  const std::optional<ImageLayout> image = image_layout(type_.shape);
  const bool planar = image && image->channels_first;
  channel_stride_ = planar ? image->height * image->width : 1;
  const int64_t last = type_.shape.empty() ? 1 : type_.shape.back();
  const int64_t channels = planar || (image && source_.medium == Medium::images) ? image->channels : last;
  for (const std::vector<float>* numbers : {&mean_, &deviation_}) {
    if (numbers->size() > 1 && std::ssize(*numbers) != channels) {
      throw error("bad-option", "--mean or --std has {} numbers, but the input \"{}\" has {} channels", numbers->size(),
                  name, channels)
          .help("give one number, or one for each channel");
    }
  }
  if (!std::ranges::all_of(deviation_, [](float x) { return std::isfinite(x) && x > 0; }) ||
      !std::ranges::all_of(mean_, [](float x) { return std::isfinite(x); })) {
    throw error("bad-option", "--mean must be finite, and --std positive").help("use the values from training");
  }
}

Tensor InputFeed::normalized(const Tensor& raw) const {
  if (!normalizes() && raw.type().is_float()) return raw;
  std::vector<float> values = raw.to_floats();
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / channel_stride_;
    if (!mean_.empty()) values[i] -= mean_[channel % mean_.size()];
    if (!deviation_.empty()) values[i] /= deviation_[channel % deviation_.size()];
  }
  return Tensor::from_floats(type_.shape, values);
}

Tensor InputFeed::from_reals(const Tensor& tensor) const {
  check_finite(tensor);
  const auto [least, most] = range_of(type_.dtype);
  std::vector<int64_t> stored;
  for (const float value : tensor.data<float>()) {
    if (type_.is_quantized()) {
      const int64_t zero = type_.quant.zero_point();
      const int64_t steps = saturate_to_int64(std::round(value / type_.quant.scale()));
      stored.push_back(std::clamp(steps, least - zero, most - zero) + zero);
    } else if (value == std::trunc(value)) {
      stored.push_back(saturate_to_int64(value));
    } else {
      throw error("bad-data", "the input is {}, but the data holds {}", to_string(type_.dtype), value)
          .help("pass whole numbers");
    }
  }
  return from_stored(stored);
}

Tensor InputFeed::from_stored(const std::vector<int64_t>& values) const {
  const auto [least, most] = range_of(type_.dtype);
  for (const int64_t value : values) {
    if (value >= least && value <= most) continue;
    throw error("bad-data", "the input is {}, but the data holds {}", to_string(type_.dtype), value)
        .help(type_.is_quantized() ? "pass the stored integers, or the real values as floats"
                                   : "pass values within that type's range");
  }
  return Tensor::from_ints(type_, values);
}

}  // namespace firn::data
