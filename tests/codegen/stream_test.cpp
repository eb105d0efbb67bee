// A streamed model must give, at every step, the bytes that the whole-window model gives for the latest window.
#include "passes/stream/stream.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "codegen/on_host.h"
#include "codegen/random_layers.h"
#include "ir/interpreter.h"
#include "ir/print.h"
#include "ops/build.h"

namespace firn::testing {
namespace {

using ::testing::HasSubstr;
using Invocations = std::vector<std::vector<Tensor>>;

/// A random signal, as the steps of the streamed model and as the windows that end with each of the last few.
struct SlidingSignal {
  Invocations steps;
  Invocations windows;

  SlidingSignal(RandomLayers& random, const Graph& whole, const passes::Streamed& streamed, int64_t more_steps) {
    const auto [axis, step] = streamed.streaming.slide;
    Builder b;
    Values frames;
    for (int64_t call = 1; call <= streamed.streaming.warm_up() + more_steps; ++call) {
      steps.push_back(random.sample(streamed.graph));
      frames.push_back(b.constant(steps.back()[0]));
      if (call < streamed.streaming.warm_up()) continue;
      const int64_t window = whole.inputs()[0].value.size(axis);
      windows.push_back(steps.back());
      windows.back()[0] = *ops::slice(b, ops::concat(b, frames, axis), axis, -window, call * step).constant();
    }
  }

  void expect_outputs(const Graph& whole, const Invocations& got) const {
    for (size_t i = 0; i < windows.size(); ++i) {
      ASSERT_TRUE(got[steps.size() - windows.size() + i] == evaluate(whole, windows[i])) << "window " << i;
    }
  }
};

Invocations interpreted(const Graph& graph, const Invocations& steps) {
  Interpreter interpreter(graph);
  Invocations outputs;
  for (const std::vector<Tensor>& step : steps) outputs.push_back(interpreter.run(step));
  return outputs;
}

/// A layer, or an operator that moves rows about, on an image whose time runs along `axis`.
Value grown_in_time(RandomLayers& random, Value x, int64_t axis) {
  Builder& b = random.builder();
  const int64_t size = x.size(axis);
  switch (random.between(0, 11)) {
    case 0: {
      ops::Pad pad{Shape(4), Shape(4), static_cast<ops::Pad::Mode>(random.between(0, 2))};
      pad.before[axis] = random.between(0, std::min<int64_t>(size - 1, 4));
      pad.after[axis] = random.between(0, std::min<int64_t>(size - 1, 4));
      return ops::pad(b, x, pad);
    }
    case 1:
      return ops::slice(b, x, axis, random.between(0, size / 4), size - random.between(0, size / 4),
                        random.one_of({1, 1, 2}));
    case 2:  // pre-emphasis
      if (size < 2) return x;
      return ops::concat(b,
                         {ops::slice(b, x, axis, 0, 1),
                          b.add(ops::Binary{ops::Binary::Kind::sub},
                                {ops::slice(b, x, axis, 1, size), ops::slice(b, x, axis, 0, -1)}, x.type().element())},
                         axis);
    case 3:
      return ops::transpose(b, random.depthwise(ops::transpose(b, x, {0, 2, 1, 3})), {0, 2, 1, 3});
    case 4: {
      Shape shape = x.shape();
      shape[axis] = size % 2 == 0 ? size / 2 : size;
      shape[axis + 1] = -1;
      return x.size(axis + 1) > 8 ? x : ops::reshape(b, x, shape);
    }
    case 5:
      return x.size(3) > 8 ? x : ops::concat(b, {x, b.add(ops::Clamp{0, 1}, {x}, x.type().element())}, 3);
    case 6:
      return random.between(0, 3) == 0 ? random.arithmetic(x, random.mean(x)) : random.conv(x);
    default:
      return random.network(x, 1);
  }
}

/// A random model, streamed with a step that fits it.
struct StreamingCase {
  RandomLayers random;
  int64_t axis = random.between(1, 2);
  Graph whole = model();
  passes::Streamed streamed = with_fitting_step();

  explicit StreamingCase(uint32_t seed) : random(seed) {}

  Graph model() {
    Shape shape = {random.one_of({1, 1, 2}), random.between(1, 3), random.between(1, 3), random.between(1, 3)};
    shape[axis] = random.between(20, 48);
    Value x = random.input(shape);
    for (int64_t layers = random.between(1, 4); layers > 0; --layers) x = grown_in_time(random, x, axis);
    const int64_t ending = random.between(0, 3);
    random.keep(ending == 0 ? random.dense(x) : ending == 1 ? ops::take(random.builder(), x, axis, -1) : x);
    return random.builder().finish();
  }

