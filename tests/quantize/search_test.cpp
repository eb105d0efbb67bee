// The choice of precisions. Each model is measured here on fresh samples, column by column.
#include <numeric>

#include "ops/classical/support_vectors.h"
#include "ops/classical/trees.h"
#include "ops/recurrent.h"
#include "quantize/models.h"

namespace firn::quantize {
namespace {

class SearchTest : public QuantizeTest {
 protected:
  SearchTest() { options.min_sqnr_db.reset(); }

  Value row(const std::vector<float>& values) { return b.constant(Tensor::from_floats({std::ssize(values)}, values)); }
  Value hidden(Value x, int64_t units = 16) { return ops::relu(b, dense(x, units, "hidden")); }
  /// A last layer with these sizes and offsets in its weights.
  Value head(Value x, const std::vector<float>& sizes, const std::vector<float>& offsets) {
    b.set_origin({{"head"}});
    return ops::dense(b, x, ops::mul(b, weights({std::ssize(sizes), x.size(-1)}), ops::unsqueeze(b, row(sizes), {1})),
                      row(offsets));
  }
  /// Pressure, temperature and humidity, which the model normalizes.
  Value weather(const Shape& shape = {1, 3}) {
    means = {101325, 21, 0.4F};
    deviations = {800, 6, 0.1F};
    b.set_origin({{"normalize"}});
    return ops::div(b, ops::sub(b, input(shape), row(means)), row(deviations));
  }

  data::Samples readings(const Graph& graph, int64_t count) {
    return {count, [this, standard = samples_for(graph, count)](int64_t index) {
              std::vector<Tensor> sample = standard.at(index);
              size_t k = 0;
              for (float& x : sample[0].mutable_data<float>()) {
                x = means[k % means.size()] + x * deviations[k % means.size()];
                ++k;
              }
              return sample;
            }};
  }

  Result searched(const Graph& graph, int64_t samples = 64) {
    Result result = quantize(graph, readings(graph, samples), options, diagnostics);
    verify(result.graph);
    return result;
  }

  /// The greatest error of a column of the first output, as a share of that column's deviation.
  double worst_column(const Graph& exact, const Graph& integer, int64_t columns) {
    const auto [wanted, got] = first_outputs(exact, integer, readings(exact, 100));
    double worst = 0;
    for (int64_t c = 0; c < columns; ++c) {
      const double count = static_cast<double>(wanted.size()) / static_cast<double>(columns);
      double mean = 0;
      double squares = 0;
      double error = 0;
      for (size_t i = c; i < wanted.size(); i += columns) mean += wanted[i] / count;
      for (size_t i = c; i < wanted.size(); i += columns) {
        squares += std::pow(wanted[i] - mean, 2);
        error += std::pow(wanted[i] - got[i], 2);
      }
      worst = std::max(worst, std::sqrt(error / squares));
    }
    return worst;
  }

  static std::vector<DType> dense_types(const Graph& graph) {
    std::vector<DType> types;
    for (const Node* node : all_of<ops::Dense>(graph)) types.push_back(node->output().dtype());
    return types;
  }

  /// A chip whose flash holds only weights, or whose RAM holds only the largest tensor.
  void set_budget(std::string_view code, int64_t budget) {
    options.device.over_budget = [=](const Graph& graph) -> std::optional<Diagnostic> {
      int64_t bytes = 0;
      for (const Node* node : all_of<ops::Dense>(graph)) {
        bytes += node->inputs[1].type().bytes() / (node->inputs[1].quant().bits == 4 ? 2 : 1);
      }
      if (code == "ram-budget") bytes = graph.inputs()[0].value.type().bytes();
      return bytes > budget ? std::optional(error(code, "needs {} bytes", bytes)) : std::nullopt;
    };
  }

  std::string failure(const Graph& graph) {
    EXPECT_FALSE(diagnostics.attempt([&] { searched(graph); }));
    return diagnostics.render();
  }

