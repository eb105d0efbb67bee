// What the emitter does around the kernels: views, loops, state, budgets, names.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "codegen/on_host.h"
#include "codegen/random_layers.h"
#include "ir/loop.h"
#include "ops/build.h"
#include "support/process.h"

namespace firn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor row_of(const std::vector<float>& values) { return Tensor::from_floats({1, std::ssize(values)}, values); }

std::string refusal_of(const Graph& graph, const codegen::Options& options) {
  Diagnostics diagnostics;
  diagnostics.attempt([&] { codegen::emit(graph, options); });
  return diagnostics.render();
}

/// A small input that widens to 64 KB and narrows again.
Graph wide_in_the_middle() {
  RandomLayers random(1);
  random.builder().set_origin({{"widen"}, "Conv"});
  random.keep(random.pointwise(random.depthwise(random.pointwise(random.input({1, 32, 32, 1}), 64), true), 1));
  return random.builder().finish();
}

TEST(Program, JoinsAndSlicesWithoutCopying) {
  Builder b;
  const Value x = b.input("x", {DType::f32, {1, 2}});
  const Value joined = ops::concat(b, {ops::add(b, x, 1.0), ops::mul(b, x, 10.0)}, 1);
  b.output("y", ops::slice(b, joined, 1, 1, 4));
  const Graph graph = b.finish();
  const codegen::Program program = codegen::emit(graph, {});
  EXPECT_EQ(program.layers.size(), 2);
  EXPECT_THAT(run_on_host(program, graph, {{row_of({1, 2})}})[0][0].to_floats(), ElementsAre(3, 10, 20));
}

TEST(Program, StatesChangeAllAtOnceAndAfterTheOutputs) {
  Builder b;
  const Value x = b.input("x", {DType::f32, {1, 1}});
  const Value older = b.state("older", row_of({5}));
  const Value newer = b.state("newer", row_of({7}));
  b.update_state(newer, x);
  b.update_state(older, newer);
  b.output("delayed", older);
  const Graph graph = b.finish();
  std::vector<float> seen;
  for (const auto& outputs :
       run_on_host(codegen::emit(graph, {}), graph, {{row_of({1})}, {row_of({2})}, {row_of({3})}, {row_of({4})}})) {
    seen.push_back(outputs[0].to_floats()[0]);
  }
  EXPECT_THAT(seen, ElementsAre(5, 7, 1, 2));
}

/// (a, b) <- (b, a + b + x[t]) from (0, 1), giving each step's a.
Graph recurrence(int64_t steps, bool reverse) {
  Builder body;
  const Type scalar{DType::f32, {1}};
  const Value a = body.input("a", scalar);
  const Value b = body.input("b", scalar);
  const Value x = body.input("x", scalar);
  for (const Value result : {b, ops::add(body, ops::add(body, a, b), x), a}) body.output("", result);
  Builder outer;
  const Values inputs = {ops::filled(outer, {1}, 0), ops::filled(outer, {1}, 1),
                         outer.input("x", {DType::f32, {steps, 1}})};
  for (const Value result : outer.add_many(Loop{body.finish(), steps, 2, 1, reverse}, inputs))
    outer.output("y", result);
  return outer.finish();
}

TEST(Program, RunsLoopsInEitherDirection) {
  const Tensor x = Tensor::from_floats({4, 1}, {10, 0, 0, 0});
  const Graph forward = recurrence(4, false);
  EXPECT_THAT(run_on_host(codegen::emit(forward, {}), forward, {{x}})[0][2].to_floats(), ElementsAre(0, 1, 11, 12));
  const Graph backward = recurrence(4, true);
  const std::vector<Tensor> outputs = run_on_host(codegen::emit(backward, {}), backward, {{x}})[0];
  EXPECT_THAT(outputs[2].to_floats(), ElementsAre(2, 1, 1, 0));
  EXPECT_THAT(outputs[1].to_floats(), ElementsAre(15));
}

TEST(Program, FlashDoesNotGrowWithALoopsSteps) {
  EXPECT_EQ(codegen::emit(recurrence(4, false), {}).flash_bytes,
            codegen::emit(recurrence(4000, false), {}).flash_bytes);
}

