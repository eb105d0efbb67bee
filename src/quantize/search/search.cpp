#include "quantize/search/search.h"

#include <algorithm>
#include <utility>

#include "quantize/advice.h"
#include "quantize/cycles.h"
#include "quantize/report.h"
#include "quantize/search/narrow.h"
#include "quantize/search/pins.h"

namespace firn::quantize {
namespace {

/// An excess at which a model is of no use: an error of a fifth of the spread, or 15% of the classes changed.
constexpr double kRuined = 25;

/// What a handful of samples loses on others is mostly what it failed to cover, which more samples cure and more
/// bits do not. A goal that the user sets is taken at its word.
bool should_judge_held_out(const data::Samples& samples, const Options& options) {
  return samples.count() >= kFewSamples || (samples.count() > 1 && options.min_sqnr_db > 0);
}

bool has_reason(const Precisions& precisions, Reason reason) {
  return std::ranges::count(precisions, reason, &Choice::reason) > 0;
}

std::string raise_or_accept(std::string_view budget, const Options& options) {
  return fmt::format("raise {} to that size; or, if you can accept more noise, {} --min-sqnr", budget,
                     options.min_sqnr_db ? "lower" : "set");
}

}  // namespace

Search::Search(const Graph& prepared, const data::Samples& samples, const Options& options)
    : prepared_(prepared),
      samples_(samples),
      options_(&options),
      calibration_(prepared, samples, options),
      judges_held_out_(should_judge_held_out(samples, options)),
      judge_(prepared, samples, judges_held_out_, options),
      start_(judge_.run(requested_precisions(calibration_))),
      best_(may_widen() ? widen(judge_, start_, Thrift::cycles) : start_) {}

bool Search::may_widen() const {
  return options_->min_sqnr_db ? *options_->min_sqnr_db > 0 : options_->activations != Precision::int8;
}

int64_t Search::cycles(const Precisions& precisions) const {
  return cycles_of(calibration_.sketch(precisions).graph, options_->device);
}

int64_t Search::cost() const {
  int64_t sum = cycles();
  for (const std::optional<Outcome>& layer : best_.trial.layers) sum += layer ? layer->bytes : 0;
  return sum;
}

bool Search::is_better_than(const Search& other) const {
  const double own = std::max(worst(best_.trial.excess), 1.0);
  const double others = std::max(worst(other.best_.trial.excess), 1.0);
  const bool only_one_is_accurate = (own == 1) != (others == 1);
  return only_one_is_accurate || own > 2 * others || others > 2 * own ? own < others : cost() < other.cost();
}

std::optional<Diagnostic> Search::over_budget(const Precisions& precisions) const {
  return options_->device.over_budget(calibration_.quantize(precisions).graph);
}

void Search::meet_budgets() {
  std::optional<Diagnostic> problem = over_budget(best_.precisions);
  const bool is_widened = has_reason(best_.precisions, Reason::accuracy);
  if (problem && is_widened) {
    best_ = widen(judge_, start_, Thrift::bytes);
    problem = over_budget(best_.precisions);
  }
  if (!problem) return;
  // A budget that even int8 misses is a request to trade accuracy for flash. One that only widening misses is not.
  const bool int8_fits = is_widened && !over_budget(start_.precisions);
  if (is_widened) {
    problem->note(fmt::format("that is with layers widened, since otherwise {}", shortcoming()));
    if (int8_fits) problem->help(raise_or_accept("the budget", *options_));
  }
  if (problem->code != "flash-budget" || options_->weights == Precision::int8) throw std::move(*problem);

  const auto fits = [&](const Precisions& precisions) { return !over_budget(precisions); };
  const Precisions narrowed = narrow(judge_, best_, fits);
  if (!has_reason(narrowed, Reason::flash)) throw std::move(*problem);
  if (std::optional<Diagnostic> still = over_budget(narrowed)) {
    if (int8_fits) throw std::move(*problem);
    throw still
        ->note(fmt::format("that is with 4-bit weights and one scale for each layer; without, {}", problem->message))
        .help("raise --flash, or make those layers smaller");
  }
  Candidate small = judge_.run(narrowed);
  const double bearable = options_->min_sqnr_db || int8_fits ? 1 : kRuined;
  if (may_widen() && worst(small.trial.excess) > bearable * std::max(worst(best_.trial.excess), 1.0)) {
    throw problem->note(fmt::format("4-bit weights would fit, but then {}", judge_.goal().describe(small.trial.excess)))
        .help(raise_or_accept("--flash", *options_));
  }
  before_narrowing_ = std::exchange(best_, std::move(small)).trial.excess;
}

void Search::review_narrowing(const Report& report, Diagnostics& diagnostics) const {
  const std::string narrowed = list_choices(report, Reason::flash);
  if (narrowed.empty()) return;
  Diagnostic told = remark("narrowed", "to fit --flash, narrowed {}", narrowed);
  if (!before_narrowing_.empty()) {
    told.note("before, " + judge_.goal().describe(before_narrowing_));
    told.note("now " + judge_.goal().describe(best_.trial.excess));
  }
  diagnostics.add(std::move(told));
}

void Search::review_loss(Diagnostics& diagnostics) const {
  const double excess = worst(best_.trial.excess);
  if (best_.trial.is_accurate || options_->min_sqnr_db == 0) return;
  const std::string loss = judge_.goal().describe(best_.trial.excess);
  if (options_->min_sqnr_db) {
    throw error("min-sqnr", "at best, {}", loss).help("lower --min-sqnr, or leave more precisions to firn");
  }
  const bool is_pinned = has_reason(best_.precisions, Reason::pinned) || !may_widen();
  const std::string_view cause = is_pinned ? "with the precisions that were given" : "with the model's own ranges";
  if (excess > kRuined) {
    diagnostics.add(warning("accuracy-loss", "{}, {}", cause, loss)
                        .help(is_pinned ? "leave more precisions to firn" : "give firn the float model"));
  } else if (!has_reason(best_.precisions, Reason::flash)) {
    diagnostics.add(remark("accuracy-loss", "{}, {}", cause, loss));
  }
}

Result Search::finish(Diagnostics& diagnostics) {
  if (options_->device.over_budget) meet_budgets();
  review_loss(diagnostics);
  Lowered lowered = calibration_.quantize(best_.precisions);
  review_regridded(lowered.regridded, diagnostics);

  std::optional<Examiner> other;
  if (!judges_held_out_ && samples_.count() > 1) other.emplace(prepared_, samples_, true, *options_);
  const Trial trial = other ? other->run(best_.precisions).trial : best_.trial;
  Report report =
      make_report({calibration_, best_.precisions, lowered, other ? *other : judge_, trial}, samples_.count());
  review_narrowing(report, diagnostics);
  return {lowered.graph, std::move(report)};
}

}  // namespace firn::quantize
