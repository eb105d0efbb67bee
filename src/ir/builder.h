// The only way to make a Graph. It checks types, folds constants and merges equal nodes as they are added, so
// every Graph is well formed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace firn {

class Builder {
 public:
  Builder();

  /// The source of the nodes added from now on; their errors name it.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  [[nodiscard]] const Origin& origin() const { return origin_; }

  Value input(std::string name, const Type& type);
  Value constant(Tensor tensor);
  /// Declares state and returns its current value. It keeps that value unless update_state() is called.
  Value state(std::string name, const Tensor& initial);
  void update_state(Value current, Value next);
  void output(std::string name, Value value);

  /// Adds a node, or folds it if all its inputs are constant. Throws a Diagnostic if they do not fit.
  Value add(const Op& op, const Values& inputs) { return add_many(op, inputs).front(); }
  /// As above, with the result's element given. If the operator does not rescale, it must be the inferred one.
  Value add(const Op& op, const Values& inputs, const Element& result) {
    return add_many(op, inputs, {result}).front();
  }
  Values add_many(const Op& op, const Values& inputs, const std::vector<Element>& results = {});
  /// Adds the operator of `node`, from any graph, on other inputs. If it rescales, its results keep their elements.
  Values add_like(const Node& node, const Values& inputs) { return add_like(node, node.op, inputs); }
  /// As above, with a changed operator.
  Values add_like(const Node& node, const Op& op, const Values& inputs);

  /// Copies the nodes of `graph`, which has no state, reading `inputs`; returns its outputs.
  Values inline_graph(const Graph& graph, const Values& inputs);

  /// Drops what the outputs and states do not need. Inputs always stay. The builder is spent afterwards.
  Graph finish();

 private:
  Value new_value(Type type);
  void check_owned(Value value) const;
  [[nodiscard]] std::vector<Type> result_types(const Op& op, Types inputs, const std::vector<Element>& results) const;
  Values fold(const Op& op, const Values& inputs, const std::vector<Type>& types);
  Values emplace(const Op& op, const Values& inputs, std::vector<Type> types);
  void drop_unused();

  std::shared_ptr<Graph::Body> body_;
  Origin origin_;
  std::unordered_multimap<size_t, Value> constants_;         // by a hash of the bytes
  std::unordered_multimap<std::string, const Node*> nodes_;  // by operator and inputs
  int64_t folded_bytes_ = 0;
  int64_t folded_macs_ = 0;
};

}  // namespace firn
