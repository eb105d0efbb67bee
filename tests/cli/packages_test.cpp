// compile --package. The examples are built against the stand-ins in data/sdks.
#include <fmt/core.h>

#include "cli/program_test.h"

namespace firn {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Packages : public ProgramTest {
 protected:
  static constexpr const char* kAll = " --package zephyr --package esp-idf --package arduino --package cmsis-pack";

  /// With $SDKS for the stand-ins, and warnings as errors.
  static std::string with_sdks(const std::string& script) {
    return fmt::format(
        "SDKS='{}'; export CFLAGS='-Wall -Wextra -Werror' CMAKE_GENERATOR=Ninja IDF_PATH=$SDKS/esp-idf; {}",
        std::filesystem::absolute("tests/cli/data/sdks").string(), script);
  }

  /// `build` makes the program b/app from the example of the model m, whose C is in `folder`.
  void expect_verdicts(const std::string& folder, const std::string& build) const {
    const std::string run = with_sdks("mkdir -p b; (" + build + ") >&2; b/app");
    EXPECT_EQ(succeed(run), "m: self-test passed\n");
    succeed("sed -i 's/m_invoke(arena) != 0/0/' " + folder + "/src/m.c");
    EXPECT_EQ(succeed(run), "m: self-test FAILED\n");
  }

