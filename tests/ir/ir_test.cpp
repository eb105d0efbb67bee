#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "ir/interpreter.h"
#include "ir/loop.h"
#include "ir/print.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

namespace firn {
namespace {

using ::testing::HasSubstr;
using Floats = std::vector<float>;

/// a + factor * b: enough of an operator to test the IR without the real ones.
struct AddScaled {
  static constexpr std::string_view kName = "add_scaled";
  float factor = 1;

  [[nodiscard]] std::string attributes() const { return fmt::format("factor={}", factor); }
  [[nodiscard]] Type infer(Types inputs) const {
    if (inputs[0].shape != inputs[1].shape) throw error("bad-shape", "the shapes differ");
    return inputs[0];
  }
  void evaluate(Tensors inputs, Tensor& output) const {
    std::ranges::transform(inputs[0].data<float>(), inputs[1].data<float>(), output.mutable_data<float>().begin(),
                           [this](float a, float b) { return a + factor * b; });
  }
  [[nodiscard]] int64_t macs(Types /*inputs*/, Types outputs) const { return outputs[0].count(); }
};

/// x + 3 * x, as a composite.
struct Quadruple {
  static constexpr std::string_view kName = "quadruple";

  [[nodiscard]] std::string attributes() const { return ""; }
  Value expand(Builder& b, const Values& inputs) const { return b.add(AddScaled{3}, {inputs[0], inputs[0]}); }
};

/// A composite of composites, with two results.
struct PowersOfFour {
  static constexpr std::string_view kName = "powers_of_four";

  [[nodiscard]] std::string attributes() const { return ""; }
  Values expand(Builder& b, const Values& inputs) const {
    const Value first = b.add(Quadruple{}, inputs);
    return {first, b.add(Quadruple{}, {first})};
  }
};

template <typename Work>
std::string failure_of(const Work& work) {
  Diagnostics diagnostics;
  diagnostics.attempt(work);
  return diagnostics.render();
}

/// Carries sum + 2 * item through three items, and stacks the sums.
Graph running_sum_graph(bool reverse) {
  Builder body;
  const Value sum = body.input("sum", {});
  const Value next = body.add(AddScaled{2}, {sum, body.input("item", {})});
  body.output("sum", next);
  body.output("sums", next);
  Builder b;
  const Values results = b.add_many(Loop{body.finish(), 3, 1, 1, reverse},
                                    {b.constant(Tensor::scalar(1)), b.input("items", {DType::f32, {3}})});
  b.output("sums", results[1]);
  return b.finish();
}

Floats running_sums(const Graph& graph) {
  return evaluate(graph, {Tensor::from_floats({3}, {1, 10, 100})})[0].to_floats();
}

TEST(Composites, TakeTypesBytesAndWorkFromTheirExpansion) {
  Builder b;
  const Values results = b.add_many(PowersOfFour{}, {b.input("x", {DType::f32, {2}})});
  b.output("y", results[1]);
  const Graph whole = b.finish();
  const Graph parts = expand_composites(whole);
  const Graph halfway = expand_composites(whole, [](const Node& node) { return node.op.as<Quadruple>() != nullptr; });
  EXPECT_EQ(whole.nodes()[0]->op.traits().grid, Grid::parts);
  EXPECT_EQ(halfway.nodes()[1]->op.name(), "quadruple");
  EXPECT_EQ(parts.nodes()[1]->op.name(), "add_scaled");
  for (const Graph& graph : {whole, halfway, parts}) {
    verify(graph);
    EXPECT_EQ(graph.macs(), 4);
    EXPECT_EQ(evaluate(graph, {Tensor::from_floats({2}, {1, -2})})[0].to_floats(), (Floats{16, -32}));
  }
}

TEST(Composites, TakeNoIntegersUnlessTheyHaveAGrid) {
  Builder b;
  const Value x = b.input("x", {DType::i8, {2}, Quant::uniform(1, 0)});
  EXPECT_THAT(failure_of([&] { b.add(Quadruple{}, {x}); }), HasSubstr("quadruple does not take int8"));
}

TEST(Shapes, CountBroadcastAndStride) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({3, 0, 2}), 0);
  EXPECT_EQ(strides_of({2, 3, 4}), (Shape{12, 4, 1}));
  EXPECT_EQ(broadcast_shapes({3, 1}, {2, 1, 0}), (Shape{2, 3, 0}));
  EXPECT_EQ(normalize_axis(-1, 3), 2);
  EXPECT_THROW(broadcast_shapes({2}, {3}), Diagnostic);
  EXPECT_THROW(normalize_axis(3, 3), Diagnostic);
  EXPECT_THROW(element_count({-1}), Diagnostic);
  EXPECT_THROW(element_count({0, int64_t{1} << 32, int64_t{1} << 32}), Diagnostic);
}

TEST(TypeValidation, RefusesUnusableTypes) {
  const auto problem = [](const Type& type) { return failure_of([&] { validate(type); }); };
  EXPECT_EQ(problem({DType::i8, {2}, {{1, 2}, {0, -128}, 0}}), "");
  EXPECT_THAT(problem({DType::f32, Shape(9, 1)}), HasSubstr("rank 9"));
  EXPECT_THAT(problem({DType::f32, {1 << 27}}), HasSubstr("over the limit"));
  EXPECT_THAT(problem({DType::i8, {}, Quant::uniform(NAN, 0)}), HasSubstr("not a positive number"));
  EXPECT_THAT(problem({DType::u8, {}, Quant::uniform(1, -1)}), HasSubstr("outside uint8"));
  EXPECT_THAT(problem({DType::i8, {3}, {{1, 2}, {0, 0}, 0}}), HasSubstr("do not fit axis"));
}

