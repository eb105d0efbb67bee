#include "quantize/analysis/plan.h"

#include "ops/convert.h"
#include "ops/unary.h"
#include "quantize/analysis/waveforms.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

/// The grid to which `reader` takes its operand, at once or after steps that commute with rounding.
std::optional<Element> grid_after(const Node& reader, const ValueMap<Element>& pinned) {
  if (const auto* convert = reader.op.as<ops::Convert>()) {
    return is_activation_grid(convert->to) ? std::optional(made_signed(convert->to)) : std::nullopt;
  }
  const Element* later = find_entry(pinned, reader.output());
  const bool commutes = selects_elements(reader) || reader.op.as<ops::Clamp>() != nullptr;
  return later != nullptr && commutes ? std::optional(*later) : std::nullopt;
}

void pin_value(const Graph& graph, Value value, ValueMap<Element>& pinned) {
  if (!is_float_activation(value) || graph.is_result(value)) return;
  std::optional<Element> common;
  for (const Node* reader : graph.readers(value)) {
    const std::optional<Element> grid = grid_after(*reader, pinned);
    if (!grid || (common && common != grid)) return;
    common = grid;
  }
  if (common) pinned[value] = *common;
}

}  // namespace

std::optional<Element> Plan::grid(Value value, DType dtype) const {
  const Element* own = find_entry(pinned, value);
  if (own != nullptr && own->dtype == dtype) return *own;
  const Range* range = find_entry(ranges, value);
  if (range == nullptr || dtype == DType::f32) return std::nullopt;
  constexpr float kHalfAndMore = 0.625F;  // of the twofold room in an int16 grid, which leaves a quarter
  const Interval covered =
      dtype == DType::i16 ? range->chosen.with(kHalfAndMore * range->whole.magnitude()) : range->chosen;
  Element grid = grid_for(covered, dtype);
  if (range->needs_short_scale) grid.quant.scales[0] = short_scale(grid.quant.scale());
  return grid;
}

Precision Plan::precision(Value value) const {
  Precision least = Precision::int8;
  for (const Precision* asked : {find_entry(demands, value), find_entry(choices, value)}) {
    if (asked != nullptr) least = std::max(least, *asked);
  }
  return least;
}

Interval Plan::needed_of_constant(const Node& node, DType dtype) const {
  if (!calibrated || !is_binary(&node, ops::Binary::Kind::add)) return Interval::everything();
  // A mask's -1e9 need only be low enough to take the sum off its grid.
  const Interval sum = span_of(*grid(node.output(), dtype));
  const Interval other = span_of(*grid(node.inputs[node.inputs[0].constant() != nullptr ? 1 : 0], dtype));
  return {sum.low - other.high, sum.high - other.low};
}

bool Plan::chooses(Value value, Precision precision) const {
  const Precision* chosen = find_entry(choices, value);
  return chosen != nullptr && *chosen == precision;
}

Plan plan_from_model(const Graph& graph) {
  Plan plan{.chains = find_chains(graph)};
  for_each_graph(graph, [&](const Graph& part) {
    for (size_t i = part.nodes().size(); i-- > 0;) pin_value(part, part.nodes()[i]->output(), plan.pinned);
    for (const Port& input : part.inputs()) pin_value(part, input.value, plan.pinned);
  });
  return plan;
}

Plan plan_from_statistics(const Graph& graph, const Statistics& statistics, const Precisions& precisions) {
  Plan plan = plan_from_model(graph);
  plan.calibrated = true;
  const std::vector<Place> places = places_of(graph);
  for (size_t i = 0; i < places.size(); ++i) {
    const auto [precision, reason, one_scale] = precisions[i];
    if (one_scale) plan.one_scale.insert(places[i].value);
    if (places[i].kind == Place::Kind::input) plan.inputs.push_back(precision);
    if (places[i].kind == Place::Kind::output) plan.outputs.push_back(precision);
    if (places[i].kind == Place::Kind::layer && reason != Reason::none) plan.choices[places[i].value] = precision;
  }
  plan.ranges = choose_ranges(graph, statistics, plan);
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const Value input = graph.inputs()[i].value;
    if (plan.inputs[i] != Precision::int16 || !is_waveform(graph, input)) continue;
    if (const auto grid = pcm_grid(statistics.values.at(input).extremes())) plan.pinned.try_emplace(input, *grid);
  }
  plan.demands = find_demands(graph, statistics, plan.chains);
  return plan;
}

}  // namespace firn::quantize
