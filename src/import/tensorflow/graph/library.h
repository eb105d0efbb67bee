// Between GraphDef messages and Dataflow graphs, in both directions.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "import/tensorflow/graph/dataflow.h"

namespace firn::tensorflow {

namespace wire {
class Function;
class MetaGraph;
}  // namespace wire

struct Function {
  Dataflow body;  // starts with one Identity node, as yet without input, for each argument
  NodeId arguments = 0;
  Refs results;
  std::vector<DataType> result_types;
  std::vector<NodeId> effects;  // nodes that run although no result needs them
};

/// A parsed file. Functions are decoded when asked for, so one that inference does not need cannot be a fault.
class Library {
 public:
  explicit Library(std::shared_ptr<const wire::MetaGraph> file);

  [[nodiscard]] Dataflow main_graph() const;
  [[nodiscard]] bool has_function(const std::string& name) const { return definitions_.contains(name); }
  /// Throws if there is none of that name.
  const Function& function(const std::string& name);

  /// The number of nodes of each operator in the file, functions included.
  [[nodiscard]] std::map<std::string, int64_t> operator_counts() const;

  /// A binary GraphDef of `nodes`, whose names are unique, with the functions that they still refer to.
  [[nodiscard]] std::string serialize(const Dataflow& graph, const std::vector<NodeId>& nodes) const;

 private:
  [[nodiscard]] Function decode(const wire::Function& definition) const;

  std::shared_ptr<const wire::MetaGraph> file_;
  std::map<std::string, const wire::Function*> definitions_;
  std::map<std::string, Function> decoded_;
};

}  // namespace firn::tensorflow
