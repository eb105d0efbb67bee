// --shape over a batch that the model has built in.
#include "import/common/batch.h"

#include "import_onnx/models.h"
#include "ops/compose.h"
#include "passes/graphs.h"

namespace firn::onnx_test {
namespace {

std::string batch_refusal(const Graph& graph, const Shape& shape) {
  Diagnostics diagnostics;
  diagnostics.attempt([&] { with_given_batch(graph, {.shapes = {{"x", shape}}}); });
  return diagnostics.render();
}

Tensor sample_of(const Tensor& batch, int64_t index, int64_t axis = 0) {
  Builder b;
  return *ops::slice(b, b.constant(batch), axis, index, index + 1).constant();
}

Tensor in_rising_order(std::vector<float> values) {
  std::ranges::sort(values);
  return Tensor::from_floats({std::ssize(values)}, values);
}

TEST(FixedBatch, ChangesReshapesAndConstantsThatRepeatForEachSample) {
  testing::Sketch s;
  const Value heads = ops::reshape(s.b, s.input({4, 2, 3}), {8, 3});
  const Value shifted = ops::add(s.b, s.dense(heads, 3), ops::filled(s.b, {8, 3}, 0.5));
  const Graph whole = s.finish({ops::reshape(s.b, shifted, {4, 6})});
  const Graph single = with_given_batch(whole, {.shapes = {{"x", {1, 2, 3}}}});
  const Tensor x = s.dice.inputs_for(whole)[0];
  testing::expect_same_tensors(evaluate(single, {sample_of(x, 2)}), {sample_of(evaluate(whole, {x})[0], 2)});
}

TEST(FixedBatch, LetsEachSamplePickItsOwnElements) {
  testing::Sketch s;
  const Graph whole = s.finish({ops::top_k(s.b, s.input({3, 4}), 2, 1).values});
  const Graph pair = with_given_batch(whole, {.shapes = {{"x", {2, 4}}}});
  EXPECT_THAT(evaluate(pair, {Tensor::from_floats({2, 4}, {1, 4, 2, 3, 8, 5, 6, 7})})[0].to_floats(),
              ::testing::ElementsAre(4, 3, 8, 7));
}

TEST(FixedBatch, StaysWhereSamplesMeetOrDiffer) {
  testing::Sketch mixed;
  const Value mean = ops::reduce(mixed.b, ops::Reduce::Kind::mean, mixed.input({4, 3}), {0}, true);
  EXPECT_THAT(batch_refusal(mixed.finish({mean}), {1, 3}), ::testing::HasSubstr("works across that axis"));
  testing::Sketch placed;
  const Value sum = ops::add(placed.b, placed.input({4, 3}), placed.random({4, 3}));
  EXPECT_THAT(batch_refusal(placed.finish({sum}), {1, 3}), ::testing::HasSubstr("differs along that axis"));
}

TEST(FixedBatch, OfRandomGraphsIsRefusedOrGivesEachSampleItsResults) {
  int changed = 0;
  for (uint32_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Graph whole = testing::RandomFloatGraph(seed).build();
    const Tensor x = testing::Dice().inputs_for(whole)[0];
    const Shape shape = sample_of(x, 0).shape();
    if (x.shape() == shape) continue;
    if (const std::string refused = batch_refusal(whole, shape); !refused.empty()) {
      EXPECT_THAT(refused, ::testing::HasSubstr("[bad-option]"));
      continue;
    }
    const Graph single = with_given_batch(whole, {.shapes = {{"x", shape}}});
    // The samples may end up along any axis.
    std::vector<float> apart = evaluate(single, {sample_of(x, 0)})[0].to_floats();
    for (const float value : evaluate(single, {sample_of(x, 1)})[0].to_floats()) apart.push_back(value);
    testing::expect_same_tensors({in_rising_order(apart)}, {in_rising_order(evaluate(whole, {x})[0].to_floats())});
    ++changed;
  }
  EXPECT_GT(changed, 20);
}

}  // namespace
}  // namespace firn::onnx_test
