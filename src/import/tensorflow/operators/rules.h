// The table of operators. To add one, write a rule in the file of its family and list it at that file's end.
#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>

#include "import/tensorflow/graph/dataflow.h"
#include "import/tensorflow/operators/item.h"
#include "ops/build.h"

namespace firn::tensorflow {

/// A node that is being imported. The accessors throw if an input is missing or not of the kind asked for.
struct Call {
  Builder& b;
  const Operation& node;
  Items inputs;
  // For the few rules that look further back than their inputs.
  const Dataflow& graph;
  std::function<Item(Ref)> item_of;

  [[nodiscard]] const Attributes& attributes() const { return node.attributes; }
  [[nodiscard]] Value in(size_t index) const;
  /// The inputs from `first` up to, but not including, `last`.
  [[nodiscard]] Values ins(size_t first, size_t last) const;
  [[nodiscard]] const List& list(size_t index) const;
  /// A constant input; `what` is its name in the error if it is not one.
  [[nodiscard]] std::vector<int64_t> ints(size_t index, std::string_view what) const;
  [[nodiscard]] int64_t integer(size_t index, std::string_view what) const;
  [[nodiscard]] float real(size_t index, std::string_view what) const;
  [[nodiscard]] DType dtype(std::string_view attribute, DataType otherwise) const;
  [[nodiscard]] bool channels_first() const;
  /// An input as [N, ..., C], whatever the node's data_format, and a result the other way.
  [[nodiscard]] Value channels_last(size_t index) const;
  [[nodiscard]] Value in_node_layout(Value channels_last) const;
  /// The same for another node, whose inputs may be unknown.
  [[nodiscard]] Call of(Ref other) const;
};

struct Results {
  Items items;

  Results(Value value) : items{Item::of(value)} {}
  Results(const Values& values);
  Results(List list) : items{Item::of(std::move(list))} {}
  Results(Items several) : items(std::move(several)) {}
};

using OperatorRule = Results (*)(const Call&);
using RuleTable = std::unordered_map<std::string_view, OperatorRule>;

/// Null if firn has no rule for the operator.
OperatorRule find_rule(std::string_view op);
/// The same, with the graph's custom operators.
OperatorRule find_rule(const Dataflow& graph, std::string_view op);

/// Applies the node's rule, and throws if that left an attribute unread that may matter.
Items apply_whole(OperatorRule rule, const Call& call);

/// The errors for inputs that TensorFlow would refuse too, and for a valid use that firn cannot compile.
Diagnostic invalid_node(std::string_view what);
Diagnostic unsupported_use(std::string_view what);

RuleTable elementwise_rules();
RuleTable shape_rules();
RuleTable indexing_rules();
RuleTable reduction_rules();
RuleTable layer_rules();
RuleTable resizing_rules();
RuleTable fake_quant_rules();
RuleTable detection_rules();
RuleTable list_rules();
RuleTable signal_rules();

/// For a general operator that meets complex numbers here; null for any other. Throws if it cannot take them.
OperatorRule find_complex_rule(const Call& call);

}  // namespace firn::tensorflow
