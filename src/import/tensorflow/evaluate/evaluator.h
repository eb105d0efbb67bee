// Walks a graph and adds its nodes to a Builder. The importer keeps what is built; the freezer only asks which
// tensors came out constant, which are dead, and what shapes they have.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "import/tensorflow/evaluate/schedule.h"
#include "import/tensorflow/operators/rules.h"

namespace firn::tensorflow {

enum class Purpose : uint8_t {
  sketch,  // as `freeze`, but without running loops
  freeze,  // no value is constant unless it can stand in the graph with the same type and meaning
  compile,
};

class Evaluator {
 public:
  /// Will evaluate what `roots` need. The graph may change once run() has returned.
  Evaluator(const Dataflow& graph, std::span<const Ref> roots, Purpose purpose);

  /// Gives a node without inputs a value from builder().
  void assume(NodeId id, Value value) { assumed_[id] = value; }
  /// A node that cannot be evaluated adds to diagnostics(), and what follows it is unknown.
  void run();

  /// Inside a loop, only what holds at every step is known.
  [[nodiscard]] const Item& operator[](Ref ref) const;
  /// Whether a node lies inside a loop, or in a branch that is chosen at run time.
  [[nodiscard]] bool is_gated(NodeId id) const;
  [[nodiscard]] bool is_dead(NodeId id) const { return outputs_of(id).others.is_dead(); }
  [[nodiscard]] std::vector<Diagnostic>& diagnostics() { return diagnostics_; }
  [[nodiscard]] Builder& builder() { return *builder_; }

  /// Whether the evaluator itself handles this operator, in place of a rule.
  static bool is_structural(const Operation& node);

 private:
  friend class LoopRunner;
  friend class LoopRoller;

  struct Outputs {
    Items items;
    Item others;  // stands for the ports beyond those, and for the node as a control input
  };

  [[nodiscard]] const Outputs& outputs_of(NodeId id) const;
  void set(NodeId id, const Item& item) { outputs_[id] = {{item, item}, item}; }
  void evaluate(NodeId id);
  [[nodiscard]] Call call_of(NodeId id) const;
  [[nodiscard]] Item status_of(const Call& call) const;
  Items results_of(NodeId id, const Call& call);
  Items switch_results(const Call& call, const Item& status) const;
  Items merge_results(const Call& call, Item& status) const;
  Items opaque(const Call& call, const std::optional<Shape>& shape, DataType type);
  [[nodiscard]] bool failed_since(size_t diagnostic_count) const;
  void forget_since(size_t diagnostic_count);

  const Dataflow& graph_;
  Purpose purpose_;
  Schedule schedule_;
  Builder outermost_;
  Builder* builder_ = &outermost_;
  std::map<NodeId, Value> assumed_;
  std::vector<Outputs> outputs_;
  std::vector<Diagnostic> diagnostics_;
  bool runs_loops_;
  int64_t evaluations_ = 0;
};

}  // namespace firn::tensorflow
