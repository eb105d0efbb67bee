#include "ops/trained_rounding.h"
#include "quantize/models.h"

namespace firn::quantize {
namespace {

Element grid(DType dtype, float scale, int32_t zero_point) { return {dtype, Quant::uniform(scale, zero_point)}; }

Value dequantized(Builder& b, const Type& type, const std::vector<int64_t>& stored) {
  return ops::convert(b, b.constant(Tensor::from_ints(type, stored)), {});
}

/// As an importer gives a signed quantizer that takes ties to even.
Value trained(Builder& b, Value x, float scale, int64_t levels) {
  const float half = static_cast<float>(levels) / 2;
  const Value bounded = ops::clamp(b, ops::keep_rounding(b, x, scale, levels), -half * scale, (half - 1) * scale);
  return ops::fake_quantize(b, bounded, grid(DType::i8, scale, 0));
}

/// 2x + 1 for whole numbers x, with a 4-bit weight.
Value odd_sums(Builder& b, Value x) {
  const Value whole = ops::fake_quantize(b, x, grid(DType::i8, 1, 0));
  const Value w = dequantized(b, {DType::i8, {1, 1}, {{1}, {0}, 0, 4}}, {2});
  return ops::dense(b, whole, w, b.constant(Tensor::from_floats({1}, {1})));
}

std::vector<float> results_for(const Graph& graph, const std::vector<float>& values) {
  return evaluate(graph, {Tensor::from_floats(graph.inputs()[0].value.shape(), values)})[0].to_floats();
}

TEST_F(QuantizeTest, TiesGoToEvenThroughExactSumsAndATable) {
  const Graph integer = integerize(finish(trained(b, odd_sums(b, input({7, 1})), 2, 16)), diagnostics);
  const Node& layer = *all_of<ops::Dense>(integer).at(0);
  EXPECT_EQ(layer.output().dtype(), DType::i8);
  EXPECT_EQ(layer.inputs[1].quant().bits, 4);
  // -127.5, -2.5, -0.5, 0.5, 1.5, 2.5 and 127.5 steps
  EXPECT_THAT(results_for(integer, {-128, -3, -1, 0, 1, 2, 127}), testing::ElementsAre(-16, -4, 0, 0, 4, 4, 14));
}

TEST_F(QuantizeTest, ALeakyReluNeedsMoreOfTheNegativeSums) {
  const Value y = b.add(ops::Unary{ops::Unary::Kind::leaky_relu, 0.125F}, {odd_sums(b, input({4, 1}))});
  const Graph integer = integerize(finish(trained(b, y, 2, 16)), diagnostics);
  EXPECT_EQ(all_of<ops::Dense>(integer).at(0)->output().dtype(), DType::i8);
  // -15.94, -7.44, -7.56 and 2.5 steps
  EXPECT_THAT(results_for(integer, {-128, -60, -61, 2}), testing::ElementsAre(-16, -14, -16, 4));
}

TEST_F(QuantizeTest, SumsThatInt8CannotHoldAreRoundedInFloat) {
  const Graph integer = integerize(finish(trained(b, odd_sums(b, input({4, 1})), 32, 16)), diagnostics);
  // 15, 17, -15 and 239; a kernel's two roundings would take the first up
  EXPECT_THAT(results_for(integer, {7, 8, -8, 119}), testing::ElementsAre(0, 32, 0, 224));
}

TEST_F(QuantizeTest, PartsOnAFinerGridAreRoundedBeforeTheyAreJoined) {
  const Value x = input({1, 3});
  const Value fine = trained(b, x, 1, 16);
  const Value joined = ops::concat(b, {fine, trained(b, x, 2, 16)}, 1);
  const Graph integer = integerize(finish(trained(b, joined, 2, 16)), diagnostics);
  EXPECT_EQ(all_of<ops::Concat>(integer).at(0)->output().dtype(), DType::i8);
  EXPECT_THAT(results_for(integer, {2.5F, -0.75F, 5}), testing::ElementsAre(2, 0, 4, 2, 0, 4));
}

TEST_F(QuantizeTest, KernelsRoundWhereTiesAreRareOrTheGridIsFine) {
  const Value sums = odd_sums(b, input({1, 1}));
  EXPECT_EQ(ops::keep_rounding(b, sums, 2.1F, 256), sums);
  EXPECT_EQ(ops::keep_rounding(b, sums, 16, 256), sums);
  EXPECT_NE(ops::keep_rounding(b, sums, 8, 256), sums);
  EXPECT_EQ(ops::keep_rounding(b, sums, 256, 16), sums);
  EXPECT_NE(ops::keep_rounding(b, sums, 128, 16), sums);
  EXPECT_EQ(ops::keep_rounding(b, sums, 9, 16), sums);
  EXPECT_NE(ops::keep_rounding(b, sums, 1.5F, 16), sums);
}

TEST_F(QuantizeTest, APlainFloatGraphIsLeftAlone) {
  const Graph graph = finish(dense(input({1, 4}), 2));
  EXPECT_EQ(integerize(graph, diagnostics).identity(), graph.identity());
}

TEST_F(QuantizeTest, QdqBecomesIntegerWithItsOwnScalesAndWeights) {
  const Value x = ops::fake_quantize(b, input({1, 2}), grid(DType::u8, 0.5, 100));
  const Value w = dequantized(b, {DType::i8, {2, 2}, {{0.25, 0.125}, {0, 0}, 0}}, {4, -8, 16, 24});
  const Value y = ops::relu(b, ops::dense(b, x, w, b.constant(Tensor::from_floats({2}, {1, -1}))));
  const Graph integer = integerize(finish(ops::fake_quantize(b, y, grid(DType::u8, 0.25, 0))), diagnostics);

  const Node& layer = *all_of<ops::Dense>(integer).at(0);
  EXPECT_EQ(layer.inputs[0].type().element(), grid(DType::i8, 0.5, -28));
  EXPECT_EQ(layer.output().type().element(), grid(DType::i8, 0.25, -128));
  EXPECT_THAT(layer.inputs[1].constant()->to_ints(), testing::ElementsAre(4, -8, 16, 24));
  EXPECT_THAT(layer.inputs[2].constant()->to_ints(), testing::ElementsAre(8, -16));
  // 3 - 2 * 1 + 1 and 2 * 3 + 3 * 1 - 1
  EXPECT_THAT(evaluate(integer, {Tensor::from_floats({1, 2}, {3, 1})})[0].to_floats(), testing::ElementsAre(2, 8));
}

TEST_F(QuantizeTest, AFewFourBitWeightsKeepTheirBiasAndTheTrainedRounding) {
  const Value x = ops::fake_quantize(b, input({3, 1}), grid(DType::i8, 1, 0));
  const Value w = dequantized(b, {DType::i8, {1, 1}, {{1}, {0}, 0, 4}}, {1});
  const Value y = ops::dense(b, x, w, b.constant(Tensor::from_floats({1}, {0.6F})));
  const Graph integer = integerize(finish(ops::fake_quantize(b, y, grid(DType::i8, 4, 0))), diagnostics);
  EXPECT_EQ(all_of<ops::Dense>(integer).at(0)->output().dtype(), DType::i8);
  // 0.6, 1.6 and 2.6, to the nearest multiple of 4
  EXPECT_THAT(evaluate(integer, {Tensor::from_floats({3, 1}, {0, 1, 2})})[0].to_floats(),
              testing::ElementsAre(0, 0, 4));
}

TEST_F(QuantizeTest, Uint8PortsKeepTheirType) {
  const Element element = grid(DType::u8, 0.5, 128);
  const Value x = ops::convert(b, b.input("x", Type{DType::f32, {2}}.with_element(element)), {});
  const Graph integer = integerize(finish(ops::convert(b, ops::add(b, x, x), element)), diagnostics);
  EXPECT_EQ(all_of<ops::Binary>(integer).at(0)->output().dtype(), DType::i8);
  EXPECT_EQ(integer.outputs()[0].value.type().element(), element);
  const Tensor given = Tensor::from_ints(integer.inputs()[0].value.type(), {120, 250});
  EXPECT_THAT(evaluate(integer, {given})[0].to_ints(), testing::ElementsAre(112, 255));
}

TEST_F(QuantizeTest, ASigmoidOnAnotherGridThanTheKernelsIsExact) {
  const Value x = ops::fake_quantize(b, input({1, 64}), grid(DType::i8, 0.03F, 5));
  const Graph graph =
      finish(ops::fake_quantize(b, ops::unary(b, ops::Unary::Kind::sigmoid, x), grid(DType::u8, 0.003F, 0)));
  const Graph integer = integerize(graph, diagnostics);
  EXPECT_EQ(all_of<ops::Lookup>(integer).size(), 1);
  const std::vector<Tensor> given{noise({1, 64})};
  EXPECT_EQ(evaluate(integer, given), evaluate(graph, given));
}

TEST_F(QuantizeTest, ALayerWithoutRangesWaitsForCalibrationWhichRespectsTheOthers) {
  const Element trained = grid(DType::i8, 0.05F, 3);
  const Graph graph = finish(dense(ops::fake_quantize(b, dense(input({1, 8}), 8), trained), 4));
  const Graph partly = integerize(graph, diagnostics);
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("2 of the 2 weighted layers stay float"));
  const Graph integer = quantized(partly).graph;
  EXPECT_EQ(all_of<ops::Dense>(integer).at(0)->output().type().element(), trained);
  EXPECT_TRUE(all_of<ops::Convert>(integer).empty());
}

TEST_F(QuantizeTest, AsymmetricWeightsAreReported) {
  const Value x = ops::fake_quantize(b, input({1, 2}), grid(DType::i8, 0.05F, 0));
  const Value w = dequantized(b, {DType::u8, {1, 2}, Quant::uniform(0.01F, 50)}, {0, 255});
  const Graph graph = finish(ops::fake_quantize(b, ops::dense(b, x, w, {}), grid(DType::i8, 0.1F, 0)));
  EXPECT_GT(held_out_db(graph, integerize(graph, diagnostics)), 30);
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("asymmetric-weights"));
}

}  // namespace
}  // namespace firn::quantize
