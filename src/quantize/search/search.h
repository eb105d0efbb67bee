// The choice of precisions for one prepared graph. docs/quantization.md describes it.
#pragma once

#include "quantize/search/widen.h"

namespace firn::quantize {

class Search {
 public:
  /// Calibrates, tries the precisions that were asked for, and widens where they fall short.
  Search(const Graph& prepared, const data::Samples& samples, const Options& options);

  [[nodiscard]] const Calibration& calibration() const { return calibration_; }
  /// Whether what was asked for missed the goal, though it may be left.
  [[nodiscard]] bool fell_short() const { return may_widen() && !start_.trial.is_accurate; }
  /// Why that was not enough.
  [[nodiscard]] std::string shortcoming() const { return judge_.goal().describe(start_.trial.excess); }
  /// Estimates for what was asked for, and for the choice.
  [[nodiscard]] int64_t first_cycles() const { return cycles(start_.precisions); }
  [[nodiscard]] int64_t cycles() const { return cycles(best_.precisions); }
  /// More accurate, where either misses the goal by far; else cheaper.
  [[nodiscard]] bool is_better_than(const Search& other) const;

  /// Meets the device's budgets, and builds the model from all samples. Throws if no accurate choice fits.
  Result finish(Diagnostics& diagnostics);

 private:
  [[nodiscard]] bool may_widen() const;
  [[nodiscard]] int64_t cycles(const Precisions& precisions) const;
  /// Of the choice; see Thrift.
  [[nodiscard]] int64_t cost() const;
  [[nodiscard]] std::optional<Diagnostic> over_budget(const Precisions& precisions) const;
  void meet_budgets();
  void review_narrowing(const Report& report, Diagnostics& diagnostics) const;
  void review_loss(Diagnostics& diagnostics) const;

  Graph prepared_;
  data::Samples samples_;
  const Options* options_;
  Calibration calibration_;
  bool judges_held_out_;
  Examiner judge_;
  Candidate start_;
  Candidate best_;
  Excess before_narrowing_;
};

}  // namespace firn::quantize
