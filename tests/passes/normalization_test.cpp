// Normalizations as exporters spell them out.
#include "ops/composite/normalize.h"
#include "passes/graphs.h"
#include "passes/passes.h"

namespace firn::testing {
namespace {

/// A tensor, its statistics along the last axis, and a gain and a shift.
struct SpeltNormalization : Sketch {
  Value x = ops::mul(b, input({2, 5, 8}), random({2, 5, 8}));
  Value gain = random({8});
  Value shift = random({8});
  Value mean = mean_of(x);
  Value deviation = ops::sub(b, x, mean);

  Value mean_of(Value value, int64_t axis = -1) { return ops::reduce(b, ops::Reduce::Kind::mean, value, {axis}, true); }
  Value square(Value value) { return ops::binary(b, ops::Binary::Kind::pow, value, 2.0); }
  Value root(Value variance, ops::Unary::Kind kind = ops::Unary::Kind::rsqrt) {
    return ops::unary(b, kind, ops::add(b, variance, 1e-3));
  }
  Value variance() { return mean_of(ops::binary(b, ops::Binary::Kind::squared_difference, x, mean)); }

  std::string optimized(Value result) {
    const Graph graph = finish({result});
    const Graph simple = passes::optimize(graph);
    expect_same_results(simple, graph);
    return operators_of(simple);
  }
};

// The first `binary` is the product that makes x.
constexpr std::string_view kWithGainAndShift = "binary normalize binary binary";

TEST(RecognizeNormalizations, AsPyTorchWritesThem) {
  SpeltNormalization s;
  const Value normal = ops::div(s.b, s.deviation, s.root(s.mean_of(s.square(s.deviation)), ops::Unary::Kind::sqrt));
  EXPECT_EQ(s.optimized(ops::add(s.b, ops::mul(s.b, normal, s.gain), s.shift)), kWithGainAndShift);
}

TEST(RecognizeNormalizations, AsKerasWritesThem) {
  for (int form = 0; form < 3; ++form) {
    SpeltNormalization s;
    const Value variances[] = {s.variance(), ops::sub(s.b, s.variance(), s.square(s.mean_of(s.deviation))),
                               ops::sub(s.b, s.mean_of(s.square(s.x)), s.square(s.mean))};
    const Value factor = ops::mul(s.b, s.root(variances[form]), s.gain);
    const Value offset =
        form == 0 ? ops::sub(s.b, s.shift, ops::mul(s.b, s.mean, factor))
                  : ops::add(s.b, ops::mul(s.b, ops::unary(s.b, ops::Unary::Kind::neg, s.mean), factor), s.shift);
    EXPECT_EQ(s.optimized(ops::add(s.b, ops::mul(s.b, s.x, factor), offset)), kWithGainAndShift) << form;
  }
}

TEST(RecognizeNormalizations, ByTheRootOfTheMeanSquare) {
  SpeltNormalization s;
  EXPECT_EQ(s.optimized(ops::mul(s.b, s.x, s.root(s.mean_of(s.square(s.x))))), "binary normalize");
}

TEST(RecognizeNormalizations, LeavesWhatOnlyResemblesOne) {
  for (int form = 0; form < 3; ++form) {
    SpeltNormalization s;
    const Value factor = s.root(s.variance());
    const Value scaled = ops::mul(s.b, s.x, factor);
    const Value results[] = {scaled, ops::add(s.b, scaled, ops::mul(s.b, s.mean, factor)),
                             ops::mul(s.b, ops::sub(s.b, s.x, s.mean_of(s.x, 1)), factor)};
    EXPECT_EQ(s.optimized(results[form]).find("normalize"), std::string::npos) << form;
  }
}

TEST(MergeMovement, TurnsAProductInsteadOfItsResult) {
  Sketch s;
  const Value keys = s.input({2, 5, 3});
  const Value scores = ops::matmul(s.b, keys, ops::move_axis(s.b, s.input({2, 4, 3}), -1, -2));
  const Graph graph = s.finish({ops::move_axis(s.b, scores, -1, -2)});
  const Graph result = passes::optimize(graph);
  EXPECT_EQ(operators_of(result), "matmul");
  expect_same_results(result, graph);
}

}  // namespace
}  // namespace firn::testing
