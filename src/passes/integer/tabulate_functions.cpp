// f(g(x), h(x)) -> lookup(x, table), for elementwise operators that lead from one int8 tensor to another. The values
// on the way may have any type. The table comes from the evaluator, so it holds the very same bytes.
#include <algorithm>

#include "ir/loop.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// A value as a function of an int8 tensor of the same shape.
struct Tabulated {
  Value argument;
  Tensor table;  // the value for each of the argument's 256
};

bool is_quantized_int8(Value value) {
  return value.dtype() == DType::i8 && value.type().is_quantized() && !value.quant().per_axis();
}

class Tabulator {
 public:
  explicit Tabulator(const Graph& graph) : functions_(graph.value_count()) {}

  /// The result of `node` as a function, if it is one. Nodes must come in order.
  const std::optional<Tabulated>& visit(const Node& node) {
    std::optional<Tabulated>& function = functions_[node.output().id()];
    if ((!has_reach(node.op, Reach::element) && !has_reach(node.op, Reach::broadcast)) ||
        node.output().quant().per_axis())
      return function;
    function = tabulated(node);
    return function;
  }

 private:
  [[nodiscard]] std::optional<Tabulated> function_of(Value value) const {
    if (functions_[value.id()]) return functions_[value.id()];
    if (!is_quantized_int8(value)) return std::nullopt;
    return Tabulated{value, all_values(value.type().element())};
  }

  [[nodiscard]] std::optional<Tabulated> tabulated(const Node& node) const {
    Value argument;
    std::vector<Tensor> tables;
    for (const Value input : node.inputs) {
      if (is_any<ops::Lookup>(node.op) && !tables.empty()) {
        tables.push_back(*input.constant());
      } else if (const std::optional<double> stored = uniform_value(input); stored && !input.quant().per_axis()) {
        tables.push_back(Tensor::filled(input.type().with_shape({}), *stored));
      } else {
        const std::optional<Tabulated> function = input.constant() == nullptr ? function_of(input) : std::nullopt;
        if (!function || (argument && argument != function->argument)) return std::nullopt;
        argument = function->argument;
        tables.push_back(function->table);
      }
    }
    if (!argument || argument.shape() != node.output().shape()) return std::nullopt;
    try {
      return Tabulated{argument, evaluate_on(node, tables, {256})};
    } catch (const Diagnostic&) {
      return std::nullopt;  // not defined for every int8, as a division or a root may be
    }
  }

  std::vector<std::optional<Tabulated>> functions_;  // by value id
};

/// A clamp alone is as fast as a table, and smaller.
bool is_worth_a_table(const Node& node, const Tabulated& function) {
  const bool lone_clamp = is_any<ops::Clamp>(node.op) && node.inputs[0] == function.argument &&
                          function.argument.type() == node.output().type();
  return is_quantized_int8(node.output()) && !lone_clamp;
}

}  // namespace

Graph tabulate_functions(const Graph& graph) {
  Tabulator tabulator(graph);
  Rewriter rewriter(graph);
  Builder& b = rewriter.builder();
  rewriter.copy_inputs();
  rewriter.copy_states();
  for (const Node* node : graph.nodes()) {
    b.set_origin(node->origin);
    const std::optional<Tabulated>& function = tabulator.visit(*node);
    if (function && is_worth_a_table(*node, *function)) {
      const Value x = rewriter[function->argument];
      const bool identity = function->table == all_values(x.type().element());
      rewriter.bind(node->output(), identity ? x : b.add(ops::Lookup{}, {x, b.constant(function->table)}));
    } else if (const Loop* loop = node->op.as<Loop>()) {
      rewriter.bind(node->outputs, b.add_many(loop->with_body(tabulate_functions(loop->body)), rewriter[node->inputs]));
    } else {
      rewriter.copy(*node);
    }
  }
  rewriter.copy_outputs();
  rewriter.copy_state_updates();
  return b.finish();
}

}  // namespace firn::passes
