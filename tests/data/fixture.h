#pragma once

#include <gmock/gmock.h>

#include "data/npy.h"
#include "data/samples.h"
#include "ir/builder.h"

namespace firn::data {

inline Path fixture(const std::string& name) { return Path("tests/data/data") / name; }

/// A model that gives back its inputs, which are named "a", "b", ...
inline Graph identity_model(const std::vector<Type>& types) {
  Builder builder;
  std::string name = "a";
  for (const Type& type : types) {
    builder.output(name, builder.input(name, type));
    ++name[0];
  }
  return builder.finish();
}

inline Type floats(Shape shape) { return {DType::f32, std::move(shape)}; }

class DataTest : public testing::Test {
 protected:
  Samples open(const std::vector<Type>& types, const std::vector<std::string>& arguments) {
    const Graph model = identity_model(types);
    options.expected.inputs = input_expectations(model);
    return open_samples(model, arguments, "--input", options, diagnostics);
  }

  /// The stored values of all samples of the first input, one after the other.
  std::vector<float> read_all(const Type& type, const Path& path) {
    const Samples samples = open({type}, {path});
    std::vector<float> all;
    for (int64_t i = 0; i < samples.count(); ++i) {
      for (const float value : samples.at(i)[0].to_floats()) all.push_back(value);
    }
    return all;
  }

  template <typename Work>
  static std::string refusal(Work work) {
    Diagnostics problems;
    return problems.attempt(work) ? "accepted" : problems.render();
  }
  std::string refusal(const Type& type, const Path& path) {
    return refusal([&] { read_all(type, path); });
  }

  Path npy(const std::string& name, const Tensor& tensor) { return folder.write(name, to_npy(tensor)); }

  TemporaryFolder folder;
  DataOptions options;
  Diagnostics diagnostics;
};

}  // namespace firn::data
