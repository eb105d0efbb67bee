// Convolution and pooling.
#include <algorithm>

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

/// A layer's input as [N, H, W, C], which is what the IR's operators take. A sequence is an image of one row.
class ImageView {
 public:
  explicit ImageView(Call& call) : call_(call), rank_(spatial_rank(call)), channels_first_(is_channels_first(call)) {
    image_ = call.input(rank_ + 2);
    if (channels_first_) image_ = ops::move_axis(call.b, image_, 1, -1);
    if (rank_ == 1) image_ = ops::unsqueeze(call.b, image_, {1});
  }

  [[nodiscard]] Value image() const { return image_; }
  [[nodiscard]] int64_t channels() const { return image_.size(3); }

  /// `y` in the layer's own layout.
  [[nodiscard]] Value restored(Value y) const {
    if (rank_ == 1) y = ops::squeeze(call_.b, y, {1});
    return channels_first_ ? ops::move_axis(call_.b, y, -1, 1) : y;
  }

  /// As above, after the layer's activation, which stays next to the convolution unless it works along an axis.
  [[nodiscard]] Value activated(Value y) const {
    const Config& function = call_.option("activation");
    const bool is_elementwise = function.is_text() && function.string.find("softmax") == std::string::npos;
    return is_elementwise || !channels_first_ ? restored(activate(call_, y)) : activate(call_, restored(y));
  }

  /// An option with a number for each spatial axis, as (y, x).
  [[nodiscard]] Shape pair(const Config& option, int64_t fallback) const {
    Shape values = option.is_null() ? Shape(rank_, fallback) : option.integers(rank_);
    if (rank_ == 1) values.insert(values.begin(), fallback);
    return values;
  }

  /// Without padding.
  [[nodiscard]] ops::Window window(std::string_view size_option) const {
    const Config& size_entry = call_.required(size_option);
    const bool strides_by_size = size_option == "pool_size" && call_.option("strides").is_null();
    const Shape size = pair(size_entry, 1);
    const Shape stride = strides_by_size ? size : pair(call_.option("strides"), 1);
    const Shape dilation = pair(call_.option("dilation_rate"), 1);
    return {window_axis(size[0], stride[0], dilation[0]), window_axis(size[1], stride[1], dilation[1])};
  }

  [[nodiscard]] ops::Window padded(ops::Window window) const {
    if (rank_ == 1 && call_.option("padding").text_or("") == "causal") {
      window.x.pad_before = window.x.extent() - 1;
      return window;
    }
    return pads_to_same_size(call_) ? window.padded_same(image_.shape()) : window;
  }

  /// The next weight, as [KH, KW, third, fourth].
  [[nodiscard]] Value kernel(const ops::Window& window, int64_t third, int64_t fourth) const {
    const Shape shape = {window.y.size, window.x.size, third, fourth};
    return ops::reshape(call_.b, call_.weight(Shape(shape.end() - rank_ - 2, shape.end())), shape);
  }

 private:
  Call& call_;
  int64_t rank_;
  bool channels_first_;
  Value image_;
};

Signals conv_layer(Call& call) {
  call.ignore({"lora_rank", "lora_alpha"});
  const ImageView view(call);
  const ops::Window window = view.padded(view.window("kernel_size"));
  const int64_t filters = call.required("filters").integer();
  const int64_t groups = group_count(call, view.channels());
  const Value filter = ops::transpose(call.b, view.kernel(window, view.channels() / groups, filters), {3, 0, 1, 2});
  return {view.activated(ops::conv(call.b, view.image(), filter, call.bias({filters}), window, groups))};
}

/// The next weight, as the filter of a convolution with one group for each channel.
Value depthwise_filter(Call& call, const ImageView& view, const ops::Window& window) {
  call.ignore({"groups"});  // Keras 2 stores it, and does not use it
  const Value kernel = view.kernel(window, view.channels(), call.option("depth_multiplier").integer_or(1));
  Type merged = kernel.type().with_shape({window.y.size, window.x.size, 1, kernel.size(2) * kernel.size(3)});
  // A trained grid goes by the multiplier, so it repeats for each channel.
  for (int64_t i = kernel.size(3); merged.quant.per_axis() && i < merged.shape[3]; ++i) {
    merged.quant.scales.push_back(kernel.quant().scale(i % kernel.size(3)));
    merged.quant.zero_points.push_back(kernel.quant().zero_point(i % kernel.size(3)));
  }
  return ops::transpose(call.b, call.b.constant(kernel.constant()->viewed_as(merged)), {3, 0, 1, 2});
}

Signals depthwise_layer(Call& call) {
  const ImageView view(call);
  const ops::Window window = view.padded(view.window("kernel_size"));
  const Value filter = depthwise_filter(call, view, window);
  const Value bias = call.bias({filter.size(0)});
  return {view.activated(ops::conv(call.b, view.image(), filter, bias, window, view.channels()))};
}

Signals separable_layer(Call& call) {
  const ImageView view(call);
  const ops::Window window = view.padded(view.window("kernel_size"));
  const Value spread =
      ops::conv(call.b, view.image(), depthwise_filter(call, view, window), {}, window, view.channels());
  const int64_t filters = call.required("filters").integer();
  const Value pointwise = ops::transpose(call.b, view.kernel({}, spread.size(3), filters), {3, 0, 1, 2});
  return {view.activated(ops::conv(call.b, spread, pointwise, call.bias({filters}), {}))};
}

template <ops::Pool::Kind Kind>
Signals pooling_layer(Call& call) {
  const ImageView view(call);
  return {view.restored(call.b.add(ops::Pool{Kind, view.padded(view.window("pool_size"))}, {view.image()}))};
}

template <ReduceKind Kind>
Signals global_pooling_layer(Call& call) {
  Builder& b = call.b;
  const int64_t rank = spatial_rank(call);
  const bool channels_first = is_channels_first(call);
  const bool keep = call.option("keepdims").flag_or(false);
  const Value x = call.input(rank + 2);
  Axes axes;
  for (int64_t i = 0; i < rank; ++i) axes.push_back(i + (channels_first ? 2 : 1));

  const Value mask = Kind == ReduceKind::mean && rank == 1 ? call.mask() : Value();
  if (!mask) return {ops::reduce(b, Kind, x, axes, keep)};
  const Value counted = ops::unsqueeze(b, ops::cast(b, mask, DType::f32), {channels_first ? 1 : 2});
  const Value total = ops::reduce(b, ReduceKind::sum, ops::mul(b, x, counted), axes, keep);
  return {ops::div(b, total, ops::reduce(b, ReduceKind::sum, counted, axes, keep))};
}

}  // namespace

std::span<const LayerKind> spatial_layers() {
  static constexpr LayerKind kinds[] = {
      {"Conv1D Conv2D", conv_layer, Masking::own, kernels_and_bias<1>},
      {"DepthwiseConv1D DepthwiseConv2D", depthwise_layer, Masking::own, kernels_and_bias<1>},
      {"SeparableConv1D SeparableConv2D", separable_layer, Masking::own, kernels_and_bias<2>},
      {"MaxPooling1D MaxPooling2D", pooling_layer<ops::Pool::Kind::max>},
      {"AveragePooling1D AveragePooling2D", pooling_layer<ops::Pool::Kind::average>},
      {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", global_pooling_layer<ReduceKind::max>},
      {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", global_pooling_layer<ReduceKind::mean>},
  };
  return kinds;
}

}  // namespace firn::keras
