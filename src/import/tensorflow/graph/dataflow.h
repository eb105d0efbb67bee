// A TensorFlow graph in memory. Nodes are never removed, so their numbers stay valid: what counts is what
// `needed` reaches from the outputs.
#pragma once

#include <deque>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "import/tensorflow/graph/attributes.h"
#include "support/diagnostics.h"

namespace firn::custom {
class Registry;
}

namespace firn::tensorflow {

using NodeId = int32_t;

/// One output of a node.
struct Ref {
  NodeId node = 0;
  int32_t port = 0;

  auto operator<=>(const Ref&) const = default;
};

using Refs = std::vector<Ref>;

struct Operation {
  std::string name;
  std::string op;
  Refs inputs;
  Attributes attributes;
  std::vector<NodeId> controls;  // the nodes that it waits for

  [[nodiscard]] Origin origin() const { return {{name}, op}; }
  [[nodiscard]] bool is(std::initializer_list<std::string_view> ops) const;
  /// Throws if the node has no such input.
  [[nodiscard]] Ref input(size_t index) const;
  /// The element type of an output, as far as the attributes tell it; else float32.
  [[nodiscard]] DataType output_type(int32_t port) const;

  // These keep the name and the control inputs.
  void become_identity(Ref source, DataType type);
  void become_constant(const RawTensor& value);
};

/// Attributes with the usual "T" alone.
Attributes typed(DataType type);

class Dataflow {
 public:
  std::shared_ptr<const custom::Registry> custom_ops;  // may be null
  std::function<void(int64_t)> note_sample_rate = [](int64_t) {};

  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  Operation& operator[](NodeId id) { return nodes_[id]; }
  const Operation& operator[](NodeId id) const { return nodes_[id]; }
  Operation& operator[](Ref ref) { return nodes_[ref.node]; }
  const Operation& operator[](Ref ref) const { return nodes_[ref.node]; }

  /// Returns the node's first output. References to other nodes stay valid.
  Ref add(Operation node);
  Ref add_constant(std::string name, const RawTensor& value);
  /// Passes every data input of every node through `replacement`.
  void redirect(const std::function<Ref(Ref)>& replacement);

  /// Whether any node is_suppression().
  [[nodiscard]] bool has_suppression() const { return has_suppression_; }

  /// The tensor behind a chain of Identity nodes.
  [[nodiscard]] Ref source_of(Ref ref) const;

 private:
  std::deque<Operation> nodes_;
  bool has_suppression_ = false;
};

/// The nodes that one has to wait for.
using Dependencies = std::function<std::vector<NodeId>(NodeId)>;

enum class Edges { data, all };

std::vector<NodeId> dependencies_of(const Operation& node, Edges edges);

/// What `roots` depend on, themselves included, each after its dependencies. Only a NextIteration may follow its
/// reader; any other cycle throws.
std::vector<NodeId> needed(const Dataflow& graph, std::span<const Ref> roots, const Dependencies& dependencies);
std::vector<NodeId> needed(const Dataflow& graph, std::span<const Ref> roots, Edges edges);

/// "conv:1" as {"conv", 1}, and "conv" as {"conv", 0}.
std::pair<std::string, int32_t> split_tensor_name(std::string_view name);

// Families of operators.
bool is_variable(const Operation& node);
bool is_random(const Operation& node);
/// Non-maximum suppression, whose results may be of any length.
bool is_suppression(const Operation& node);
bool is_batch_norm(const Operation& node);
/// Convolutions and matrix products.
bool is_layer(const Operation& node);

}  // namespace firn::tensorflow
