// The evaluator against checksums of real TFLM's outputs. tests/tflm_oracle/record.py records them.
#include <gtest/gtest.h>

#include <algorithm>

#include "ir/interpreter.h"
#include "ops/random_operators.h"
#include "support/file.h"

namespace firn::testing {
namespace {

TEST(Tflm, GaveTheEvaluatorsBytesForEveryQuantizedOperator) {
  const std::string recorded = "\n" + read_file("tests/ops/data/tflm_checksums.txt");
  const std::vector<OperatorInstance> instances = tflm_instances(12, 0);
  EXPECT_EQ(std::ssize(instances), std::ranges::count(recorded, '\n') - 1);
  for (const OperatorInstance& instance : instances) {
    uint32_t checksum = 0x811C9DC5;  // FNV-1a
    for (const Tensor& output : evaluate(instance.graph, instance.inputs)) {
      for (const unsigned char byte : output.bytes()) checksum = (checksum ^ byte) * 0x01000193;
    }
    EXPECT_NE(recorded.find(fmt::format("\n{} {:08x}\n", instance.name, checksum)), std::string::npos) << instance.name;
  }
}

}  // namespace
}  // namespace firn::testing
