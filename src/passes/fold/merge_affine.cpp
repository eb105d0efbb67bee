// (x - mean) / deviation * gamma + beta -> x * s + t, where no layer could take the chain in.
#include <algorithm>

#include "passes/fold/affine.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

/// Whether the last bit of an input can change the result by a whole step.
bool is_discontinuous(const Node* node) {
  if (const auto* unary = node->op.as<ops::Unary>())
    return unary->kind >= UnaryKind::sign && unary->kind <= UnaryKind::round;
  if (const auto* binary = node->op.as<ops::Binary>()) {
    return binary->is_predicate() || binary->kind == BinaryKind::floor_div || binary->kind == BinaryKind::floor_mod;
  }
  return is_any<ops::Cast, ops::Convert>(node->op);
}

Tensor channel_constant(const std::vector<double>& values) {
  return Tensor::from_floats(values.size() == 1 ? Shape{} : Shape{std::ssize(values)}, {values.begin(), values.end()});
}

Replacement merge_chain(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.source();
  if (!is_any<ops::Binary>(node.op)) return std::nullopt;
  const Node* next = graph.sole_reader(node.output());
  if (next != nullptr && activation_of(next->op) == ops::Activation::none && as_affine(*next)) return std::nullopt;
  const std::optional<Affine> chain = affine_chain(graph, node.output());
  if (!chain || chain->largest_shift() > kLargestMovableShift) return std::nullopt;
  if (std::ranges::any_of(graph.readers(node.output()), is_discontinuous)) return std::nullopt;

  const bool scales = std::ranges::any_of(chain->scales, [](double scale) { return scale != 1; });
  const int steps = (scales ? 1 : 0) + (chain->has_shift() ? 1 : 0);
  const Tensor factors = channel_constant(chain->scales);
  if (steps >= chain->steps || !all_finite(factors)) return std::nullopt;

  Builder& b = rewriter.builder();
  Value x = rewriter[chain->input];
  if (scales) x = ops::mul(b, x, b.constant(factors));
  if (chain->has_shift()) x = ops::add(b, x, b.constant(channel_constant(chain->shifts)));
  return replace_with(x);
}

}  // namespace

Graph merge_affine(const Graph& graph) { return rewrite(graph, merge_chain); }

}  // namespace firn::passes
