#include "quantize/search/goal.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/float_math.h"
#include "ops/softmax.h"
#include "quantize/noise.h"
#include "quantize/search/columns.h"
#include "support/text.h"

namespace firn::quantize {
namespace {

constexpr double kColumnDb = 28;          // an error of 4% of the spread
constexpr double kChangedClasses = 0.03;  // of the samples; about half of the changes are for the better
constexpr double kLostDb = 10;
constexpr size_t kFewestForSpread = 8;
constexpr double kHopeless = 1e12;

bool is_ordinary(float x) { return std::abs(x) < kHuge; }
double noise_share(double sqnr_db) { return std::pow(10, -sqnr_db / 10); }

struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // about the mean
  double zeros = 0;

  void add(float x) {
    const double step = x - mean;
    mean += step / ++count;
    squares += step * (x - mean);
    zeros += x == 0 ? 1 : 0;
  }
  [[nodiscard]] double spread() const { return count > 0 ? std::sqrt(squares / count) : 0; }
};

/// The spread that a probability is taken to have at least. Scores alone keep their usual int8 grid, whose rounding is
/// 2.8% of the first figure. Beside boxes they have no such grid, and even faint ones decide which box is best.
double least_probability_spread(const Columns& columns) {
  return std::ranges::all_of(columns.all, &Column::is_probability) ? 0.04 : 0.002;
}

/// What the errors of a column are held against. `typical` is the median spread of its part's columns.
double column_scale(const Moments& moments, const Column& column, double typical, double least_for_probability) {
  constexpr double kConstant = 1e-5;
  const double spread = moments.spread();
  // The spread of a unit that is mostly off, or of a class that is mostly absent, says nothing of its scale.
  if (column.is_probability && std::abs(moments.mean - 0.5) > 0.45) return std::max(spread, least_for_probability);
  if (2 * moments.zeros >= moments.count) return std::max(spread, typical);
  return spread > kConstant * std::abs(moments.mean) ? spread : std::abs(moments.mean);
}

/// Calls `visit` with each row of an output in both models.
template <typename Visit>
void for_each_row(const Outputs& exact, const Outputs& approximate, size_t output, const Visit& visit) {
  for (size_t i = 0; i < approximate.size(); ++i) {
    const std::vector<float> wanted = real_values(exact[i][output]);
    const std::vector<float> got = real_values(approximate[i][output]);
    const auto depth = static_cast<size_t>(exact[i][output].shape().back());
    for (size_t first = 0; first < got.size(); first += depth) {
      visit(std::span(wanted).subspan(first, depth), std::span(got).subspan(first, depth));
    }
  }
}

size_t best_of(std::span<const float> row) { return std::ranges::max_element(row) - row.begin(); }

/// The share of new samples whose class would change. A count says little on a few dozen samples. But where
/// near-ties are as common as the probabilities suggest, it equals half the mean change in the winner's lead.
double changed_classes(const Outputs& exact, const Outputs& approximate, size_t output, bool is_log) {
  double rows = 0;
  double changes = 0;
  double shifts = 0;
  for_each_row(exact, approximate, output, [&](std::span<const float> wanted, std::span<const float> got) {
    const size_t first = best_of(wanted);
    size_t second = first == 0 ? 1 : 0;
    for (size_t c = 0; c < wanted.size(); ++c) second = c != first && wanted[c] > wanted[second] ? c : second;
    const auto lead = [&](std::span<const float> row) {
      return is_log ? ops::float_math::exp(row[first]) - ops::float_math::exp(row[second]) : row[first] - row[second];
    };
    if (std::isnan(lead(wanted))) return;
    ++rows;
    changes += best_of(got) != first && wanted[best_of(got)] < wanted[first] ? 1 : 0;
    shifts += std::isnan(lead(got)) ? 1 : std::abs(lead(wanted) - lead(got)) / 2;
  });
  return std::max(shifts, changes - 2 * std::sqrt(changes)) / std::max(rows, 1.0);
}

}  // namespace

double worst(const Excess& excess) { return excess.empty() ? 0 : std::ranges::max(excess); }

