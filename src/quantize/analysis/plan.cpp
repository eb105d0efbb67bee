#include "quantize/analysis/plan.h"

#include "ops/convert.h"
#include "ops/unary.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/roles.h"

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
  if (range == nullptr) return std::nullopt;
  Element grid = grid_for(range->chosen, dtype);
  if (range->needs_short_scale) grid.quant.scales[0] = short_scale(grid.quant.scale());
  return grid;
}

Precision Plan::precision(Value value) const {
  const Precision* least = find_entry(precisions, value);
  return least != nullptr ? *least : Precision::int8;
}

Plan plan_from_model(const Graph& graph) {
  Plan plan{.chains = find_chains(graph)};
  for_each_graph(graph, [&](const Graph& part) {
    for (size_t i = part.nodes().size(); i-- > 0;) pin_value(part, part.nodes()[i]->output(), plan.pinned);
    for (const Port& input : part.inputs()) pin_value(part, input.value, plan.pinned);
  });
  return plan;
}

Plan plan_from_statistics(const Graph& graph, const Statistics& statistics, const Options& options,
                          Diagnostics& diagnostics) {
  Plan plan = plan_from_model(graph);
  plan.calibrated = true;
  if (options.float_io) plan.float_outputs = float_output_values(graph, statistics);
  plan.ranges = choose_ranges(graph, statistics, plan, diagnostics);
  plan.precisions = choose_precisions(graph, statistics, plan.chains, options);
  return plan;
}

}  // namespace firn::quantize
