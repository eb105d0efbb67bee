// Finds a graph's variables in its checkpoint.
#pragma once

#include <map>
#include <optional>

#include "import/tensorflow/freezing/model.h"
#include "import/tensorflow/read/checkpoint.h"

namespace firn::tensorflow {

class StoredVariables {
 public:
  /// Throws if there is no checkpoint.
  StoredVariables(Model& model, const ImportOptions& options, size_t variable_count);

  /// Throws if the variable is missing or damaged, or does not fit the graph.
  RawTensor read(NodeId variable);
  [[nodiscard]] int64_t bytes() const { return checkpoint_.stored_bytes(); }

 private:
  struct Location {
    std::string key;
    std::string slice;  // empty for the whole tensor
  };

  void note_restore(const Operation& assignment);
  std::optional<Location> locate(NodeId variable);

  const Dataflow& graph_;
  Checkpoint checkpoint_;
  /// What the graph's own Savers restore each variable from, the main one first.
  std::map<NodeId, std::vector<Location>> restored_from_;
  bool has_main_saver_ = false;
};

}  // namespace firn::tensorflow
