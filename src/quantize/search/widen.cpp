#include "quantize/search/widen.h"

#include <algorithm>

#include "quantize/search/steps.h"

namespace firn::quantize {
namespace {

/// A choice that is picked for doing well on some samples does a little worse on others; so it must beat the goal.
constexpr double kMargin = 0.7;

bool is_within(const Excess& excess, const Excess& bounds, double factor = 1) {
  return std::ranges::equal(excess, bounds, [&](double value, double bound) { return value <= factor * bound; });
}

class Widener {
 public:
  Widener(const Examiner& examiner, const Candidate& start)
      : examiner_(examiner),
        start_(start),
        model_(examiner, start),
        aim_(start.trial.excess.size(), kMargin),
        removable_aim_(aim_) {}

  Candidate widen(Thrift thrift) {
    if (model_.last_steps().empty() || !allow_for_pins()) return start_;
    model_.measure(thrift);
    std::vector<Step> steps = model_.ordered_steps(removable_aim_);
    Candidate best = shortest_prefix(steps);
    drop_needless(steps, best);
    return best;
  }

 private:
  [[nodiscard]] Candidate attempt(std::span<const Step> steps) const { return examiner_.run(model_.precisions(steps)); }

  /// Moves the aim to what can be reached. Returns whether that is worth any widening.
  bool allow_for_pins() {
    const Excess floor = attempt(model_.last_steps()).trial.excess;
    const bool is_demanded = examiner_.first_fold().calibration.options().min_sqnr_db.has_value();
    for (size_t q = 0; q < floor.size(); ++q) {
      aim_[q] = std::max(kMargin, is_demanded && floor[q] <= 1 ? (floor[q] + 1) / 2 : 2 * floor[q]);
      removable_aim_[q] = std::max(aim_[q] - floor[q], kMargin / 100);
    }
    return !is_within(start_.trial.excess, aim_, is_demanded ? 1 : 1 / kMargin);
  }

  /// Cuts `steps` to the fewest that are accurate. It starts where the model expects that, and gallops from there.
  Candidate shortest_prefix(std::vector<Step>& steps) const {
    const std::span<const Step> all(steps);
    size_t next = 1;
    while (next < all.size() && !is_within(model_.noise(all.first(next)), removable_aim_)) ++next;
    size_t too_few = 0;
    size_t enough = all.size();
    std::optional<Candidate> best;
    for (size_t stride = 1; too_few + 1 < enough; stride *= 2) {
      if (next <= too_few || next >= enough) next = (too_few + enough) / 2;
      Candidate candidate = attempt(all.first(next));
      if (is_within(candidate.trial.excess, aim_)) {
        best = std::move(candidate);
        enough = next;
        next -= std::min(stride, next);
      } else {
        too_few = next;
        next += stride;
      }
    }
    steps.resize(enough);
    return best ? std::move(*best) : attempt(steps);
  }

  /// A cheap early step is often needless after a later one. Tries without the dearest of those that may be.
  void drop_needless(std::vector<Step>& steps, Candidate& best) const {
    constexpr int kMostTrials = 6;
    constexpr double kDoubt = 2;  // about the model's noise
    std::vector<bool> is_needed(steps.size());
    for (int trials = 0; trials < kMostTrials; ++trials) {
      Excess bounds = model_.noise(steps);
      std::ranges::transform(bounds, removable_aim_, bounds.begin(), [](double a, double b) { return std::max(a, b); });
      double least = model_.cost(steps);
      std::optional<std::ptrdiff_t> dropped;
      std::vector<Step> fewest;
      for (std::ptrdiff_t i = 0; i < std::ssize(steps); ++i) {
        std::vector<Step> fewer = steps;
        fewer.erase(fewer.begin() + i);
        const double cost = model_.cost(fewer);
        if (is_needed[i] || cost >= least || !is_within(model_.noise(fewer), bounds, kDoubt)) continue;
        std::tie(least, dropped, fewest) = std::tuple(cost, i, std::move(fewer));
      }
      if (!dropped) return;
      Candidate candidate = attempt(fewest);
      is_needed[*dropped] = true;
      if (!is_within(candidate.trial.excess, aim_)) continue;
      best = std::move(candidate);
      steps = std::move(fewest);
      is_needed.erase(is_needed.begin() + *dropped);
    }
  }

  const Examiner& examiner_;
  const Candidate& start_;
  StepModel model_;
  Excess aim_;
  Excess removable_aim_;  // less the noise that no step removes
};

}  // namespace

Candidate widen(const Examiner& examiner, const Candidate& start, Thrift thrift) {
  return start.trial.is_accurate ? start : Widener(examiner, start).widen(thrift);
}

}  // namespace firn::quantize
