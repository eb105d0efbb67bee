// Runs the built program as a user would, in a folder of its own.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "support/file.h"

namespace firn {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

class ProgramTest : public ::testing::Test {
 protected:
  /// Writes m.onnx, which computes x * x + x of four floats, and x.npy with two samples.
  ProgramTest();

  /// Runs a Bash script, in which `firn` is the program and $EXAMPLE is examples/fashion.
  [[nodiscard]] Outcome shell(const std::string& script) const;
  /// The standard output of a script that must succeed.
  std::string succeed(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)
  /// The script must end with `status`, say `words`, and leave the folder as it was.
  void expect_refusal(const std::string& script, int status, const std::string& words) const;

  /// The model of m.onnx, with names that start with `prefix`.
  void write_model(const Path& path, const std::string& prefix) const;
  [[nodiscard]] std::string read(const Path& path) const { return read_file(folder_.path() / path); }
  [[nodiscard]] Tensor read_array(const Path& path) const;
  /// The bytes of each file, and "" for each folder.
  [[nodiscard]] std::map<Path, std::string> contents() const;

  TemporaryFolder folder_;
};

}  // namespace firn
