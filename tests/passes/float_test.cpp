#include "ir/verify.h"
#include "ops/composite/normalize.h"
#include "ops/recurrent.h"
#include "passes/graphs.h"
#include "passes/passes.h"

namespace firn::testing {
namespace {

using Fn = ops::Unary::Kind;

/// Also checks that the results are the same.
Graph optimized(const Graph& graph) {
  Graph result = passes::optimize(graph);
  expect_same_results(result, graph);
  return result;
}

Graph with_nhwc_io(const Graph& graph) { return passes::optimize(graph, {.channels_last_io = true}); }

Tensor as_nhwc(const Tensor& image) {
  Builder b;
  return *ops::transpose(b, b.constant(image), {0, 2, 3, 1}).constant();
}

Value batch_norm(Sketch& s, Value x, const Shape& shape) {
  return ops::add(s.b, ops::mul(s.b, ops::sub(s.b, x, s.random(shape)), s.random(shape)), s.random(shape));
}

TEST(Optimize, EveryPassKeepsTheResultsOfRandomGraphs) {
  for (uint32_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    const Graph graph = RandomFloatGraph(seed).build();
    const auto check = [&](std::string_view pass, const Graph& after) {
      SCOPED_TRACE(fmt::format("seed {}, after {}", seed, pass));
      verify(after);
      if (!HasFailure()) expect_same_results(after, graph);
    };
    passes::optimize(graph, {.observer = check});
    check("unroll_loops", passes::unroll_loops(graph));
  }
}

/// Residual, squeeze-and-excite, concatenation, slicing, padding and a channel softmax, with all sizes equal.
Graph channels_first_network() {
  Sketch s;
  Builder& b = s.b;
  const Value x = batch_norm(s, s.input({1, 6, 6, 6}), {6, 1, 1});
  Value y = ops::relu(b, batch_norm(s, s.torch_conv(ops::pad(b, x, {{0, 0, 1, 1}, {0, 0, 1, 1}}), 6, 3), {6, 1, 1}));
  const Value pooled = ops::reduce(b, ops::Reduce::Kind::mean, y, {2, 3}, true);
  y = ops::add(b, ops::mul(b, y, ops::unary(b, Fn::sigmoid, s.torch_conv(pooled, 6))), x);
  y = ops::concat(b, {ops::slice(b, y, 1, 3, 6), s.torch_conv(ops::slice(b, y, 1, 0, 3), 3)}, 1);
  return s.finish({ops::softmax(b, y, 1)});
}

TEST(Layout, KeepsTransposesOnlyAtTheEnds) {
  EXPECT_EQ(count_of<ops::Transpose>(optimized(channels_first_network())), 2);
}

TEST(Layout, KeepsNoneWithChannelsLastInputsAndOutputs) {
  const Graph graph = channels_first_network();
  const Graph result = with_nhwc_io(graph);
  EXPECT_EQ(count_of<ops::Transpose>(result), 0);
  const Tensor image = Dice().inputs_for(graph)[0];
  expect_same_tensors(evaluate(result, {as_nhwc(image)}), {as_nhwc(evaluate(graph, {image})[0])});
}

TEST(Layout, ChannelsLastIoLeavesAChannelsLastModelAlone) {
  Sketch s;
  const Graph graph = s.finish({s.conv(s.input({1, 4, 4, 4}), 4)});
  expect_same_results(with_nhwc_io(graph), graph);
}

TEST(Layout, ChannelsLastIoFindsAnImageOfOneChannel) {
  Sketch s;
  const Graph result = with_nhwc_io(s.finish({s.torch_conv(s.input({1, 1, 5, 7}), 1)}));
  EXPECT_EQ(operators_of(result), "conv");
  EXPECT_EQ(result.inputs()[0].value.shape(), (Shape{1, 5, 7, 1}));
}

TEST(Layout, FoldsAFlattenIntoDenseWeights) {
  Sketch s;
  const Value flat = ops::reshape(s.b, s.torch_conv(s.input({1, 4, 4, 4}), 4), {1, -1});
  EXPECT_EQ(operators_of(optimized(s.finish({s.dense(ops::relu(s.b, flat), 3)}))), "transpose conv reshape dense");
}

TEST(Layout, FoldsJoinedFlattensIntoDenseWeights) {
  Sketch s;
  const Value x = s.input({1, 1, 4, 4});
  const Values parts{ops::reshape(s.b, s.torch_conv(x, 4), {1, -1}), s.input({1, 5}),
                     ops::reshape(s.b, s.torch_conv(x, 2, 3), {1, -1})};
  EXPECT_EQ(count_of<ops::Transpose>(optimized(s.finish({s.dense(ops::concat(s.b, parts, 1), 3)}))), 0);
}

TEST(Layout, FoldsAChannelShuffleIntoTheNextFilter) {
  Sketch s;
  const Value groups = ops::reshape(s.b, s.torch_conv(s.input({1, 1, 6, 6}), 6), {1, 2, 3, 6, 6});
  const Value shuffled = ops::reshape(s.b, ops::transpose(s.b, groups, {0, 2, 1, 3, 4}), {1, 6, 6, 6});
  EXPECT_EQ(operators_of(optimized(s.finish({s.torch_conv(shuffled, 1)}))), "reshape conv conv reshape");
}

TEST(Layout, APixelShuffleTakesOneTranspose) {
  Sketch s;
  const Value cells = ops::reshape(s.b, s.torch_conv(s.input({1, 1, 3, 3}), 12), {1, 3, 2, 2, 3, 3});
  const Value image = ops::reshape(s.b, ops::transpose(s.b, cells, {0, 1, 4, 2, 5, 3}), {1, 3, 6, 6});
  EXPECT_EQ(count_of<ops::Transpose>(optimized(s.finish({s.torch_conv(ops::relu(s.b, image), 1)}))), 1);
}

TEST(Layout, GroupNormalizationTakesNone) {
  Sketch s;
  const Value groups = ops::reshape(s.b, s.torch_conv(s.input({1, 1, 4, 4}), 4), {1, 2, -1});
  const Value normal = ops::reshape(s.b, ops::normalize(s.b, groups, {2}, 1e-5F), {1, 4, 4, 4});
  const Value y = s.torch_conv(ops::relu(s.b, ops::mul(s.b, normal, s.random({4, 1, 1}))), 1);
  EXPECT_EQ(count_of<ops::Transpose>(optimized(s.finish({y}))), 0);
}

TEST(Layout, CausalOneDimensionalConvolutionsChain) {
  Sketch s;
  Value x = s.input({1, 1, 4});
  for (const int64_t outputs : {4, 4, 1}) {
    const Value row =
        ops::unsqueeze(s.b, ops::transpose(s.b, ops::pad(s.b, x, {{0, 0, 2}, {0, 0, 0}}), {0, 2, 1}), {1});
    const Value y = ops::conv(s.b, row, s.random({outputs, 1, 3, x.size(1)}), {}, {});
    x = ops::relu(s.b, ops::transpose(s.b, ops::squeeze(s.b, y, {1}), {0, 2, 1}));
  }
  const Graph result = optimized(s.finish({x}));
  EXPECT_EQ(count_of<ops::Transpose>(result) + count_of<ops::Pad>(result) + count_of<ops::Clamp>(result), 0);
}

TEST(Layout, SinksThroughFakeQuantizationWithoutFoldingAcrossIt) {
  Sketch s;
  const Element grid{DType::i8, Quant::uniform(0.05F, 3)};
  const Value y = ops::fake_quantize(s.b, s.torch_conv(s.input({1, 1, 4, 4}), 4), grid);
  const Value z = ops::fake_quantize(s.b, ops::mul(s.b, y, s.random({4, 1, 1})), grid);
  EXPECT_EQ(operators_of(optimized(s.finish({s.torch_conv(z, 1)}))),
            "reshape conv convert convert binary convert convert conv reshape");
}

TEST(Folding, BatchNormAndReluGoIntoEachKindOfLayer) {
  Sketch s;
  const auto block = [&](Value x) { return ops::clamp(s.b, batch_norm(s, x, {x.size(-1)}), 0, 6); };
  Value x = block(s.conv(block(s.conv(s.input({1, 3, 3, 2}), 4, 3, 1)), 8, 3, 1, 4));
  x = block(ops::transpose_conv(s.b, x, s.random({3, 2, 2, 8}), {}, {}));
  EXPECT_EQ(operators_of(optimized(s.finish({block(s.dense(x, 5))}))), "conv depthwise_conv transpose_conv dense");
}

TEST(Folding, AShiftGoesIntoTheNextLayerOnlyWithoutPadding) {
  for (const int64_t pad : {0, 1}) {
    Sketch s;
    const Value x = ops::sub(s.b, ops::div(s.b, s.input({1, 4, 4, 2}), 255.0), 0.5);
    EXPECT_EQ(operators_of(optimized(s.finish({s.conv(x, 2, 3, pad)}))), pad == 0 ? "conv" : "binary binary conv");
  }
}

TEST(Folding, TheStandardizationOfADistantInputStays) {
  for (const double mean : {2.0, 200.0}) {
    Sketch s;
    const Value x = ops::mul(s.b, ops::sub(s.b, s.input({1, 4, 4, 2}), mean), 0.5);
    EXPECT_EQ(count_of<ops::Binary>(passes::optimize(s.finish({s.conv(x, 2, 3, 0)}))), mean == 2 ? 0 : 2);
  }
}

TEST(Folding, OnlyAPositiveScalePassesThroughARelu) {
  for (const float scale : {2.0F, -2.0F}) {
    Sketch s;
    const Value x = ops::relu(s.b, s.conv(s.input({1, 4, 4, 2}), 2));
    const Graph graph = s.finish({ops::mul(s.b, x, s.b.constant(Tensor::from_floats({2}, {0.5F, scale})))});
    EXPECT_EQ(operators_of(optimized(graph)), scale > 0 ? "conv" : "conv binary");
  }
}

TEST(Folding, CroppingTakesPaddingAwayButNoMore) {
  for (const int64_t first : {0, 2, 3}) {
    Sketch s;
    const Value y =
        ops::conv(s.b, s.input({1, 1, 8, 2}), s.random({2, 1, 3, 2}), {}, {{}, {.pad_before = 2, .pad_after = 2}});
    const Graph graph = s.finish({ops::relu(s.b, ops::slice(s.b, ops::squeeze(s.b, y, {1}), 1, first, -2))});
    EXPECT_EQ(operators_of(optimized(graph)), first <= 2 ? "conv reshape" : "conv reshape slice clamp");
  }
}

TEST(Folding, ScalesAWeightGrid) {
  Sketch s;
  const Tensor levels = Tensor::from_ints({DType::i8, {2, 2}, Quant::uniform(0.5F, 0)}, {1, -127, 3, 4});
  const Value y = ops::dense(s.b, s.input({1, 2}), ops::convert(s.b, s.b.constant(levels), {}), {});
  const Graph result = optimized(s.finish({ops::mul(s.b, y, s.b.constant(Tensor::from_floats({2}, {-4, 0.5F})))}));
  ASSERT_EQ(operators_of(result), "dense");
  const Tensor& weights = *result.nodes()[0]->inputs[1].constant();
  EXPECT_EQ(weights.quant().scales, (std::vector<float>{2, 0.25F}));
  EXPECT_EQ(weights.to_floats(), (std::vector<float>{-2, 254, 0.75F, 1}));
}

TEST(Folding, KeepsSharedWeightsShared) {
  Sketch s;
  const Value weights = s.random({3, 3});
  const Value first = ops::mul(s.b, ops::dense(s.b, s.input({1, 3}), weights, {}), s.random({3}));
  const Graph result = optimized(s.finish({ops::dense(s.b, first, weights, {})}));
  EXPECT_EQ(result.nodes().front()->inputs[1], result.nodes().back()->inputs[1]);
}

TEST(Folding, KeepsAdditionsThatRound) {
  Sketch s;
  const Value x = ops::sub(s.b, ops::add(s.b, s.dense(s.input({1, 8}), 8), 0x1.8p23), 0x1.8p23);
  optimized(s.finish({s.dense(x, 2)}));
}

TEST(Folding, ZeroPaddingGoesIntoAMaxPoolOnlyAfterARelu) {
  for (const bool rectified : {false, true}) {
    Sketch s;
    const Value x = s.input({1, 4, 4, 2});
    const Value padded = ops::pad(s.b, rectified ? ops::relu(s.b, x) : x, {{0, 1, 1, 0}, {0, 1, 1, 0}});
    const Graph graph = s.finish({s.b.add(ops::Pool{ops::Pool::Kind::max, {{2, 2}, {2, 2}}}, {padded})});
    EXPECT_EQ(operators_of(optimized(graph)), rectified ? "clamp pool" : "pad pool");
  }
}

/// The optimized operators of a function of one tensor, with their attributes.
std::string spelling_of(const std::function<Value(Builder&, Value)>& function) {
  Sketch s;
  const Value x = s.b.add(ops::CumSum{1}, {s.input({4, 64})});  // spreads the values
  const Graph result = optimized(s.finish({function(s.b, x)}));
  const Op& last = result.nodes().back()->op;
  return result.nodes().size() == 2 ? fmt::format("{} {}", last.name(), last.attributes()) : "several";
}

TEST(Recognition, HardSwishInAnyGrouping) {
  const auto gate = [](Builder& b, Value x, double shift) { return ops::clamp(b, ops::add(b, x, shift), 0, 6); };
  EXPECT_EQ(spelling_of([&](Builder& b, Value x) { return ops::div(b, ops::mul(b, x, gate(b, x, 3)), 6.0); }),
            "unary hard_swish");
  EXPECT_EQ(spelling_of([&](Builder& b, Value x) {
              return ops::mul(b, ops::clamp(b, ops::add(b, ops::mul(b, x, 1.0 / 6), 0.5), 0, 1), x);
            }),
            "unary hard_swish");
  EXPECT_EQ(spelling_of([&](Builder& b, Value x) { return ops::div(b, ops::mul(b, x, gate(b, x, 2.5)), 6.0); }),
            "several");
}

TEST(Recognition, Gelu) {
  EXPECT_EQ(spelling_of([](Builder& b, Value x) {
              return ops::mul(b, ops::mul(b, x, 0.5),
                              ops::add(b, ops::unary(b, Fn::erf, ops::div(b, x, 1.4142135)), 1.0));
            }),
            "unary gelu");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) {
              const Value cubic = ops::add(b, x, ops::mul(b, ops::binary(b, ops::Binary::Kind::pow, x, 3.0), 0.044715));
              const Value gate = ops::add(b, 1.0, ops::unary(b, Fn::tanh, ops::mul(b, cubic, 0.7978846)));
              return ops::mul(b, x, ops::mul(b, gate, 0.5));
            }),
            "unary gelu_tanh");
}

