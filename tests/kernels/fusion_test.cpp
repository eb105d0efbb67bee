// Several operators in one kernel: which kernels run, and that they give the evaluator's results.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "kernels/generated.h"
#include "ops/compose.h"
#include "ops/composite/normalize.h"
#include "ops/fused_recurrent.h"
#include "ops/recurrent.h"

namespace firn::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::StartsWith;

/// An operand for [rows, columns] that varies with both, one or neither.
Value partner_in_rows(RandomGraph& random, Value x) {
  const Shape shape = {random.coin() ? x.size(0) : 1, random.coin() ? x.size(1) : 1};
  if (random.coin()) return random.input(shape);
  const Element element = random.element(x.dtype() == DType::i8 ? 0.03F : 1e-4F);
  return random.b.constant(random.values({element.dtype, shape, element.quant}));
}

Value link_in_rows(RandomGraph& random, Value x, Value earlier) {
  using enum ops::Binary::Kind;
  Builder& b = random.b;
  const Element result = random.element(x.dtype() == DType::i8 ? 0.06F : 2e-4F);
  const ops::Binary arithmetic{static_cast<ops::Binary::Kind>(random.between(0, 2)),
                               static_cast<ops::Activation>(random.between(0, 1))};
  switch (random.between(0, 7)) {
    case 0:
      return ops::unary(b, random.coin() ? ops::Unary::Kind::tanh : ops::Unary::Kind::sigmoid, x);
    case 1:
      return b.add(ops::Clamp{-1, 2}, {x}, result);
    case 2: {
      const ops::Reduce reduce{random.coin() ? ops::Reduce::Kind::mean : ops::Reduce::Kind::max, {1}};
      return b.add(ops::Binary{sub}, {x, b.add(reduce, {x})}, result);
    }
    case 3:
      if (x.size(1) % 2 != 0) return x;
      return b.add(arithmetic, ops::split(b, x, 1, Shape(2, x.size(1) / 2)), result);
    case 4:
      return earlier.shape() == x.shape() ? b.add(arithmetic, {earlier, x}, result) : x;
    case 5:
      return b.add(ops::Binary{squared_difference}, {x, partner_in_rows(random, x)}, result);
    default:
      return b.add(arithmetic, {partner_in_rows(random, x), x}, result);
  }
}

int64_t count_fused(const std::vector<std::string>& kernels) {
  return std::ranges::count_if(kernels, [](const std::string& name) { return name.starts_with("fused"); });
}

TEST(FusedRows, RandomChainsMatchTheEvaluator) {
  for (const auto& [numbers, target] :
       {std::pair{kFloat, "portable"}, std::pair{kInt8, "portable"}, std::pair{kInt16, "portable"},
        std::pair{kInt8, "cortex-m0plus"}, std::pair{kInt16, "cortex-m4"}}) {
    SCOPED_TRACE(fmt::format("{} on {}", to_string(numbers), target));
    RandomGraph random(numbers, chosen_seed() + 3);
    for (int chain = 0; chain < 16; ++chain) {
      Values links = {random.input(Shape{random.between(1, 9), random.coin() ? 64 : random.between(1, 12)})};
      for (int64_t count = random.between(2, 6); count > 0; --count) {
        links.push_back(link_in_rows(random, links.back(), links[random.between(0, std::ssize(links) - 1)]));
      }
      random.b.output(fmt::format("chain{}", chain), links.back());
    }
    const codegen::Options options{.target = *codegen::find_target(target), .goal = codegen::Goal::ram};
    EXPECT_GE(count_fused(expect_generated_agrees(random, options)), 8);
  }
}

TEST(FusedRows, ALayerNormalizationIsOneCall) {
  for (const Numbers numbers : {kFloat, kInt8, kInt16}) {
    SCOPED_TRACE(to_string(numbers));
    RandomGraph random(numbers, chosen_seed());
    const Element result = random.element(numbers == kInt8 ? 0.03F : 1e-4F);
    const auto learnt = [&] { return random.b.constant(random.values({result.dtype, {24}, result.quant})); };
    const Value normal = random.b.add(ops::Normalize{{2}, 1e-5F}, {random.input(Shape{1, 5, 24})}, result);
    const Value scaled = ops::mul(random.b, normal, learnt());
    random.b.output("y", ops::add(random.b, scaled, learnt()));
    EXPECT_THAT(expect_generated_agrees(random), ElementsAre(StartsWith("fused")));
  }
}

