// Random int8 layers and networks on every target, byte for byte against the reference evaluator.
#include <gtest/gtest.h>

#include "codegen/against_evaluator.h"
#include "support/process.h"
#include "support/text.h"

namespace firn::testing {
namespace {

void keep_one_of_each(RandomLayers& random) {
  random.keep(random.conv(random.image()));
  random.keep(random.pointwise(random.image(), random.between(1, 19)));
  random.keep(random.depthwise(random.image()));
  random.keep(random.depthwise_3x3(random.image()));
  random.keep(random.dense(random.image()));
  random.keep(random.pool(random.image()));
  random.keep(random.mean(random.input({1, 3, random.between(1, 5), random.between(1, 20)})));
  const Value image = random.image();
  const Value other = random.input(random.between(0, 1) == 0 ? image.shape() : Shape{image.size(3)});
  random.keep(random.between(0, 1) == 0 ? random.arithmetic(image, other) : random.arithmetic(other, image));
}

class Int8OnTarget : public ::testing::TestWithParam<const char*> {
 protected:
  static codegen::Options options(codegen::Goal goal) {
    return {.target = *codegen::find_target(GetParam()), .goal = goal};
  }
};

TEST_P(Int8OnTarget, SingleLayers) {
  RandomLayers random(seed_for(GetParam()));
  for (int i = 0; i < 10; ++i) keep_one_of_each(random);
  expect_evaluators_bytes(random, options(codegen::Goal::speed));
}

TEST_P(Int8OnTarget, DeepAndWideLayers) {
  RandomLayers random(seed_for(GetParam()));
  random.keep(random.conv(random.input({1, 4, 4, 160})));
  random.keep(random.pointwise(random.input({1, 2, 2, 1100}), 5));
  random.keep(random.dense(random.input({1, 3001})));
  random.keep(random.dense(random.input({1, 2, 4, 400})));
  random.keep(random.depthwise_3x3(random.input({1, 3, 4, 260})));
  random.keep(random.depthwise_3x3(random.input({1, 2, 41, 5})));
  expect_evaluators_bytes(random, options(codegen::Goal::balanced));
}

// The short kernels that only a tight budget selects.
TEST_P(Int8OnTarget, LayersUnderAFlashBudget) {
  const auto layers = [] {
    auto random = std::make_unique<RandomLayers>(seed_for(GetParam()));
    keep_one_of_each(*random);
    for (const int64_t depth : {130, 150, 700}) {
      random->keep(random->pointwise(random->input({1, 1, 3, depth}), 6));
      random->keep(random->pointwise(random->input({1, 1, 1, depth}), 24));
    }
    return random;
  };
  codegen::Options chosen = options(codegen::Goal::balanced);
  chosen.flash_budget = codegen::emit(layers()->builder().finish(), chosen).flash_bytes - 1;
  expect_evaluators_bytes(*layers(), chosen);
}

TEST_P(Int8OnTarget, NetworksInEveryMode) {
  for (const codegen::Goal goal : {codegen::Goal::speed, codegen::Goal::balanced, codegen::Goal::ram}) {
    RandomLayers random(seed_for(GetParam()) + static_cast<uint32_t>(goal));
    const Value features = random.network(random.input({1, random.between(17, 30), random.between(5, 18), 3}), 9);
    random.keep(random.between(0, 1) == 0 ? random.dense(features) : random.mean(features));
    codegen::Options chosen = options(goal);
    chosen.self_test = true;
    expect_evaluators_bytes(random, chosen);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Int8OnTarget,
                         ::testing::Values("portable", "cortex-m0plus", "cortex-m4", "cortex-m55", "rv32imac"),
                         [](const auto& info) { return identifier(info.param); });

TEST(Int8Builds, WithEitherCompilerAtEveryLevel) {
  const std::vector<std::vector<std::string>> builds = {{"cortex-m0plus", "arm-none-eabi-gcc", "-O0"},
                                                        {"cortex-m0plus", "clang-19", "-Os"},
                                                        {"cortex-m4", "arm-none-eabi-gcc", "-O0"},
                                                        {"cortex-m4", "clang-19", "-O0"},
                                                        {"cortex-m7", "arm-none-eabi-gcc", "-O3"},
                                                        {"cortex-m7", "clang-19", "-O2"},
                                                        {"cortex-m33", "arm-none-eabi-gcc", "-Os"},
                                                        {"cortex-m33", "arm-none-eabi-gcc", "-O1"},
                                                        {"cortex-m55", "arm-none-eabi-gcc", "-O0"},
                                                        {"cortex-m55", "clang-19", "-O3"},
                                                        {"cortex-m85", "arm-none-eabi-gcc", "-Os"},
                                                        {"cortex-m85", "clang-19", "-O0"},
                                                        {"cortex-m23", "arm-none-eabi-gcc", "-O3"},
                                                        {"cortex-m3", "clang-19", "-O0"},
                                                        {"rv32imac", "clang-19", "-O0"},
                                                        {"rv32imafc", "", "-O0"}};
  for (const std::vector<std::string>& build : builds) {
    SCOPED_TRACE(join(build));
    RandomLayers random(seed_for(join(build)));
    keep_one_of_each(random);
    random.keep(random.dense(random.input({1, 700})));
    expect_evaluators_bytes(random, {.target = *codegen::find_target(build[0])},
                            {.compiler = build[1], .flags = {build[2], "-fno-omit-frame-pointer"}});
  }
}

// Zephyr's stack canaries use the first flag.
TEST(Int8Builds, NoFlagPutsCodeBeforeAnAssemblyKernel) {
  RandomLayers random(seed_for("instrumented"));
  keep_one_of_each(random);
  const codegen::Program program =
      codegen::emit(random.builder().finish(), {.name = "net", .target = *codegen::find_target("cortex-m4")});
  const TemporaryFolder folder;
  folder.write("net.h", program.header);
  folder.write("net.c", program.source);
  const ProcessResult assembly =
      run_process({"arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-fstack-protector-all", "--coverage",
                   "-finstrument-functions", "-S", "net.c", "-o", "-"},
                  folder.path());
  int kernels = 0;
  bool before_kernel = false;
  for (const std::string& line : split(assembly.output, '\n')) {
    if (line.find("@ Naked Function") != std::string::npos) {
      ++kernels;
      before_kernel = true;
    }
    if (line.ends_with("\"net.c\" 1")) before_kernel = false;
    EXPECT_FALSE(before_kernel && !line.starts_with("\t@") && !line.starts_with("\t.")) << line;
  }
  EXPECT_GT(kernels, 0) << assembly.output.substr(0, 1000);
}

}  // namespace
}  // namespace firn::testing
