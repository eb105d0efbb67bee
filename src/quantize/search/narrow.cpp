#include "quantize/search/narrow.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "quantize/lowering/trace.h"
#include "quantize/search/probe.h"
#include "quantize/weights/weights.h"

namespace firn::quantize {
namespace {

/// One of the two ways to make a layer smaller. In a layer with few weights for each channel, such as a depthwise
/// one, the channels' multipliers take as much room as half of the weights' bits.
struct Saving {
  enum class Kind : uint8_t { bits, scales };

  size_t place = 0;
  Kind kind = Kind::bits;
  int64_t bytes = 0;
  double harm = 0;  // for a layer's second saving, on top of the first

  [[nodiscard]] double rate() const { return harm / static_cast<double>(bytes); }
};
using LayerSavings = std::array<Saving, 2>;

std::vector<LayerSavings> possible_savings(const std::vector<Place>& places, const Candidate& start) {
  constexpr int64_t kMultiplierBytes = 5;
  std::vector<LayerSavings> layers;
  for (size_t i = 0; i < start.precisions.size(); ++i) {
    const Node* node = places[i].layer();
    if (node == nullptr || !takes_int4(*node) || start.precisions[i].reason == Reason::pinned) continue;
    const Type& weights = node->inputs[1].type();
    const bool is_int8 = start.trial.layers[i] && start.trial.layers[i]->precision == Precision::int8;
    if (!is_int8 || !weights.quant.empty() || weights.count() < 2) continue;
    layers.push_back({Saving{i, Saving::Kind::bits, weights.count() / 2},
                      Saving{i, Saving::Kind::scales, kMultiplierBytes * node->output().size(-1)}});
  }
  return layers;
}

Trace trace_of_examples(const Calibration& calibration) {
  const Examples& examples = calibration.statistics().examples;
  Trace trace(examples.size(), examples.size(), calibration.options().threads);
  Values entries = values_of(calibration.graph().inputs());
  for (const State& state : calibration.graph().states()) entries.push_back(state.current);
  for (size_t k = 0; k < entries.size(); ++k) {
    Batch batch;
    for (const std::vector<Tensor>& example : examples) batch.push_back(example[k]);
    trace.set(entries[k], std::move(batch));
  }
  return trace;
}

/// All savings, the least harmful for each byte first. How much fitting wins back differs much between layers, so they
/// are fitted for this; but not inside loops.
std::vector<Saving> by_rising_harm(const Examiner& examiner, const std::vector<LayerSavings>& layers) {
  const Calibration& calibration = examiner.first_fold().calibration;
  Trace trace = trace_of_examples(calibration);
  const Plan plan = calibration.plan(Precisions(calibration.places().size()));
  constexpr int64_t kWork = 8'000'000'000;
  const Prober prober(examiner, 3 * layers.size(), kWork);
  std::vector<Saving> savings;
  for (auto [first, second] : layers) {
    const Node& node = *calibration.places()[first.place].layer();
    const bool is_outside_loops = std::ranges::count(calibration.graph().nodes(), &node) > 0;
    const Batch inputs = is_outside_loops ? trace.of(node.inputs[0]) : Batch();
    if (is_outside_loops) trace.keep_only({node.inputs[0]});
    const auto harm_of = [&](WeightFormat format) {
      const Excess excess =
          prober.measure(node, rounded_weights(node, plan, format, inputs, calibration.options().threads));
      return std::accumulate(excess.begin(), excess.end(), 0.0);
    };
    first.harm = harm_of({.bits = 4});
    second.harm = harm_of({.one_scale = true});
    if (second.rate() < first.rate()) std::swap(first, second);
    second.harm = std::max(second.harm, harm_of({.bits = 4, .one_scale = true}) - first.harm);
    savings.insert(savings.end(), {first, second});
  }
  std::ranges::stable_sort(savings, {}, &Saving::rate);
  return savings;
}

Precisions with_savings(Precisions precisions, std::span<const Saving> savings) {
  for (const Saving& saving : savings) {
    Choice& choice = precisions[saving.place];
    choice.reason = Reason::flash;
    if (saving.kind == Saving::Kind::bits) choice.precision = Precision::int4;
    if (saving.kind == Saving::Kind::scales) choice.one_scale = true;
  }
  return precisions;
}

using SavingsTest = std::function<bool(std::span<const Saving>)>;

void keep_shortest_prefix(std::vector<Saving>& savings, const SavingsTest& are_enough) {
  size_t too_few = 0;
  size_t enough = savings.size();
  while (too_few + 1 < enough) {
    const size_t middle = (too_few + enough) / 2;
    (are_enough(std::span(savings).first(middle)) ? enough : too_few) = middle;
  }
  savings.resize(enough);
}

/// The last saving may have been more than was needed. Others, the most harmful first, can then be undone.
void undo_needless(std::vector<Saving>& savings, const SavingsTest& are_enough) {
  constexpr int kMostTrials = 6;
  int64_t too_large = savings.back().bytes;
  std::ranges::stable_sort(savings, std::greater(), &Saving::harm);
  int trials = 0;
  for (std::ptrdiff_t i = 0; i < std::ssize(savings) && trials < kMostTrials; ++i) {
    if (savings[i].bytes >= too_large) continue;
    std::vector<Saving> fewer = savings;
    fewer.erase(fewer.begin() + i);
    ++trials;
    if (are_enough(fewer)) {
      savings = std::move(fewer);
      --i;
    } else {
      too_large = savings[i].bytes;
    }
  }
}

}  // namespace

Precisions narrow(const Examiner& examiner, const Candidate& start,
                  const std::function<bool(const Precisions&)>& fits) {
  const std::vector<LayerSavings> layers = possible_savings(examiner.first_fold().calibration.places(), start);
  const SavingsTest are_enough = [&](std::span<const Saving> savings) {
    return fits(with_savings(start.precisions, savings));
  };
  std::vector<Saving> savings;
  for (const LayerSavings& layer : layers) savings.insert(savings.end(), layer.begin(), layer.end());
  if (!savings.empty() && are_enough(savings)) {
    savings = by_rising_harm(examiner, layers);
    keep_shortest_prefix(savings, are_enough);
    undo_needless(savings, are_enough);
  }
  return with_savings(start.precisions, savings);
}

}  // namespace firn::quantize