/// The kernels of the innermost loop.
std::vector<std::string> one_step_of(const std::vector<std::string>& kernels) {
  const auto end = std::ranges::find(kernels, "loop end");
  auto start = end;
  while (start != kernels.begin() && !(start - 1)->starts_with("loop of")) --start;
  return {start, end};
}

TEST(RecurrentSteps, AFloatLstmStepIsThreeCalls) {
  RandomGraph random(kFloat, chosen_seed());
  Builder& b = random.b;
  const auto weights = [&](int64_t depth) {
    return ops::mul(b, b.constant(random.values({DType::f32, {32, depth}})), 0.1);
  };
  const ops::Recurrent layer{random.input(Shape{12, 2, 3}), weights(3), weights(8)};
  b.output("y", ops::lstm(b, layer).sequence);
  EXPECT_THAT(one_step_of(expect_generated_agrees(random)), ElementsAre(::testing::_, StartsWith("fused"), "copy"));
}

TEST(RecurrentSteps, AnIntegerLstmStepIsThreeCalls) {
  RandomGraph random(kInt8, chosen_seed());
  Builder& b = random.b;
  Values inputs = {random.input(Shape{2, 12, 5})};
  for (const int64_t depth : {5, 5, 5, 5, 8, 8, 8, 8}) {
    inputs.push_back(b.constant(random.values({DType::i8, {8, depth}, Quant::uniform(random.near(0.003F), 0)})));
  }
  for (int gate = 0; gate < 4; ++gate) inputs.push_back(ops::filled(b, {8}, 500.0 * gate, DType::i32));
  inputs.push_back(random.input(random.values({DType::i8, {2, 8}, Quant::uniform(0.008F, -3)})));
  inputs.push_back(random.input(random.values({DType::i16, {2, 8}, Quant::uniform(0x1p-11F, 0)})));
  for (const Value result : b.add_many(ops::IntegerLstm{.cell_clip = 10}, inputs)) b.output("y", result);
  EXPECT_THAT(one_step_of(expect_generated_agrees(random)), ElementsAre(::testing::_, StartsWith("fused"), "copy"));
}

TEST(RecurrentSteps, ALongSequenceKeepsOnlyAFewSteps) {
  RandomGraph random(kFloat, chosen_seed());
  Builder& b = random.b;
  const Value input = random.input(Shape{100, 1, 3});
  const Value from_input = b.constant(random.values({DType::f32, {64, 3}}));
  const ops::Recurrent layer{input, from_input, b.constant(random.values({DType::f32, {64, 16}}))};
  b.output("y", ops::take(b, ops::lstm(b, layer).sequence, 0, -1));
  // The input products of all steps would take 25,600 bytes, and the sequence 6,400.
  EXPECT_LT(codegen::emit(b.finish(), {}).arena_bytes, 4000);
}

TEST(RecurrentSteps, AMaskedBackwardGruMatchesTheEvaluator) {
  for (const bool reset_after : {false, true}) {
    RandomGraph random(kFloat, chosen_seed());
    Builder& b = random.b;
    const auto weights = [&](int64_t depth) {
      return ops::mul(b, b.constant(random.values({DType::f32, {15, depth}})), 0.1);
    };
    ops::Recurrent layer{random.input(Shape{8, 2, 3}), weights(3), weights(5)};
    layer.mask = ops::binary(b, ops::Binary::Kind::greater, random.input(Shape{8, 2}), -2.0);
    layer.reverse = true;
    b.output("y", ops::gru(b, layer, reset_after).sequence);
    EXPECT_GE(count_fused(expect_generated_agrees(random)), 1);
  }
}

TEST(CameraPixels, AreNormalizedByOneTableInEitherLayout) {
  for (const auto& [image, channels] :
       {std::pair{Shape{1, 24, 24, 3}, Shape{3}}, std::pair{Shape{1, 3, 24, 24}, Shape{3, 1, 1}}}) {
    RandomGraph random(kInt8, chosen_seed());
    Builder& b = random.b;
    const Value pixels = ops::cast(b, random.input(random.values({DType::u8, image})), DType::f32);
    const Value centred = ops::sub(b, pixels, b.constant(Tensor::from_floats(channels, {123.7F, 116.3F, 103.5F})));
    const Value normal = ops::div(b, centred, b.constant(Tensor::from_floats(channels, {58.4F, 57.1F, 57.4F})));
    b.output("y", ops::convert(b, normal, {DType::i8, Quant::uniform(0.0187F, -14)}));
    EXPECT_THAT(expect_generated_agrees(random), ElementsAre("table"));
  }
}

