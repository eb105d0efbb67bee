// Shapes that fill no word, and layers that share their weights or update a state: none may fall back on a slow kernel
// or be stored twice.
#include <gmock/gmock.h>

#include <algorithm>

#include "codegen/against_evaluator.h"
#include "ops/fused_recurrent.h"
#include "ops/matrix.h"
#include "ops/pool.h"
#include "support/text.h"

namespace firn::testing {
namespace {

TEST(OddChannels, GoInStripsOnTheCortexM4) {
  static constexpr std::string_view kStrips = "dsp conv in strips";
  codegen::Options options{.target = *codegen::find_target("cortex-m4"), .with_plain_c = false};
  options.choose = [](const std::vector<codegen::Kernel>& offers) {
    return std::ranges::find(offers, kStrips, &codegen::Kernel::name) - offers.begin();
  };
  for (const Arithmetic& arithmetic :
       {Arithmetic{.typical = true}, Arithmetic{"int16", DType::i16, DType::i16, 8, DType::i64, false, true}}) {
    RandomLayers random(seed_for(arithmetic.name), arithmetic);
    for (const int64_t channels : {1, 2, 3, 5, 6, 11}) {
      for (const ops::Window& window : {ops::Window{{3}, {3}}, {{random.between(2, 5)}, {6, 2}}}) {
        const Shape image = {1, 5, random.between(7, 20), channels};
        random.keep(random.conv(random.input(image), window.padded_same(image), 3));
      }
    }
    expect_evaluators_bytes(random, options);
  }
}

class AwkwardLayers : public ::testing::TestWithParam<const char*> {
 protected:
  static codegen::Options options() { return {.target = *codegen::find_target(GetParam())}; }
};

INSTANTIATE_TEST_SUITE_P(Targets, AwkwardLayers,
                         ::testing::Values("portable", "cortex-m0plus", "cortex-m4", "cortex-m55"),
                         [](const auto& info) { return identifier(info.param); });

TEST_P(AwkwardLayers, PoolsOfAnyChannels) {
  RandomLayers random(seed_for(GetParam()));
  for (const int64_t channels : {5, 7, 13, 30}) {
    const Value x = random.input({1, 4, 5, channels});
    for (const ops::Pool::Kind kind : {ops::Pool::Kind::max, ops::Pool::Kind::average}) {
      random.keep(random.builder().add(ops::Pool{kind, {{2, 2}, {2, 2}}}, {x}));
      random.keep(random.builder().add(ops::Pool{kind, ops::Window{{3}, {3}}.padded_same(x.shape())}, {x}));
    }
  }
  expect_evaluators_bytes(random, options());
}

TEST_P(AwkwardLayers, WeightsOfUnrolledStepsStandOnce) {
  constexpr int64_t kSteps = 6;
  for (const Arithmetic& arithmetic : {Arithmetic{.typical = true}, Arithmetic{.weight_bits = 4, .typical = true},
                                       Arithmetic{"int16", DType::i16, DType::i16, 8, DType::i64, false, true}}) {
    RandomLayers random(seed_for(GetParam()), arithmetic);
    Builder& b = random.builder();
    int64_t weight_bytes = 0;
    for (const int64_t depth : {23, 301}) {
      const Node& first = *random.pointwise(random.input({1, 1, 1, depth}), 37).producer();
      Type type = first.inputs[1].type().with_shape({37, depth});
      const Value weights = b.constant(first.inputs[1].constant()->viewed_as(std::move(type)));
      weight_bytes += 37 * depth * arithmetic.weight_bits / 8;
      for (int64_t step = 0; step < kSteps; ++step) {
        random.keep(b.add(ops::Dense{}, {random.input({1, depth}), weights, first.inputs[2]},
                          {arithmetic.output, first.output().quant()}));
      }
    }
    const Graph graph = b.finish();
    int64_t constant_bytes = 0;
    for (const codegen::LayerReport& layer : codegen::emit(graph, options()).layers)
      constant_bytes += layer.flash_bytes;
    constexpr int64_t kChannelBytes = 14;  // of a bias and a scale, at most
    EXPECT_LT(constant_bytes, weight_bytes * 5 / 4 + 2 * kSteps * 40 * kChannelBytes) << arithmetic.name;
    expect_evaluators_results(graph, {random.sample(graph)}, options());
  }
}

TEST_P(AwkwardLayers, SvdfUpdatesItsMemoryInPlace) {
  RandomLayers random(seed_for(GetParam()));
  Builder& b = random.builder();
  constexpr int64_t kFilters = 12;
  int64_t memory_bytes = 0;
  for (const auto& [dtype, length] : {std::pair{DType::i16, 8}, {DType::i16, 21}, {DType::i8, 20}}) {
    std::vector<int64_t> weights(kFilters * length);
    for (int64_t& weight : weights) weight = random.between(-127, 127);
    const Type type{dtype, {1, kFilters * length}, Quant::uniform(1, 0)};
    const Value memory = b.state("memory", Tensor(type));
    const Values results = b.add_many(ops::SvdfMemory{2, Quant::uniform(dtype == DType::i8 ? 1000 : 250'000, 3)},
                                      {b.input("responses", type.with_shape({1, kFilters})),
                                       b.constant(Tensor::from_ints(type.with_shape({kFilters, length}), weights)),
                                       b.constant(Tensor(Type{DType::i32, {kFilters / 2}})), memory});
    random.keep(results[0]);
    b.update_state(memory, results[1]);
    memory_bytes += type.bytes();
  }
  const Graph graph = b.finish();
  EXPECT_LT(codegen::emit(graph, options()).arena_bytes, memory_bytes + 128);
  std::vector<bench::Sample> samples(24);
  for (bench::Sample& sample : samples) sample = random.sample(graph);
  expect_evaluators_results(graph, samples, options());
}

}  // namespace
}  // namespace firn::testing
