// The kernels for cores without SIMD, at the limits of the ranges that their packed products rely on.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "codegen/against_evaluator.h"
#include "ops/matrix.h"
#include "support/text.h"

namespace firn::testing {
namespace {

class ScalarCore : public ::testing::TestWithParam<const char*> {
 protected:
  static codegen::Options options() {
    return {.target = *codegen::find_target(GetParam()), .goal = codegen::Goal::speed};
  }

  static void expect_tuned(const Graph& graph, const codegen::Options& options) {
    for (const codegen::LayerReport& layer : codegen::emit(graph, options).layers) {
      EXPECT_THAT(layer.kernel, ::testing::ContainsRegex("^(thumb1|thumb2|rv32|soft float) "))
          << to_string(layer.output);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Targets, ScalarCore, ::testing::Values("cortex-m0plus", "cortex-m3", "rv32imac"),
                         [](const auto& info) { return identifier(info.param); });

/// A dense layer whose channels each have one weight throughout, and whose outputs are far from the clamp.
Value layer_of_equal_weights(Builder& b, Value x, const std::vector<int64_t>& weights, int64_t bias) {
  const int64_t depth = x.size(-1);
  const int64_t channels = std::ssize(weights);
  std::vector<int64_t> values;
  for (const int64_t weight : weights) values.insert(values.end(), depth, weight);
  const Values inputs{x, b.constant(Tensor::from_ints({DType::i8, {channels, depth}, Quant::uniform(1, 0)}, values)),
                      b.constant(Tensor::from_ints({DType::i32, {channels}}, std::vector<int64_t>(channels, bias)))};
  const auto step = static_cast<float>(128 * 128 * depth + std::abs(bias)) / 30'000;
  return b.add(ops::Dense{}, inputs, {DType::i16, Quant::uniform(step, 0)});
}

TEST_P(ScalarCore, SumsAtTheLimitsOfTheirLanes) {
  Builder b;
  const std::vector<int64_t> weights = {-128, 127, 127, -128, -128, -128, 127, 127};
  // 64 products of 2^14 just outgrow the 21 bits of a tile's lane, and 512 the 24 of a dense layer's.
  for (const auto& [pixels, depth] : {std::pair{8, 63}, {8, 64}, {8, 65}, {8, 200}, {1, 508}, {1, 512}, {1, 1530}}) {
    const Value x = b.input("x", {DType::i8, {pixels, depth}, Quant::uniform(1, 0)});
    b.output("y", layer_of_equal_weights(b, x, weights, depth == 200 ? 2'000'000'000 : 77));
  }
  const Graph graph = b.finish();
  std::vector<bench::Sample> samples(4);
  for (int64_t turn = 0; turn < std::ssize(samples); ++turn) {
    for (const Port& port : graph.inputs()) {
      std::vector<int64_t> values;
      for (int64_t pixel = 0; pixel < port.value.size(0); ++pixel) {
        values.insert(values.end(), port.value.size(1), (0x1D8 >> (pixel + turn) & 1) != 0 ? 127 : -128);
      }
      samples[turn].push_back(Tensor::from_ints(port.value.type(), values));
    }
  }
  expect_tuned(graph, options());
  expect_evaluators_results(graph, samples, options());
}

// Alone in its graph, so that the planner puts the output on the input.
TEST_P(ScalarCore, DenseLayerOverItsOwnInput) {
  Builder b;
  const Type type{DType::i8, {1, 400}, Quant::uniform(1, 0)};
  b.output("y", layer_of_equal_weights(b, b.input("x", type), std::vector<int64_t>(19, 127), 0));
  const Graph graph = b.finish();
  expect_tuned(graph, options());
  EXPECT_LT(codegen::emit(graph, options()).arena_bytes, 400 + 4 * 19 + 2 * 19);
  expect_evaluators_results(graph, {{Tensor::from_ints(type, std::vector<int64_t>(400, -100))}}, options());
}

TEST_P(ScalarCore, FloatsOfEveryKind) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<std::vector<float>> rows = {
      {101'325, 21.5F, 1e-3F, 0}, {0, -0.0F, 0, 0},     {1e-40F, 0, 0, 0},      {3e38F, 1, 1, 1},
      {kInfinity, 1, 1, 1},       {1, 1, 1, kInfinity}, {NAN, 1, 1, 1},         {1e-30F, 1e-33F, 1e-36F, 0},
      {-1e20F, 1e15F, 1e-20F, 5}, {1e-9F, 0, 0, 1e30F}, {-7e4F, -3, -1e-4F, -1}};
  const std::vector<float> weights = {1e-5F, 0.05F, 900, 0, 1e30F, 0, 0, 0, 1e-12F, 1e-9F, 1e-6F, 0};
  Builder b;
  const Value x = b.input("x", {DType::f32, {1, 4}});
  b.output("y", b.add(ops::Dense{}, {x, b.constant(Tensor::from_floats({3, 4}, weights)),
                                     b.constant(Tensor::from_floats({3}, std::vector<float>(3)))}));
  const Graph graph = b.finish();
  codegen::Options chosen = options();
  chosen.choose = [](const std::vector<codegen::Kernel>& offers) {
    return std::ranges::find(offers, "soft float pointwise", &codegen::Kernel::name) - offers.begin();
  };
  const codegen::Program program = codegen::emit(graph, chosen);
  std::vector<bench::Sample> samples;
  samples.reserve(rows.size());
  for (const std::vector<float>& row : rows) samples.push_back({Tensor::from_floats({1, 4}, row)});
  const bench::Measurement measured =
      bench::run_on_emulator({.header = program.header, .source = program.source, .cpu = GetParam()}, graph, samples);
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t channel = 0; channel < 3; ++channel) {
      float wanted = 0;
      for (size_t i = 0; i < 4; ++i) wanted += rows[row][i] * weights[4 * channel + i];
      EXPECT_THAT(measured.outputs[row][0].data<float>()[channel], ::testing::NanSensitiveFloatEq(wanted))
          << "row " << row << ", channel " << channel;
    }
  }
}

TEST_P(ScalarCore, CommonLayersAreTunedUnderStrictSettings) {
  const bool has_r9 = std::string_view(GetParam()).starts_with("cortex");
  for (const Arithmetic& arithmetic : {Arithmetic{.typical = true}, Arithmetic{.weight_bits = 4, .typical = true}}) {
    RandomLayers random(seed_for(GetParam()), arithmetic);
    const Shape image = {1, 9, 8, 16};
    const ops::Window window = ops::Window{{3}, {3}}.padded_same(image);
    random.keep(random.conv(random.input(image), window, 12));
    random.keep(random.depthwise(random.input(image), window));
    random.keep(random.pointwise(random.input(image), 8));
    random.keep(random.pointwise(random.input({1, 1, 1, 700}), 20));
    const Graph graph = random.builder().finish();
    codegen::Options chosen = options();
    chosen.reserve_r9 = has_r9;
    expect_tuned(graph, chosen);
    EXPECT_THAT(codegen::emit(graph, chosen).source, ::testing::Not(::testing::ContainsRegex("[ {[]r9")));
    bench::Job job{.compiler = arithmetic.weight_bits == 4 ? "clang-19" : "",
                   .flags = {"-O3", "-Wconversion", "-Wshadow", "-Wcast-align", "-fno-omit-frame-pointer"}};
    if (has_r9) job.flags.insert(job.flags.end(), {"-ffixed-r9", "-mpure-code"});
    expect_evaluators_results(graph, {random.sample(graph)}, chosen, job);
  }
}

}  // namespace
}  // namespace firn::testing