TEST(Recognition, RectifiersSigmoidAndSoftmax) {
  using enum ops::Binary::Kind;
  EXPECT_EQ(spelling_of([](Builder& b, Value x) { return ops::binary(b, min, ops::binary(b, max, 0.0, x), 6.0); }),
            "clamp low=0 high=6");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) { return ops::binary(b, max, ops::mul(b, 0.25, x), x); }),
            "unary leaky_relu alpha=0.25");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) { return ops::binary(b, max, ops::mul(b, 2.0, x), x); }), "several");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) {
              const Value slopes = b.constant(Dice().tensor({DType::f32, {64}}));
              return ops::add(b, ops::relu(b, x), ops::mul(b, slopes, ops::relu(b, ops::unary(b, Fn::neg, x))));
            }),
            "binary prelu");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) {
              return ops::div(b, 1.0, ops::add(b, 1.0, ops::unary(b, Fn::exp, ops::unary(b, Fn::neg, x))));
            }),
            "unary sigmoid");
  EXPECT_EQ(spelling_of([](Builder& b, Value x) {
              const Value e =
                  ops::unary(b, Fn::exp, ops::sub(b, x, ops::reduce(b, ops::Reduce::Kind::max, x, {1}, true)));
              return ops::div(b, e, ops::reduce(b, ops::Reduce::Kind::sum, e, {1}, true));
            }),
            "softmax beta=1");
}

