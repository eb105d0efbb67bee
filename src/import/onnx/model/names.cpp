#include <algorithm>

#include "import/onnx/model/model.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

constexpr const char* kEditedGraph = "the graph was probably edited wrongly; export the model again";

/// `sources[i]` are the nodes that node i reads from; `waiting[i]` is positive for those that could not be sorted.
Diagnostic cycle_error(const GraphProto& graph, const std::vector<std::vector<int>>& sources,
                       const std::vector<size_t>& waiting) {
  constexpr size_t kMostListed = 16;
  const auto is_waiting = [&](int node) { return waiting[node] > 0; };
  int node = 0;
  while (!is_waiting(node)) ++node;
  // Going back from any waiting node ends up in a cycle.
  for (int step = 0; step < graph.node_size(); ++step) node = *std::ranges::find_if(sources[node], is_waiting);
  std::vector<std::string> names;
  for (int at = node; names.empty() || at != node; at = *std::ranges::find_if(sources[at], is_waiting)) {
    names.push_back(fmt::format("\"{}\"", origin_of(graph.node(at)).name()));
  }
  std::ranges::reverse(names);
  if (names.size() > kMostListed) {
    names.resize(kMostListed);
    names.emplace_back("...");
  }
  return error("cycle", "the graph has a cycle: {} -> {}", join(names, " -> "), names.front())
      .at(origin_of(graph.node(node)))
      .help("feed state back through an input and an output of the model, not inside the graph");
}

/// Keeps the file's order where that is valid. Nodes that depend on a cycle come last.
void sort_nodes(GraphProto& graph, Diagnostics& diagnostics) {
  const int count = graph.node_size();
  std::map<std::string, int> producers;
  for (int i = 0; i < count; ++i) {
    for (const std::string& name : graph.node(i).output()) producers.emplace(name, i);
  }
  std::vector<std::vector<int>> sources(count);
  std::vector<std::vector<int>> readers(count);
  std::vector<size_t> waiting(count);
  std::set<int> ready;
  for (int i = 0; i < count; ++i) {
    for (const std::string& name : names_read(graph.node(i))) {
      const auto producer = producers.find(name);
      if (producer == producers.end()) continue;
      sources[i].push_back(producer->second);
      readers[producer->second].push_back(i);
    }
    waiting[i] = sources[i].size();
    if (waiting[i] == 0) ready.insert(i);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const int reader : readers[order.back()]) {
      if (--waiting[reader] == 0) ready.insert(reader);
    }
  }
  if (std::ssize(order) < count) diagnostics.add(cycle_error(graph, sources, waiting));
  for (int i = 0; i < count; ++i) {
    if (waiting[i] > 0) order.push_back(i);
  }
  NodeList sorted;
  for (const int i : order) *sorted.Add() = std::move(*graph.mutable_node(i));
  graph.mutable_node()->Swap(&sorted);
}

class NameResolver {
 public:
  NameResolver(GraphProto& graph, Diagnostics& diagnostics) : pool_(graph), diagnostics_(diagnostics) {}

  void resolve(GraphProto& graph) {
    scopes_.emplace_back();
    define_all(graph);
    for (NodeProto& node : *graph.mutable_node()) resolve(node);
    for (ValueInfoProto& output : *graph.mutable_output()) {
      if (find(*output.mutable_name())) continue;
      diagnostics_.add(
          error("undefined-tensor", "nothing produces the output \"{}\"", output.name()).help(kEditedGraph));
    }
    for (ValueInfoProto& info : *graph.mutable_value_info()) find(*info.mutable_name());
    sort_nodes(graph, diagnostics_);
    scopes_.pop_back();
  }

 private:
  void define_all(GraphProto& graph) {
    Names defaultable;
    for (ValueInfoProto& input : *graph.mutable_input()) {
      defaultable.insert(input.name());
      define(*input.mutable_name(), "an input");
    }
    for (TensorProto& initializer : *graph.mutable_initializer()) {
      if (defaultable.erase(initializer.name()) > 0) {
        find(*initializer.mutable_name());
      } else {
        define(*initializer.mutable_name(), "an initializer");
      }
    }
    for (NodeProto& node : *graph.mutable_node()) {
      for (std::string& output : *node.mutable_output()) {
        if (!output.empty()) define(output, origin_of(node).describe());
      }
    }
  }

  void define(std::string& name, const std::string& definer) {
    const auto [entry, is_new] = scopes_.back().try_emplace(name, Definition{name, definer});
    if (!is_new) {
      diagnostics_.add(error("duplicate-tensor", "the tensor \"{}\" is defined twice", name)
                           .at(definer)
                           .note(fmt::format("it is also defined by {}", entry->second.definer))
                           .help("give each tensor a name of its own"));
    } else if (!defined_.insert(name).second) {
      entry->second.unique_name = pool_.fresh(name);
    }
    name = entry->second.unique_name;
  }

  void resolve(NodeProto& node) {
    for (std::string& input : *node.mutable_input()) {
      if (input.empty() || find(input)) continue;
      diagnostics_.add(error("undefined-tensor", "the node reads \"{}\", which nothing produces", input)
                           .at(origin_of(node))
                           .help(kEditedGraph));
    }
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) resolve(*attribute.mutable_g());
    }
  }

  /// Replaces `name` by the unique name of its innermost definition, if it has one.
  bool find(std::string& name) const {
    for (size_t depth = scopes_.size(); depth-- > 0;) {
      const auto entry = scopes_[depth].find(name);
      if (entry == scopes_[depth].end()) continue;
      name = entry->second.unique_name;
      return true;
    }
    return false;
  }

  struct Definition {
    std::string unique_name;
    std::string definer;
  };
  std::vector<std::map<std::string, Definition>> scopes_;
  Names defined_;
  NamePool pool_;
  Diagnostics& diagnostics_;
};

}  // namespace

void resolve_names(GraphProto& graph, Diagnostics& diagnostics) { NameResolver(graph, diagnostics).resolve(graph); }

}  // namespace firn::onnx_import
