#include "quantize/search/steps.h"

#include <algorithm>
#include <numeric>

#include "ir/builder.h"
#include "ops/convert.h"
#include "quantize/cycles.h"
#include "quantize/nodes.h"
#include "quantize/search/probe.h"

namespace firn::quantize {
namespace {

size_t width_index(Precision precision) { return static_cast<size_t>(std::max(precision, Precision::int8)) - 1; }

double conversion_cycles(Precision wide, const Device& device) {
  constexpr int64_t kCount = 256;
  Builder builder;
  const Value narrow = builder.input("", Type{DType::i8, {kCount}, Quant::uniform(1, 0)});
  const Element to{dtype_of(wide), wide == Precision::float32 ? Quant{} : Quant::uniform(0.01F, 0)};
  return static_cast<double>(cycles_of(*builder.add(ops::Convert{to}, {narrow}).producer(), device)) / kCount;
}

/// How far the noise is above `aim`, summed over the quantities.
double shortfall(const Excess& noise, const Excess& aim) {
  double sum = 0;
  for (size_t q = 0; q < aim.size(); ++q) sum += std::max(noise[q] / aim[q] - 1, 0.0);
  return sum;
}

}  // namespace

StepModel::StepModel(const Examiner& examiner, const Candidate& start)
    : examiner_(examiner),
      calibration_(examiner.first_fold().calibration),
      requested_(start.precisions),
      start_(requested_.size()),
      sources_(find_sources(calibration_, calibration_.plan(requested_), requested_.size())) {
  Precision later = Precision::int8;  // a table's inner nodes come before the one that stands for it
  for (size_t i = start_.size(); i-- > 0;) {
    if (const std::optional<Outcome>& outcome = start.trial.layers[i]) later = outcome->precision;
    start_[i] =
        std::max(Precision::int8, calibration_.places()[i].layer() != nullptr ? later : requested_[i].precision);
  }
  for (const Source& source : sources_) {
    Precision ceiling = Precision::float32;
    for (const size_t i : source.places) {
      if (requested_[i].reason == Reason::pinned) ceiling = std::min(ceiling, start_[i]);
    }
    ceilings_.push_back(ceiling);
  }
}

std::vector<Step> StepModel::last_steps() const {
  std::vector<Step> steps;
  for (size_t s = 0; s < sources_.size(); ++s) {
    if (level_of(s, start_) < ceilings_[s]) steps.push_back({s, ceilings_[s]});
  }
  return steps;
}

void StepModel::take(const Step& step, Levels& levels) const {
  for (const size_t i : sources_[step.source].places) levels[i] = std::max(levels[i], step.precision);
}

StepModel::Levels StepModel::levels(std::span<const Step> steps) const {
  Levels levels = start_;
  for (const Step& step : steps) take(step, levels);
  return levels;
}

Precision StepModel::level_of(size_t source, const Levels& levels) const {
  Precision level = Precision::float32;
  for (const size_t i : sources_[source].places) level = std::min(level, levels[i]);
  return level;
}

Precisions StepModel::precisions(std::span<const Step> steps) const {
  const Levels wide = levels(steps);
  Precisions precisions = requested_;
  for (const Step& step : steps) {
    for (const size_t i : sources_[step.source].places) {
      if (requested_[i].reason != Reason::pinned && requested_[i].reason != Reason::float_io)
        precisions[i] = {wide[i], Reason::accuracy};
    }
  }
  // Left to themselves, the nodes after a wide one would stay wide.
  for (size_t s = 0; s < sources_.size(); ++s) {
    const Source& source = sources_[s];
    if (std::ranges::none_of(source.places, [&](size_t i) { return precisions[i].reason == Reason::accuracy; }))
      continue;
    for (const size_t i : source.places) {
      if (precisions[i].reason == Reason::none && wide[i] == Precision::int8) precisions[i].reason = Reason::neighbours;
    }
    for (const size_t i : source.moves) {
      if (precisions[i].reason != Reason::pinned) precisions[i] = {level_of(s, wide), Reason::neighbours};
    }
  }
  return precisions;
}

void StepModel::measure(Thrift thrift) {
  constexpr double kNegligible = 0.01;
  constexpr double kInt16Gain = 1.0 / (64 * 64);  // at least
  constexpr int64_t kWork = 1'500'000'000;        // rough figures will do, since real trials follow
  const Prober prober(examiner_, sources_.size(), kWork);
  noises_.assign(sources_.size(), {});
  const Progress& progress = calibration_.options().progress;
  for (size_t s = 0; s < sources_.size(); ++s) {
    const Source& source = sources_[s];
    if (progress) progress("probing layers", static_cast<int64_t>(s + 1), std::ssize(sources_));
    if (level_of(s, start_) >= ceilings_[s]) continue;
    auto& [narrow, wide] = noises_[s];
    wide = narrow = prober.measure(source, Precision::int8);
    if (source.layer != nullptr && is_weighted(*source.layer)) continue;  // whose weights stay int8
    for (double& excess : wide) excess *= kInt16Gain;
    if (worst(narrow) > kNegligible) wide = prober.measure(source, Precision::int16);
  }
  measure_costs(thrift);
}

void StepModel::measure_costs(Thrift thrift) {
  constexpr double kPerChange = 50;  // so that fewer places win, where nothing else decides
  const std::vector<Place>& places = calibration_.places();
  costs_.assign(requested_.size(), {});
  for (const Precision precision : {Precision::int8, Precision::int16, Precision::float32}) {
    const bool is_narrow = precision == Precision::int8;
    const Lowered sketch =
        calibration_.sketch(is_narrow ? requested_ : Precisions(requested_.size(), {precision, Reason::accuracy}));
    const size_t k = width_index(precision);
    for (size_t i = 0; i < costs_.size(); ++i) {
      const Outcome* outcome = places[i].layer() != nullptr ? find_entry(sketch.layers, places[i].value) : nullptr;
      const Outcome own = outcome != nullptr
                              ? *outcome
                              : Outcome{.bytes = places[i].value.type().count() * size_of(dtype_of(precision))};
      const auto cost =
          static_cast<double>(own.bytes + (thrift == Thrift::cycles ? own.cycles * places[i].repeats : 0));
      costs_[i][k] = is_narrow ? cost : std::max(cost, costs_[i][k - 1]) + kPerChange;
    }
    if (!is_narrow)
      conversion_costs_[k] = thrift == Thrift::cycles ? conversion_cycles(precision, calibration_.options().device) : 1;
  }
}

const Excess* StepModel::noise_of(size_t source, const Levels& levels) const {
  const Precision level = level_of(source, levels);
  return level < ceilings_[source] ? &noises_[source][width_index(level)] : nullptr;
}

Excess StepModel::noise_at(const Levels& levels) const {
  Excess sum(examiner_.goal().quantities().size());
  for (size_t s = 0; s < sources_.size(); ++s) {
    if (const Excess* noise = noise_of(s, levels)) std::ranges::transform(sum, *noise, sum.begin(), std::plus());
  }
  return sum;
}

double StepModel::cost_at(const Levels& levels) const {
  double sum = 0;
  for (size_t i = 0; i < levels.size(); ++i) sum += costs_[i][width_index(levels[i])];
  for (size_t s = 0; s < sources_.size(); ++s) {
    const Source& source = sources_[s];
    const Precision narrowest = level_of(s, levels);
    for (const size_t i : source.moves) sum += costs_[i][width_index(narrowest)] - costs_[i][width_index(levels[i])];
    Precision widest = narrowest;
    for (const size_t i : source.places) widest = std::max(widest, levels[i]);
    if (widest == narrowest || source.tensors.empty()) continue;
    const int64_t elements = source.tensors[0].type().count() * calibration_.places()[source.places[0]].repeats;
    sum += conversion_costs_[width_index(widest)] * static_cast<double>(elements);
  }
  return sum;
}

std::optional<Step> StepModel::best_step(const Levels& levels, const Excess& aim) const {
  constexpr size_t kLoudest = 24;
  const Excess noise = noise_at(levels);
  std::vector<std::pair<double, size_t>> loudest;
  for (size_t s = 0; s < sources_.size(); ++s) {
    const Excess* own = noise_of(s, levels);
    double share = 0;
    for (size_t q = 0; own != nullptr && q < aim.size(); ++q) share += noise[q] > aim[q] ? (*own)[q] / aim[q] : 0;
    if (share > 0) loudest.emplace_back(share, s);
  }
  std::ranges::sort(loudest, std::greater());
  loudest.resize(std::min(loudest.size(), kLoudest));

  const double cost = cost_at(levels);
  std::optional<Step> best;
  double best_rate = 0;
  for (const auto& [share, s] : loudest) {
    for (const Precision precision : {Precision::int16, Precision::float32}) {
      if (precision <= level_of(s, levels) || precision > ceilings_[s]) continue;
      Levels wider = levels;
      take({s, precision}, wider);
      const double rate =
          (shortfall(noise, aim) - shortfall(noise_at(wider), aim)) / std::max(cost_at(wider) - cost, 1.0);
      if (rate > best_rate) std::tie(best, best_rate) = std::pair(Step{s, precision}, rate);
    }
  }
  return best;
}

std::vector<Step> StepModel::ordered_steps(Excess aim) const {
  constexpr int kHalvings = 12;
  std::vector<Step> steps;
  Levels levels = start_;
  for (int round = 0; round < kHalvings; ++round) {
    while (const std::optional<Step> step = best_step(levels, aim)) {
      steps.push_back(*step);
      take(*step, levels);
    }
    for (double& excess : aim) excess /= 2;
  }
  for (const Step& step : last_steps()) {
    if (level_of(step.source, levels) < step.precision) steps.push_back(step);
    take(step, levels);
  }
  return steps;
}

}  // namespace firn::quantize
