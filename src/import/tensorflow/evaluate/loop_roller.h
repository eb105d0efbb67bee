// Turns a while loop of fixed length into an IR Loop.
//
// Counters are the integer variables whose values do not depend on the data. They are run ahead, which gives the
// number of steps and every index at every step. The body is then built once: a read at such an index becomes a
// scanned input, and a write to a list a stacked result.
#pragma once

#include <map>
#include <set>

#include "import/tensorflow/evaluate/evaluator.h"

namespace firn::tensorflow {

class LoopRoller {
 public:
  /// The evaluator must hold what is true of the loop's nodes at every step.
  LoopRoller(Evaluator& evaluator, const Frame& frame);
  /// Gives the evaluator its builder and the Enter nodes' values back.
  ~LoopRoller();
  LoopRoller(const LoopRoller&) = delete;
  LoopRoller& operator=(const LoopRoller&) = delete;

  /// The variables' last values. Throws if the loop does not have the form of an IR Loop.
  Items run();

 private:
  enum class Role : uint8_t { carried, scanned, invariant };
  struct BodyInput {
    Role role;
    Value inside;
    Value outside;
  };
  /// One step's write to a list variable.
  struct Write {
    const List* list;
    std::vector<int64_t> indices;  // by step
    Value value;
  };

  void find_counters();
  [[nodiscard]] bool counts(NodeId id) const;
  void run_counters();
  [[nodiscard]] std::optional<std::vector<int64_t>> values_by_step(Ref ref) const;

  Value body_input(Role role, Value outside);
  [[nodiscard]] Value outside_value(Value inside);
  void bind_inputs();
  Value counter_value(NodeId id);
  void build_node(NodeId id);
  Item access_list(const Call& call);
  Item index_tensor(Call call);
  Value scan(Value inside, int64_t axis, const std::vector<int64_t>& indices);

  [[nodiscard]] const Write* write_to(const LoopVariable& variable) const;
  void collect_results();
  Values add_loop();

  Evaluator& e_;
  const Frame& frame_;
  Builder& outer_;
  Builder draft_;  // the body, with more inputs than it needs and in any order
  std::map<NodeId, Item> entered_;

  std::set<NodeId> counting_;         // the counters' Merge nodes, and the nodes that follow from those alone
  std::map<NodeId, Values> history_;  // their constant values, by step
  int64_t steps_ = 0;
  Items last_;

  std::vector<BodyInput> inputs_;
  std::map<std::shared_ptr<const List>, Write> writes_;  // by the list that the write gives
  Values carried_next_;
  Values stacked_;
};

}  // namespace firn::tensorflow
