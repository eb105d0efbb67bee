// A TensorFlow model on its way to an inference graph.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/common/options.h"
#include "import/tensorflow/graph/dataflow.h"
#include "import/tensorflow/read/locate.h"

namespace firn::tensorflow {

/// An input or an output, under the name that the user knows it by.
struct Endpoint {
  std::string name;
  Ref ref;
  DataType type = DataType::f32;
};

/// A variable that inference itself changes.
struct StateVariable {
  NodeId variable = 0;
  RawTensor initial;
  Ref next;
};

struct Model {
  LocatedModel source;
  Dataflow graph;
  std::vector<Endpoint> inputs;  // Placeholder nodes with fixed shapes
  std::vector<Endpoint> outputs;
  std::vector<StateVariable> states;
  /// Why a placeholder cannot be an input. That is a fault only if the frozen graph still reads it.
  std::map<NodeId, Diagnostic> unusable_inputs;
  /// Variables whose value does not come from the checkpoint, such as a training flag.
  std::map<NodeId, Tensor> fixed_variables;
  int64_t checkpoint_bytes = 0;

  /// The outputs and the next states.
  [[nodiscard]] Refs roots() const;
  [[nodiscard]] std::vector<NodeId> nodes(Edges edges = Edges::all) const { return needed(graph, roots(), edges); }
  /// Passes the roots through `replacement`.
  void redirect_roots(const std::function<Ref(Ref)>& replacement);
  /// The same for the inputs of all nodes too.
  void redirect(const std::function<Ref(Ref)>& replacement);
};

/// Reads a model and takes it through all the steps of steps.h. Throws, or adds errors to `diagnostics` and throws
/// AlreadyReported.
Model load_frozen(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn::tensorflow
