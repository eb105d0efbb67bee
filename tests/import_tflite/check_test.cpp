#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "formats/tflite/tflm_kernels.h"
#include "import/tflite/import.h"
#include "import_tflite/kernel_cases.h"
#include "support/messages.h"
#include "support/text.h"

namespace firn::tflite {
namespace {

std::string checked(const Model& model) {
  return messages_of(
      [&](Diagnostics& diagnostics) { import_tflite(model, {.allow_undefined_custom_ops = true}, diagnostics); });
}

/// The cases whose verdict says nothing about the rules.
bool is_excused(const std::string& name, char verdict) {
  const auto is_among = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
  };
  // The values of this input are negative.
  if (verdict == 'R') return name == "RSQRT/0 int8, tensor 0: another zero point";
  // Here it is LiteRT's reference kernel that strays; tests/ops holds TFLM's to the arithmetic.
  if (verdict == 'D') {
    return is_among({"SUM/0 int", "SUM/1 int", "SVDF/0 int8", "CONV_2D/0 int16, tensor 2: int32",
                     "FULLY_CONNECTED/0 int16, tensor 2: int32"});
  }
  // On int16 it compares without its scales, which these inputs happen not to show.
  if (is_among({"GREATER/0 int16", "GREATER/2 int16"})) return true;
  // The wheel is later than the commit that the rules follow, and takes more. A scale of 0 is no use in any.
  return is_among({"RSQRT/0 int16", "RELU6/0 int16", "RELU6/1 int", "CAST/1", "QUANTIZE/0 int32"});
}

/// See tests/tflm_oracle/verdicts.py for the letters.
TEST(TflmCheck, AgreesWithTheRealInterpreter) {
  const std::vector<std::string> lines = split(read_file("tests/import_tflite/data/verdicts.txt"), '\n');
  size_t line = 0;
  for (const KernelCases& group : kernel_cases()) {
    const std::vector<std::string> words = split(lines.at(line++), ' ');
    ASSERT_TRUE(words[0] == group.name && words[1].size() == group.cases.size()) << "record the verdicts again";
    for (size_t i = 0; i < group.cases.size(); ++i) {
      const KernelCase& each = group.cases[i];
      const char verdict = words[1][i];
      if (is_excused(group.name + " " + each.name, verdict)) continue;
      const std::vector<Diagnostic> problems = tflm_problems(each.model);
      if (verdict == 'R' || verdict == 'D') {
        EXPECT_TRUE(!problems.empty() || !checked(each.model).empty())
            << verdict << " " << group.name << " " << each.name;
      } else if (verdict == 'a' && each.is_sound) {
        EXPECT_TRUE(problems.empty()) << group.name << " " << each.name << ": " << problems.front().message;
      }
    }
  }
}

TEST(TflmCheck, HasCasesForEachKernelWithoutASubgraphOrAVariable) {
  using enum Builtin;
  std::set<Builtin> covered = {ASSIGN_VARIABLE, CALL_ONCE, IF, READ_VARIABLE, VAR_HANDLE, WHILE};
  for (const KernelCases& group : kernel_cases()) covered.insert(group.cases[0].model.subgraphs[0].operators[0].code);
  for (const BuiltinKernel& kernel : builtin_kernels()) EXPECT_TRUE(covered.contains(kernel.code)) << kernel.method;
}

Model relu_model() {
  return {.subgraphs = {{.tensors = {{.name = "x", .shape = {2, 3}}, {.name = "y", .shape = {2, 3}}},
                         .inputs = {0},
                         .outputs = {1},
                         .operators = {{Builtin::RELU, {0}, {1}}}}}};
}

TEST(TflmCheck, NamesAPlanForOtherTensors) {
  Model model = relu_model();
  model.metadata["OfflineMemoryAllocation"] = Tensor::from_ints({DType::i32, {5}}, {1, 1, 2, 0, 0}).bytes();
  EXPECT_EQ(checked(model), "");
  model.subgraphs[0].tensors.emplace_back();
  EXPECT_THAT(checked(model), ::testing::HasSubstr("warning[tflm-plan]"));
}

TEST(TflmCheck, NamesAShapeThatTheConverterLeftOpen) {
  Model model = relu_model();
  model.subgraphs[0].tensors[1].shape = {1, 3};
  model.subgraphs[0].tensors[1].open_shape = {-1, 3};
  EXPECT_THAT(checked(model), ::testing::HasSubstr("warning[tflm-shape]"));
}

}  // namespace
}  // namespace firn::tflite
