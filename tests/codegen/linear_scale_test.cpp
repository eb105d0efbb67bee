// The searched constants against TFLM's arithmetic, for every sum that a channel can have.
#include "codegen/drivers/linear_scale.h"

#include <gtest/gtest.h>

#include "codegen/against_evaluator.h"

namespace firn::testing {
namespace {

void expect_tflms_outputs(const ops::Product& layer, const codegen::LinearScale& scale, int scale_bits) {
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    const auto [mantissa, bias, addend] = scale.channels[channel];
    const ops::Product::Range sums = layer.sum_range(channel);
    int64_t wrong = 0;
    for (int64_t sum = sums.least; sum <= sums.most; ++sum) {
      const int64_t wanted =
          ops::rescale(static_cast<int32_t>(sum + layer.biases[channel]), layer.multipliers[channel]);
      const int64_t held = static_cast<int32_t>(sum * (1 << scale_bits) + bias);
      const int64_t got = static_cast<int32_t>((held * mantissa >> 32) + addend) >> scale.shift;
      wrong += static_cast<int>(std::clamp<int64_t>(got, layer.low, layer.high) !=
                                std::clamp<int64_t>(wanted + layer.output_zero, layer.low, layer.high));
    }
    EXPECT_EQ(wrong, 0) << "channel " << channel;
  }
}

TEST(LinearScale, GivesTflmsOutputForEverySum) {
  int found = 0;
  for (const bool typical : {true, false, true, false, true, false}) {
    RandomLayers random(seed_for("linear") + found, {.typical = typical});
    const Value output = random.depthwise(random.input({1, 3, 3, 12}), {{3}, {3}});
    const std::optional<ops::Product> product = ops::Product::of(*output.producer());
    ASSERT_TRUE(product);
    const ops::Product layer = product.value_or(ops::Product()).simplified();
    if (const auto scale = codegen::LinearScale::with_one_addend(layer, 8)) {
      expect_tflms_outputs(layer, *scale, 8);
      ++found;
    }
    if (const auto scale = codegen::LinearScale::with_weight_in_addend(layer, 5)) {
      expect_tflms_outputs(layer, *scale, 0);
      EXPECT_EQ(static_cast<int16_t>(scale->channels[3].addend), layer.weight(3, 5));
      ++found;
    }
  }
  EXPECT_GE(found, 5);
}

}  // namespace
}  // namespace firn::testing
