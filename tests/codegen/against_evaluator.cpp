#include "codegen/against_evaluator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "codegen/on_host.h"
#include "ir/interpreter.h"

namespace firn::testing {
namespace {

std::string describe_result(Value value, const codegen::Program& program) {
  const Node* node = value.producer();
  if (node == nullptr) return "an input";
  const auto layer = std::ranges::find(program.layers, value.type(), &codegen::LayerReport::output);
  return fmt::format("{} {} from {} to {}, by {}", node->op.name(), node->op.attributes(),
                     to_string(node->inputs[0].type()), to_string(value.type()),
                     layer != program.layers.end() ? layer->kernel : "no kernel");
}

bool same_result(const Tensor& got, const Tensor& wanted) {
  if (!wanted.type().is_float()) return got.bytes() == wanted.bytes();
  float largest = 1;
  for (const float value : wanted.data<float>()) largest = std::max(largest, std::abs(value));
  return std::ranges::equal(got.data<float>(), wanted.data<float>(),
                            [&](float a, float b) { return std::abs(a - b) <= 2e-5F * largest; });
}

}  // namespace

uint32_t seed_for(std::string_view name) {
  const char* given = std::getenv("FIRN_TEST_SEED");
  uint32_t seed = given != nullptr ? std::stoul(given) : 0;
  for (const char letter : name) seed = seed * 31 + letter;
  return seed;
}

bench::Measurement expect_evaluators_results(const Graph& graph, const std::vector<bench::Sample>& samples,
                                             const codegen::Options& options, bench::Job job) try {
  const codegen::Program program = codegen::emit(graph, options);
  bench::Measurement measured;
  if (options.target.board.toolchain.empty()) {
    measured.outputs = run_on_host(program, graph, samples);
  } else {
    job.header = program.header;
    job.source = program.source;
    job.cpu = options.target.name;
    job.self_test = options.self_test;
    job.input_rows = options.input_rows;
    job.timing_hooks = options.timing_hooks;
    const bool optimized = job.flags.front() != "-O0";
    job.flags.insert(job.flags.begin(), {"-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"});
    measured = bench::run_on_emulator(job, graph, samples);
    if (optimized && !options.timing_hooks) {
      EXPECT_LE(measured.stack_bytes, program.stack_bytes);
    }
  }
  Interpreter interpreter(graph);
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    const std::vector<Tensor> expected = interpreter.run(samples[sample]);
    for (size_t k = 0; k < expected.size(); ++k) {
      EXPECT_TRUE(same_result(measured.outputs[sample][k], expected[k]))
          << describe_result(graph.outputs()[k].value, program);
    }
  }
  return measured;
} catch (const Diagnostic& problem) {
  ADD_FAILURE() << problem.render();
  return {};
}

void expect_evaluators_bytes(RandomLayers& random, const codegen::Options& options, const bench::Job& job) {
  const Graph graph = random.builder().finish();
  expect_evaluators_results(graph, {random.sample(graph), random.sample(graph)}, options, job);
}

}  // namespace firn::testing
