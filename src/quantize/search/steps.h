// A model of how noise and cost depend on the precisions. It is quick enough to order all possible steps; real trials
// then say how many are needed.
#pragma once

#include <array>

#include "quantize/search/sources.h"
#include "quantize/search/widen.h"

namespace firn::quantize {

/// Makes all places of a source at least this wide.
struct Step {
  size_t source = 0;
  Precision precision = Precision::int16;
};

class StepModel {
 public:
  StepModel(const Examiner& examiner, const Candidate& start);

  /// The steps that leave nothing more to widen.
  [[nodiscard]] std::vector<Step> last_steps() const;
  [[nodiscard]] Precisions precisions(std::span<const Step> steps) const;

  /// Measures each source's noise and each place's cost, which the functions below need.
  void measure(Thrift thrift);
  /// All steps that help, first those that bring the noise toward `aim` at the least cost; then the last steps.
  [[nodiscard]] std::vector<Step> ordered_steps(Excess aim) const;
  /// The noise that further steps could remove.
  [[nodiscard]] Excess noise(std::span<const Step> steps) const { return noise_at(levels(steps)); }
  [[nodiscard]] double cost(std::span<const Step> steps) const { return cost_at(levels(steps)); }

 private:
  using Levels = std::vector<Precision>;  // of each place

  [[nodiscard]] Levels levels(std::span<const Step> steps) const;
  void take(const Step& step, Levels& levels) const;
  [[nodiscard]] Precision level_of(size_t source, const Levels& levels) const;
  /// Null if nothing more can be removed.
  [[nodiscard]] const Excess* noise_of(size_t source, const Levels& levels) const;
  [[nodiscard]] Excess noise_at(const Levels& levels) const;
  [[nodiscard]] double cost_at(const Levels& levels) const;
  [[nodiscard]] std::optional<Step> best_step(const Levels& levels, const Excess& aim) const;
  void measure_costs(Thrift thrift);

  const Examiner& examiner_;
  const Calibration& calibration_;
  const Precisions& requested_;
  Levels start_;
  std::vector<Source> sources_;
  std::vector<Precision> ceilings_;            // of each source, by its pinned places
  std::vector<std::array<Excess, 2>> noises_;  // of each source, in int8 and in int16
  std::vector<std::array<double, 3>> costs_;   // of each place, in int8, int16 and float
  std::array<double, 3> conversion_costs_{};   // of an element, by the wider type
};

}  // namespace firn::quantize
