// A group grows backwards from its last node, and takes that node's place.
#include "codegen/program/fuse.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "codegen/portable/generic/row_layout.h"
#include "codegen/portable/generic/rows.h"
#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/composite/fused.h"
#include "ops/reduce.h"
#include "ops/relabel.h"

namespace firn::codegen {
namespace {

struct RowGroup {
  Excerpt excerpt;
  Values results;
  Origin origin;
};

class RowFuser {
 public:
  /// In a loop's body the tensors are small, and fewer calls count more than fewer of them alive.
  RowFuser(const Graph& graph, const Context& context, bool in_loop)
      : graph_(graph), context_(context), in_loop_(in_loop) {
    for (const Node* node : graph.nodes()) positions_.emplace(node, positions_.size());
  }

  Graph run() {
    for (size_t i = graph_.nodes().size(); i-- > 0;) try_group(*graph_.nodes()[i]);
    Rewriter rewriter(graph_);
    Builder& b = rewriter.builder();
    rewriter.copy_inputs();
    rewriter.copy_states();
    for (const Node* node : graph_.nodes()) {
      if (const auto found = groups_.find(node); found != groups_.end()) {
        const RowGroup& group = found->second;
        b.set_origin(group.origin);
        rewriter.bind(group.results, b.add_many(ops::Fused{group.excerpt.body}, rewriter[group.excerpt.inputs]));
      } else if (const Loop* loop = node->op.as<Loop>()) {
        b.set_origin(node->origin);
        const Loop fused = loop->with_body(RowFuser(loop->body, context_, true).run());
        rewriter.bind(node->outputs, b.add_many(fused, rewriter[node->inputs]));
      } else if (!taken_.contains(node)) {
        rewriter.copy(*node);
      }
    }
    rewriter.copy_outputs();
    rewriter.copy_state_updates();
    return b.finish();
  }

 private:
  using Nodes = std::vector<const Node*>;

  static bool only_moves(const Node& node) {
    if (node.op.as<ops::Relabel>() != nullptr) return true;
    return node.op.traits().grid == Grid::picked && node.inputs.size() == 1 && node.op.as<ops::Reduce>() == nullptr;
  }

  [[nodiscard]] bool is_read_outside(const Node& node, const Nodes& members) const {
    const auto is_outside = [&](const Node* reader) { return std::ranges::count(members, reader) == 0; };
    return graph_.is_result(node.output()) || std::ranges::any_of(graph_.readers(node.output()), is_outside);
  }

  /// Whether the group can give the node's result too: all who read it come later.
  [[nodiscard]] bool may_be_result(const Node& node, const Nodes& members, const RowLayout& layout) const {
    const auto waits = [&](const Node* reader) {
      return std::ranges::count(members, reader) > 0 || positions_.at(reader) > positions_.at(members.front());
    };
    return in_loop_ && *layout.place(node.output()) == Place{} && !only_moves(node) &&
           std::ranges::all_of(graph_.readers(node.output()), waits);
  }

  /// The bytes of the inputs that have an element for each of the group's.
  static int64_t full_input_bytes(const Nodes& members, const RowLayout& layout) {
    std::map<size_t, int64_t> inputs;
    for (const Node* node : members) {
      for (const Value input : node->inputs) {
        const bool counts = input.constant() == nullptr && layout.place(input)->kind == Place::Kind::full;
        if (counts && std::ranges::count(members, input.producer()) == 0) inputs[input.id()] = input.type().bytes();
      }
    }
    int64_t bytes = 0;
    for (const auto& input : inputs) bytes += input.second;
    return bytes;
  }

  /// Last node first.
  [[nodiscard]] Nodes grow(const Node& last) const {
    constexpr size_t kMostNodes = 64;
    constexpr int64_t kCheapCycles = 4;
    RowLayout layout(last);
    Nodes members;
    size_t lean_size = 0;  // of the longest group that keeps no more alive than two of its own values
    int64_t widest = 0;
    // The reduction, or the last node, whose pass computes a member; null if several do.
    std::unordered_map<const Node*, const Node*> passes{{&last, &last}};
    for (std::set<size_t, std::greater<>> pending{positions_.at(&last)};
         !pending.empty() && members.size() < kMostNodes;) {
      const Node& node = *graph_.nodes()[pending.extract(pending.begin()).value()];
      const std::optional<int64_t> cycles = taken_.contains(&node) ? std::nullopt : cycles_in_rows(node, context_);
      if (!cycles) continue;
      if (!members.empty() && is_read_outside(node, members) && !may_be_result(node, members, layout)) continue;
      const bool repeats = layout.place(node.output())->kind == Place::Kind::full && passes.at(&node) == nullptr;
      if (repeats && (*cycles > kCheapCycles || full_input_bytes_of(node) > node.output().type().bytes())) continue;
      if (!layout.add(node)) continue;

      members.push_back(&node);
      widest = std::max({widest, node.output().type().bytes(), node.inputs[0].type().bytes()});
      if (in_loop_ || full_input_bytes(members, layout) <= 2 * widest) lean_size = members.size();
      const Node* pass = node.op.as<ops::Reduce>() != nullptr ? &node : passes.at(&node);
      for (const Value input : node.inputs) {
        if (input.producer() == nullptr) continue;
        pending.insert(positions_.at(input.producer()));
        const Node*& known = passes.try_emplace(input.producer(), pass).first->second;
        if (known != pass) known = nullptr;
      }
    }
    members.resize(lean_size);
    return members;
  }

  static int64_t full_input_bytes_of(const Node& node) {
    int64_t bytes = 0;
    for (const Value input : node.inputs) {
      if (input.type().count() == node.output().type().count()) bytes += input.type().bytes();
    }
    return bytes;
  }

  void try_group(const Node& last) {
    if (taken_.contains(&last) || last.outputs.size() != 1 || only_moves(last)) return;
    Nodes members = grow(last);
    // A reshape alone is a view already.
    const auto does_work = [](const Node* node) { return node->op.traits().reach != Reach::whole; };
    if (std::ranges::count_if(members, does_work) < 2) return;
    Values results = {last.output()};
    Origin origin = last.origin;
    int64_t apart = 0;
    for (const Node* node : members) {
      if (node != &last && is_read_outside(*node, members)) results.push_back(node->output());
      origin.merge(node->origin);
      const std::optional<Kernel> kernel = does_work(node) ? select_kernel(*node, context_) : std::nullopt;
      apart += kernel ? kernel->cycles + kernel->call_cycles : 0;
    }
    std::ranges::reverse(members);
    Excerpt excerpt = Excerpt::of(members, results);
    const std::optional<Kernel> together = select_kernel({ops::Fused{excerpt.body}, excerpt.inputs, results}, context_);
    if (!together || together->cycles > apart) return;
    taken_.insert(members.begin(), members.end());
    groups_.emplace(&last, RowGroup{std::move(excerpt), std::move(results), std::move(origin)});
  }

  const Graph& graph_;
  const Context& context_;
  bool in_loop_;
  std::unordered_map<const Node*, size_t> positions_;
  std::set<const Node*> taken_;
  std::unordered_map<const Node*, RowGroup> groups_;  // by their last node
};

}  // namespace

Graph fuse_rows(const Graph& graph, const Context& context) { return RowFuser(graph, context, false).run(); }

}  // namespace firn::codegen
