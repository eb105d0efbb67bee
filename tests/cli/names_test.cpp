// Names from a model stay text in C, JSON, HTML and on the terminal.
#include <nlohmann/json.hpp>

#include "cli/program_test.h"

namespace firn {
namespace {

const std::string kHostileName = "*/\n#error in C\n?\?/ %n {0} \x1b[2J </script><img src=a> <!-- \"模型\" \\";

struct HostileNames : ProgramTest {
  /// firn's ONNX writer would escape the name, so it takes the place of a harmless one afterwards.
  HostileNames() {
    const std::string harmless(kHostileName.size(), 'q');
    write_model("h.onnx", harmless);
    std::string bytes = read("h.onnx");
    for (size_t at = 0; (at = bytes.find(harmless, at)) != std::string::npos;)
      bytes.replace(at, harmless.size(), kHostileName);
    folder_.write("h.onnx", bytes);
  }
};

TEST_F(HostileNames, DoNotBreakTheC) {
  succeed("firn compile h.onnx -o out; cc -std=c99 -Wall -Wextra -Werror -pedantic -c out/h.c");
  EXPECT_EQ(shell("grep -r '^#error in C' out --include='*.c*' --include='*.h'").status, 1);
}

TEST_F(HostileNames, SurviveJson) {
  EXPECT_EQ(nlohmann::json::parse(succeed("firn inspect h.onnx --json")).at("inputs").at(0).at("name"),
            kHostileName + "x");
}

TEST_F(HostileNames, DoNotControlTheTerminal) {
  const std::string text = succeed("firn inspect h.onnx --print-graphs 2>&1; ! firn run h.onnx -o out 2>&1");
  EXPECT_THAT(text, ::testing::HasSubstr("模型"));
  EXPECT_THAT(text, ::testing::Not(::testing::HasSubstr("\x1b")));
}

TEST_F(HostileNames, AreTextInTheRenderedPage) {
  const std::string page = succeed(
      "firn compile h.onnx --calibrate x.npy -qo out; chromium --headless --no-sandbox --disable-gpu "
      "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile "
      "--dump-dom out/report.html");
  const std::string built = page.substr(page.find("<h1>"));
  for (const char* part :
       {"<h2>Graph", "class=\"buffer\"", "<h2>Layers", "<h2>Precision and error", "&lt;img src=a&gt;"}) {
    EXPECT_THAT(built, ::testing::HasSubstr(part));
  }
  EXPECT_THAT(built, ::testing::Not(::testing::HasSubstr("<img src=\"a\"")));
}

}  // namespace
}  // namespace firn