TEST(Simplification, IdentitiesAndRejoinedSlicesVanish) {
  Sketch s;
  const Value x = ops::add(s.b, ops::mul(s.b, s.input({2, 6}), 1.0), 0.0);
  EXPECT_EQ(operators_of(optimized(s.finish({ops::concat(s.b, ops::split(s.b, x, 1, {1, 2, 3}), 1)}))), "");
}

Graph last_step_of_an_lstm(int64_t steps) {
  Sketch s;
  const ops::Recurrent layer{s.input({steps, 1, 3}), s.random({16, 3}), s.random({16, 4})};
  return s.finish({ops::take(s.b, ops::transpose(s.b, ops::lstm(s.b, layer).sequence, {1, 0, 2}), 1, -1)});
}

TEST(Loops, ASequenceReadOnlyAtItsEndIsNotStored) {
  const Graph result = optimized(last_step_of_an_lstm(5));
  const auto loop =
      std::ranges::find_if(result.nodes(), [](const Node* node) { return node->op.as<Loop>() != nullptr; });
  ASSERT_NE(loop, result.nodes().end());
  EXPECT_EQ((*loop)->outputs.size(), (*loop)->op.as<Loop>()->carried);
}

TEST(Loops, OneStepNeedsNoLoop) { EXPECT_EQ(count_of<Loop>(optimized(last_step_of_an_lstm(1))), 0); }

TEST(Loops, UnrolledStepsShareTheirWeights) {
  const Graph graph = last_step_of_an_lstm(5);
  const Graph result = passes::unroll_loops(graph);
  expect_same_results(result, graph);
  int64_t copies = 0;
  for (size_t id = 0; id < result.value_count(); ++id) copies += result.value(id).shape() == Shape{16, 4} ? 1 : 0;
  EXPECT_EQ(copies, 1);
}

TEST(Loops, InvariantsAndNarrowingLayersMoveOut) {
  for (const int64_t width : {2, 8}) {
    Sketch body;
    const Value sum = body.input({width});
    const Value step = body.dense(body.input({4}), width);
    const Value gain = ops::unary(body.b, Fn::tanh, body.input({width}));
    const Loop loop{body.finish({ops::add(body.b, sum, ops::mul(body.b, step, gain))}), 3, 1, 1};
    Sketch s;
    const Graph graph = s.finish(s.b.add_many(loop, {s.random({width}), s.input({3, 4}), s.input({width})}));
    EXPECT_EQ(operators_of(optimized(graph)), width == 2 ? "dense unary loop" : "unary loop");
  }
}

}  // namespace
}  // namespace firn::testing
