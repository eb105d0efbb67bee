#include <rapidcheck.h>

#include "quantize/analysis/histogram.h"
#include "quantize/models.h"
#include "quantize/parallel.h"
#include "quantize/weights/rounding.h"

namespace firn::quantize {
namespace {

TEST(Grid, CoversItsRangeToHalfAStep) {
  EXPECT_TRUE(rc::check([](int16_t low, uint16_t width, bool wide) {
    const float unit = std::ldexp(1.0F, *rc::gen::inRange(-30, 10));
    const Interval range{unit * static_cast<float>(low), unit * static_cast<float>(low + width)};
    const Element element = grid_for(range, wide ? DType::i16 : DType::i8);
    const float slack = 0.51F * element.quant.scale();
    RC_ASSERT(span_of(element).low <= std::min(range.low + slack, 0.0F));
    RC_ASSERT(span_of(element).high >= std::max(range.high - slack, 0.0F));
  }));
}

TEST_F(QuantizeTest, TheBestRangeOfNormalDataIsTheKnownOne) {
  Histogram histogram;
  histogram.add(noise({400'000}).data<float>());
  histogram.add(std::vector<float>{-Interval::kInfinity});
  // The least squared error for 256 equal steps is at 3.9 deviations. The minimum is flat, and the tails are sparse.
  const Interval best = histogram.best_range({-6, Interval::kInfinity});
  EXPECT_NEAR(best.low, -3.9, 0.4);
  EXPECT_NEAR(best.high, 3.9, 0.4);
  EXPECT_EQ(histogram.full_range({-6, Interval::kInfinity}).low, -6);
}

TEST(Rounding, OneWeightMakesUpForAnothersError) {
  // The inputs are equal, so only the sum of the weights counts: 2.8 is nearer to 3 than to 1 + 1.
  std::vector<float> weights{1.4F, 1.4F};
  std::vector<float> biases{0};
  const std::vector<float> scales{1};
  std::vector<float> patches;
  for (int i = -100; i <= 100; ++i) patches.insert(patches.end(), 2, static_cast<float>(i));
  RoundingProblem problem{2, weights, biases, scales, patches, patches, Interval::everything()};
  round_for_least_error(problem);
  EXPECT_THAT(weights, testing::UnorderedElementsAre(1, 2));
}

TEST(Rounding, TheBiasMakesUpForAnOffsetInTheInput) {
  std::vector<float> weights{2};
  std::vector<float> biases{1};
  const std::vector<float> scales{1};
  RoundingProblem problem{1, weights, biases, scales, {}, {}, Interval::everything()};
  for (int i = 0; i < 1000; ++i) {
    problem.exact.push_back(static_cast<float>(i % 10));
    problem.approximate.push_back(static_cast<float>(i % 10) + 0.25F);
  }
  round_for_least_error(problem);
  EXPECT_EQ(weights[0], 2);
  EXPECT_NEAR(biases[0], 0.5, 0.01);
}

TEST(Parallel, ReportsTheFirstFailure) {
  Diagnostics diagnostics;
  diagnostics.attempt([] {
    parallel_for(1000, 4, [](int64_t index) {
      if (index >= 500) throw error("bad-data", "sample {}", index);
    });
  });
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("sample 500"));
}

}  // namespace
}  // namespace firn::quantize
