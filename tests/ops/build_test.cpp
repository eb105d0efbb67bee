// The shorthand of ops/build.h and ops/recurrent.h, against definitions that are written out here.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "ir/interpreter.h"
#include "ops/random_operators.h"
#include "ops/recurrent.h"
#include "ops/tensors.h"

namespace firn::testing {
namespace {

using ::testing::HasSubstr;

class Shorthand : public ::testing::Test {
 protected:
  Value counted(const Shape& shape) { return b.constant(counting(shape)); }
  Value given(const Shape& shape, const Floats& values) { return b.constant(floats(shape, values)); }
  static void expect(Value got, const Shape& shape, const Floats& values) {
    expect_floats(*got.constant(), shape, values);
  }

  Builder b;
};

TEST_F(Shorthand, SlicesAsPythonDoes) {
  const Value x = counted({5});
  expect(ops::slice(b, x, 0, -2, INT64_MAX), {2}, {3, 4});
  expect(ops::slice(b, x, 0, INT64_MAX, INT64_MIN, -2), {3}, {4, 2, 0});
  expect(ops::slice(b, x, 0, 3, 0, INT64_MIN), {1}, {3});
  expect(ops::slice(b, x, 0, 4, 2), {0}, {});
  expect(ops::take(b, x, 0, -1), {}, {4});
  expect(ops::pad(b, x, {{-3}, {1}}), {3}, {3, 4, 0});
  EXPECT_THAT(refusal([&] { ops::take(b, x, 0, 5); }), HasSubstr("index 5"));
  EXPECT_THAT(refusal([&] { ops::split(b, x, 0, {INT64_MAX, INT64_MAX, 7}); }), HasSubstr("cannot split"));
  EXPECT_THAT(refusal([&] { ops::reshape(b, x, {-1, 2}); }), HasSubstr("cannot reshape"));
}

TEST_F(Shorthand, Rearranges) {
  expect(ops::tile(b, counted({1, 2}), {2, 2}), {2, 4}, {0, 1, 0, 1, 0, 1, 0, 1});
  expect(ops::stack(b, {counted({2}), given({2}, {8, 9})}, -1), {2, 2}, {0, 8, 1, 9});
  expect(ops::gather(b, counted({2, 3}), ops::int_constant(b, {3}, {-1, 0, 1}), 1), {2, 3}, {2, 0, 1, 5, 3, 4});
  const Value spread = ops::depth_to_space(b, counted({1, 1, 2, 4}), 2);
  expect(spread, {1, 2, 4, 1}, {0, 1, 4, 5, 2, 3, 6, 7});
  EXPECT_EQ(ops::space_to_depth(b, spread, 2), counted({1, 1, 2, 4}));
}

TEST_F(Shorthand, AddsNothingThatIsNotNeeded) {
  const Value x = b.input("x", {DType::f32, {1, 2, 3}});
  EXPECT_EQ(ops::reshape(b, ops::reshape(b, x, {-1}), x.shape()), x);
  EXPECT_EQ(ops::transpose(b, ops::transpose(b, x, {2, 0, 1}), {1, 2, 0}), x);
  EXPECT_EQ(ops::mul(b, 1.0, ops::reduce(b, ops::Reduce::Kind::mean, x, {0}, true)), x);
  EXPECT_TRUE(ops::move_axis(b, x, 0, -1).made_by<ops::Reshape>());
  EXPECT_TRUE(ops::gather(b, x, ops::int_constant(b, {2}, {2, 0}), 2).made_by<ops::Slice>());
  EXPECT_TRUE(ops::matmul(b, x, counted({3, 4})).made_by<ops::Dense>());
  EXPECT_THAT(refusal([&] { ops::require_constant(x, "the shape"); }), HasSubstr("the shape must be constant"));
}

TEST_F(Shorthand, MultipliesAsNumPyDoes) {
  const Value matrix = counted({2, 2});
  const Value vector = given({2}, {1, 10});
  expect(ops::matmul(b, matrix, vector), {2}, {10, 32});
  expect(ops::matmul(b, vector, matrix), {2}, {20, 31});
  expect(ops::matmul(b, matrix, counted({2, 2, 1})), {2, 2, 1}, {1, 3, 3, 13});
  expect(ops::einsum(b, "ii", {matrix}), {}, {3});
  expect(ops::einsum(b, "ba", {matrix}), {2, 2}, {0, 2, 1, 3});
  expect(ops::einsum(b, "i,j -> ji", {vector, counted({2})}), {2, 2}, {0, 0, 1, 10});
  expect(ops::einsum(b, "i,ij,j->", {vector, matrix, vector}), {}, {330});
  expect(ops::einsum(b, "...k,...k->...", {counted({2, 1, 2}), matrix}), {2, 2}, {1, 3, 3, 13});
  for (const char* equation : {"i", "ij,k", "ij->k", "ij->ii", "i.j", "...i...", "ij->->"}) {
    EXPECT_THAT(refusal([&] { ops::einsum(b, equation, {matrix}); }), HasSubstr("einsum")) << equation;
  }
}

RC_GTEST_PROP(TransposeConv, FollowsItsDefinitionForAnyGeometry, (uint32_t seed)) {
  RandomGraph r(kFloat, seed);
  const int64_t groups = r.between(1, 2);
  const int64_t width = r.between(4, 6);
  const ops::WindowAxis axis{r.between(1, 3), r.between(1, 3), r.between(1, 2), r.between(-2, 1), r.between(-2, 1)};
  const Floats x = r.values({DType::f32, {width, groups, 2}}).to_floats();
  const Floats w = r.values({DType::f32, {groups, axis.size, 2}}).to_floats();
  const int64_t size = (width - 1) * axis.stride + axis.extent() - axis.pad_before - axis.pad_after;
  Floats expected(size * groups);
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const int64_t group = i / 2 % groups;
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      const int64_t cell = axis.input_index(i / 2 / groups, tap);
      if (cell >= 0 && cell < size) expected[cell * groups + group] += x[i] * w[(group * axis.size + tap) * 2 + i % 2];
    }
  }
  const Value got = ops::transpose_conv(r.b, r.b.constant(floats({1, 1, width, 2 * groups}, x)),
                                        r.b.constant(floats({groups, 1, axis.size, 2}, w)), {}, {{}, axis}, groups);
  RC_ASSERT(got.constant()->to_floats() == expected);  // all sums are exact
}

