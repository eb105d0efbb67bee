// The options that choose precisions, on the example's network.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/program_test.h"

namespace firn {
namespace {

struct PrecisionOptions : ProgramTest {
  PrecisionOptions() { succeed(R"("$EXAMPLE/samples" samples; rm samples/0[4-9]* samples/1*)"); }

  const std::string model_ = R"( "$EXAMPLE/model.onnx" --calibrate samples --std 255 )";

  [[nodiscard]] nlohmann::json report(const std::string& options) const {
    return nlohmann::json::parse(succeed("firn inspect --json" + model_ + options));
  }
};

TEST_F(PrecisionOptions, NarrowPinAndSetTheGoal) {
  const nlohmann::json pinned = report("--weights int4 --precision node_linear=float --min-sqnr 0");
  std::map<std::string, std::vector<std::string>> by_operator;
  for (const nlohmann::json& layer : pinned.at("quantization").at("layers"))
    by_operator[layer.at("op")].push_back(layer.at("precision"));
  EXPECT_EQ(by_operator["conv"], std::vector<std::string>(7, "int4"));
  EXPECT_THAT(by_operator["dense"], ::testing::ElementsAre("float"));
  // Sixteen steps cannot give 60 dB.
  expect_refusal("firn compile -o out --weights int4 --min-sqnr 60" + model_, 1, "lower --min-sqnr");
}

TEST_F(PrecisionOptions, GiveOneModelInEveryCommand) {
  const int64_t flash = report("--target cortex-m4 --min-sqnr 0").at("flash_bytes");
  const std::string given = model_ + fmt::format("--target cortex-m4 --flash {} --min-sqnr 0", flash * 7 / 10);
  EXPECT_THAT(succeed("firn compile -o out 2>&1" + given), ::testing::HasSubstr("narrowed"));
  succeed("firn convert -o converted.tflite" + given + "; cmp converted.tflite out/model.tflite");
  succeed(R"(firn run out/model.tflite --input samples --std 255 -o compiled
    firn run --input samples -o direct)" +
          given + "; cmp direct/output_0.npy compiled/output_0.npy");
}

TEST_F(PrecisionOptions, BudgetsHoldWithoutCalibrationToo) {
  expect_refusal("firn convert m.onnx --flash 16 -o m.tflite", 1, "flash-budget");
  expect_refusal("firn run m.onnx --input x.npy --ram 4 -o out", 1, "ram-budget");
}

}  // namespace
}  // namespace firn
