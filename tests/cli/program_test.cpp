#include "cli/program_test.h"

#include <cstdlib>

#include "data/npy.h"
#include "emit/onnx/emit_onnx.h"
#include "ir/builder.h"
#include "ops/build.h"
#include "support/process.h"

namespace firn {

ProgramTest::ProgramTest() {
  write_model("m.onnx", "");
  folder_.write("x.npy", data::to_npy(Tensor::from_floats({2, 4}, {0, 1, 2, 3, -1, -2, 0.5, 10})));
}

Outcome ProgramTest::shell(const std::string& script) const {
  const TemporaryFolder logs;
  const Path errors = logs.path() / "err";
  const char* other = std::getenv("FIRN_FOLDER");  // with another program called firn, such as the one for Windows
  const ProcessResult result = run_process({"bash", "-ec", "PATH=$1:$PATH; EXAMPLE=$2; exec 2>\"$3\"; " + script,
                                            "bash", other != nullptr ? Path(other) : Path(FIRN_PROGRAM).parent_path(),
                                            std::filesystem::absolute("examples/fashion"), errors},
                                           folder_.path());
  return {result.status, result.output, read_file(errors)};
}

std::string ProgramTest::succeed(const std::string& script) const {
  const Outcome outcome = shell(script);
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.out << outcome.err;
  return outcome.out;
}

void ProgramTest::expect_refusal(const std::string& script, int status, const std::string& words) const {
  SCOPED_TRACE(script);
  const std::map<Path, std::string> before = contents();
  const Outcome outcome = shell(script);
  EXPECT_EQ(outcome.status, status);
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(words));
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(contents() == before);
}

void ProgramTest::write_model(const Path& path, const std::string& prefix) const {
  Builder builder;
  const Value x = builder.input(prefix + "x", {DType::f32, {1, 4}});
  builder.set_origin({{prefix + "square"}});
  const Value square = ops::mul(builder, x, x);
  builder.set_origin({{prefix + "sum"}});
  builder.output(prefix + "y", ops::add(builder, square, x));
  folder_.write(path, emit_onnx(builder.finish(), path).front().bytes);
}

Tensor ProgramTest::read_array(const Path& path) const { return data::read_npy(folder_.path() / path); }

std::map<Path, std::string> ProgramTest::contents() const {
  std::map<Path, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path())) {
    files[entry.path()] = entry.is_regular_file() ? read_file(entry.path()) : "";
  }
  return files;
}

}  // namespace firn