/// One unit and one feature, so that the cells can be written as scalars.
class RecurrentCells : public Shorthand {
 protected:
  static constexpr float kInput[] = {0.5F, -1, 2};
  static constexpr float kW[] = {0.1F, 0.2F, 0.3F, 0.4F};
  static constexpr float kR[] = {0.5F, -0.6F, 0.7F, -0.8F};
  static constexpr float kBias = 0.25F;

  static float logistic(float x) { return 1 / (1 + std::exp(-x)); }
  ops::Recurrent layer(int64_t gates) {
    return {.input = given({3, 1, 1}, {kInput, kInput + 3}),
            .input_weights = given({gates, 1}, {kW, kW + gates}),
            .recurrent_weights = given({gates, 1}, {kR, kR + gates}),
            .recurrent_bias = ops::filled(b, {gates}, kBias)};
  }
};

TEST_F(RecurrentCells, LstmWithPeepholesAndAClip) {
  float h = 0;
  float c = 1;
  Floats sequence;
  for (const float x : kInput) {
    const auto sum = [&](int gate) { return kW[gate] * x + kR[gate] * h + kBias; };
    c = std::min(logistic(sum(1) + 2 * c) * c + logistic(sum(0) + c) * std::tanh(sum(2)), 1.1F);
    h = logistic(sum(3) + 3 * c) * std::tanh(c);
    sequence.push_back(h);
  }
  const ops::RecurrentResults got = ops::lstm(b, layer(4), {given({1, 1}, {1}), given({3}, {1, 2, 3}), 1.1F});
  expect(got.sequence, {3, 1, 1}, sequence);
  expect(got.cell, {1, 1}, {c});
}

TEST_F(RecurrentCells, GruWithEitherReset) {
  for (const bool after : {false, true}) {
    float h = 0;
    for (const float x : kInput) {
      const float update = logistic(kW[0] * x + kR[0] * h + kBias);
      const float reset = logistic(kW[1] * x + kR[1] * h + kBias);
      h = update * h + (1 - update) * std::tanh(kW[2] * x + reset * kR[2] * h + (after ? reset : 1) * kBias);
    }
    expect(ops::gru(b, layer(3), after).hidden, {1, 1}, {h});
  }
}

TEST_F(RecurrentCells, MaskedAndReversed) {
  ops::Recurrent masked = layer(1);
  masked.reverse = true;
  masked.mask = ops::int_constant(b, {3, 1}, {1, 0, 1}, DType::boolean);
  const float last = std::tanh(kW[0] * kInput[2] + kBias);
  expect(ops::simple_rnn(b, masked).sequence, {3, 1, 1},
         {std::tanh(kW[0] * kInput[0] + kR[0] * last + kBias), last, last});
  EXPECT_THAT(refusal([&] { ops::lstm(b, masked); }), HasSubstr("recurrent weights"));
}

}  // namespace
}  // namespace firn::testing
