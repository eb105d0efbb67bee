#include "quantize/search/examiner.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "ops/convert.h"
#include "quantize/parallel.h"

namespace firn::quantize {
namespace {

data::Samples subset_of(const data::Samples& samples, std::vector<int64_t> indices) {
  const auto count = std::ssize(indices);
  return {count, [samples, indices = std::move(indices)](int64_t i) { return samples.at(indices[i]); }};
}

/// Data often comes sorted by class, or takes the classes in turn, so a fold's share is drawn at random. The steps
/// of a model with state stay in order.
std::vector<int64_t> drawing_order(const Graph& graph, int64_t count) {
  constexpr int64_t kMostDrawn = 800;
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random;  // the standard fixes its sequence, but not that of std::shuffle
  for (int64_t i = count - 1; i > 0 && graph.states().empty(); --i) {
    std::swap(order[i], order[static_cast<int64_t>(random()) % (i + 1)]);
  }
  order.resize(std::min(count, kMostDrawn));
  return order;
}

/// Each trial runs a loop's every step on every example, and its layers learn from all those steps.
int64_t examples_for_trials(const Graph& graph) {
  constexpr int64_t kSteps = 512;
  constexpr int64_t kFewest = 24;
  return std::clamp(kSteps / std::ranges::max(places_of(graph), {}, &Place::repeats).repeats, kFewest, kMostExamples);
}

Examiner::Fold make_fold(const Graph& graph, const data::Samples& fitting, const data::Samples& tests,
                         const Options& options) {
  constexpr int64_t kMostHeldOut = 16;
  Calibration calibration(graph, fitting, options, examples_for_trials(graph));
  Examples examples = take_examples(calibration.graph(), tests, kMostHeldOut, options);
  return {std::move(calibration), tests, std::move(examples)};
}

std::vector<Examiner::Fold> held_out_folds(const Graph& graph, const data::Samples& samples, const Options& options) {
  constexpr int64_t kFolds = 4;
  constexpr int64_t kFewestTests = 48;
  constexpr int64_t kMostTests = 200;
  constexpr int64_t kWorkForTests = 50'000'000;
  const int64_t wanted = std::clamp(kWorkForTests / evaluation_work(graph), kFewestTests, kMostTests);
  const std::vector<int64_t> order = drawing_order(graph, samples.count());
  const int64_t parts = std::min(kFolds, std::ssize(order));
  std::vector<Examiner::Fold> folds;
  for (int64_t part = 0; part < parts && part * std::ssize(order) / parts < wanted; ++part) {
    // From the end, since the first steps of a model with state are the least typical.
    const auto end = order.end() - part * std::ssize(order) / parts;
    const auto first = order.end() - (part + 1) * std::ssize(order) / parts;
    std::vector<int64_t> fitting(order.begin(), first);
    fitting.insert(fitting.end(), end, order.end());
    folds.push_back(make_fold(graph, subset_of(samples, fitting), subset_of(samples, {first, end}), options));
  }
  return folds;
}

std::vector<Examiner::Fold> make_folds(const Graph& graph, const data::Samples& samples, bool holds_out,
                                       const Options& options) {
  if (holds_out) return held_out_folds(graph, samples, options);
  std::vector<Examiner::Fold> folds;
  folds.push_back(make_fold(graph, samples, samples, options));
  return folds;
}

void append_outputs(const Graph& graph, const Examiner::Fold& fold, Outputs& outputs) {
  const Outputs more = run_samples(graph, fold.tests, fold.tests.count(), fold.calibration.options().threads);
  outputs.insert(outputs.end(), more.begin(), more.end());
}

Outputs float_outputs(const Graph& graph, const std::vector<Examiner::Fold>& folds) {
  Outputs outputs;
  for (const Examiner::Fold& fold : folds) append_outputs(graph, fold, outputs);
  return outputs;
}

}  // namespace

int64_t evaluation_work(const Graph& graph) {
  constexpr int64_t kPerNode = 4000;
  constexpr int64_t kPerElement = 16;
  int64_t work = 1 + graph.macs();
  for (const Place& place : places_of(graph))
    work += place.repeats * (kPerNode + kPerElement * place.value.type().count());
  return work;
}

Outputs run_samples(const Graph& graph, const data::Samples& samples, int64_t count, int threads) {
  const bool stateful = !graph.states().empty();
  Interpreter in_sequence(graph);
  Outputs outputs(count);
  parallel_for(count, stateful ? 1 : threads, [&](int64_t i) {
    std::vector<Tensor> inputs = samples.at(i);
    for (size_t k = 0; k < inputs.size(); ++k) {
      const Element element = graph.inputs()[k].value.type().element();
      if (element != inputs[k].type().element()) inputs[k] = ops::converted(inputs[k], element);
    }
    outputs[i] = stateful ? in_sequence.run(inputs) : evaluate(graph, inputs);
  });
  return outputs;
}

Examiner::Examiner(const Graph& prepared, const data::Samples& samples, bool holds_out, const Options& options)
    : model_(with_taps(prepared)),
      folds_(make_folds(model_.graph, samples, holds_out, options)),
      exact_(float_outputs(model_.graph, folds_)),
      goal_(model_, exact_, options.min_sqnr_db > 0 ? options.min_sqnr_db : std::nullopt) {}

Candidate Examiner::run(const Precisions& precisions) const {
  Trial trial;
  trial.layers.resize(precisions.size());
  for (const Fold& fold : folds_) {
    const Lowered lowered = fold.calibration.quantize(precisions, fold.examples);
    append_outputs(lowered.graph, fold, trial.outputs);
    for (size_t i = 0; i < precisions.size(); ++i) {
      const Place& place = fold.calibration.places()[i];
      const Outcome* outcome = place.layer() != nullptr ? find_entry(lowered.layers, place.value) : nullptr;
      if (outcome == nullptr) continue;
      if (trial.layers[i]) {
        trial.layers[i]->noise += outcome->noise;
      } else {
        trial.layers[i] = *outcome;
      }
    }
  }
  trial.excess = goal_.measure(exact_, trial.outputs);
  trial.is_accurate = goal_.is_met(exact_, trial.outputs);
  return {precisions, std::move(trial)};
}

}  // namespace firn::quantize
