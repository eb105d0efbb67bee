#include "codegen/program/order.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace firn::codegen {
namespace {

using NodeOrder = std::vector<const Node*>;

int64_t arena_bytes_of(const Values& values) {
  int64_t bytes = 0;
  for (const Value value : values) bytes += value.constant() == nullptr ? value.type().bytes() : 0;
  return bytes;
}

int64_t peak_of(const Graph& graph, const NodeOrder& order) {
  std::vector<size_t> reads(graph.value_count());
  int64_t alive = arena_bytes_of(values_of(graph.inputs()));
  int64_t peak = alive;
  for (const Node* node : order) {
    alive += arena_bytes_of(node->outputs);
    peak = std::max(peak, alive);
    for (const Value input : node->inputs) {
      if (++reads[input.id()] == graph.readers(input).size() && !graph.is_result(input))
        alive -= arena_bytes_of({input});
    }
  }
  return peak;
}

/// Finishes one branch before the next, first the one that needs most beyond what it leaves behind. For a tree
/// that is the best order.
NodeOrder branch_by_branch(const Graph& graph) {
  std::unordered_map<const Node*, int64_t> need;
  std::unordered_map<const Node*, NodeOrder> feeders;  // the one to run first is last
  for (const Node* node : graph.nodes()) {
    NodeOrder& branches = feeders[node];
    for (const Value input : node->inputs) {
      if (input.producer() != nullptr) branches.push_back(input.producer());
    }
    const auto surplus = [&](const Node* branch) { return need[branch] - arena_bytes_of(branch->outputs); };
    std::ranges::stable_sort(branches, [&](const Node* a, const Node* b) { return surplus(a) > surplus(b); });
    int64_t most = arena_bytes_of(node->inputs) + arena_bytes_of(node->outputs);
    int64_t waiting = 0;
    for (const Node* branch : branches) {
      most = std::max(most, waiting + need[branch]);
      waiting += arena_bytes_of(branch->outputs);
    }
    need[node] = most;
    std::ranges::reverse(branches);
  }

  NodeOrder order;
  std::unordered_set<const Node*> visited;
  for (const Node* root : graph.nodes()) {
    const bool is_read = std::ranges::any_of(root->outputs, [&](Value value) { return !graph.readers(value).empty(); });
    for (NodeOrder path(is_read ? 0 : 1, root); !path.empty();) {
      NodeOrder& pending = feeders[path.back()];
      if (pending.empty()) {
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      if (visited.insert(pending.back()).second) path.push_back(pending.back());
      pending.pop_back();
    }
  }
  return order;
}

}  // namespace

NodeOrder order_nodes(const Graph& graph) {
  NodeOrder other = branch_by_branch(graph);
  return peak_of(graph, other) < peak_of(graph, graph.nodes()) ? other : graph.nodes();
}

}  // namespace firn::codegen