TEST(WholeKernels, TopKIsOneCall) {
  for (const Numbers numbers : {kFloat, kInt8}) {
    RandomGraph random(numbers, chosen_seed());
    random.b.output("y", ops::top_k(random.b, random.input(Shape{2, 300}), 100, 1, numbers == kInt8).indices);
    EXPECT_THAT(expect_generated_agrees(random), ElementsAre("top k"));
  }
}

TEST(WholeKernels, SoftmaxOfManyRowsMatchesTheEvaluator) {
  for (const char* target : {"portable", "cortex-m0plus"}) {
    RandomGraph random(kInt8, chosen_seed());
    for (const auto& [depth, scale] : {std::pair{3, 0.01F}, std::pair{33, 0.1F}, std::pair{2000, 0.001F}}) {
      const Value x = random.input(random.values({DType::i8, {4000 / depth, depth}, Quant::uniform(scale, 7)}));
      random.b.output("y", ops::softmax(random.b, x, 1));
    }
    EXPECT_THAT(expect_generated_agrees(random, {.target = *codegen::find_target(target)}),
                Contains("softmax of rows").Times(3));
  }
}

TEST(EnlargedImages, NeedOnlyAFewRowsInMemory) {
  for (const auto& [size, stride, pad] : {std::tuple{2, 2, 0}, std::tuple{5, 2, 2}, std::tuple{2, 3, 1}}) {
    RandomGraph random(kFloat, chosen_seed());
    Builder& b = random.b;
    const auto filter = [&](const Shape& shape) {
      return ops::mul(b, b.constant(random.values({DType::f32, shape})), 0.1);
    };
    const ops::WindowAxis axis{.size = size, .stride = stride, .pad_before = pad};
    Value x = ops::conv(b, random.input(Shape{1, 20, 3, 1}), filter({16, 1, 1, 1}), {}, {});
    x = ops::transpose_conv(b, x, filter({8, size, size, 16}), {}, {axis, axis});
    x = b.add(ops::Resize{ops::Resize::Kind::nearest, 3 * x.size(1), 2 * x.size(2)}, {x});
    const int64_t whole = x.type().bytes();
    b.output("y", ops::conv(b, x, filter({1, 3, 3, 8}), {}, {{.size = 3, .stride = 3}, {.size = 3, .stride = 3}}));
    const Graph graph = b.finish();
    const codegen::Options options{.target = *codegen::find_target("cortex-m4"), .goal = codegen::Goal::ram};
    EXPECT_LT(codegen::emit(graph, options).arena_bytes, whole / 8);
    expect_generated_agrees(graph, random.sample(), options);
  }
}

TEST(FastFloats, StayWithinAMillionthOfTheLibrary) {
  std::vector<float> values = {-INFINITY, -103, -88, 88.5F, INFINITY};
  for (int i = -4000; i <= 4000; ++i) values.push_back(static_cast<float>(i * std::abs(i)) / 200'000);
  Builder b;
  const std::vector<Tensor> sample = {Tensor::from_floats({std::ssize(values)}, values)};
  const Value x = b.input("x", sample[0].type());
  using enum ops::Unary::Kind;
  for (const ops::Unary::Kind kind : {exp, tanh, sigmoid}) b.output("y", ops::unary(b, kind, x));
  const Graph graph = b.finish();
  ASSERT_THAT(codegen::emit(graph, {}).source, ::testing::HasSubstr("firn_exp("));
  const std::vector<Tensor> got = run_generated(graph, sample, {});
  for (size_t i = 0; i < values.size(); ++i) {
    const double power = std::exp(double{values[i]});
    const double wanted[] = {power, std::tanh(double{values[i]}), 1 / (1 + 1 / power)};
    for (size_t k = 0; k < got.size(); ++k) {
      const double result = got[k].data<float>()[i];
      ASSERT_TRUE(result == wanted[k] || std::abs(result - wanted[k]) <= 1e-6 * std::abs(wanted[k]) + 1e-38)
          << "function " << k << " of " << values[i] << " is " << result;
    }
  }
}

TEST(FastFloats, AreNotUsedWhereFloatsBecomeIntegers) {
  Builder b;
  const Value power = ops::unary(b, ops::Unary::Kind::exp, b.input("x", {DType::f32, {8}}));
  b.output("y", ops::convert(b, power, {DType::i16, Quant::uniform(0.01F, 0)}));
  EXPECT_THAT(codegen::emit(b.finish(), {}).source, ::testing::Not(::testing::HasSubstr("firn_exp(")));
}

}  // namespace
}  // namespace firn::testing
