// Every operator in generated C against the reference evaluator: integers byte for byte, floats within rounding.
#include <gmock/gmock.h>

#include <cmath>

#include "ir/interpreter.h"
#include "kernels/generated.h"
#include "ops/build.h"
#include "ops/random_operators.h"

namespace firn::testing {
namespace {

void keep_every_operator(RandomGraph& random) {
  for (const OperatorCase& test : operator_cases()) {
    if ((test.numbers & random.numbers) != 0) random.b.output(test.name, test.add(random, random.image()));
  }
}

class GenericKernels : public ::testing::TestWithParam<Numbers> {};

TEST_P(GenericKernels, MatchTheEvaluatorOnTheHost) {
  RandomGraph random(GetParam(), chosen_seed());
  keep_every_operator(random);
  expect_generated_agrees(random);
}

TEST(GenericKernelsOnCortexM, MatchTheEvaluator) {
  for (const auto& [numbers, cpu, compiler] :
       {std::tuple{kFloat, "cortex-m4", "arm-none-eabi-gcc"}, std::tuple{kInt8, "cortex-m0plus", "arm-none-eabi-gcc"},
        std::tuple{kInt16, "cortex-m55", "clang-19"}}) {
    SCOPED_TRACE(cpu);
    RandomGraph random(numbers, chosen_seed() + 1);
    keep_every_operator(random);
    expect_generated_agrees(random, {.target = *codegen::find_target(cpu)}, compiler);
  }
}

/// These layers are too small for a vector kernel to be the cheapest.
codegen::Options in_vectors(codegen::Goal goal) {
  const auto choose = [](const std::vector<codegen::Kernel>& offers) {
    const auto is_helium = [](const codegen::Kernel& offer) { return offer.name.starts_with("helium "); };
    return static_cast<size_t>(std::ranges::find_if(offers, is_helium) - offers.begin()) % offers.size();
  };
  return {.target = *codegen::find_target("cortex-m55"), .goal = goal, .choose = choose};
}

TEST(GenericKernelsOnCortexM, MatchTheEvaluatorInVectors) {
  for (const Numbers numbers : {kFloat, kInt8, kInt16}) {
    SCOPED_TRACE(to_string(numbers));
    RandomGraph random(numbers, chosen_seed() + 3);
    keep_every_operator(random);
    expect_generated_agrees(random, in_vectors(codegen::Goal::balanced), "arm-none-eabi-gcc");
  }
}

// Only in a chain does the planner overlap buffers and run kernels a few rows at a time.
void keep_chain(RandomGraph& random) {
  const std::vector<OperatorCase>& cases = operator_cases();
  Value x = random.input(Shape{1, 16, 7, 4});
  for (int links = 0; links < 40;) {
    const OperatorCase& test = cases[random.between(0, std::ssize(cases) - 1)];
    if (!test.chains || (test.numbers & random.numbers) == 0) continue;
    x = test.add(random, x);
    ++links;
    // Back to a size at which every link matters for the arena.
    const int64_t count = x.type().count();
    if (count < 200) x = ops::tile(random.b, x, {1, 400 / count, 1, 1});
    if (count > 900)
      x = ops::reshape(random.b, ops::slice(random.b, ops::reshape(random.b, x, {-1}), 0, 0, 480), {1, 16, 6, 5});
  }
  random.b.output("chain", x);
}

TEST_P(GenericKernels, MayOverlapAndTakeTurnsAsTheyDeclare) {
  RandomGraph random(GetParam(), chosen_seed() + 2);
  keep_chain(random);
  expect_generated_agrees(random, {.goal = codegen::Goal::ram});
}

TEST(GenericKernelsOnCortexM, MayOverlapAndTakeTurnsInVectors) {
  for (const Numbers numbers : {kInt8, kInt16}) {
    SCOPED_TRACE(to_string(numbers));
    RandomGraph random(numbers, chosen_seed() + 4);
    keep_chain(random);
    expect_generated_agrees(random, in_vectors(codegen::Goal::ram), "arm-none-eabi-gcc");
  }
}

INSTANTIATE_TEST_SUITE_P(Types, GenericKernels, ::testing::Values(kFloat, kInt8, kInt16, kPlain),
                         [](const auto& info) { return std::string(to_string(info.param)); });

TEST(GenericKernelEdges, MatchTheEvaluator) {
  RandomGraph random(kInt16, chosen_seed());
  Builder& b = random.b;
  const Value flat = random.input(Tensor::filled({DType::i8, {9000}, Quant::uniform(0.1F, 0)}, 3));
  b.output("softmax whose sum saturates", b.add(ops::Softmax{}, {flat}));
  b.output("softmax at TFLM's limit", b.add(ops::Softmax{}, {ops::slice(b, flat, 0, 0, 511)}));
  b.output("log softmax whose sum saturates", b.add(ops::Softmax{1, true}, {flat}));

  const Value loud = random.input(Tensor::filled({DType::i16, {1, 600}, Quant::uniform(1, 0)}, -32768));
  const Value weights = b.constant(Tensor::filled({DType::i8, {2, 600}, Quant::uniform(1, 0)}, 127));
  b.output("dense beyond 32 bits", b.add(ops::Dense{}, {loud, weights, ops::filled(b, {2}, 0, DType::i64)},
                                         {DType::i16, Quant::uniform(1e5F, 0)}));

  const Value odd = random.input(Tensor::from_floats({7}, {NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 0.49999997F, -2.5F}));
  b.output("cast", ops::cast(b, odd, DType::i32));
  b.output("quantize", ops::convert(b, odd, {DType::i8, Quant::uniform(1, -3)}));
  b.output("quantize to int32", ops::convert(b, odd, {DType::i32, Quant::uniform(1, -3)}));

  const Value least = random.input(Tensor::from_ints({DType::i32, {1}}, {INT32_MIN}));
  const Value divisors = random.input(Tensor::from_ints({DType::i32, {3}}, {-1, 1, 7}));
  for (const auto kind : {ops::Binary::Kind::div, ops::Binary::Kind::floor_div, ops::Binary::Kind::floor_mod}) {
    b.output(std::string(to_string(kind)), ops::binary(b, kind, least, divisors));
  }

  const Type small{DType::i8, {6}, Quant::uniform(0.1F, 0)};
  const Value dividends = random.input(Tensor::from_ints(small, {1, -1, 0, 5, -5, 100}));
  const Value by = random.input(Tensor::from_ints(small, {120, 90, 0, 0, 0, -7}));
  b.output("quotients that TFLM leaves undefined", b.add(ops::Binary{ops::Binary::Kind::div}, {dividends, by}));

  const Value image = random.input(random.values({DType::f32, {1, 3, 9, 2}}));
  const Value filter = b.constant(random.values({DType::f32, {4, 2, 2, 2}}));
  b.output("windows in the padding", ops::conv(b, image, filter, {}, {{2, 1, 1, 3, 3}, {2, 1, 1, 4, 1}}));
  b.output("cells that no tap reaches", ops::transpose_conv(b, image, filter, {}, {{2, 3, 1, 0, -2}, {2, 3, 1, 1, 0}}));
  expect_generated_agrees(random);
}

TEST(GenericKernelEdges, StopTheInvocationOnABadIndexOrDivisor) {
  for (const bool gathers : {true, false}) {
    Builder b;
    const Value x = b.input("x", {DType::i32, {2}});
    const Value table = ops::int_constant(b, {2}, {5, 6}, DType::i32);
    b.output("y", gathers ? ops::gather(b, table, x, 0) : ops::div(b, table, x));
    const Graph graph = b.finish();
    const std::vector<Tensor> sample = {Tensor::from_ints({DType::i32, {2}}, {0, 2})};
    EXPECT_THROW(evaluate(graph, sample), Diagnostic);
    // The test's main() gives status 3 when invoke fails.
    EXPECT_THAT([&] { run_generated(graph, sample, {}); },
                ::testing::ThrowsMessage<Diagnostic>(::testing::HasSubstr("./model: status 3")));
  }
}

}  // namespace
}  // namespace firn::testing