  std::vector<float> means{0};
  std::vector<float> deviations{1};
};

constexpr double kTolerable = 0.05;

TEST_F(SearchTest, AModelThatInt8ServesStaysInt8) {
  const Graph graph = finish(dense(hidden(input({1, 8})), 3));
  const Result result = searched(graph, 200);
  EXPECT_LT(worst_column(graph, result.graph, 3), kTolerable);
  for (const Node* node : result.graph.nodes()) EXPECT_EQ(node->output().dtype(), DType::i8);
  EXPECT_EQ(diagnostics.render(), "");
  EXPECT_EQ(result.report.held_out, 200);
}

TEST_F(SearchTest, TheReportDoesNotFlatterFewSamples) {
  const Graph graph = finish(dense(hidden(input({4, 48}), 48), 8));
  for (const int64_t samples : {3, 6, 24}) {
    const Result result = searched(graph, samples);
    EXPECT_LT(result.report.outputs[0].sqnr_db, held_out_db(graph, result.graph) + 3) << samples;
    EXPECT_THAT(dense_types(result.graph), testing::Each(DType::i8));
  }
  EXPECT_EQ(searched(graph, 1).report.held_out, 0);
}

TEST_F(SearchTest, RawUnitsAreNormalizedBeforeTheyAreRounded) {
  const Graph graph = finish(dense(hidden(weather()), 3));
  const Result result = searched(graph);
  EXPECT_LT(worst_column(graph, result.graph, 3), kTolerable);
  EXPECT_EQ(dense_types(result.graph)[0], DType::i8);
  EXPECT_EQ(result.report.inputs[0].choice->reason, Reason::accuracy);
  EXPECT_THAT(diagnostics.render(), testing::AllOf(testing::HasSubstr("\"normalize\""), testing::HasSubstr("cycles")));
}

TEST_F(SearchTest, RawUnitsThatTheWeightsMakeUpForNeedNoFloatLayer) {
  means = {101325, 21, 0.4F};
  deviations = {800, 6, 0.1F};
  const Value scaled = ops::div(b, weights({256, 3}), row(deviations));
  const Value bias = ops::mul(b, ops::matmul(b, scaled, row(means)), -1.0);
  const Graph graph = finish(dense(ops::relu(b, ops::dense(b, input({1, 3}), scaled, bias)), 2));
  const Graph integer = searched(graph).graph;
  EXPECT_LT(worst_column(graph, integer, 2), kTolerable);
  EXPECT_THAT(dense_types(integer), testing::Each(testing::Ne(DType::f32)));
}

TEST_F(SearchTest, EachPredictionKeepsItsOwnScale) {
  const Graph graph = finish(head(hidden(input({1, 8}), 64), {400, 0.02F, 2}, {2600, 0.8F, 30}));
  const Graph integer = searched(graph).graph;
  EXPECT_LT(worst_column(graph, integer, 3), kTolerable);
  EXPECT_EQ(integer.inputs()[0].value.dtype(), DType::i8);
  EXPECT_THAT(dense_types(integer), testing::Each(testing::Ne(DType::f32)));
}

TEST_F(SearchTest, ScoresSurviveBesideBoxesAlongAnyAxis) {
  const Value features = hidden(input({6, 8}));
  const Value boxes = ops::mul(b, ops::transpose(b, dense(features, 4), {1, 0}), 300.0);
  const Value scores = ops::unary(b, ops::Unary::Kind::sigmoid, ops::transpose(b, dense(features, 2), {1, 0}));
  const Value joined = ops::concat(b, {boxes, scores}, 0);
  b.output("rows", ops::transpose(b, joined, {1, 0}));
  const Graph graph = finish(joined);
  const Graph integer = searched(graph).graph;
  EXPECT_LT(worst_column(graph, integer, 6), kTolerable);
  EXPECT_NE(integer.outputs()[1].value.dtype(), DType::i8);
  EXPECT_EQ(dense_types(integer)[0], DType::i8);
}

TEST_F(SearchTest, FaintScoresBesideBoxesKeepTheirOwnScale) {
  const Value features = hidden(input({6, 8}));
  const Value boxes = ops::mul(b, dense(features, 2), 300.0);
  const Value scores = ops::softmax(b, head(features, {0.3F, 0.3F, 0.3F}, {4, 0, 0}), -1);
  const Graph graph = finish(ops::concat(b, {boxes, scores}, 1));
  EXPECT_LT(worst_column(graph, searched(graph).graph, 5), kTolerable);
}

TEST_F(SearchTest, OneChannelInTwoPlacesOfARowIsTwoColumns) {
  const Value features = hidden(input({6, 2, 8}), 8);
  const Value sizes = ops::add(b, ops::reshape(b, dense(features, 1), {6, 2}), row({0, 60}));
  const Graph graph =
      finish(ops::concat(b, {sizes, ops::mul(b, dense(ops::reshape(b, features, {6, 16}), 1), 20.0)}, 1));
  EXPECT_LT(worst_column(graph, searched(graph).graph, 3), kTolerable);
}

TEST_F(SearchTest, ClassScoresAreJudgedByTheirWinner) {
  const Graph graph = finish(ops::softmax(b, head(hidden(weather()), {4, 4, 4}, {0, 0, 0}), -1));
  const Result result = searched(graph);
  EXPECT_GT(result.report.outputs[0].agreement, 0.95);
  EXPECT_EQ(result.graph.outputs()[0].value.dtype(), DType::i8);
  EXPECT_LT(worst_column(graph, result.graph, 3), 0.1);
}

TEST_F(SearchTest, AClassNumberIsJudgedByItsScores) {
  const Graph graph = finish(ops::arg_reduce(b, true, dense(hidden(weather()), 4), 1, false));
  const Graph integer = searched(graph).graph;
  const auto [wanted, got] = first_outputs(graph, integer, readings(graph, 100));
  EXPECT_GE(std::inner_product(wanted.begin(), wanted.end(), got.begin(), 0, std::plus(), std::equal_to()), 94);
  EXPECT_EQ(integer.outputs().size(), 1);
  EXPECT_EQ(dense_types(integer)[0], DType::i8);
}

TEST_F(SearchTest, ASupportVectorMachineIsNotRoundedNorItsScaler) {
  const Value scaled = ops::mul(b, input({1, 2}), row({2, 3}));
  const Graph graph =
      finish(b.add(ops::SupportVectors{.counts = {4}}, {scaled, weights({4, 2}), weights({1, 4}), row({0})}));
  EXPECT_EQ(worst_column(graph, searched(graph).graph, 1), 0);
  options.io = Precision::int8;
  EXPECT_EQ(searched(graph).graph.inputs()[0].value.dtype(), DType::i8);
}

TEST_F(SearchTest, ATreeIsNotRounded) {
  const ops::Forest stump{.roots = {0}, .branches = {{.passed = ~0, .failed = ~1}}, .leaves = {{0, {1}}, {0, {2.7F}}}};
  const Graph graph = finish(b.add(ops::TreeEnsemble{std::make_shared<ops::Forest>(stump)}, {input({1, 2})}));
  const Graph result = searched(graph).graph;
  EXPECT_EQ(result.inputs()[0].value.dtype(), DType::f32);
  EXPECT_EQ(worst_column(graph, result, 1), 0);
}

TEST_F(SearchTest, TheDevicesCostsDecideBetweenInt16AndFloat) {
  const Graph graph = finish(ops::add(b, dense(input({4, 8}), 2), 100.0));
  for (const DType dear : {DType::f32, DType::i16}) {
    options.device.cycles = [dear](const Node& node) { return node.output().dtype() == dear ? 100'000 : 100; };
    const Graph integer = searched(graph).graph;
    EXPECT_EQ(integer.outputs()[0].value.dtype(), dear == DType::f32 ? DType::i16 : DType::f32);
    EXPECT_LT(worst_column(graph, integer, 2), kTolerable);
  }
}

TEST_F(SearchTest, TheGoalMoves) {
  const ops::Recurrent layer{
      .input = input({4, 1, 4}), .input_weights = weights({16, 4}), .recurrent_weights = weights({16, 4})};
  const Graph graph = finish(dense(ops::lstm(b, layer).sequence, 3));
  for (const double goal : {42, 90}) {
    options.min_sqnr_db = goal;
    EXPECT_GT(held_out_db(graph, searched(graph, 48).graph), goal - 1);
  }
}

TEST_F(SearchTest, PinsHoldAndTheirLossIsTold) {
  const Graph graph = finish(dense(hidden(weather()), 3, "last"));
  options.pins = {{"last", Precision::float32}, {"hidden", Precision::int16}};
  EXPECT_THAT(dense_types(searched(graph).graph), testing::ElementsAre(DType::i16, DType::f32));

  options = {.io = Precision::int8, .threads = 1};
  EXPECT_EQ(searched(graph).graph.inputs()[0].value.dtype(), DType::i8);
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("warning[accuracy-loss]"));
  options.min_sqnr_db = 25;
  EXPECT_THAT(failure(graph), testing::HasSubstr("error[min-sqnr]"));
  options = {.pins = {{"normalize", Precision::int4}}};
  EXPECT_THAT(failure(graph), testing::HasSubstr("no weights that can be int4"));
}

// Sixteen equal steps over normal data have a ratio of 19.4 dB at best.
TEST_F(SearchTest, FourBitWeightsHaveSixteenSteps) {
  const Graph graph = finish(dense(dense(input({8, 32}), 32, "first"), 8, "last"));
  options = {.weights = Precision::int4, .pins = {{"last", Precision::int8}}, .threads = 1};
  const Result result = searched(graph);
  const Tensor& first = *all_of<ops::Dense>(result.graph)[0]->inputs[1].constant();
  EXPECT_EQ(first.quant().bits, 4);
  EXPECT_THAT(first.to_ints(), testing::Each(testing::AllOf(testing::Ge(-8), testing::Le(7))));
  EXPECT_EQ(all_of<ops::Dense>(result.graph)[1]->inputs[1].quant().bits, 0);
  EXPECT_EQ(result.report.layers[0].choice->precision, Precision::int4);
  EXPECT_GT(held_out_db(graph, result.graph), 18);
}

TEST_F(SearchTest, TheLayerThatMattersLeastIsNarrowedToFit) {
  const Value x = input({2, 16});
  const Value loud = dense(x, 16, "loud");
  const Graph graph = finish(ops::add(b, loud, ops::mul(b, dense(x, 16, "faint"), 0.05)));
  set_budget("flash-budget", 256 + 128);
  for (const TensorError& layer : searched(graph).report.layers) {
    if (layer.op == "dense") {
      EXPECT_EQ(layer.choice->precision, layer.name == "faint" ? Precision::int4 : Precision::int8);
    }
  }
  EXPECT_THAT(diagnostics.render(), testing::HasSubstr("narrowed 1 layer (\"faint\")"));

  set_budget("flash-budget", 256);
  searched(graph);
  EXPECT_THAT(diagnostics.render(),
              testing::AllOf(testing::HasSubstr("narrowed 2 layers"), testing::HasSubstr("before, ")));
  options.weights = Precision::int8;
  EXPECT_THAT(failure(graph), testing::HasSubstr("needs 512 bytes"));
  options.weights.reset();
  options.min_sqnr_db = 28;
  EXPECT_THAT(failure(graph),
              testing::AllOf(testing::HasSubstr("needs 512 bytes"), testing::HasSubstr("would fit, but"),
                             testing::HasSubstr("lower --min-sqnr")));
  set_budget("flash-budget", 255);
  EXPECT_THAT(failure(graph), testing::HasSubstr("needs 256 bytes"));
}

TEST_F(SearchTest, ALayerWithFewWeightsForEachChannelGivesUpItsScalesFirst) {
  const Graph graph = finish(dense(input({4, 6}), 24));
  options.device.over_budget = [](const Graph& candidate) -> std::optional<Diagnostic> {
    const Quant& grid = all_of<ops::Dense>(candidate)[0]->inputs[1].quant();
    return grid.bits == 4 || !grid.per_axis() ? std::nullopt : std::optional(error("flash-budget", "too large"));
  };
  const Result result = searched(graph, 200);
  const Quant& grid = all_of<ops::Dense>(result.graph)[0]->inputs[1].quant();
  EXPECT_FALSE(grid.per_axis());
  EXPECT_EQ(grid.bits, 0);
  EXPECT_EQ(explain(*result.report.layers[0].choice), "one scale, to fit --flash");
  EXPECT_LT(worst_column(graph, result.graph, 24), kTolerable);
}

TEST_F(SearchTest, FailsWithWhatAnAccurateModelWouldNeed) {
  set_budget("ram-budget", 3);
  EXPECT_THAT(failure(finish(dense(hidden(weather()), 3))),
              testing::AllOf(testing::HasSubstr("needs 12 bytes"), testing::HasSubstr("since otherwise")));
}

}  // namespace
}  // namespace firn::quantize