  /// Takes the advice of the error.
  passes::Streamed with_fitting_step() {
    const auto oldest = static_cast<passes::OldestRows>(random.between(0, 1));
    try {
      return passes::stream(whole, {axis, random.between(1, 4)}, oldest);
    } catch (const Diagnostic& problem) {
      return passes::stream(whole, {axis, std::stoi(problem.advice.substr(problem.advice.find(':') + 1))}, oldest);
    }
  }
};

TEST(Stream, RandomModelsGiveTheBytesOfTheWholeWindow) {
  int saving = 0;
  for (uint32_t seed = 1; seed <= 200; ++seed) {
    StreamingCase c(seed);
    SCOPED_TRACE(fmt::format("seed {}, step {}\n{}", seed, c.streamed.streaming.slide.step, to_string(c.whole)));
    const SlidingSignal signal(c.random, c.whole, c.streamed, 4);
    ASSERT_NO_FATAL_FAILURE(signal.expect_outputs(c.whole, interpreted(c.streamed.graph, signal.steps)));
    saving += 2 * c.streamed.graph.macs() < c.whole.macs() ? 1 : 0;
  }
  EXPECT_GT(saving, 100);
}

TEST(Stream, TheCKeepsItsRingsThroughManyTurns) {
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    StreamingCase c(seed);
    const SlidingSignal signal(c.random, c.whole, c.streamed, 60);
    const codegen::Program program = codegen::emit(c.streamed.graph, {.goal = static_cast<codegen::Goal>(seed % 3)});
    signal.expect_outputs(c.whole, run_on_host(program, c.streamed.graph, signal.steps));
  }
}

Value filtered(Builder& b, Value x, const char* name, const ops::WindowAxis& window) {
  b.set_origin({{name}, "Conv"});
  return ops::conv(b, x, ops::filled(b, {1, window.size, 1, 1}, 0.5), {}, {window, {}});
}

TEST(Stream, ComputesOnlyTheNewRowsAndTheEdges) {
  Builder b;
  const Value causal = filtered(b, b.input("x", {DType::f32, {1, 100, 1, 1}}), "causal", {3, 1, 4, 8, 0});
  b.output("y", filtered(b, causal, "same", {3, 1, 1, 1, 1}));
  const Graph graph = b.finish();
  const passes::Streamed streamed = passes::stream(graph, {1, 2});
  // 8 rows at the start and 2 new ones; then 9 at the start, 2 new ones and 1 at the end.
  EXPECT_EQ(streamed.graph.macs(), 3 * (8 + 2) + 3 * (9 + 2 + 1));
  // Those 9 read 10 rows of the first layer, whose ring then holds only its newest.
  const Graph thrifty = passes::stream(graph, {1, 2}, passes::OldestRows::recomputed).graph;
  EXPECT_EQ(thrifty.macs(), 3 * (10 + 2) + 3 * (9 + 2 + 1));
  EXPECT_EQ(thrifty.states()[1].initial.count(), 1 + 4);
  EXPECT_EQ(streamed.graph.inputs()[0].value.shape(), (Shape{1, 2, 1, 1}));
  EXPECT_TRUE(streamed.streaming.whole_layers.empty());
}

TEST(Stream, ReadsOnlyTheTapsOfADilatedFilterAndMovesNoKeptRow) {
  Builder b;
  const Value y = filtered(b, b.input("x", {DType::f32, {1, 2000, 1, 1}}), "wide", {3, 1, 512});
  b.output("newest", ops::take(b, y, 1, -1));
  const codegen::Program program = codegen::emit(passes::stream(b.finish(), {1, 1}).graph, {});
  EXPECT_LT(program.arena_bytes, 4 * 1025 + 100);
  for (const codegen::LayerReport& layer : program.layers) EXPECT_LT(layer.estimated_cycles, 500) << layer.kernel;
}

TEST(Stream, SaysWhichLayersRunOnTheWholeWindow) {
  Builder b;
  const Value x = filtered(b, b.input("x", {DType::f32, {1, 20, 1, 1}}), "first", {3});
  b.set_origin({{"average"}, "Mean"});
  b.output("y", ops::relu(b, ops::reduce(b, ops::Reduce::Kind::mean, x, {1}, true)));
  const std::vector<passes::WholeLayer> layers = passes::stream(b.finish(), {-3, 1}).streaming.whole_layers;
  ASSERT_EQ(layers.size(), 1);
  EXPECT_EQ(layers[0].origin.name(), "average");
  EXPECT_EQ(layers[0].followers, 1);
  EXPECT_THAT(layers[0].reason, HasSubstr("depends on the whole window"));
}

TEST(Stream, ErrorsSayWhatWouldWork) {
  Builder b;
  const Value x = b.input("x", {DType::f32, {1, 60, 1, 1}});
  b.output("y", filtered(b, filtered(b, x, "halve", {2, 2}), "third", {3, 3}));
  const Graph graph = b.finish();
  const auto refusal = [&](passes::Slide slide) {
    Diagnostics diagnostics;
    diagnostics.attempt([&] { passes::stream(graph, slide); });
    return diagnostics.render();
  };
  EXPECT_THAT(refusal({1, 1}),
              ::testing::AllOf(HasSubstr("halve"), HasSubstr("--stream 1:6, or another multiple of 6")));
  EXPECT_THAT(refusal({1, 14}), ::testing::AllOf(HasSubstr("third"), HasSubstr("--stream 1:12")));
  EXPECT_THAT(refusal({1, 61}), HasSubstr("from 1 to 60"));
  EXPECT_THAT(refusal({2, 1}), HasSubstr("--stream 1 for a window of 60"));
  EXPECT_EQ(refusal({1, 6}), "");
}

}  // namespace
}  // namespace firn::testing
