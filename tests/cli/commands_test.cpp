// Each command's main job, end to end.
#include <nlohmann/json.hpp>

#include "cli/program_test.h"

namespace firn {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Commands = ProgramTest;

TEST_F(Commands, RunStacksOutputsAsTheSamplesWere) {
  succeed("firn run m.onnx --input x.npy -o out");
  const Tensor output = read_array("out/output_0.npy");
  EXPECT_THAT(output.shape(), ElementsAre(2, 4));
  EXPECT_THAT(output.to_floats(), ElementsAre(0, 2, 6, 12, 0, 2, 0.75, 110));
}

TEST_F(Commands, SetMakesAnInputConstant) {
  succeed("firn run m.onnx --set x=1.5 -o out");
  EXPECT_THAT(read_array("out/output_0.npy").to_floats(), ElementsAre(3.75, 3.75, 3.75, 3.75));
}

TEST_F(Commands, ConvertedAndFrozenModelsAreKnownByContentAndComputeTheSame) {
  for (const std::string command :
       {"convert m.onnx -o a.tflite", "convert m.onnx -o a.onnx", "freeze m.onnx -o a.onnx"}) {
    succeed("firn " + command + "; mv a.* nameless; firn run nameless --input x=x.npy -o out");
    EXPECT_THAT(read_array("out/output_0.npy").to_floats(), ElementsAre(0, 2, 6, 12, 0, 2, 0.75, 110)) << command;
  }
}

TEST_F(Commands, CompiledCodeBuildsAndRuns) {
  folder_.write("main.c", R"(#include <stdio.h>
#include "out/net.h"
static char arena[NET_ARENA_BYTES] __attribute__((aligned(16)));
int main(void) {
  net_init(arena);
  if (net_self_test(arena) != 0) return 1;
  for (int i = 0; i < 4; i++) net_input0(arena)[i] = (float)i;
  return net_invoke(arena) || printf("%g", net_output0(arena)[3]) < 0;
})");
  EXPECT_EQ(
      succeed("firn compile m.onnx --name net --self-test -q -o out; cc -Wall -Werror main.c out/net.c -lm; ./a.out"),
      "12");
  EXPECT_EQ(succeed("LC_ALL=C ls out"), "net.c\nnet.h\nnet.tflite\nreport.html\nreport.json\ntflm\n");
}

TEST_F(Commands, CompileWritesTheSameBytesFromAnywhere) {
  succeed(
      "firn compile m.onnx --calibrate x.npy -o a; mkdir sub; cp m.onnx x.npy sub; cd sub; "
      "firn compile $PWD/m.onnx --calibrate $PWD/x.npy -o ../b; diff -r ../a ../b");
}

TEST_F(Commands, PathsMayHaveSpacesAndAnyLetters) {
  folder_.write("x.csv", "a,b,c,d\r\n0,1,2,3\r\n-1,-2,0.5,10\r\n");
  const std::string audio = std::filesystem::absolute("tests/audio/data").string();
  succeed("cp '" + audio +
          R"('/{mel.keras,log_mel.pb,log_mel.tflite} .; cp -r $EXAMPLE/../checkpoint/{checkpoint,images} .
      odd='my módels 模型 🎤'; mkdir "$odd"; cp -r m.onnx x.csv mel.keras log_mel.* checkpoint images "$odd"
      same() { firn compile "$@" --name net -qo plain; firn compile "${@/#.\//$odd/}" --name net -qo "$odd/öut"
               diff -r plain "$odd/öut"; }
      for model in mel.keras log_mel.pb log_mel.tflite; do same ./$model; done
      same ./checkpoint --outputs probs --calibrate ./images --std 255
      same ./m.onnx --calibrate ./x.csv
      firn compile m.onnx --calibrate x.npy --name net -qo array; diff -r plain array)");
}

TEST_F(Commands, CompileSummarizesAndReports) {
  EXPECT_THAT(
      succeed("firn compile m.onnx --calibrate x.npy -o out"),
      AllOf(HasSubstr("\"x\" int8[1x4] (scale"), HasSubstr("RAM"), HasSubstr("dB"), HasSubstr("out: m.h, m.c")));
  const std::string printed = succeed("firn compile m.onnx --calibrate x.npy -o out --json");
  EXPECT_EQ(printed, read("out/report.json"));
  const auto report = nlohmann::json::parse(printed);
  EXPECT_THAT(read("out/m.h"), HasSubstr("M_ARENA_BYTES " + report.at("arena_bytes").dump() + " "));
  EXPECT_EQ(report.at("quantization").at("samples"), 2);
}

TEST_F(Commands, ValidationTakesLabelsFromAColumnOrFromFolders) {
  // The model's greatest score is at its greatest input, so three of the four labels are right.
  folder_.write("t.csv", "p,q,r,s,kind\n3,0,0,0,a\n0,3,0,0,b\n0,0,3,0,c\n3,0,0,0,d\n");
  succeed("for c in a b c d; do mkdir -p v/$c; grep ,$c t.csv >v/$c/1.csv; done");
  const auto top1 = [&](const std::string& options) {
    const std::string report = succeed("firn inspect m.onnx --json --calibrate t.csv " + options);
    return nlohmann::json::parse(report).at("validation").value("float_top1", -1.0);
  };
  EXPECT_EQ(top1("--validate t.csv"), -1);
  EXPECT_EQ(top1("--validate t.csv --labels kind"), 0.75);
  EXPECT_EQ(top1("--validate t.csv --labels 5 --classes d,c,b,a"), 0.25);
  EXPECT_EQ(top1("--validate v"), 0.75);
  EXPECT_EQ(top1("--validate v --labels v"), 0.75);
  succeed("rm -r v/b");
  EXPECT_EQ(top1("--validate v"), -1);
  expect_refusal("firn inspect m.onnx --calibrate t.csv --validate v --labels v", 1, "--classes");
  expect_refusal("firn inspect m.onnx --calibrate t.csv --validate x.npy --labels y.npy", 1, "y.npy");
}

TEST_F(Commands, InspectListsPortsAndOperators) {
  const auto report = nlohmann::json::parse(succeed("firn inspect $EXAMPLE/model.onnx --json"));
  EXPECT_EQ(report.at("inputs").at(0).at("name"), "image");
  EXPECT_EQ(report.at("inputs").at(0).at("shape").dump(), "[1,1,28,28]");
  EXPECT_EQ(report.at("outputs").at(0).at("bytes"), 40);
  int64_t macs = 0;
  for (const auto& layer : report.at("layers")) macs += layer.at("macs").get<int64_t>();
  EXPECT_EQ(report.at("macs"), macs);
  EXPECT_THAT(succeed("firn inspect m.onnx"), AllOf(HasSubstr("1 add, 1 mul"), HasSubstr("float32[1x4]")));
}

TEST_F(Commands, BenchGivesTheOutputsOfRunAndFiguresThatAddUp) {
  // The rig has macros of its own that start with JOB_.
  const auto report = nlohmann::json::parse(succeed(
      "cp m.onnx job.onnx; firn bench job.onnx --calibrate x.npy --input x.npy --target cortex-m4 --json -o emulated"));
  succeed("firn run m.onnx --calibrate x.npy --input x.npy -o host; diff -r host emulated");
  EXPECT_EQ(report.at("samples"), 2);
  EXPECT_EQ(report.at("ram_bytes"), report.at("arena_bytes").get<int>() + report.at("stack_bytes").get<int>());
  EXPECT_GT(report.at("cycles"), report.at("instructions"));
  EXPECT_GT(report.at("layers").at(0).at("instructions"), 4);
}

TEST_F(Commands, BenchNoticesWrongOutputs) {
  // With this flag the firmware takes each float for an integer.
  expect_refusal("firn bench m.onnx --input x.npy --cflag=-Dfloat=int", 1, "wrong-output");
}

TEST_F(Commands, BenchNamesMissingPackages) {
  expect_refusal("program=$(command -v firn); PATH=/nowhere $program bench m.onnx", 1,
                 "apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm");
}

TEST_F(Commands, OpNewStartsADefinitionThatLoadsAndOverwritesNothing) {
  succeed("firn op new MyNet_Twice -o twice; firn check m.onnx --ops twice");
  expect_refusal("firn op new MyNet_Twice -o twice", 1, "exists");
}

TEST_F(Commands, MessagesFollowTheVerbosity) {
  const Outcome quiet = shell("firn compile m.onnx -o out --quiet");
  EXPECT_EQ(quiet.out + quiet.err, "");
  EXPECT_THAT(shell("firn compile m.onnx -o out --verbose").err, HasSubstr("firn: optimizing"));
  EXPECT_THAT(shell("firn compile m.onnx -o out --print-graphs").err, HasSubstr("# after import\ninput \"x\""));
}

TEST_F(Commands, DiagnosticsCanBeLinesOfJson) {
  const auto message = nlohmann::json::parse(shell("firn check --diagnostics json n.onnx").err);
  EXPECT_EQ(message.at("severity"), "error");
  EXPECT_EQ(message.at("code"), "cannot-read");
  EXPECT_EQ(message.at("file"), "n.onnx");
  EXPECT_THAT(message.at("help").get<std::string>(), HasSubstr("did you mean m.onnx"));
  EXPECT_EQ(nlohmann::json::parse(shell("firn inspect --diagnostics json m.onnx --ram lots").err).at("code"), "usage");
}

TEST_F(Commands, ProgressIsForTerminals) {
  EXPECT_THAT(succeed("TERM=xterm script -qec 'firn run m.onnx --input x.npy -o out' /dev/null"),
              HasSubstr("running 2 samples 50%"));
  EXPECT_EQ(shell("TERM=xterm firn run m.onnx --input x.npy -o out").err, "");
}

TEST_F(Commands, ColourIsForTerminalsWithoutNoColor) {
  const std::string on_terminal = " TERM=xterm script -qec 'firn inspect m.onnx' /dev/null";
  EXPECT_THAT(succeed("NO_COLOR=" + on_terminal), HasSubstr("\x1b[1m"));
  EXPECT_THAT(succeed("NO_COLOR=1" + on_terminal), Not(HasSubstr("\x1b[1m")));
  EXPECT_THAT(succeed("TERM=xterm firn inspect m.onnx 2>&1"), Not(HasSubstr("\x1b")));
}

TEST_F(Commands, HelpManualAndCompletionKnowTheOptions) {
  for (const std::string command : {"compile", "convert", "freeze", "check", "inspect", "run", "bench", "op new"}) {
    EXPECT_THAT(succeed("firn " + command + " --help"), HasSubstr("Examples:\n  firn " + command));
  }
  EXPECT_THAT(succeed("firn --version"), ::testing::MatchesRegex("firn [0-9.]+\n"));
  EXPECT_THAT(succeed("firn man"), HasSubstr("\\-\\-calibrate"));
  const auto completed = [&](const std::string& words) {
    return succeed("source <(firn completion); COMP_WORDS=(firn " + words +
                   "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _firn; echo ${COMPREPLY[*]}");
  };
  EXPECT_EQ(completed("fr"), "freeze\n");
  EXPECT_EQ(completed("compile m.onnx --cal"), "--calibrate\n");
  EXPECT_EQ(completed("bench --target cortex-m5"), "cortex-m55\n");
}

}  // namespace
}  // namespace firn
