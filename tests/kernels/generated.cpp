#include "kernels/generated.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "bench/emulator.h"
#include "codegen/on_host.h"
#include "ir/interpreter.h"
#include "ir/print.h"

namespace firn::testing {
namespace {

bool agree(const Tensor& got, const Tensor& expected) {
  if (!expected.type().is_float()) return got.bytes() == expected.bytes();
  return std::ranges::equal(got.data<float>(), expected.data<float>(),
                            [](float a, float b) { return a == b || std::fabs(a - b) <= 1e-4F * (1 + std::fabs(b)); });
}

}  // namespace

uint32_t chosen_seed() {
  const char* given = std::getenv("FIRN_TEST_SEED");
  return given != nullptr ? 100 * std::stoul(given) : 0;
}

std::vector<Tensor> run_generated(const Graph& graph, const std::vector<Tensor>& sample,
                                  const codegen::Options& options, const std::string& compiler) {
  const codegen::Program program = codegen::emit(graph, options);
  if (options.target.board.toolchain.empty()) return run_on_host(program, graph, {sample}).front();
  const bench::Job job{.header = program.header,
                       .source = program.source,
                       .cpu = std::string(options.target.name),
                       .compiler = compiler,
                       .flags = {"-O2", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"}};
  const bench::Measurement measured = bench::run_on_emulator(job, graph, {sample});
  EXPECT_LE(measured.stack_bytes, program.stack_bytes);
  return measured.outputs.front();
}

std::vector<std::string> expect_generated_agrees(const Graph& graph, const std::vector<Tensor>& sample,
                                                 const codegen::Options& options, const std::string& compiler) try {
  const std::vector<Tensor> got = run_generated(graph, sample, options, compiler);
  const std::vector<Tensor> expected = evaluate(graph, sample);
  for (size_t k = 0; k < expected.size(); ++k) {
    const Port& port = graph.outputs()[k];
    const Node* node = port.value.producer();
    EXPECT_TRUE(agree(got[k], expected[k]))
        << port.name << ": "
        << (node != nullptr ? node->op.attributes() + " on " + to_string(node->inputs[0].type()) : "")
        << (expected.size() == 1 ? "\n" + to_string(graph) : "");
  }
  std::vector<std::string> kernels;
  for (const codegen::LayerReport& layer : codegen::emit(graph, options).layers) kernels.push_back(layer.kernel);
  return kernels;
} catch (const Diagnostic& problem) {
  ADD_FAILURE() << problem.render();
  return {};
}

std::vector<std::string> expect_generated_agrees(RandomGraph& random, const codegen::Options& options,
                                                 const std::string& compiler) {
  return expect_generated_agrees(random.b.finish(), random.sample(), options, compiler);
}

}  // namespace firn::testing
