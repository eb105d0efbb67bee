#include "quantize/calibration.h"

#include "quantize/prepare.h"

namespace firn::quantize {
namespace {

/// Should equalizing make two layers the same, they would merge, and precisions would no longer fit.
Graph equalized_in_place(const Graph& graph, const data::Samples& samples, const Options& options) {
  Graph equalized = equalize(graph, samples, options);
  if (places_of(equalized).size() != places_of(graph).size()) return graph;
  return equalized;
}

}  // namespace

Calibration::Calibration(const Graph& prepared, const data::Samples& samples, const Options& options,
                         int64_t most_examples)
    : graph_(equalized_in_place(prepared, samples, options)),
      places_(places_of(graph_)),
      statistics_(calibrate(graph_, samples, most_examples, options)),
      options_(&options) {}

Plan Calibration::plan(Precisions precisions) const {
  precisions.resize(places_.size(), {Precision::float32});
  return plan_from_statistics(graph_, statistics_, precisions);
}

Lowered Calibration::quantize(const Precisions& precisions, const Examples& held_out) const {
  return lower(graph_, plan(precisions), {statistics_.examples, held_out}, *options_);
}

Lowered Calibration::sketch(const Precisions& precisions) const {
  return lower(graph_, plan(precisions), {.counts_cycles = true}, *options_);
}

}  // namespace firn::quantize