  [[nodiscard]] std::string files_in(const std::string& folder) const {
    return succeed("cd " + folder + "; find . -type f | LC_ALL=C sort");
  }
};

TEST_F(Packages, TheZephyrExampleRunsTheSelfTest) {
  succeed("firn compile m.onnx --package zephyr --target cortex-m4 --timing-hooks -o out");
  expect_verdicts("out/zephyr/firn_m",
                  "cmake -S out/zephyr/firn_m/example -B b -DZephyr_DIR=$SDKS/zephyr -DCONFIG_FIRN_PLAIN_C=y; "
                  "cmake --build b");
}

TEST_F(Packages, TheEspIdfExampleRunsTheSelfTest) {
  succeed("firn compile m.onnx --package esp-idf --target rv32imac --timing-hooks -o out");
  const std::string configure = "cmake -S out/esp-idf/firn_m/example -B ";
  const Outcome xtensa = shell(with_sdks(configure + "xtensa -DIDF_TARGET=esp32s3"));
  EXPECT_NE(xtensa.status, 0);
  EXPECT_THAT(xtensa.err, AllOf(HasSubstr("esp32s3"), HasSubstr("portable")));
  expect_verdicts("out/esp-idf/firn_m", configure + "b -DCONFIG_IDF_TARGET_LINUX=y; cmake --build b");
}

TEST_F(Packages, TheArduinoExampleRunsTheSelfTest) {
  succeed("firn compile m.onnx --package arduino --timing-hooks -o out");
  succeed("python3 -m zipfile -e out/arduino/firn_m.zip libraries; diff -r out/arduino/firn_m libraries/firn_m");
  expect_verdicts("libraries/firn_m",
                  "cd libraries/firn_m; cc $CFLAGS -Os -flto -c src/m.c -o ../../b/m.o; "
                  "c++ $CFLAGS -std=gnu++11 -Os -flto -Isrc -include $SDKS/arduino/Arduino.h ../../b/m.o "
                  "-x c++ examples/SelfTest/SelfTest.ino -o ../../b/app");
}

TEST_F(Packages, TheFilesThatAPackListsRunTheSelfTest) {
  succeed("firn compile m.onnx --package cmsis-pack --timing-hooks -o out");
  succeed("python3 -m zipfile -e out/cmsis-pack/firn.m.1.0.0.pack pack; diff -r out/cmsis-pack/firn_m pack");
  folder_.write("sources.py", R"(
import os, xml.etree.ElementTree as xml
pack = xml.parse("firn.m.pdsc")
assert pack.find("conditions") is None and "condition" not in pack.find(".//component").attrib
for file in pack.iter("file"):
    assert os.path.isfile(file.get("name"))
    if file.get("category") == "sourceC": print(file.get("name"))
)");
  expect_verdicts("pack",
                  "cd pack; sources=$(python3 ../sources.py); cc $CFLAGS -Isrc $sources -DVERDICT=m_verdict "
                  "$SDKS/cmsis-pack/debugger.c -Wl,--wrap=main -pthread -o ../b/app");
}

TEST_F(Packages, APackIsForTheCoresThatRunItsKernels) {
  folder_.write("cores.py", R"(
import xml.etree.ElementTree as xml
pack = xml.parse("out/cmsis-pack/firn_m/firn.m.pdsc")
assert pack.find(".//component").get("condition") == pack.find(".//condition").get("id")
for core in pack.iter("accept"): print(*core.attrib.values())
)");
  const auto cores = [&](const std::string& target) {
    return succeed("firn compile m.onnx --package cmsis-pack -o out --target " + target + " >&2; python3 cores.py");
  };
  EXPECT_THAT(cores("cortex-m0plus"), AllOf(HasSubstr("Cortex-M0+\n"), HasSubstr("Cortex-M33\n")));
  EXPECT_THAT(cores("cortex-m3"), AllOf(HasSubstr("Cortex-M3\n"), Not(HasSubstr("Cortex-M23"))));
  EXPECT_THAT(cores("cortex-m4"),
              AllOf(HasSubstr("Cortex-M7\n"), HasSubstr("Cortex-M33 DSP\n"), Not(HasSubstr("Cortex-M3\n"))));
  EXPECT_THAT(cores("cortex-m55"), AllOf(HasSubstr("Cortex-M85\n"), Not(HasSubstr("Cortex-M7"))));
}

TEST_F(Packages, AZephyrModuleAsksOnlyForWhatItsModelNeeds) {
  const auto kconfig = [&](const std::string& model) {
    return succeed("firn compile " + model + " --name m --package zephyr -o out >&2; cat out/zephyr/firn_m/Kconfig");
  };
  EXPECT_THAT(kconfig("m.onnx"), AllOf(HasSubstr("imply FPU\n"), HasSubstr("select REQUIRES_FULL_LIBC\n")));
  EXPECT_THAT(kconfig("m.onnx --calibrate x.npy --min-sqnr 0"), AllOf(Not(HasSubstr("FPU")), Not(HasSubstr("LIBC"))));
}

TEST_F(Packages, TheSameBytesComeInAnyTimeZone) {
  succeed(
      fmt::format("TZ=UTC firn compile m.onnx {0} -o a; TZ=XXX-13 firn compile m.onnx {0} -o b; diff -r a b", kAll));
  EXPECT_THAT(succeed("python3 -m zipfile -l a/arduino/firn_m.zip"), HasSubstr("2000-01-01 12:00:00"));
}

TEST_F(Packages, NothingOfAnEarlierPackageStays) {
  succeed(fmt::format("firn compile m.onnx --name old {} -o out", kAll));
  succeed("for folder in out fresh; do firn compile m.onnx --package arduino -o $folder; done; diff -r out fresh");
  succeed("firn compile m.onnx -o out; test ! -e out/arduino");
}

TEST_F(Packages, TheUsersFilesAndCopiesStay) {
  succeed(
      "firn compile m.onnx --package arduino -o out; cd out/arduino; cp -r firn_m firn_copy; "
      "cp firn_m.zip firn_copy.zip; echo mine > firn_m/src/mine.c; echo mine > firn_m/README.md");
  const std::string copy = files_in("out/arduino/firn_copy");
  succeed("firn compile m.onnx -o out; test -f out/arduino/firn_copy.zip; test ! -e out/arduino/firn_m.zip");
  EXPECT_EQ(files_in("out/arduino/firn_m"), "./README.md\n./src/mine.c\n");
  EXPECT_EQ(files_in("out/arduino/firn_copy"), copy);
}

TEST_F(Packages, ALinkedPackageOfAnotherFolderStays) {
  succeed("firn compile m.onnx --package arduino --name other -o elsewhere");
  const std::string before = files_in("elsewhere");
  succeed("mkdir -p out/arduino; ln -s ../../elsewhere/arduino/firn_other out/arduino; firn compile m.onnx -o out");
  EXPECT_EQ(files_in("elsewhere"), before);
}

TEST_F(Packages, WhatDoesNotFitTheSdkIsRefused) {
  const std::string compile = "firn compile m.onnx -o out --package ";
  expect_refusal(compile + "esp-idf --target cortex-m4", 1, "rv32imac, rv32imafc, or portable");
  expect_refusal(compile + "cmsis-pack --target rv32imac", 1, "cortex-m0plus, ");
  expect_refusal(compile + "cmsis-pack --name " + std::string(33, 'a'), 1, "up to 32 characters");
  expect_refusal(compile + "arduino --name Arduino", 1, "such as Arduino_model");
  expect_refusal(compile + "zephyr --name time", 1, "time.h would clash");
  expect_refusal(compile + "mbed", 2, "zephyr, esp-idf, arduino, cmsis-pack");
}

TEST_F(Packages, AnOddFileNameBecomesAnIdentifier) {
  succeed(fmt::format("cp m.onnx '2 &NAME; @name@.onnx'; firn compile 2*.onnx {} -o out", kAll));
  EXPECT_THAT(read("out/cmsis-pack/firn_model_2_NAME_name/firn.model_2_NAME_name.pdsc"),
              HasSubstr("<name>model_2_NAME_name</name>"));
  succeed("firn compile m.onnx -o out; firn compile m.onnx -o fresh; diff -r out fresh");
}

}  // namespace
}  // namespace firn