TEST(Program, ReportsWhatEachCopyMoves) {
  Builder b;
  const Value total = b.state("total", Tensor(Type{DType::i16, {2, 3}}));
  b.update_state(total, b.input("x", total.type()));
  b.output("before", total);
  const std::vector<codegen::LayerReport> layers = codegen::emit(b.finish(), {}).layers;
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[1].origin.name(), "total");
  EXPECT_EQ(layers[1].output, (Type{DType::i16, {6}}));
}

TEST(Program, SelfTestDoesNotDivideByZero) {
  Builder b;
  b.output("y", ops::div(b, 12.0, b.input("x", {DType::i32, {3}})));
  const codegen::Program program = codegen::emit(b.finish(), {.self_test = true});
  const TemporaryFolder folder;
  folder.write("model.h", program.header);
  folder.write("model.c", program.source + "int main(void) { int32_t arena[16]; return model_self_test(arena); }");
  const ProcessResult result = run_process({"sh", "-c", "cc model.c -o model && ./model"}, folder.path());
  EXPECT_TRUE(result.ok()) << result.output;
}

TEST(Budgets, PickTheFastestPlanThatFits) {
  const Graph graph = wide_in_the_middle();
  const codegen::Program fastest = codegen::emit(graph, {.goal = codegen::Goal::speed});
  EXPECT_GT(fastest.arena_bytes, 65536);
  EXPECT_EQ(codegen::emit(graph, {.goal = codegen::Goal::speed, .ram_budget = 1 << 20}).source, fastest.source);
  const codegen::Program fitted = codegen::emit(graph, {.goal = codegen::Goal::speed, .ram_budget = 20'000});
  EXPECT_LE(fitted.arena_bytes + fitted.stack_bytes, 20'000);
}

TEST(Budgets, NameTheLeastThatIsPossible) {
  const Graph graph = wide_in_the_middle();
  const codegen::Program smallest = codegen::emit(graph, {.goal = codegen::Goal::ram});
  const int64_t least = smallest.arena_bytes + smallest.stack_bytes;
  EXPECT_EQ(refusal_of(graph, {.ram_budget = least}), "");
  const std::string message = refusal_of(graph, {.ram_budget = least - 1});
  EXPECT_THAT(message, HasSubstr(fmt::format("at least {} bytes of RAM", least)));
  EXPECT_THAT(message, HasSubstr("the tensor \"widen\""));
  EXPECT_THAT(refusal_of(graph, {.flash_budget = 500}), HasSubstr("bytes of flash; --flash allows 500"));
}

TEST(Budgets, TradeSpeedForFlash) {
  const Graph graph = wide_in_the_middle();
  const codegen::Target target = *codegen::find_target("cortex-m4");
  const int64_t usual = codegen::emit(graph, {.target = target}).flash_bytes;
  EXPECT_LT(codegen::emit(graph, {.target = target, .flash_budget = usual - 1}).flash_bytes, usual);
}

TEST(Program, TwoModelsLinkIntoOneCppProgram) {
  const TemporaryFolder folder;
  for (const std::string name : {"first", "second"}) {
    const codegen::Program program = codegen::emit(recurrence(3, false), {.name = name, .self_test = true});
    folder.write(name + ".h", program.header);
    folder.write(name + ".c", program.source);
  }
  folder.write("main.cpp", R"(#include "first.h"
#include "second.h"
alignas(16) char arena[FIRST_ARENA_BYTES + SECOND_ARENA_BYTES];
int main() { return first_self_test(arena) + second_self_test(arena); })");
  const ProcessResult built =
      run_process({"cc", "first.c", "second.c", "main.cpp", "-lm", "-o", "both"}, folder.path());
  ASSERT_TRUE(built.ok()) << built.output;
  EXPECT_TRUE(run_process({"./both"}, folder.path()).ok());
}

TEST(Program, StopsABuildForTheWrongProcessor) {
  const TemporaryFolder folder;
  const codegen::Program program = codegen::emit(recurrence(3, false), {.target = *codegen::find_target("cortex-m4")});
  folder.write("model.h", program.header);
  folder.write("model.c", program.source);
  const ProcessResult built =
      run_process({"arm-none-eabi-gcc", "-mcpu=cortex-m0plus", "-mthumb", "-c", "model.c"}, folder.path());
  EXPECT_FALSE(built.ok());
  EXPECT_THAT(built.output, HasSubstr("was generated for cortex-m4"));
}

}  // namespace
}  // namespace firn::testing
