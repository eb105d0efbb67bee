// An int8 grid over normal data has a ratio of about 40 dB, and each further rounding adds as much noise again.
// The bounds below follow from that.
#include "ir/rewrite.h"
#include "ops/composite/normalize.h"
#include "ops/fixed_point.h"
#include "ops/recurrent.h"
#include "quantize/models.h"

namespace firn::quantize {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(QuantizeTest, MakesAConvolutionalNetworkInt8) {
  const ops::Window window{{.pad_before = 1, .pad_after = 1}, {.pad_before = 1, .pad_after = 1}};
  Value x = ops::relu(b, ops::conv(b, input({1, 6, 6, 3}), weights({8, 3, 3, 3}), {}, window));
  x = ops::add(b, x, ops::conv(b, x, weights({8, 3, 3, 1}), {}, window, 8));
  x = ops::conv(b, x, weights({8, 3, 3, 4}), {}, window, 2);
  x = ops::transpose_conv(b, x, weights({4, 2, 2, 8}), {}, {{.stride = 2}, {.stride = 2}});
  const Graph graph = finish(dense(ops::reshape(b, x, {1, -1}), 5));

  const Result result = quantized(graph);
  for (const Node* node : result.graph.nodes()) EXPECT_EQ(node->output().dtype(), DType::i8);
  EXPECT_EQ(result.graph.inputs()[0].value.dtype(), DType::i8);
  const double measured = held_out_db(graph, result.graph);
  EXPECT_GT(measured, 27);
  EXPECT_NEAR(result.report.outputs[0].sqnr_db, measured, 3);
  EXPECT_EQ(diagnostics.render(), "");
}

TEST_F(QuantizeTest, InputGridCoversTheDataExactly) {
  const Graph graph = finish(dense(input({1, 2}), 2));
  const data::Samples one(1, [](int64_t) { return std::vector{Tensor::from_floats({1, 2}, {-1, 4.1F})}; });
  const Graph integer = quantize(graph, one, options, diagnostics).graph;
  EXPECT_FLOAT_EQ(integer.inputs()[0].value.quant().scale(), 0.02F);
  EXPECT_EQ(integer.inputs()[0].value.quant().zero_point(), -78);
  EXPECT_THAT(diagnostics.render(), HasSubstr("few-samples"));
}

TEST_F(QuantizeTest, ResultDoesNotDependOnTheThreads) {
  const Graph graph = finish(dense(ops::relu(b, dense(input({4, 16}), 16)), 4));
  const data::Samples samples = samples_for(graph, 64);
  const Graph one = quantize(graph, samples, {.threads = 1}, diagnostics).graph;
  const Graph many = quantize(graph, samples, {.threads = 5}, diagnostics).graph;
  ASSERT_EQ(one.value_count(), many.value_count());
  for (size_t id = 0; id < one.value_count(); ++id) {
    EXPECT_EQ(one.value(id).type(), many.value(id).type());
    EXPECT_TRUE(one.value(id).constant() == nullptr || *one.value(id).constant() == *many.value(id).constant());
  }
}

TEST_F(QuantizeTest, EqualizesChannelsThatAreAThousandTimesApart) {
  const Value gains = b.constant(Tensor::from_floats({4}, {1, 10, 100, 1000}));
  const Value grown = ops::mul(b, weights({4, 8}), ops::reshape(b, gains, {4, 1}));
  const Value hidden = ops::relu(b, ops::dense(b, input({1, 8}), grown, {}));
  const Graph graph = finish(ops::dense(b, hidden, ops::div(b, weights({6, 4}), gains), {}));
  EXPECT_GT(held_out_db(graph, quantized(graph, 2000).graph), 28);
}

TEST_F(QuantizeTest, ASmallPartOfAConcatenationIsNotDrowned) {
  const Value both = ops::concat(b, {ops::mul(b, input({1, 4}), 100.0), input({1, 4}, "small")}, 1);
  const Value undo = b.constant(Tensor::from_floats({8}, {100, 100, 100, 100, 1, 1, 1, 1}));
  const Graph graph = finish(ops::dense(b, both, ops::div(b, weights({6, 8}), undo), {}));
  EXPECT_GT(held_out_db(graph, quantized(graph, 1000).graph), 30);
}

TEST_F(QuantizeTest, Int16ForAllLayersOrNamedOnes) {
  const Graph graph = finish(dense(dense(input({1, 8}), 8, "head/first"), 4, "second"));
  options.pins = {{"head", Precision::int16}};
  const Graph mixed = quantized(graph).graph;
  EXPECT_EQ(all_of<ops::Dense>(mixed)[0]->output().dtype(), DType::i16);
  EXPECT_EQ(all_of<ops::Dense>(mixed)[0]->inputs[2].dtype(), DType::i64);
  EXPECT_EQ(all_of<ops::Dense>(mixed)[1]->output().dtype(), DType::i8);

  options = {.activations = Precision::int16, .min_sqnr_db = 0};
  const Graph wide = quantized(graph).graph;
  EXPECT_EQ(wide.outputs()[0].value.dtype(), DType::i16);
  EXPECT_GT(held_out_db(graph, wide), 42);

  options.pins = {{"secnod", Precision::int16}};
  EXPECT_FALSE(diagnostics.attempt([&] { quantized(graph); }));
  EXPECT_THAT(diagnostics.render(), HasSubstr("did you mean second"));
}

TEST_F(QuantizeTest, FloatInputsAndOutputsOnRequest) {
  const Graph graph = finish(dense(input({1, 8}), 4));
  options.io = Precision::float32;
  const Graph integer = quantized(graph).graph;
  EXPECT_TRUE(integer.inputs()[0].value.type().is_float());
  EXPECT_TRUE(integer.outputs()[0].value.type().is_float());
  EXPECT_EQ(all_of<ops::Dense>(integer)[0]->output().dtype(), DType::i8);
}

TEST_F(QuantizeTest, FloatInputsAreNormalizedBeforeTheyAreRounded) {
  const Value centred = ops::sub(b, input({1, 3}), b.constant(Tensor::from_floats({3}, {101325, 0, 20})));
  const Graph graph = finish(dense(ops::mul(b, centred, b.constant(Tensor::from_floats({3}, {0.01F, 10, 1}))), 4));
  std::vector<Tensor> readings;
  for (int i = 0; i < 200; ++i) {
    const std::vector<float> deviations = noise({3}).to_floats();
    readings.push_back(
        Tensor::from_floats({1, 3}, {101325 + 100 * deviations[0], deviations[1] / 10, 20 + deviations[2]}));
  }
  const data::Samples samples(200, [&](int64_t i) { return std::vector{readings[i]}; });
  options.io = Precision::float32;
  const Graph integer = quantize(graph, samples, options, diagnostics).graph;
  EXPECT_EQ(all_of<ops::Dense>(integer)[0]->output().dtype(), DType::i8);
  for (const Tensor& reading : readings) {
    EXPECT_THAT(evaluate(integer, {reading})[0].to_floats(),
                testing::Pointwise(testing::FloatNear(0.1F), evaluate(graph, {reading})[0].to_floats()));
  }
}

TEST_F(QuantizeTest, FloatOutputsKeepScoresBesideBoxes) {
  const Value x = input({1, 8});
  const Value boxes = ops::mul(b, dense(x, 4), 300.0);
  const Value scores = ops::unary(b, ops::Unary::Kind::sigmoid, dense(x, 2));
  const Graph graph = finish(ops::reshape(b, ops::concat(b, {boxes, scores}, 1), {6}));
  options.io = Precision::float32;
  const Graph integer = quantized(graph).graph;
  const data::Samples samples = samples_for(graph, 20);
  // On the boxes' grid, a step would be about 7.
  for (int64_t i = 0; i < samples.count(); ++i) {
    EXPECT_NEAR(evaluate(integer, samples.at(i))[0].to_floats()[5], evaluate(graph, samples.at(i))[0].to_floats()[5],
                0.05);
  }
}

TEST_F(QuantizeTest, FloatOutputsKeepPredictionsOfUnlikeSizes) {
  const Value sizes = b.constant(Tensor::from_floats({2, 1}, {1000, 1}));
  const Value offsets = b.constant(Tensor::from_floats({2}, {0, 20}));
  const Value layer = ops::dense(b, input({1, 8}), ops::mul(b, weights({2, 8}), sizes), offsets);
  const Graph graph = finish(ops::add(b, layer, b.constant(Tensor::from_floats({2}, {101325, 0}))));
  options.io = Precision::float32;
  const Graph integer = quantized(graph, 500).graph;
  const data::Samples samples = samples_for(graph, 20);
  for (int64_t i = 0; i < samples.count(); ++i) {
    const std::vector<float> got = evaluate(integer, samples.at(i))[0].to_floats();
    const std::vector<float> wanted = evaluate(graph, samples.at(i))[0].to_floats();
    EXPECT_NEAR(got[0], wanted[0], 50);  // a twentieth of each one's deviation
    EXPECT_NEAR(got[1], wanted[1], 0.05);
  }
}

TEST_F(QuantizeTest, AChainOfFunctionsBecomesOneTable) {
  const Value x = input({1, 64});
  const Value mish =
      ops::mul(b, x, ops::unary(b, ops::Unary::Kind::tanh, ops::unary(b, ops::Unary::Kind::softplus, x)));
  const Graph graph = finish(mish);
  const Graph integer = quantized(graph).graph;
  ASSERT_EQ(integer.nodes().size(), 1);
  EXPECT_EQ(all_of<ops::Lookup>(integer).size(), 1);
  EXPECT_GT(held_out_db(graph, integer), 34);
}

TEST_F(QuantizeTest, NormalizationLeavesOnlyItsStatisticsInFloat) {
  const Graph graph = finish(dense(ops::normalize(b, dense(input({5, 16}), 32), {1}, 1e-5F), 8));
  const Graph integer = quantized(graph).graph;
  EXPECT_LE(largest_float_tensor(expand_composites(integer)), 5);
  EXPECT_GT(held_out_db(graph, integer), 30);
}

TEST_F(QuantizeTest, AMaskDoesNotWidenTheRangeOfAttention) {
  std::vector<float> causal(36);
  for (int i = 0; i < 36; ++i) causal[i] = i % 6 > i / 6 ? -1e9F : 0;
  const Value x = input({6, 8});
  const Value scores = ops::mul(b, b.add(ops::MatMul{true}, {dense(x, 8), dense(x, 8)}), 0.35);
  const Value masked = ops::add(b, scores, b.constant(Tensor::from_floats({6, 6}, causal)));
  const Graph graph = finish(ops::matmul(b, ops::softmax(b, masked, -1), dense(x, 8)));
  const Graph integer = quantized(graph).graph;
  EXPECT_EQ(largest_float_tensor(integer), 0);
  EXPECT_GT(held_out_db(graph, integer), 26);
}

TEST_F(QuantizeTest, ALongSoftmaxAvoidsTheKernelThatAborts) {
  const Graph graph = finish(ops::softmax(b, input({1, 600}), -1));
  const Graph integer = quantized(graph).graph;
  EXPECT_EQ(all_of<ops::Softmax>(integer)[0]->inputs[0].dtype(), DType::i16);
  EXPECT_GT(held_out_db(graph, integer), 20);
}

TEST_F(QuantizeTest, ALoopIsQuantizedOnceWithAWideCell) {
  const ops::Recurrent layer{
      .input = input({20, 1, 4}), .input_weights = weights({32, 4}), .recurrent_weights = weights({32, 8})};
  const Graph graph = finish(ops::lstm(b, layer).sequence);
  const Graph integer = quantized(graph, 40).graph;
  ASSERT_EQ(all_of<Loop>(integer).size(), 1);
  const Values& results = all_of<Loop>(integer)[0]->outputs;
  EXPECT_THAT((std::vector{results[0].dtype(), results[1].dtype()}),
              testing::UnorderedElementsAre(DType::i8, DType::i16));
  EXPECT_EQ(largest_float_tensor(integer), 0);
  EXPECT_GT(held_out_db(graph, integer), 28);
}

TEST_F(QuantizeTest, ARingBufferNeedsNoConversions) {
  const Value past = b.state("past", Tensor(Type{DType::f32, {3, 4}}));
  const Value window = ops::concat(b, {past, dense(input({1, 4}), 4)}, 0);
  b.update_state(past, ops::slice(b, window, 0, 1, 4));
  const Graph graph = finish(dense(ops::reshape(b, window, {1, 16}), 4));
  const Graph integer = quantized(graph, 300).graph;
  EXPECT_EQ(integer.states()[0].current.dtype(), DType::i8);
  EXPECT_TRUE(all_of<ops::Convert>(integer).empty());
  EXPECT_GT(held_out_db(graph, integer), 28);
}

TEST_F(QuantizeTest, ADivisorNeverRoundsToZero) {
  const Value x = input({1, 8});
  const Value divisor = ops::unary(b, ops::Unary::Kind::exp, ops::mul(b, dense(x, 8), 3.0));
  options.io = Precision::float32;
  const Graph graph = finish(ops::div(b, x, divisor));
  Interpreter integer(quantized(graph).graph);
  for (int i = 0; i < 20; ++i) {
    for (const float y : integer.run(std::vector{noise({1, 8})})[0].to_floats()) EXPECT_TRUE(std::isfinite(y));
  }
}

TEST_F(QuantizeTest, AStateThatTheCallerPassesBackKeepsItsGrid) {
  const Value x = dense(input({1, 4}), 8);
  const Value next = ops::add(b, x, ops::mul(b, input({1, 8}, "state"), 0.5));
  b.output("score", dense(next, 2));
  const Graph integer = quantized(finish(next)).graph;
  EXPECT_EQ(integer.outputs()[1].value.type(), integer.inputs()[1].value.type());
}

TEST_F(QuantizeTest, ScalesGiveTheSameMultipliersInFloatAndInDouble) {
  const Value x = dense(input({4, 8}), 8);
  const Value leaky = b.add(ops::Unary{ops::Unary::Kind::leaky_relu, 0.1F}, {ops::sub(b, x, dense(x, 8))});
  const Graph graph = finish(dense(b.add(ops::MatMul{true}, {x, leaky}), 1));
  options.activations = Precision::int16;
  const Graph integer = quantized(graph).graph;
  for (const Node* node : {all_of<ops::MatMul>(integer).at(0), all_of<ops::Dense>(integer).back()}) {
    const float left = node->inputs[0].quant().scale();
    const float right = node->inputs[1].quant().scale();
    EXPECT_EQ(double{left * right}, double{left} * right);
  }
  const Node& rectifier = *all_of<ops::Unary>(integer).at(0);
  const float from = rectifier.inputs[0].quant().scale();
  const float to = rectifier.output().quant().scale();
  EXPECT_EQ(ops::to_multiplier(from / to), ops::to_multiplier(double{from} / to));
  for (const Node* node : all_of<ops::Binary>(integer))
    EXPECT_NE(node->op.as<ops::Binary>()->kind, ops::Binary::Kind::sub);
  EXPECT_GT(held_out_db(graph, integer), 30);
}

TEST_F(QuantizeTest, PrunedWeightsStayZero) {
  std::vector<float> values = noise({8, 16}).to_floats();
  for (size_t i = 0; i < values.size(); i += 2) values[i] = 0;
  const Graph graph =
      finish(ops::dense(b, dense(input({4, 3}), 16), b.constant(Tensor::from_floats({8, 16}, values)), {}));
  const Graph integer = quantized(graph).graph;
  const std::vector<int64_t> stored = all_of<ops::Dense>(integer)[1]->inputs[1].constant()->to_ints();
  for (size_t i = 0; i < stored.size(); i += 2) EXPECT_EQ(stored[i], 0);
}

TEST_F(QuantizeTest, NamesTheLayerThatLosesTheSignal) {
  const Value x = dense(input({1, 8}), 8, "harmless");
  b.set_origin({{"offset"}});
  const Value shifted = ops::add(b, x, b.constant(noise({8}, 500)));
  const Report report = quantized(finish(ops::sub(b, shifted, shifted.producer()->inputs[1]))).report;
  EXPECT_EQ(std::ranges::max(report.layers, {}, &TensorError::loss_db).name, "offset");
}

TEST_F(QuantizeTest, ConstantDataGivesAWarningAndAValidModel) {
  const Graph graph = finish(dense(ops::relu(b, dense(input({1, 4}), 4)), 2));
  const data::Samples zeros(40, [](int64_t) { return std::vector{Tensor(Type{DType::f32, {1, 4}})}; });
  verify(quantize(graph, zeros, options, diagnostics).graph);
  EXPECT_THAT(diagnostics.render(), testing::AllOf(HasSubstr("constant-data"), Not(HasSubstr("few-samples"))));
}

TEST_F(QuantizeTest, RefusesWeightsThatAreNotNumbers) {
  const Graph graph =
      finish(ops::dense(b, input({1, 1}), b.constant(Tensor::from_floats({1, 1}, {std::nanf("")})), {}));
  EXPECT_FALSE(diagnostics.attempt([&] { quantized(graph); }));
  EXPECT_THAT(diagnostics.render(), HasSubstr("bad-weights"));
}

TEST_F(QuantizeTest, ValidationCountsAnswers) {
  const Graph same = finish(input({1, 2}));
  b = Builder();
  const Graph halved_first = finish(ops::mul(b, input({1, 2}), b.constant(Tensor::from_floats({2}, {0.5, 1}))));
  const std::vector<std::vector<float>> rows{{4, 1}, {4, 3}, {0, 2}, {0, 2}};
  const data::Samples samples(4, [&](int64_t i) { return std::vector{Tensor::from_floats({1, 2}, rows[i])}; });
  const Validation validation = validate(same, halved_first, samples, {0, 0, 1, 0}, options);
  EXPECT_EQ(validation.float_top1, 0.75);
  EXPECT_EQ(validation.quantized_top1, 0.5);
  EXPECT_EQ(validation.agreement, 0.75);
  EXPECT_NEAR(validation.outputs[0].sqnr_db, 10 * std::log10(50.0 / 8), 1e-6);
  EXPECT_THROW(validate(same, same, samples, {0, 1, 2, 0}, options), Diagnostic);
}

}  // namespace
}  // namespace firn::quantize
