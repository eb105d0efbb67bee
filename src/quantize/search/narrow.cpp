#include "quantize/search/narrow.h"

#include <algorithm>
#include <numeric>

#include "quantize/lowering/trace.h"
#include "quantize/search/probe.h"
#include "quantize/weights/weights.h"

namespace firn::quantize {
namespace {

struct Narrowing {
  size_t place = 0;
  int64_t weights = 0;
  double harm = 0;
};

std::vector<Narrowing> narrowable_layers(const std::vector<Place>& places, const Candidate& start) {
  constexpr int64_t kFewestWeights = 128;  // to pay for the code that unpacks them
  std::vector<Narrowing> layers;
  for (size_t i = 0; i < start.precisions.size(); ++i) {
    const Node* node = places[i].layer();
    if (node == nullptr || !takes_int4(*node) || start.precisions[i].reason == Reason::pinned) continue;
    const Type& weights = node->inputs[1].type();
    const bool is_int8 = start.trial.layers[i] && start.trial.layers[i]->precision == Precision::int8;
    if (is_int8 && weights.quant.empty() && weights.count() >= kFewestWeights) layers.push_back({i, weights.count()});
  }
  return layers;
}

/// How much fitting wins back differs much between layers, so they are fitted for this; but not inside loops.
void measure_harm(const Examiner& examiner, std::vector<Narrowing>& layers) {
  const Calibration& calibration = examiner.first_fold().calibration;
  const Graph& graph = calibration.graph();
  const Examples& examples = calibration.statistics().examples;
  const int threads = calibration.options().threads;
  Trace trace(examples.size(), examples.size(), threads);
  Values entries = values_of(graph.inputs());
  for (const State& state : graph.states()) entries.push_back(state.current);
  for (size_t k = 0; k < entries.size(); ++k) {
    Batch batch;
    for (const std::vector<Tensor>& example : examples) batch.push_back(example[k]);
    trace.set(entries[k], std::move(batch));
  }
  const Plan plan = calibration.plan(Precisions(calibration.places().size()));
  const Prober prober(examiner, layers.size());
  for (Narrowing& layer : layers) {
    const Node& node = *calibration.places()[layer.place].layer();
    const bool is_outside_loops = std::ranges::count(graph.nodes(), &node) > 0;
    const Batch inputs = is_outside_loops ? trace.of(node.inputs[0]) : Batch();
    if (is_outside_loops) trace.keep_only({node.inputs[0]});
    const Excess excess = prober.measure(node, rounded_weights(node, plan, 4, inputs, threads));
    layer.harm = std::accumulate(excess.begin(), excess.end(), 0.0);
  }
}

}  // namespace

Precisions narrow(const Examiner& examiner, const Candidate& start,
                  const std::function<bool(const Precisions&)>& fits) {
  std::vector<Narrowing> layers = narrowable_layers(examiner.first_fold().calibration.places(), start);
  const auto narrowed = [&](std::span<const Narrowing> chosen) {
    Precisions precisions = start.precisions;
    for (const Narrowing& layer : chosen) precisions[layer.place] = {Precision::int4, Reason::flash};
    return precisions;
  };
  if (layers.empty() || !fits(narrowed(layers))) return narrowed(layers);

  measure_harm(examiner, layers);
  std::ranges::stable_sort(layers, {},
                           [](const Narrowing& layer) { return layer.harm / static_cast<double>(layer.weights); });
  size_t too_few = 0;
  size_t enough = layers.size();
  while (too_few + 1 < enough) {
    const size_t middle = (too_few + enough) / 2;
    (fits(narrowed(std::span(layers).first(middle))) ? enough : too_few) = middle;
  }
  layers.resize(enough);

  // The last layer may have saved more than was needed. Others, the most harmed first, can then have their bits back.
  constexpr int kMostTrials = 4;
  int64_t too_large = layers.back().weights;
  std::ranges::stable_sort(layers, std::greater(), &Narrowing::harm);
  int trials = 0;
  for (auto layer = layers.begin(); layer != layers.end() && trials < kMostTrials;) {
    std::vector<Narrowing> fewer = layers;
    fewer.erase(fewer.begin() + (layer - layers.begin()));
    if (layer->weights < too_large && (++trials, fits(narrowed(fewer)))) {
      layer = layers.erase(layer);
    } else {
      too_large = std::min(too_large, layer++->weights);
    }
  }
  return narrowed(layers);
}

}  // namespace firn::quantize
