// What the TensorFlow importer's tests share.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "import/tensorflow/freeze.h"
#include "import/tensorflow/import.h"
#include "ir/interpreter.h"
#include "support/messages.h"

namespace firn::tensorflow_test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline Path fixture(const std::string& name) { return Path("tests/import_tensorflow/data") / name; }

struct Outcome {
  std::optional<Graph> graph;
  std::string messages;
};

inline Outcome try_import(const Path& path, const ImportOptions& options = {}) {
  Outcome outcome;
  outcome.messages =
      messages_of([&](Diagnostics& report) { outcome.graph = import_tensorflow(path, options, report); });
  return outcome;
}

inline Graph imported(const Path& path, const ImportOptions& options = {}) {
  const Outcome outcome = try_import(path, options);
  if (!outcome.graph) throw std::runtime_error(outcome.messages);
  return *outcome.graph;
}

/// The messages of an import that must fail.
inline std::string refusal(const Path& path, const ImportOptions& options = {}) {
  const Outcome outcome = try_import(path, options);
  EXPECT_FALSE(outcome.graph.has_value());
  return outcome.messages;
}

inline FrozenTensorflow frozen(const Path& path, const ImportOptions& options = {}) {
  Diagnostics diagnostics;
  return freeze_tensorflow(path, options, diagnostics);
}

inline int64_t count_of(const Graph& graph, std::string_view op) {
  return std::ranges::count(graph.nodes(), op, [](const Node* node) { return node->op.name(); });
}

/// A GraphDef in text form.
class TextGraph {
 public:
  TextGraph& node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                  const std::string& attributes = "") {
    text_ += fmt::format("node {{ name: '{}' op: '{}' {}", name, op, attributes);
    for (const std::string& input : inputs) text_ += fmt::format(" input: '{}'", input);
    text_ += " }\n";
    return *this;
  }

  TextGraph& placeholder(const std::string& name, const Shape& shape, const std::string& type = "DT_FLOAT") {
    return node(name, "Placeholder", {},
                attribute("dtype", "type: " + type) + attribute("shape", "shape " + dims(shape)));
  }

  /// `values` is a list such as "1, 2".
  TextGraph& floats(const std::string& name, const Shape& shape, const std::string& values) {
    return constant(name, "DT_FLOAT", shape, "float_val: [" + values + "]");
  }

  TextGraph& ints(const std::string& name, const Shape& shape, const std::string& values) {
    return constant(name, "DT_INT32", shape, "int_val: [" + values + "]");
  }

  TextGraph& append(const std::string& text) {
    text_ += text;
    return *this;
  }

  static std::string attribute(const std::string& key, const std::string& value) {
    return fmt::format(" attr {{ key: '{}' value {{ {} }} }}", key, value);
  }

  [[nodiscard]] Path path(int producer = 27) const {
    return folder_.write("graph.pbtxt", fmt::format("{}versions {{ producer: {} }}\n", text_, producer));
  }

 private:
  static std::string dims(const Shape& shape) {
    std::string text = "{";
    for (const int64_t size : shape) text += fmt::format(" dim {{ size: {} }}", size);
    return text + " }";
  }

  TextGraph& constant(const std::string& name, const std::string& type, const Shape& shape, const std::string& values) {
    const std::string tensor = fmt::format("tensor {{ dtype: {} tensor_shape {} {} }}", type, dims(shape), values);
    return node(name, "Const", {}, attribute("dtype", "type: " + type) + attribute("value", tensor));
  }

  TemporaryFolder folder_;
  std::string text_;
};

/// The first output of a graph whose one input is float.
inline std::vector<float> output_for(const Graph& graph, const std::vector<float>& input) {
  return evaluate(graph, {Tensor::from_floats(graph.inputs().at(0).value.shape(), input)}).at(0).to_floats();
}

}  // namespace firn::tensorflow_test
