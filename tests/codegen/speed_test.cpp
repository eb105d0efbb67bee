// Counts from the emulator, which do not depend on this machine: whether the kernels' costs are true, and whether any
// has become slower.
#include <gtest/gtest.h>

#include "codegen/against_evaluator.h"
#include "codegen/costs.h"
#include "support/process.h"
#include "support/text.h"

namespace firn::testing {
namespace {

constexpr Arithmetic kTypical[] = {
    {.name = "int8", .typical = true},
    {.name = "int4", .weight_bits = 4, .typical = true},
    {.name = "int16", .input = DType::i16, .output = DType::i16, .bias = DType::i64, .typical = true},
    {.name = "float", .input = DType::f32, .output = DType::f32, .weight_bits = 32, .typical = true},
};

/// A first layer, a 3x3, a depthwise, a pointwise and a dense one, of the sizes that small networks have.
Graph typical_layers(RandomLayers& random) {
  const Shape image = {1, 12, 12, 16};
  const ops::Window window = ops::Window{{3}, {3}}.padded_same(image);
  random.keep(random.conv(random.input({1, 25, 25, 3}), {{3, 2}, {3, 2}}, 16));
  random.keep(random.conv(random.input(image), window, 16));
  random.keep(random.depthwise(random.input({1, 12, 12, 48}), window));
  random.keep(random.pointwise(random.input({1, 12, 12, 32}), 32));
  random.keep(random.pointwise(random.input({1, 1, 1, 256}), 40));
  return random.builder().finish();
}

TEST(Speed, TheCortexM4sKernelsKnowTheirCycles) {
  const codegen::Target& target = *codegen::find_target("cortex-m4");
  for (const Arithmetic& arithmetic : kTypical) {
    RandomLayers random(1, arithmetic);
    const Graph graph = typical_layers(random);
    for_each_offer(graph, target, [&](codegen::Options options) {
      options.timing_hooks = true;
      const bench::Measurement measured =
          expect_evaluators_results(graph, {random.sample(graph)}, options, {.estimate_cycles = true});
      const std::vector<codegen::LayerReport> layers = codegen::emit(graph, options).layers;
      ASSERT_EQ(measured.layers.size(), layers.size());
      for (size_t i = 0; i < layers.size(); ++i) {
        const auto cycles = static_cast<double>(measured.layers[i].cycles.value_or(0));
        EXPECT_NEAR(static_cast<double>(layers[i].estimated_cycles), cycles, 0.05 * cycles)
            << arithmetic.name << ", layer " << i << ", " << layers[i].kernel;
      }
    });
  }
}

TEST(Speed, TheSparseKernelsKnowTheirCycles) {
  for (const uint32_t seed : {1, 3}) {
    RandomLayers random(seed, {.pruned = true, .typical = true});
    random.keep(random.pointwise(random.input({1, 6, 6, 128}), 16));
    const Graph graph = random.builder().finish();
    for (const std::string_view name : {"sparse, in runs of 1", "sparse, in runs of 4"}) {
      const codegen::Options options{.target = *codegen::find_target("cortex-m4"),
                                     .with_plain_c = false,
                                     .choose = [name](const std::vector<codegen::Kernel>& offers) {
                                       return std::ranges::find(offers, name, &codegen::Kernel::name) - offers.begin();
                                     }};
      const bench::Measurement measured =
          expect_evaluators_results(graph, {random.sample(graph)}, options, {.estimate_cycles = true});
      const auto cycles = static_cast<double>(measured.invoke.cycles.value_or(0));
      EXPECT_NEAR(static_cast<double>(codegen::emit(graph, options).layers.at(0).estimated_cycles), cycles,
                  0.15 * cycles)
          << name;
    }
  }
}

// speeds.txt has a line for each target and arithmetic, with each layer's instructions. After a gain, put in the line
// that this test prints.
TEST(Speed, NoKernelHasBecomeSlower) {
  const std::vector<std::string> lines = split(read_file("tests/codegen/speeds.txt"), '\n');
  ASSERT_GT(lines.size(), std::size(kTypical));
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    const std::vector<std::string> fields = split(line, ' ');
    RandomLayers random(1, *std::ranges::find(kTypical, fields[1], &Arithmetic::name));
    const Graph graph = typical_layers(random);
    const bench::Measurement measured = expect_evaluators_results(
        graph, {random.sample(graph)},
        {.target = *codegen::find_target(fields[0]), .goal = codegen::Goal::speed, .timing_hooks = true});
    std::vector<int64_t> now;
    for (const bench::Cost& layer : measured.layers) now.push_back(layer.instructions);
    bool as_recorded = now.size() + 2 == fields.size();
    for (size_t i = 0; as_recorded && i < now.size(); ++i) {
      const double ratio = static_cast<double>(now[i]) / std::stod(fields[i + 2]);
      as_recorded = ratio < 1.02 && ratio > 0.9;
    }
    EXPECT_TRUE(as_recorded) << "was: " << line << "\nnow: " << fields[0] << " " << fields[1] << " " << join(now, " ");
  }
}

/// What llvm-mca's model of the Cortex-M7 takes for the instructions of each generated function, once through.
std::vector<double> cycles_on_the_m7(const Graph& graph, const codegen::Target& target) {
  const TemporaryFolder folder;
  std::string regions;
  bool inside = false;
  for (const std::string& line : split(codegen::emit(graph, {.target = target}).source, '\n')) {
    if (line.starts_with("FIRN_NAKED void")) regions += "@ LLVM-MCA-BEGIN\n", inside = true;
    if (inside && line == "}") regions += "@ LLVM-MCA-END\n", inside = false;
    const bool is_branch = line.starts_with("      \"b") && !line.starts_with("      \"bic") &&
                           !line.starts_with("      \"bfc");  // llvm-mca takes none
    if (inside && line.starts_with("      \"") && !is_branch)
      regions += split(split(line, '"').at(1), '\\').front() + "\n";
  }
  folder.write("kernels.s", regions);
  const ProcessResult report = run_process({"llvm-mca-19", "-mtriple=thumbv7em-none-eabi", "-mcpu=cortex-m7",
                                            "-iterations=1", "-skip-unsupported-instructions=lack-sched", "kernels.s"},
                                           folder.path());
  EXPECT_TRUE(report.ok()) << report.output;
  std::vector<double> cycles;
  for (const std::string& line : split(report.output, '\n')) {
    if (line.starts_with("Total Cycles:")) cycles.push_back(std::stod(line.substr(line.find(':') + 1)));
  }
  return cycles;
}

TEST(Speed, TheCortexM7sOrderIssuesMoreInPairs) {
  RandomLayers random(1, kTypical[0]);
  const Graph graph = typical_layers(random);
  codegen::Target target = *codegen::find_target("cortex-m7");
  const std::vector<double> ordered = cycles_on_the_m7(graph, target);
  target.timings.dual_issue = false;
  const std::vector<double> plain = cycles_on_the_m7(graph, target);
  ASSERT_GE(plain.size(), 5);
  ASSERT_EQ(ordered.size(), plain.size());
  for (size_t i = 0; i < plain.size(); ++i) EXPECT_LT(ordered[i], 0.93 * plain[i]) << "function " << i;
}

}  // namespace
}  // namespace firn::testing
