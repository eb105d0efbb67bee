#include "quantize/prepare/exact_sums.h"

#include <cmath>

#include "ir/rewrite.h"
#include "ops/product.h"
#include "ops/trained_rounding.h"
#include "quantize/analysis/plan.h"
#include "quantize/graphs.h"
#include "quantize/grid.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

Interval before_clamp(Interval after, float low, float high) {
  const Interval bounds{low, high};
  return {bounds.clamp(after.low), bounds.clamp(after.high)};
}

Interval before_activation(const Node& node, Interval after) {
  const auto [low, high] = ops::real_bounds(fused_activation(node));
  return before_clamp(after, low, high);
}

/// Where the node's operands may saturate, if its result may outside `after`.
Interval before_node(const Node& node, Interval after) {
  if (const auto* convert = node.op.as<ops::Convert>())
    return is_activation_grid(convert->to) ? span_of(convert->to) : Interval::everything();
  if (const auto* clamp = node.op.as<ops::Clamp>()) return before_clamp(after, clamp->low, clamp->high);
  after = before_activation(node, after);
  if (selects_elements(node)) return after;
  if (const auto* unary = node.op.as<ops::Unary>()) {
    using enum ops::Unary::Kind;
    if (unary->kind == round || unary->kind == floor) return {std::floor(after.low), std::ceil(after.high)};
    if (unary->kind == leaky_relu && unary->alpha > 0) {
      const auto inverse = [&](float y) { return y < 0 ? y / unary->alpha : y; };
      return {inverse(after.low), inverse(after.high)};
    }
  }
  const Tensor* right = node.op.as<ops::Binary>() != nullptr ? node.inputs[1].constant() : nullptr;
  if (right == nullptr || right->count() != 1) return Interval::everything();
  const float y = right->to_floats()[0];
  if (!std::isfinite(y)) return Interval::everything();
  if (is_binary(&node, ops::Binary::Kind::add)) return {after.low - y, after.high - y};
  if (is_binary(&node, ops::Binary::Kind::mul) && y > 0) return {after.low / y, after.high / y};
  return Interval::everything();
}

/// For each node's result, the interval beyond which no reader tells its values apart.
ValueMap<Interval> find_distinct_values(const Graph& graph) {
  ValueMap<Interval> distinct;
  for_each_graph(graph, [&](const Graph& part) {
    for (size_t i = part.nodes().size(); i-- > 0;) {
      const Node& node = *part.nodes()[i];
      Interval& after = distinct[node.output()];
      if (part.is_result(node.output()) || after.empty()) after = Interval::everything();
      const Interval before = before_node(node, after);
      for (const Value input : node.inputs) distinct[input] = distinct[input].hull(before);
    }
  });
  return distinct;
}

/// The scale of the 8-bit tensor whose elements `x` holds, or 0.
float scale_behind(Value x) {
  while (x.producer() != nullptr && only_moves(*x.producer())) x = x.producer()->inputs[0];
  if (x.made_by<ops::Convert>() == nullptr) return 0;
  const Element stored = x.producer()->inputs[0].type().element();
  return is_activation_grid(stored) && size_of(stored.dtype) == 1 ? stored.quant.scale() : 0;
}

/// The power of two of which all the layer's sums are multiples, and small enough ones for any kernel; or 0.
float unit_of_sums(const Node& node) {
  constexpr double kMostUnits = 0x1p24;
  const float input = scale_behind(node.inputs[0]);
  const Quant& grid = node.inputs[1].quant();
  if (grid.empty() || !ops::is_power_of_two(input) || !std::ranges::all_of(grid.scales, ops::is_power_of_two)) return 0;
  const std::optional<ops::Product> layer = ops::Product::of(node);
  if (!layer || layer->weight_bits() > 8) return 0;
  const float unit = input * std::ranges::min(grid.scales);
  const std::vector<float> biases = layer->bias.to_floats();
  for (int64_t channel = 0; channel < layer->output_channels; ++channel) {
    const double own = double{input} * grid.scale(channel);
    double greatest = std::abs(biases[channel]) / own;
    if (greatest != std::floor(greatest)) return 0;
    for (int64_t index = 0; index < layer->depth(); ++index)
      greatest += static_cast<double>(UINT8_MAX * std::abs(layer->weight(channel, index)));
    if (greatest * own > kMostUnits * unit) return 0;
  }
  return unit;
}

std::optional<Element> grid_of_sums(const Node& node, Interval distinct) {
  if (!std::isfinite(distinct.width())) return std::nullopt;
  const float unit = unit_of_sums(node);
  if (!std::isnormal(unit)) return std::nullopt;
  const float least = std::floor(distinct.with(0).low / unit);
  if (std::ceil(distinct.with(0).high / unit) - least > UINT8_MAX) return std::nullopt;
  return Element{DType::i8, Quant::uniform(unit, INT8_MIN - static_cast<int32_t>(least))};
}

}  // namespace

Graph hold_exact_sums(const Graph& graph) {
  const ValueMap<Element> pinned = plan_from_model(graph).pinned;
  const ValueMap<Interval> distinct = find_distinct_values(graph);
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    const Value sums = node.output();
    if (!is_weighted(node) || !sums.type().is_float() || pinned.contains(sums)) return std::nullopt;
    const std::optional<Element> grid = grid_of_sums(node, before_activation(node, distinct.at(sums)));
    if (!grid) return std::nullopt;
    return Values{ops::fake_quantize(rewriter.builder(), rewriter.copy(node).front(), *grid)};
  });
}

}  // namespace firn::quantize
