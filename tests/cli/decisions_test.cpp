// Detectors, trees and support vector machines, from the file to C. The importers' tests hold the same ONNX and
// TensorFlow models against their runtimes.
#include <fmt/format.h>

#include "cli/program_test.h"

namespace firn {
namespace {

std::string in_tests(const std::string& file) {
  return "'" + std::filesystem::absolute("tests/" + file).string() + "'";
}

struct Detector : ProgramTest, ::testing::WithParamInterface<std::string> {
  const std::string model_ = in_tests("cli/data/" + GetParam() + ".tflite");
  const std::string inputs_ =
      " --input " + in_tests("cli/data/offsets.npy") + " --input " + in_tests("cli/data/chances.npy");

  void expect_tflms_detections(const std::string& model) const {
    succeed("firn run " + model + inputs_ + " -o out");
    std::vector<float> rows;
    for (int64_t sample = 0; sample < 3; ++sample) {
      for (int k = 0; k < 4; ++k) {
        const std::vector<float> all = read_array(fmt::format("out/output_{}.npy", k)).to_floats();
        rows.insert(rows.end(), all.begin() + sample * std::ssize(all) / 3,
                    all.begin() + (sample + 1) * std::ssize(all) / 3);
      }
    }
    const Tensor expected = read_array(std::filesystem::absolute("tests/cli/data/" + GetParam() + ".npy"));
    EXPECT_THAT(rows, ::testing::Pointwise(::testing::FloatNear(1e-6F), expected.to_floats()));
  }
};

TEST_P(Detector, FindsWhatTflmDoes) { expect_tflms_detections(model_); }

TEST_P(Detector, StillDoesWhenConverted) {
  succeed("firn convert " + model_ + " -o again.tflite");
  expect_tflms_detections("again.tflite");
}

TEST_P(Detector, DoesOnACortexM) { succeed("firn bench " + model_ + inputs_ + " --target cortex-m4"); }

INSTANTIATE_TEST_SUITE_P(Suppression, Detector, ::testing::Values("fast", "regular"),
                         [](const auto& each) { return each.param; });

struct BuiltinSuppression : ProgramTest {};

TEST_F(BuiltinSuppression, FindsWhatLiteRtDoesAlsoOnACortexM) {
  const std::string given = in_tests("cli/data/builtin.tflite") + " --input " + in_tests("cli/data/boxes.npy");
  succeed("firn run " + given + " -o out; firn bench " + given + " --target cortex-m4");
  const Tensor expected = read_array(std::filesystem::absolute("tests/cli/data/builtin.npy"));
  EXPECT_THAT(read_array("out/output_0.npy").to_floats(),
              ::testing::Pointwise(::testing::FloatNear(1e-6F), expected.to_floats()));
}

struct Writers : ProgramTest {};

TEST_F(Writers, SayInPlainWordsWhatTflmLacks) {
  const auto warning = [&](const std::string& model) {
    return shell("firn compile " + in_tests("import_onnx/data/" + model) + " -o out").err;
  };
  EXPECT_THAT(warning("trees.onnx"), ::testing::AllOf(::testing::HasSubstr("TFLM has no operator for trees\n"),
                                                      ::testing::HasSubstr("help: use the standalone C")));
  EXPECT_THAT(warning("suppression.onnx"), ::testing::HasSubstr("TFLM has no operator for non-max suppression\n"));
}

TEST_F(Writers, NameTheSignalOperatorThatOnnxCannotHold) {
  expect_refusal("firn convert " + in_tests("import_tflite/data/signal_front_end_tflm.tflite") + " -o m2.onnx", 1,
                 "(Signal");
}

struct Decisions : ProgramTest, ::testing::WithParamInterface<std::string> {};

TEST_P(Decisions, PassTheirSelfTestAsStrictCAndCpp) {
  folder_.write("main.c", R"(#include "net.h"
static unsigned char arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
int main(void) { return net_self_test(arena); })");
  succeed("firn compile " + in_tests(GetParam()) + R"( --self-test --name net -o .
    strict="-Wall -Wextra -Wconversion -pedantic -Werror"
    c++ -x c++ -std=c++20 $strict -fsyntax-only net.c
    cc -std=c99 $strict -fsanitize=address,undefined -fno-sanitize-recover=all net.c main.c -lm -o net
    ./net)");
}

INSTANTIATE_TEST_SUITE_P(All, Decisions,
                         ::testing::Values("import_onnx/data/trees.onnx", "import_onnx/data/tree_sets.onnx",
                                           "import_onnx/data/machines.onnx", "import_onnx/data/suppression.onnx",
                                           "cli/data/builtin.tflite", "cli/data/fast.tflite",
                                           "cli/data/regular.tflite"));

}  // namespace
}  // namespace firn
