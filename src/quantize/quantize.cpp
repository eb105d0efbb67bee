#include "quantize/quantize.h"

#include "ops/convert.h"
#include "quantize/advice.h"
#include "quantize/lowering/lower.h"
#include "quantize/prepare.h"
#include "quantize/roles.h"

namespace firn::quantize {

Graph integerize(const Graph& graph, Diagnostics& diagnostics) {
  bool has_conversions = false;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) has_conversions = has_conversions || node->op.as<ops::Convert>() != nullptr;
  });
  if (!has_conversions) return graph;
  const Graph prepared = prefer_integer_friendly(graph);
  Graph integer = lower(prepared, plan_from_model(prepared), {}, {}, diagnostics).graph;
  review_float_layers(integer, diagnostics);
  return integer;
}

Result quantize(const Graph& graph, const data::Samples& calibration, const Options& options,
                Diagnostics& diagnostics) {
  check_layer_names(graph, options);
  Graph prepared = prefer_integer_friendly(graph);
  prepared = balance_concatenations(prepared, calibration, options);
  if (options.float_io) prepared = standardize_outputs(prepared, calibration, options);
  prepared = equalize(prepared, calibration, options);
  const Statistics statistics = calibrate(prepared, calibration, options);
  review_calibration(prepared, statistics, calibration.count(), diagnostics);
  const Plan plan = plan_from_statistics(prepared, statistics, options, diagnostics);
  Lowered lowered = lower(prepared, plan, statistics.examples, options, diagnostics);

  Report report{calibration.count(), std::move(lowered.layers), std::move(lowered.outputs)};
  // The error that builds up in a state shows only when the steps are run in order.
  if (!graph.states().empty()) report.outputs = validate(graph, lowered.graph, calibration, {}, options).outputs;
  review_types(lowered.graph, options, diagnostics);
  review_errors(prepared, report, options, diagnostics);
  return {std::move(lowered.graph), std::move(report)};
}

}  // namespace firn::quantize
