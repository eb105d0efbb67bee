// The operators on values that were worked out by hand, and on inputs that they must refuse.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "ops/fixed_point.h"
#include "ops/quantized/fixed_math.h"
#include "ops/tensors.h"

namespace firn::testing {
namespace {

using ::testing::HasSubstr;
using Arithmetic = ops::Binary::Kind;

TEST(FixedPoint, SplitsFactors) {
  EXPECT_EQ(ops::to_multiplier(0.75), (ops::Multiplier{3 << 29, 0}));
  EXPECT_EQ(ops::to_multiplier(1 - 0x1p-40), (ops::Multiplier{1 << 30, 1}));
  EXPECT_EQ(ops::to_multiplier(0x1p-33), ops::Multiplier{});
}

TEST(FixedPoint, RoundsTwice) {
  EXPECT_EQ(ops::rescale(5, ops::to_multiplier(0.25)), 2);    // 2.5 goes up to 3, then 1.5 to 2
  EXPECT_EQ(ops::rescale(-5, ops::to_multiplier(0.25)), -1);  // -2.5 goes up to -2
  EXPECT_EQ(ops::rescale(-6, ops::to_multiplier(0.25)), -2);  // -1.5 goes away from zero
  EXPECT_EQ(ops::rescale_wide(5, ops::to_multiplier(0.25)), 1);
  EXPECT_EQ(ops::rescale_wide(-6, ops::to_multiplier(0.25)), -1);
}

RC_GTEST_PROP(FixedPoint, FunctionsFollowTheRealOnes, (int32_t bits)) {
  const int32_t x = bits & INT32_MAX;
  const auto close = [](double got, double wanted) { return std::fabs(got - wanted) < 2e-6; };
  RC_ASSERT(close(ops::fixed_exp(-x, 5) * 0x1p-31, std::exp(-x * 0x1p-26)));
  RC_ASSERT(close(ops::fixed_tanh(-x) * 0x1p-31, std::tanh(-x * 0x1p-27)));
  RC_ASSERT(close(ops::fixed_sigmoid(x) * 0x1p-31, 1 / (1 + std::exp(-x * 0x1p-27))));
  RC_ASSERT(close(ops::fixed_log(x | 1 << 19) * 0x1p-26, std::log((x | 1 << 19) * 0x1p-19)));
  const ops::Multiplier inverse = ops::fixed_reciprocal(x | 1, 31);
  RC_ASSERT(close(std::ldexp(inverse.mantissa, inverse.exponent - 31) * (x | 1), 1));
}

TEST(Layers, ConvolvePadWithZeroAndActivate) {
  const ops::Window window{{2, 1, 1, 1, 0}, {2, 2, 1, 0, 1}};
  const std::vector<Tensor> inputs = {counting({1, 2, 3, 1}), floats({1, 2, 2, 1}, {1, 2, 3, 4}), floats({1}, {-5})};
  expect_floats(result_of(ops::Conv{window}, inputs), {1, 2, 2, 1}, {-1, 1, 22, 12});
  expect_floats(result_of(ops::Conv{window, 1, ops::Activation::relu6}, inputs), {1, 2, 2, 1}, {0, 1, 6, 6});
}

TEST(Layers, KeepGroupsAndChannelsApart) {
  const Tensor x = floats({1, 1, 1, 2}, {2, 10});
  const Tensor bias = floats({4}, {0, 0, 0, 1});
  expect_floats(result_of(ops::Conv{{}, 2}, {x, counting({4, 1, 1, 1}), bias}), {1, 1, 1, 4}, {0, 2, 20, 31});
  expect_floats(result_of(ops::DepthwiseConv{}, {x, counting({1, 1, 1, 4}), bias}), {1, 1, 1, 4}, {0, 2, 20, 31});
}

TEST(Layers, TransposedConvolutionScatters) {
  const std::vector<Tensor> inputs = {floats({1, 1, 2, 1}, {1, 10}), floats({1, 1, 3, 1}, {1, 2, 3}),
                                      floats({1}, {0.5F})};
  expect_floats(result_of(ops::TransposeConv{{{}, {3, 2, 1, 1, -1}}}, inputs), {1, 1, 5, 1},
                {2.5F, 13.5F, 20.5F, 30.5F, 0.5F});
}

TEST(Layers, QuantizedDense) {
  // The real input is (1, -2), the weights (0.5, 1) and the bias 1.
  const Tensor y =
      result_of(ops::Dense{}, {int8s({2}, 0.5F, 10, {12, 6}), int8s({1, 2}, 0.25F, 0, {2, 4}), int32s({8})},
                {int8_element(0.125F, -3)});
  EXPECT_EQ(y.to_ints(), Ints{-7});
}

TEST(Layers, MatMulBroadcastsBatches) {
  expect_floats(result_of(ops::MatMul{}, {counting({2, 1, 2}), counting({2, 2})}), {2, 1, 2}, {2, 3, 6, 11});
  expect_floats(result_of(ops::MatMul{true}, {counting({2, 1, 2}), counting({2, 2})}), {2, 1, 2}, {1, 3, 3, 13});
}

TEST(Layers, AveragesLeavePaddingOut) {
  const ops::Pool pool{ops::Pool::Kind::average, {{}, {2, 1, 1, 1, 0}}};
  expect_floats(result_of(pool, {floats({1, 1, 3, 1}, {2, 4, 8})}), {1, 1, 3, 1}, {2, 3, 6});
  EXPECT_EQ(result_of(pool, {int8s({1, 1, 3, 1}, 1, 0, {-1, -2, 3})}).to_ints(), (Ints{-1, -2, 1}));
}

TEST(Elementwise, FloatFunctions) {
  using enum ops::Unary::Kind;
  const std::vector<std::pair<ops::Unary::Kind, Floats>> table = {{round, {-2, 0}},
                                                                  {sign, {-1, 1}},
                                                                  {sigmoid, {0.182426F, 0.622459F}},
                                                                  {elu, {-0.776870F, 0.5F}},
                                                                  {hard_swish, {-0.375F, 0.291667F}},
                                                                  {softplus, {0.201413F, 0.974077F}},
                                                                  {gelu, {-0.100211F, 0.345731F}},
                                                                  {gelu_tanh, {-0.100428F, 0.345714F}}};
  for (const auto& [kind, values] : table)
    expect_floats(result_of(ops::Unary{kind}, {floats({2}, {-1.5F, 0.5F})}), {2}, values);
}

TEST(Elementwise, IntegerDivisionsAndOverflow) {
  const std::vector<Tensor> operands = {int32s({7, -7, 7, INT32_MIN}), int32s({2, 2, -2, -1})};
  EXPECT_EQ(result_of(ops::Binary{Arithmetic::div}, operands).to_ints(), (Ints{3, -3, -3, INT32_MIN}));
  EXPECT_EQ(result_of(ops::Binary{Arithmetic::floor_div}, operands).to_ints(), (Ints{3, -4, -4, INT32_MIN}));
  EXPECT_EQ(result_of(ops::Binary{Arithmetic::floor_mod}, operands).to_ints(), (Ints{1, 1, -1, 0}));
  EXPECT_EQ(result_of(ops::Binary{Arithmetic::pow}, operands).to_ints(), (Ints{49, 49, 0, 0}));
  EXPECT_EQ(result_of(ops::Binary{Arithmetic::add}, operands).to_ints(), (Ints{9, -5, 5, INT32_MAX}));
  EXPECT_THAT(refusal([] { result_of(ops::Binary{Arithmetic::div}, {int32s({1}), int32s({0})}); }),
              HasSubstr("by zero"));
}

TEST(Elementwise, ConversionsRoundAndSaturate) {
  const Tensor x = floats({5}, {0.25F, -0.25F, 1e30F, -1e30F, NAN});
  EXPECT_EQ(ops::converted(x, int8_element(0.5F, 3)).to_ints(), (Ints{4, 2, 127, -128, 3}));
  EXPECT_EQ(result_of(ops::Cast{DType::u8}, {x}).to_ints(), (Ints{0, 0, 255, 0, 0}));
  EXPECT_EQ(result_of(ops::Cast{DType::boolean}, {x}).to_ints(), Ints(5, 1));
  EXPECT_EQ(result_of(ops::Cast{DType::i8}, {int32s({200})}).to_ints(), Ints{-56});
}

TEST(Rows, ReduceAndScan) {
  using enum ops::Reduce::Kind;
  expect_floats(result_of(ops::Reduce{mean, {0, 2}}, {counting({2, 2, 2})}), {1, 2, 1}, {2.5F, 4.5F});
  expect_floats(result_of(ops::Reduce{product, {1}}, {counting({2, 3})}), {2, 1}, {0, 60});
  expect_floats(result_of(ops::Reduce{sum, {1}}, {counting({2, 0})}), {2, 1}, {0, 0});
  EXPECT_EQ(result_of(ops::ArgReduce{}, {int32s({1, 5, 5})}).to_ints(), Ints{1});
  EXPECT_EQ(result_of(ops::CumSum{0, true, true}, {int32s({1, 2, 3})}).to_ints(), (Ints{5, 3, 0}));
}

TEST(Rows, Normalize) {
  const Tensor x = floats({2}, {100, 100 + std::log(3.0F)});
  expect_floats(result_of(ops::Softmax{}, {x}), {2}, {0.25F, 0.75F});
  expect_floats(result_of(ops::Softmax{2, true}, {x}), {2}, {std::log(0.1F), std::log(0.9F)}, 1e-4F);
  expect_floats(result_of(ops::L2Normalize{}, {floats({2, 2}, {3, -4, 0, 0})}), {2, 2}, {0.6F, -0.8F, 0, 0});
}

TEST(Rows, LongInt8SoftmaxStaysSensible) {
  for (const int64_t count : {512, 5000, 20000}) {
    Ints values(count);
    EXPECT_EQ(result_of(ops::Softmax{}, {int8s({count}, 0.2F, 0, values)}).to_ints(), Ints(count, -128));
    values[7] = 127;
    EXPECT_EQ(result_of(ops::Softmax{}, {int8s({count}, 0.2F, 0, values)}).to_ints()[7], 127);
  }
}

TEST(Movement, PadsAndResizes) {
  using enum ops::Pad::Mode;
  expect_floats(result_of(ops::Pad{{2}, {1}, reflect}, {counting({3})}), {6}, {2, 1, 0, 1, 2, 1});
  expect_floats(result_of(ops::Pad{{1, 0}, {0, 2}, symmetric}, {counting({1, 2})}), {2, 4}, {0, 1, 1, 0, 0, 1, 1, 0});
  EXPECT_EQ(result_of(ops::Pad{{1}, {0}, constant, 1}, {int8s({1}, 0.5F, 5, {9})}).to_ints(), (Ints{7, 9}));
  const Tensor row = floats({1, 1, 2, 1}, {0, 12});
  using enum ops::Resize::Kind;
  expect_floats(result_of(ops::Resize{bilinear, 1, 4, false, true}, {row}), {1, 1, 4, 1}, {0, 3, 9, 12});
  expect_floats(result_of(ops::Resize{bilinear, 1, 4, true, false}, {row}), {1, 1, 4, 1}, {0, 4, 8, 12});
  expect_floats(result_of(ops::Resize{nearest, 1, 3}, {row}), {1, 1, 3, 1}, {0, 0, 12});
}

TEST(Movement, TracksScalesAlongAnAxis) {
  const Tensor weights(Type{DType::i8, {2, 3}, {{1, 2, 4}, {0, 0, 0}, 1}});
  EXPECT_EQ(result_of(ops::Transpose{{1, 0}}, {weights}).quant().axis, 0);
  EXPECT_EQ(result_of(ops::Reshape{{2, 1, 3, 1}}, {weights}).quant().axis, 2);
  EXPECT_EQ(result_of(ops::Slice{{0, 2}, {2, 2}, {1, -2}}, {weights}).quant().scales, (Floats{4, 1}));
  EXPECT_EQ(result_of(ops::Slice{{0, 1}, {2, 1}, {1, 1}}, {weights}).quant(), Quant::uniform(2, 0));
  EXPECT_THAT(refusal([&] { result_of(ops::Reshape{{6}}, {weights}); }), HasSubstr("loses the axis"));

  const Tensor real = ops::converted(weights, {});
  EXPECT_EQ(real.quant(), weights.quant());
  EXPECT_TRUE(result_of(ops::Reshape{{3, 2}}, {real}).quant().empty());
  EXPECT_TRUE(result_of(ops::Unary{}, {real}).quant().empty());
}

TEST(Inference, SaysWhatIsWrong) {
  const Type image{DType::f32, {1, 4, 4, 2}};
  const Type filter{DType::f32, {3, 1, 1, 2}};
  const Type bias{DType::f32, {3}};
  const Type small = image.with_element(int8_element(1, 0));
  const Type small_bias{DType::i32, {3}};
  const auto expect = [](const Op& op, const std::vector<Type>& inputs, const char* words) {
    EXPECT_THAT(refusal([&] { validate(op.infer(inputs).front()); }), HasSubstr(words));
  };
  expect(ops::Conv{}, {image, filter}, "takes 3 inputs");
  expect(ops::Conv{{}, 0}, {image, filter, bias}, "0 groups");
  expect(ops::Conv{{{1, 0}, {}}}, {image, filter, bias}, "stride is 0");
  expect(ops::Conv{{{1, 1, 1, INT64_MAX}, {}}}, {image, filter, bias}, "padding");
  expect(ops::Conv{}, {image, filter.with_shape({3, 1, 1, 5}), bias}, "5 input channels");
  expect(ops::Conv{}, {image, filter.with_element(int8_element(1, 0)), bias}, "float32 weights");
  expect(ops::Conv{}, {small, filter.with_element(int8_element(1, 4)), small_bias}, "zero point is 0");
  expect(ops::TransposeConv{{{1, INT64_MAX}, {}}}, {image, filter, bias}, "stride");
  expect(ops::Pool{ops::Pool::Kind::max, {{2, 1, 1, 2, 0}, {}}}, {image}, "wholly in the padding");
  expect(ops::Pool{ops::Pool::Kind::max, {{5}, {}}}, {image}, "spans 5 cells");
  expect(ops::Pool{ops::Pool::Kind::max, {{2000}, {2000}}}, {image.with_shape({1, 4000, 4000, 1})}, "reads more than");
  expect(ops::Unary{ops::Unary::Kind::exp}, {small}, "exp does not take int8");
  expect(ops::Binary{Arithmetic::max}, {small, image.with_element(int8_element(2, 0))}, "one element type");
  expect(ops::Binary{}, {image, bias}, "do not broadcast");
  expect(ops::Clamp{NAN, 1}, {image}, "not in order");
  expect(ops::Slice{{1}, {2}, {INT64_MAX}}, {bias}, "does not fit");
  expect(ops::Transpose{{0, 1, 1, 3}}, {image}, "not a permutation");
  expect(ops::Pad{{3}, {0}, ops::Pad::Mode::reflect}, {bias}, "0 to 2");
  expect(ops::Concat{0}, {image, bias}, "cannot join");
  expect(ops::Reduce{ops::Reduce::Kind::max, {0}}, {bias.with_shape({0})}, "with elements");
  expect(ops::Resize{ops::Resize::Kind::nearest, INT64_MAX, 2}, {image}, "over the limit");
  expect(ops::Convert{{DType::i8}}, {image}, "quantized tensors");
}

}  // namespace
}  // namespace firn::testing
