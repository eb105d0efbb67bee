#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "support/diagnostics.h"
#include "support/file.h"
#include "support/isolate.h"
#include "support/process.h"
#include "support/text.h"

namespace firn {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Text, SplitsJoinsAndSuggests) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_EQ(join(std::vector<int64_t>{1, -2}, "x"), "1x-2");
  EXPECT_EQ(with_commas(-123456), "-123,456");
  EXPECT_EQ(with_commas(1000), "1,000");
  const std::vector<std::string> names = {"Softmax", "Conv", "Concat"};
  EXPECT_THAT(near_matches("softmx", names), ElementsAre("Softmax"));
  EXPECT_THAT(near_matches("Reshape", names), ElementsAre());
}

TEST(Text, KeepsUtf8AndEscapesTheRest) {
  EXPECT_EQ(printable("größe"), "größe");
  EXPECT_EQ(to_lower(printable("a\x1b[\xff")), "a\\x1b[\\xff");
}

RC_GTEST_PROP(Text, NamesCannotLeaveACommentOrSpoilAnIdentifier, ()) {
  const auto name = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("*/\\?\n\r a1\xff")));
  const std::string comment = comment_text(name);
  for (const char* danger : {"*/", "/*", "\n", "\r", "?\?/"}) RC_ASSERT(comment.find(danger) == std::string::npos);
  RC_ASSERT(!comment.ends_with('\\'));
  const std::string word = identifier(name);
  RC_ASSERT(!word.empty());
  RC_ASSERT(std::isdigit(word[0]) == 0);
  RC_ASSERT(std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }));
}

TEST(Messages, RenderWithTheFirstFileAndPlace) {
  const Diagnostic problem =
      error("bad-shape", "rank {}", 3).at(Origin{{"fc"}, "Gemm"}).at("elsewhere").in("m.onnx").note("why").help("fix");
  EXPECT_EQ(problem.render(), "error[bad-shape]: rank 3\n  --> m.onnx, node \"fc\" (Gemm)\n  note: why\n  help: fix\n");
}

TEST(Messages, AreCollectedUntilTheCallerStops) {
  Diagnostics diagnostics;
  diagnostics.add(warning("odd", "first"));
  EXPECT_NO_THROW(diagnostics.stop_on_errors());
  EXPECT_FALSE(diagnostics.attempt([] { throw error("bad", "second"); }));
  EXPECT_EQ(diagnostics.all().size(), 2U);
  EXPECT_THROW(diagnostics.stop_on_errors(), AlreadyReported);
}

TEST(Files, AreWrittenAllOrNotAtAll) {
  const TemporaryFolder folder;
  const Path obstacle = folder.write("obstacle", "");
  EXPECT_THROW(write_files({{folder.path() / "new/a", "a"}, {obstacle / "b", "b"}}), Diagnostic);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "new"));
  write_files({{folder.path() / "new/a", "a"}});
  EXPECT_EQ(read_file(folder.path() / "new/a"), "a");
}

TEST(Files, NeverReplaceAnInput) {
  const TemporaryFolder folder;
  const Path model = folder.write("model", "weights");
  EXPECT_EQ(read_file(model), "weights");
  EXPECT_THROW(write_files({{folder.path() / "." / "model", "other"}}, {model}), Diagnostic);
  EXPECT_EQ(read_file(model), "weights");
  EXPECT_THROW(read_file(folder.path()), Diagnostic);
  EXPECT_THROW(read_file(folder.path() / "missing"), Diagnostic);
}

TEST(Files, StayInsideTheirFolder) {
  const TemporaryFolder root;
  const Path outside = root.write("outside", "");
  const Path folder = root.write("model/data/weights", "").parent_path().parent_path();
  std::filesystem::create_symlink(outside, folder / "link");
  EXPECT_EQ(path_inside(folder, "data/weights"), folder / "data/weights");
  for (const std::string& name :
       std::vector<std::string>{"../outside", "data/../../outside", "link", outside.string()}) {
    EXPECT_THROW(path_inside(folder, name), Diagnostic) << name;
  }
}

std::string obey(std::string_view request) {
  static int requests = 0;
  if (request == "crash") std::abort();
  if (request == "refuse") throw error("no", "it is\nrefused").help("ask again");
  for (volatile bool spins = request == "spin"; spins;) {
  }
  return fmt::format("{} {}", request, ++requests);
}
const IsolatedTask kObey("obey", obey, /*cpu_seconds=*/1);

TEST(Isolation, OneProcessServesUntilItFails) {
  IsolatedWorker worker(kObey);
  EXPECT_EQ(worker.run("a"), "a 1");
  const std::string large(1 << 20, '\0');
  EXPECT_TRUE(worker.run(large) == large + " 2");
  Diagnostics diagnostics;
  diagnostics.attempt([&] { worker.run("refuse"); });
  EXPECT_EQ(diagnostics.all().at(0).message, "it is\nrefused");
  EXPECT_EQ(diagnostics.all().at(0).advice, "ask again");
  EXPECT_EQ(worker.run("crash"), std::nullopt);
  EXPECT_EQ(worker.run("b"), "b 1");
  EXPECT_EQ(worker.run("spin"), std::nullopt);
}

TEST(Processes, RunInTheFolderWithoutAShell) {
  const TemporaryFolder folder;
  folder.write("$name *", "text");
  EXPECT_EQ(run_process({"cat", "$name *"}, folder.path()).output, "text");
  const ProcessResult failed = run_process({"cat", "missing"}, folder.path());
  EXPECT_FALSE(failed.ok());
  EXPECT_THAT(failed.output, HasSubstr("missing"));
  EXPECT_TRUE(run_process({"sleep", "60"}, folder.path(), std::chrono::seconds(0)).timed_out);
  EXPECT_TRUE(is_installed("cat"));
  EXPECT_FALSE(is_installed("firn-no-such-program"));
  EXPECT_THROW(run_process({"firn-no-such-program"}, folder.path()), Diagnostic);
}

}  // namespace
}  // namespace firn
