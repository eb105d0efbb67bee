// Every offer of every generator, losers too, in every arithmetic, against the reference evaluator.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "codegen/against_evaluator.h"
#include "codegen/costs.h"
#include "support/text.h"

namespace firn::testing {
namespace {

constexpr Arithmetic kArithmetics[] = {
    {"int8"},
    {.name = "pruned", .pruned = true},
    {"int4", DType::i8, DType::i8, 4},
    {"int8_to_int16", DType::i8, DType::i16},
    {"int16", DType::i16, DType::i16, 8, DType::i64},
    {"int16_narrow_bias", DType::i16, DType::i16},
    {"float", DType::f32, DType::f32, 32},
    {"float_on_a_grid", DType::f32, DType::f32, 8},
};

void keep_products(RandomLayers& random, const Arithmetic& arithmetic) {
  // TFLM has that for some layers only.
  const bool narrow_bias = arithmetic.input == DType::i16 && arithmetic.bias == DType::i32;
  for (int i = 0; i < (arithmetic.name == "int8" ? 5 : 2); ++i) {
    random.keep(random.conv(random.image()));
    random.keep(random.pointwise(random.image(), random.between(1, 19)));
    random.keep(random.dense(random.image()));
    if (narrow_bias) continue;
    random.keep(random.depthwise(random.image()));
    random.keep(random.depthwise_3x3(random.image()));
    if (arithmetic.input == arithmetic.output && arithmetic.weight_bits != 4) {
      random.keep(random.matmul(random.image(), random.between(1, 18)));
    }
  }
  if (!narrow_bias) random.keep(random.transposed(random.image()));
  random.keep(random.conv(random.input({1, 4, 7, 32}), ops::Window{{3}, {3}}.padded_same({1, 4, 7, 32}), 9));
  for (const Shape& image : {Shape{1, 7, 22, 1}, Shape{2, 5, 59, 2}}) {
    const ops::Window window{{.size = 4, .stride = 2}, {.size = random.between(2, 4) * 2, .stride = 2}};
    random.keep(random.conv(random.input(image), window.padded_same(image), 5));
  }
  random.keep(random.pointwise(random.input({1, 1, 7, 300}), 7));
  random.keep(random.pointwise(random.input({1, 1, 1, 150}), 21));
  random.keep(random.dense(random.input({1, 1100})));
}

/// The first target with each set of kernels.
std::vector<std::string> distinct_targets() {
  std::vector<std::string> names;
  std::set<std::tuple<std::vector<const codegen::Family*>, bool, bool>> seen;
  for (const codegen::Target& target : codegen::targets()) {
    if (seen.emplace(target.families, target.features.fpu, target.timings.dual_issue).second) {
      names.emplace_back(target.name);
    }
  }
  return names;
}

class Offers : public ::testing::TestWithParam<std::tuple<std::string, size_t>> {};

TEST_P(Offers, GiveTheEvaluatorsResults) {
  const codegen::Target& target = *codegen::find_target(std::get<0>(GetParam()));
  const Arithmetic& arithmetic = kArithmetics[std::get<1>(GetParam())];
  RandomLayers random(seed_for(fmt::format("{} {}", target.name, arithmetic.name)), arithmetic);
  keep_products(random, arithmetic);
  const Graph graph = random.builder().finish();
  const std::vector<bench::Sample> samples = {random.sample(graph), random.sample(graph)};
  for_each_offer(graph, target, [&](const codegen::Options& options) {
    expect_evaluators_results(graph, samples, options, {.flags = {"-O1"}});
    expect_true_code_sizes(codegen::emit(graph, options).source, target);
  });
}

INSTANTIATE_TEST_SUITE_P(All, Offers,
                         ::testing::Combine(::testing::ValuesIn(distinct_targets()),
                                            ::testing::Range(size_t{0}, std::size(kArithmetics))),
                         [](const auto& info) {
                           return identifier(fmt::format("{}_{}", std::get<0>(info.param),
                                                         kArithmetics[std::get<1>(info.param)].name));
                         });

}  // namespace
}  // namespace firn::testing
