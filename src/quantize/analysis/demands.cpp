// Finds the values that int8 cannot hold: above all the sums of squares that normalizations divide by.
#include <algorithm>

#include "ir/loop.h"
#include "ops/build.h"
#include "quantize/analysis/plan.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

bool is_product(const Node& node) {
  return is_binary(&node, ops::Binary::Kind::squared_difference) ||
         (is_binary(&node, ops::Binary::Kind::mul) && std::ranges::all_of(node.inputs, is_float_activation));
}

/// Whether `value` is a mean, or a difference as from one.
bool is_centring(Value value) {
  while (value.made_by<ops::Reshape>() != nullptr || value.made_by<ops::Broadcast>() != nullptr) {
    value = value.producer()->inputs[0];
  }
  const auto* reduce = value.made_by<ops::Reduce>();
  return is_binary(value.producer(), ops::Binary::Kind::sub) ||
         (reduce != nullptr && reduce->kind == ops::Reduce::Kind::mean);
}

class DemandFinder {
 public:
  DemandFinder(const Statistics& statistics, const ValueMap<Chain>& chains)
      : statistics_(statistics), chains_(chains) {}

  ValueMap<Precision> find(const Graph& graph) {
    for_each_graph(graph, [&](const Graph& part) {
      for (size_t i = part.nodes().size(); i-- > 0;) pass_back(part, *part.nodes()[i]);
    });
    return std::move(precisions_);
  }

 private:
  void demand(Value value, Precision precision) {
    if (is_float_activation(value)) precisions_[value] = std::max(precisions_[value], precision);
  }

  /// Only an int8 layer is fast, and it can give nothing but int8; a demand ends there.
  static bool can_widen(Value value) {
    const Node* node = value.producer();
    return node != nullptr && !is_weighted(*node) && node->op.as<ops::MatMul>() == nullptr &&
           node->op.as<Loop>() == nullptr;
  }

  void pass_back(const Graph& graph, const Node& node) {
    if (const std::optional<Value> operand = sensitive_operand(node)) demand_for_sensitive(*operand);
    const Precision* wanted = find_entry(precisions_, node.output());
    if (wanted == nullptr) return;
    const Precision precision = *wanted;
    const bool ends_here = is_product(node) || is_binary(&node, ops::Binary::Kind::sub);
    for (const Value input : node.inputs) {
      if (!can_widen(input) || settled_.contains(input)) continue;
      if (ends_here && is_centring(input)) demand(input, Precision::int16);
      if (!ends_here && graph.sole_reader(input) != nullptr) demand(input, precision);
    }
  }

  /// The last steps before a sensitive operator are float, since an epsilon is far below any integer step. Those
  /// before them are int16 unless the operand spans too many octaves.
  void demand_for_sensitive(Value operand) {
    constexpr float kInt16DynamicRange = 128;
    Value source = operand;
    while (chains_.contains(source) && !is_product(*source.producer())) {
      demand(source, Precision::float32);
      const Values& inputs = source.producer()->inputs;
      const auto before = std::ranges::find_if(inputs, is_float_activation);
      if (before == inputs.end()) return;
      source = *before;
    }
    if (!can_widen(source)) return;
    const bool fits = statistics_.values.at(source).dynamic_range() <= kInt16DynamicRange;
    demand(source, fits ? Precision::int16 : Precision::float32);
    settled_.insert(source);
  }

  const Statistics& statistics_;
  const ValueMap<Chain>& chains_;
  ValueMap<Precision> precisions_;
  ValueSet settled_;  // by their own dynamic range, which overrides what their readers pass back
};

}  // namespace

ValueMap<Precision> find_demands(const Graph& graph, const Statistics& statistics, const ValueMap<Chain>& chains) {
  return DemandFinder(statistics, chains).find(graph);
}

}  // namespace firn::quantize
