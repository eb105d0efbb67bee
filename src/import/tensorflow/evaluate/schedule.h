// Recovers the nesting of while loops from their Enter, Merge, Switch, NextIteration and Exit nodes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/tensorflow/graph/dataflow.h"

namespace firn::tensorflow {

struct LoopVariable {
  NodeId merge = 0;  // its value at the start of a step
  NodeId enter = 0;  // its first value
  NodeId next = 0;   // its value at the end of a step
  std::vector<NodeId> exits;
};

/// One loop, or the graph outside all loops.
struct Frame {
  std::string name;
  size_t parent = 0;
  int64_t depth = 0;
  std::vector<NodeId> enters;  // these are among the parent's nodes
  std::vector<LoopVariable> variables;
  std::optional<NodeId> condition;  // the LoopCond
  /// In order, without the variables' Merge nodes. An inner loop stands here as one of its Exit nodes.
  std::vector<NodeId> nodes;
  size_t condition_nodes = 0;  // how many of them, from the first, the condition needs
};

struct Schedule {
  std::vector<Frame> frames;     // the first is the graph outside all loops
  std::vector<size_t> frame_of;  // by node: the frame that its results are in

  /// The loop that an Exit node leaves.
  [[nodiscard]] const Frame& left_by(const Operation& exit) const { return frames[frame_of[exit.input(0).node]]; }
};

/// Of all that `roots` need, control inputs included. Throws if a loop is malformed.
Schedule make_schedule(const Dataflow& graph, std::span<const Ref> roots);

/// Whether this Switch decides between another step and the end of a loop.
bool is_loop_switch(const Dataflow& graph, const Operation& node);

/// The Enter and the NextIteration that a loop variable's Merge reads; nothing for any other node.
std::optional<std::pair<NodeId, NodeId>> loop_merge_inputs(const Dataflow& graph, const Operation& node);

}  // namespace firn::tensorflow
