// The examples and the installed package. The expected classes are the images' labels in Fashion-MNIST.
#include <algorithm>

#include "cli/program_test.h"

namespace firn {
namespace {

using Examples = ProgramTest;

TEST_F(Examples, FirmwareBuiltWithAnInstalledFirnClassifiesTheImages) {
  EXPECT_EQ(succeed("cmake --install $(dirname $(command -v firn)) --prefix first >/dev/null; mv first moved; "
                    "test -s moved/share/man/man1/firn.1 -a -s moved/share/bash-completion/completions/firn; "
                    "moved/share/doc/firn/examples/fashion/run moved build | tail -n +2"),
            "images/ankle-boot.pgm: ankle-boot\nimages/pullover.pgm: pullover\nimages/sandal.pgm: sandal\n"
            "images/sneaker.pgm: sneaker\nimages/trouser.pgm: trouser\n");
}

TEST_F(Examples, KeywordFirmwareHearsTheWordsOfAStream) {
  succeed("$EXAMPLE/../keyword/run $(dirname $(command -v firn)) build >heard");
  const std::string spoken = succeed("sed -n 's/^The stream says: //p' heard");
  EXPECT_EQ(std::ranges::count(spoken, ' '), 5);
  EXPECT_EQ(succeed("sed -n 's/.* ms: //p' heard | xargs"), spoken);
}

TEST_F(Examples, CheckpointBecomesAnIntegerModelThatClassifiesTheImages) {
  succeed("$EXAMPLE/../checkpoint/run firn out");
  const Tensor output = read_array("out/output_0.npy");
  const std::span<const int8_t> scores = output.data<int8_t>();
  std::vector<int64_t> classes;
  for (size_t start = 0; start < scores.size(); start += 10) {
    const std::span<const int8_t> row = scores.subspan(start, 10);
    classes.push_back(std::ranges::max_element(row) - row.begin());
  }
  EXPECT_THAT(classes, ::testing::ElementsAre(9, 2, 5, 7, 1));
}

TEST_F(Examples, AddModelCompilesAgainWhenAFileChanges) {
  folder_.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
project(app C)
find_package(firn 0.1 REQUIRED)
firn_add_model(net MODEL m.onnx CALIBRATE x=x.npy))");
  succeed("cmake -S . -B build -G Ninja -Dfirn_DIR=$(dirname $(command -v firn)); cmake --build build");
  // Dates in the past and future keep this independent of the clock's resolution.
  const auto compiles_after = [&](const std::string& change) {
    return succeed(change + "; cmake --build build").find("Compiling the model") != std::string::npos;
  };
  EXPECT_FALSE(compiles_after("true"));
  EXPECT_TRUE(compiles_after("touch -d tomorrow m.onnx"));
  succeed("touch -d yesterday m.onnx; rm -r build/firn; cmake --build build");
  EXPECT_FALSE(compiles_after("true"));
  EXPECT_TRUE(compiles_after("touch -d tomorrow x.npy"));
}

}  // namespace
}  // namespace firn
