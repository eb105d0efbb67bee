// The rig's reader fails a run unless it is asked for every row, in rising order and once.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "codegen/against_evaluator.h"
#include "ops/build.h"

namespace firn::testing {
namespace {

codegen::Options by_rows(codegen::Goal goal) {
  return {.target = *codegen::find_target("cortex-m4"), .goal = goal, .self_test = true, .input_rows = true};
}

TEST(InputRows, RandomNetworksGiveTheEvaluatorsBytes) {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    RandomLayers random(seed_for("input rows") + seed);
    random.keep(random.network(random.conv(random.input({1, 23, 9, 3})), 3));
    expect_evaluators_bytes(random, by_rows(static_cast<codegen::Goal>(seed)));
  }
}

TEST(InputRows, KeepsAWindowOfRowsAndReadsEvenThoseThatNothingNeeds) {
  RandomLayers random(1);
  const Value other = random.input({1, 32, 32, 4});
  random.keep(random.builder().add(ops::Pool{ops::Pool::Kind::max, {{2, 7}, {2, 7}}}, {other}));
  random.keep(random.dense(random.input({1, 5})));
  const Graph graph = random.builder().finish();
  const codegen::Program program = codegen::emit(graph, by_rows(codegen::Goal::speed));
  EXPECT_EQ(program.input_rows_kept, 2);
  EXPECT_LT(program.arena_bytes, 4 * 32 * 4);
  EXPECT_THAT(program.header,
              ::testing::HasSubstr("typedef void (*model_row_reader)(void *context, int row, int8_t *"));
  expect_evaluators_results(graph, {random.sample(graph)}, by_rows(codegen::Goal::speed));
}

TEST(InputRows, RefusesAnInputWithoutRows) {
  RandomLayers random(1);
  random.keep(random.dense(random.input({2, 5})));
  Diagnostics diagnostics;
  diagnostics.attempt([&] { codegen::emit(random.builder().finish(), by_rows(codegen::Goal::ram)); });
  EXPECT_THAT(diagnostics.render(), ::testing::HasSubstr("needs a batch of 1"));
}

}  // namespace
}  // namespace firn::testing