double class_agreement(const Outputs& exact, const Outputs& approximate, size_t output) {
  Moments same;
  for_each_row(exact, approximate, output, [&](std::span<const float> wanted, std::span<const float> got) {
    same.add(best_of(wanted) == best_of(got) ? 1 : 0);
  });
  return same.mean;
}

Goal::Goal(const Tapped& model, const Outputs& exact, std::optional<double> min_sqnr_db)
    : graph_(model.graph), is_default_(!min_sqnr_db) {
  const bool has_spreads = exact.size() >= kFewestForSpread;
  for (const Tap& tap : model.taps) {
    const Value value = graph_.outputs()[tap.measured].value;
    if (value.type().count() == 0) continue;
    if (min_sqnr_db || !has_spreads) add_whole(tap, exact, noise_share(min_sqnr_db.value_or(kLostDb)));
    if (!has_spreads) continue;
    if (value.made_by<ops::Softmax>() == nullptr || value.size(-1) < 2) {
      add_columns(tap, exact, noise_share(min_sqnr_db.value_or(kColumnDb)));
    } else if (!min_sqnr_db) {
      add_classes(tap, exact);
    }
  }
}

void Goal::add_whole(const Tap& tap, const Outputs& exact, double allowed) {
  double signal = 0;
  for (const std::vector<Tensor>& sample : exact)
    signal += Noise::between(sample[tap.measured], sample[tap.measured]).signal;
  if (signal == 0) return;
  const auto count = static_cast<size_t>(exact[0][tap.measured].count());
  weighings_.push_back({tap.measured, std::vector(count, quantities_.size()),
                        std::vector(count, static_cast<double>(exact.size()) / signal / allowed)});
  quantities_.push_back({Quantity::Kind::whole, tap, 0, allowed});
}

void Goal::add_columns(const Tap& tap, const Outputs& exact, double allowed) {
  const Columns columns = find_columns(graph_.outputs()[tap.measured].value);
  std::vector<Moments> moments(columns.all.size());
  for (const std::vector<Tensor>& sample : exact) {
    const std::vector<float> values = real_values(sample[tap.measured]);
    for (size_t i = 0; i < values.size(); ++i) {
      if (is_ordinary(values[i])) moments[columns.of_element[i]].add(values[i]);
    }
  }
  std::map<int, std::vector<double>> spreads;  // of each part, rising
  for (size_t c = 0; c < moments.size(); ++c) {
    if (moments[c].count > 0) spreads[columns.all[c].part].push_back(moments[c].spread());
  }
  for (auto& [part, list] : spreads) std::ranges::sort(list);

  // The worst of many columns is so by chance. In a wide part, those of one octave count together.
  constexpr size_t kMostApart = 32;
  std::map<std::pair<int, int64_t>, size_t> groups;
  std::map<size_t, double> sizes;
  const double least_spread = least_probability_spread(columns);
  Weighing weighing{tap.measured, std::vector<size_t>(columns.of_element.size()),
                    std::vector<double>(columns.of_element.size())};
  for (size_t i = 0; i < weighing.weights.size(); ++i) {
    const int64_t c = columns.of_element[i];
    if (moments[c].count == 0) continue;
    const std::vector<double>& part = spreads.at(columns.all[c].part);
    const double scale = column_scale(moments[c], columns.all[c], part[(part.size() - 1) / 2], least_spread);
    if (scale == 0) continue;
    const std::pair<int, int64_t> key{columns.all[c].part, part.size() > kMostApart ? std::ilogb(scale) : c};
    const auto [group, is_new] = groups.emplace(key, quantities_.size());
    if (is_new) quantities_.push_back({Quantity::Kind::column, tap, static_cast<int64_t>(i), allowed});
    weighing.quantities[i] = group->second;
    weighing.weights[i] = 1 / (scale * scale * allowed);
    ++sizes[group->second];
  }
  if (sizes.empty()) return;
  for (size_t i = 0; i < weighing.weights.size(); ++i)
    weighing.weights[i] /= std::max(sizes[weighing.quantities[i]], 1.0);
  weighings_.push_back(std::move(weighing));
}

