// The rig measures programs whose figures are known from their assembly.
#include "bench/emulator.h"

#include <gmock/gmock.h>

#include "ir/builder.h"

namespace firn::bench {
namespace {

using ::testing::HasSubstr;

constexpr const char* kHeader = R"(#include <stdint.h>
#define MODEL_ARENA_BYTES 48
#define MODEL_INPUT0_BYTES 4
#define MODEL_OUTPUT0_BYTES 4
void model_init(void *arena);
int32_t *model_input0(void *arena);
const int32_t *model_output0(const void *arena);
int model_invoke(void *arena);
void model_on_layer(int layer);
)";

/// A model from one int32 to another, at the arena's start. `spin(n)` takes two instructions for each n.
Job job_with(const std::string& cpu, const std::string& invoke_body) {
  return {.header = kHeader,
          .source = R"(#include "model.h"
void model_init(void *arena) { (void)arena; }
int32_t *model_input0(void *arena) { return arena; }
const int32_t *model_output0(const void *arena) { return arena; }
#ifdef __riscv
static inline void spin(int32_t n) { __asm volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(n)); }
#else
static inline void spin(int32_t n) { __asm volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(n) : : "cc"); }
#endif
int model_invoke(void *arena) { volatile int32_t *x = arena; )" +
                    invoke_body + " return 0; }\n",
          .cpu = cpu};
}

Measurement measure(const Job& job, const std::vector<int64_t>& inputs) {
  const Type type{DType::i32, {1}};
  Builder builder;
  builder.output("y", builder.input("x", type));
  std::vector<Sample> samples;
  for (const int64_t input : inputs) samples.push_back({Tensor::from_ints(type, {input})});
  return run_on_emulator(job, builder.finish(), samples);
}

std::string failure_of(const Job& job) {
  try {
    measure(job, {1});
  } catch (const Diagnostic& problem) {
    return problem.render();
  }
  return "no failure";
}

class EachCpu : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Emulator, EachCpu,
                         ::testing::Values("cortex-m0plus", "cortex-m4", "cortex-m7", "cortex-m33", "cortex-m55",
                                           "cortex-m85", "cortex-m3", "cortex-m23", "rv32imac", "rv32imafc"));

TEST_P(EachCpu, CountsTheMedianSampleAndReturnsOutputs) {
  const Measurement result = measure(job_with(GetParam(), "spin(*x); *x = -*x;"), {900'000, 100, 50'000});
  EXPECT_NEAR(result.invoke.instructions, 100'008, 8);
  ASSERT_EQ(result.outputs.size(), 3);
  EXPECT_EQ(result.outputs[1][0].to_ints()[0], -100);
}

TEST(Emulator, MeasuresStackAndFlash) {
  const Measurement result = measure(job_with("cortex-m4", R"(static const int32_t table[1000] = {1, 2};
      volatile int32_t frame[100]; frame[0] = table[*x]; *x = frame[0];)"),
                                     {1});
  EXPECT_EQ(result.stack_bytes, 400);
  EXPECT_EQ(result.ram_bytes, 448);
  EXPECT_NEAR(result.flash_bytes, 4032, 32);
}

TEST(Emulator, EstimatesCyclesForEachLayer) {
  Job job = job_with("cortex-m4", R"(model_on_layer(0); spin(1000); model_on_layer(1); spin(5000);
      model_on_layer(0); spin(2000); model_on_layer(-1); (void)x;)");
  job.timing_hooks = job.estimate_cycles = true;
  const Measurement result = measure(job, {1});
  ASSERT_EQ(result.layers.size(), 2);
  EXPECT_NEAR(result.layers[0].instructions, 6'010, 10);
  // A subtraction and a taken branch: 1 + 3 cycles.
  EXPECT_NEAR(result.layers[1].cycles.value_or(0), 20'010, 15);
}

TEST(Emulator, BuildsWithClang) {
  Job job = job_with("cortex-m55", "*x = (int32_t)strlen((const char *)arena);");
  job.source = "#include <string.h>\n" + job.source;
  job.compiler = "clang-19";
  EXPECT_EQ(measure(job, {0x4141}).outputs[0][0].to_ints()[0], 2);
}

TEST(Emulator, ReportsWhatWentWrong) {
  EXPECT_THAT(failure_of(job_with("cortex-m4", "x[12] = 0;")), HasSubstr("outside its arena"));
  EXPECT_THAT(failure_of(job_with("cortex-m0plus", "*(volatile int32_t *)((char *)arena + *x) = 0;")),
              HasSubstr("unaligned"));
  EXPECT_THAT(failure_of(job_with("rv32imac", "*(volatile int32_t *)(intptr_t)(*x - 1) = 0;")),
              HasSubstr("outside memory"));
  EXPECT_THAT(failure_of(job_with("cortex-m4", "undeclared = 1;")), HasSubstr("undeclared"));
}

}  // namespace
}  // namespace firn::bench
