// Passes copy a graph node by node, replacing some. The old graph stays whole, so a pass cannot corrupt it.
#pragma once

#include <functional>
#include <optional>

#include "ir/builder.h"

namespace firn {

/// Copies `source` into a new graph, keeping track of which new value stands for which old one.
class Rewriter {
 public:
  explicit Rewriter(Graph source) : source_(std::move(source)), copies_(source_.value_count()) {}

  [[nodiscard]] const Graph& source() const { return source_; }
  Builder& builder() { return builder_; }

  /// The new value for an old one: a constant, or one that has been bound.
  Value operator[](Value old);
  Values operator[](const Values& old);
  void bind(Value old, Value replacement) { copies_[old.id()] = replacement; }
  void bind(const Values& old, const Values& replacements);

  // The steps of rewrite(), for passes that change the inputs or outputs.
  void copy_inputs();
  void copy_states();
  /// Adds `node` unchanged, and returns its new results.
  Values copy(const Node& node);
  void copy_outputs();
  void copy_state_updates();

 private:
  Graph source_;
  Builder builder_;
  Values copies_;
};

/// Given an old node, builds what replaces its results, or returns nothing to keep it. The builder's origin is
/// the node's. To fuse, look back through the old graph (`node.inputs[0].producer()`, `source().sole_reader()`)
/// or the new one (`rewriter[node.inputs[0]].producer()`); what is no longer read is dropped at the end.
using Rule = std::function<std::optional<Values>(Rewriter& rewriter, const Node& node)>;

/// Applies `rule` to every node in order, also inside loops. A replacement must have the type of what it replaces.
Graph rewrite(const Graph& graph, const Rule& rule);

/// Replaces each composite with its expansion, also inside loops and expansions, unless `keep` says otherwise.
Graph expand_composites(const Graph& graph, const std::function<bool(const Node&)>& keep = {});

}  // namespace firn
