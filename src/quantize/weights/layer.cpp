#include "quantize/weights/layer.h"

#include "ops/convolution.h"

namespace firn::quantize {

Layer::Layer(const Node& node)
    : input_(node.inputs[0].shape()),
      output_(node.output().shape()),
      outputs_(output_.back()),
      channels_(input_.back()),
      positions_(element_count(output_) / outputs_) {
  if (const auto* conv = node.op.as<ops::Conv>()) {
    window_ = conv->window;
    groups_ = conv->groups;
  } else if (const auto* depthwise = node.op.as<ops::DepthwiseConv>()) {
    window_ = depthwise->window;
    groups_ = channels_;
    depthwise_ = true;
  } else if (const auto* transposed = node.op.as<ops::TransposeConv>()) {
    window_ = transposed->window;
    transposed_ = true;
  } else {
    input_ = {positions_, 1, 1, channels_};
    output_ = {positions_, 1, 1, outputs_};
  }
}

int64_t Layer::input_index(const ops::WindowAxis& axis, int64_t output, int64_t tap) const {
  if (!transposed_) return axis.input_index(output, tap);
  const int64_t spread = output + axis.pad_before - tap;
  return spread % axis.stride == 0 ? spread / axis.stride : -1;
}

int64_t Layer::tap_offset(int64_t position, int64_t tap) const {
  const int64_t image = position / (output_[1] * output_[2]);
  const int64_t y = input_index(window_.y, position / output_[2] % output_[1], tap / window_.x.size);
  const int64_t x = input_index(window_.x, position % output_[2], tap % window_.x.size);
  if (y < 0 || y >= input_[1] || x < 0 || x >= input_[2]) return -1;
  return ((image * input_[1] + y) * input_[2] + x) * channels_;
}

}  // namespace firn::quantize