void Goal::add_classes(const Tap& tap, const Outputs& exact) {
  std::map<size_t, double> winners;
  double rows = 0;
  double most = 0;
  for_each_row(exact, exact, tap.measured, [&](std::span<const float> row, std::span<const float>) {
    most = std::max(most, ++winners[best_of(row)]);
    ++rows;
  });
  // Where most pixels or anchors are background, agreeing on them is no merit.
  const bool has_many_rows = rows > static_cast<double>(exact.size());
  const double share = has_many_rows ? std::clamp(2 * (1 - most / rows), 0.2, 1.0) : 1;
  quantities_.push_back({Quantity::Kind::classes, tap, 0, kChangedClasses * share});
}

Excess Goal::measure(const Outputs& exact, const Outputs& approximate) const {
  return measure(exact, approximate, false);
}

bool Goal::is_met(const Outputs& exact, const Outputs& approximate) const {
  return worst(measure(exact, approximate, is_default_ && approximate.size() >= kFewestForSpread)) <= 1;
}

Excess Goal::measure(const Outputs& exact, const Outputs& approximate, bool forgives) const {
  Excess excess(quantities_.size());
  Excess greatest(quantities_.size());
  for (size_t i = 0; i < approximate.size(); ++i) {
    Excess own(quantities_.size());
    for (const Weighing& weighing : weighings_) {
      const std::vector<float> wanted = real_values(exact[i][weighing.measured]);
      const std::vector<float> got = real_values(approximate[i][weighing.measured]);
      for (size_t k = 0; k < got.size(); ++k) {
        const double miss = double{got[k]} - wanted[k];
        if (is_ordinary(wanted[k]) && weighing.weights[k] > 0)
          own[weighing.quantities[k]] += weighing.weights[k] * miss * miss;
      }
    }
    for (size_t q = 0; q < own.size(); ++q) {
      excess[q] += own[q];
      greatest[q] = std::max(greatest[q], own[q]);
    }
  }
  for (size_t q = 0; q < excess.size(); ++q) {
    const auto& [kind, tap, element, allowed] = quantities_[q];
    excess[q] = (excess[q] - (forgives ? greatest[q] : 0)) / static_cast<double>(approximate.size());
    if (kind == Quantity::Kind::classes) {
      const bool is_log = graph_.outputs()[tap.measured].value.made_by<ops::Softmax>()->log;
      excess[q] = std::pow(changed_classes(exact, approximate, tap.measured, is_log) / allowed, 2);
    }
    if (!(excess[q] < kHopeless)) excess[q] = kHopeless;
  }
  return excess;
}

double Goal::sqnr_db(size_t quantity, double excess) const {
  return Noise{1, excess * quantities_[quantity].allowed}.sqnr_db();
}

std::string Goal::describe(const Excess& excess) const {
  const auto q = static_cast<size_t>(std::ranges::max_element(excess) - excess.begin());
  const auto& [kind, tap, element, allowed] = quantities_[q];
  const std::string output = fmt::format("the output \"{}\"", graph_.outputs()[tap.output].name);
  if (kind == Quantity::Kind::classes) {
    return fmt::format("{} changes class for about {:.1f}% of the samples (the goal is {:.1f}%)", output,
                       100 * std::min(std::sqrt(excess[q]) * allowed, 1.0), 100 * allowed);
  }
  std::string subject = tap.measured == tap.output ? output : "what decides " + output;
  const Shape& shape = graph_.outputs()[tap.measured].value.shape();
  if (kind == Quantity::Kind::column && tap.measured == tap.output && element_count(shape) > 1) {
    Shape index = strides_of(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) index[axis] = element / index[axis] % shape[axis];
    subject = fmt::format("the column of {} that starts at [{}]", output, join(index));
  }
  return fmt::format("{} is {:.1f} dB above its noise (the goal is {:.3g})", subject, sqnr_db(q, excess[q]),
                     sqnr_db(q, 1));
}

}  // namespace firn::quantize