TEST(TensorData, CopiesDoNotSeeEachOthersWrites) {
  const Tensor original = Tensor::from_floats({2}, {1, 2});
  Tensor copy = original.reshaped({1, 2});
  copy.mutable_data<float>()[0] = 5;
  EXPECT_EQ(original.to_floats(), (Floats{1, 2}));
  EXPECT_EQ(copy.to_floats(), (Floats{5, 2}));
}

TEST(TensorData, ConvertsAndChecks) {
  EXPECT_THAT(Tensor::from_bytes({DType::i16, {1}}, "\xFE\xFF").to_ints(), ::testing::ElementsAre(-2));
  EXPECT_THAT(Tensor::from_bytes({DType::boolean, {1}}, "\x07").to_ints(), ::testing::ElementsAre(1));
  EXPECT_THAT(Tensor::from_floats({3}, {NAN, 1e30F, -1.9F}).to_ints(), ::testing::ElementsAre(0, INT64_MAX, -1));
  EXPECT_THROW(Tensor::from_bytes({DType::i16, {1}}, "x"), Diagnostic);
  EXPECT_THROW(static_cast<void>(Tensor::scalar(1).data<int32_t>()), Diagnostic);
}

TEST(Building, FoldsMergesAndDrops) {
  Builder b;
  const Value x = b.input("x", {});
  b.input("unused", {});
  const Value two = b.constant(Tensor::scalar(2));
  EXPECT_EQ(b.add(AddScaled{3}, {two, two}), b.constant(Tensor::scalar(8)));
  const Value y = b.add(AddScaled{}, {x, two});
  EXPECT_EQ(b.add(AddScaled{}, {x, two}), y);
  EXPECT_NE(b.add(AddScaled{2}, {x, two}), y);
  b.output("y", y);
  const Graph graph = b.finish();
  verify(graph);
  EXPECT_EQ(graph.inputs().size(), 2U);
  ASSERT_EQ(graph.nodes().size(), 1U);
  EXPECT_EQ(graph.sole_reader(x), graph.nodes()[0]);
  EXPECT_EQ(graph.sole_reader(y), nullptr);
  EXPECT_THAT(to_string(graph), HasSubstr("add_scaled"));
}

TEST(Building, NamesTheNodeInErrors) {
  Builder b;
  b.set_origin({{"layer_1"}, "Add"});
  const Value x = b.input("x", {});
  EXPECT_THAT(failure_of([&] { b.add(AddScaled{}, {x, b.input("wide", {DType::f32, {2}})}); }),
              HasSubstr("node \"layer_1\" (Add)"));
  EXPECT_THAT(failure_of([&] { b.add(AddScaled{}, {x, x}, {DType::i8, Quant::uniform(1, 0)}); }),
              HasSubstr("gives float32"));
  Builder other;
  EXPECT_THAT(failure_of([&] { other.output("x", x); }), HasSubstr("another graph"));
}

TEST(Interpreting, KeepsStateUntilReset) {
  Builder b;
  const Value total = b.state("total", Tensor::scalar(10));
  b.update_state(total, b.add(AddScaled{}, {total, b.input("x", {})}));
  b.output("before", total);
  Interpreter interpreter(b.finish());
  const auto run = [&] { return interpreter.run(std::vector{Tensor::scalar(1)})[0].to_floats()[0]; };
  EXPECT_EQ(run(), 10);
  EXPECT_EQ(run(), 11);
  interpreter.reset();
  EXPECT_EQ(run(), 10);
  EXPECT_THAT(failure_of([&] { interpreter.run(std::vector{Tensor()}); }), HasSubstr("the input \"x\""));
}

TEST(Interpreting, RunsLoopsInBothDirections) {
  EXPECT_EQ(running_sums(running_sum_graph(false)), (Floats{3, 23, 223}));
  EXPECT_EQ(running_sums(running_sum_graph(true)), (Floats{223, 221, 201}));
  EXPECT_EQ(running_sum_graph(false).macs(), 3);
}

TEST(Rewriting, ReachesIntoLoopsAndLeavesTheSourceWhole) {
  const Graph graph = running_sum_graph(false);
  const Graph changed = rewrite(graph, [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (node.op.as<AddScaled>() == nullptr) return std::nullopt;
    return Values{rewriter.builder().add(AddScaled{-1}, rewriter[node.inputs])};
  });
  verify(changed);
  EXPECT_EQ(running_sums(changed), (Floats{0, -10, -110}));
  EXPECT_EQ(running_sums(graph), (Floats{3, 23, 223}));
}

TEST(Rewriting, RefusesAReplacementOfAnotherType) {
  const Rule wrong = [](Rewriter& rewriter, const Node& /*node*/) {
    return Values{rewriter.builder().constant(Tensor())};
  };
  EXPECT_THAT(failure_of([&] { rewrite(running_sum_graph(false), wrong); }), HasSubstr("a pass turned"));
}

}  // namespace
}  // namespace firn
