#include "quantize/weights/gains.h"

#include <algorithm>
#include <cmath>

#include "ops/product.h"

namespace firn::quantize {

void raise_channel_peaks(std::vector<float>& peaks, const Tensor& tensor) {
  const int64_t channels = std::ssize(peaks);
  float* peak = peaks.data();
  const float* values = tensor.data<float>().data();
  for (int64_t start = 0; start < tensor.count(); start += channels) {
    for (int64_t c = 0; c < channels; ++c) peak[c] = std::max(peak[c], std::abs(values[start + c]));
  }
}

Tensor weights_with_gains(const Node& node, const std::vector<float>& before, const std::vector<float>& after) {
  const ops::Product layer = *ops::Product::of(node);
  std::vector<float> weights = node.inputs[1].constant()->to_floats();
  for (int64_t o = 0; o < layer.output_channels; ++o) {
    const float gain = after[o % after.size()];
    for (int64_t k = 0; k < layer.depth(); ++k) {
      weights[layer.weight_index(o, k)] *= gain / before[layer.input_channel(o, k) % before.size()];
    }
  }
  return Tensor::from_floats(node.inputs[1].shape(), weights);
}

Value add_with_gains(Rewriter& rewriter, const Node& node, const std::vector<float>& before,
                     const std::vector<float>& after) {
  std::vector<float> biases = node.inputs[2].constant()->to_floats();
  for (size_t o = 0; o < biases.size(); ++o) biases[o] *= after[o % after.size()];
  Builder& b = rewriter.builder();
  return b.add(node.op, {rewriter[node.inputs[0]], b.constant(weights_with_gains(node, before, after)),
                         b.constant(Tensor::from_floats(node.inputs[2].shape(), biases))});
}

}  // namespace firn::quantize
