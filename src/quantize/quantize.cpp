#include "quantize/quantize.h"

#include "ops/convert.h"
#include "quantize/advice.h"
#include "quantize/graphs.h"
#include "quantize/lowering/lower.h"
#include "quantize/nodes.h"
#include "quantize/prepare.h"
#include "quantize/prepare/exact_sums.h"
#include "quantize/search/pins.h"
#include "quantize/search/search.h"
#include "support/text.h"

namespace firn::quantize {

Graph integerize(const Graph& graph, Diagnostics& diagnostics) {
  bool has_conversions = false;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) has_conversions = has_conversions || node->op.as<ops::Convert>() != nullptr;
  });
  if (!has_conversions) return graph;
  const Graph prepared = hold_exact_sums(prefer_integer_friendly(graph));
  Lowered lowered = lower(prepared, plan_from_model(prepared), {}, {});
  review_regridded(lowered.regridded, diagnostics);
  review_float_layers(lowered.graph, diagnostics);
  return std::move(lowered.graph);
}

Result quantize(const Graph& graph, const data::Samples& calibration, const Options& options,
                Diagnostics& diagnostics) {
  Graph prepared = prefer_integer_friendly(graph);
  check_pins(prepared, options);
  prepared = balance_concatenations(prepared, calibration, options);
  if (options.io == Precision::float32) prepared = standardize_rows(prepared, calibration, options).value_or(prepared);
  Search search(prepared, calibration, options);
  review_calibration(search.calibration().graph(), search.calibration().statistics(), calibration.count(), diagnostics);

  // Arithmetic at the edges is often cheaper than a wide first or last layer.
  std::optional<Search> other;
  if (const auto even = search.fell_short() ? standardize_edges(prepared, calibration, options) : std::nullopt) {
    other.emplace(*even, calibration, options);
  }
  Search& chosen = other && other->is_better_than(search) ? *other : search;
  Result result = chosen.finish(diagnostics);

  review_types(result.report, diagnostics);
  if (const std::string widened = list_choices(result.report, Reason::accuracy); !widened.empty()) {
    diagnostics.add(remark("widened", "widened {}", widened)
                        .note("otherwise " + search.shortcoming())
                        .note(fmt::format("the model then takes about {} cycles, not {}", with_commas(chosen.cycles()),
                                          with_commas(search.first_cycles()))));
  }
  return result;
}

}  // namespace firn::quantize
