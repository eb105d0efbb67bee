// One calibration, from which any number of integer models can be built.
#pragma once

#include "quantize/lowering/lower.h"

namespace firn::quantize {

class Calibration {
 public:
  /// `options` must outlive it.
  Calibration(const Graph& prepared, const data::Samples& samples, const Options& options,
              int64_t most_examples = kMostExamples);

  /// The prepared graph, equalized. It has the same places.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] const Options& options() const { return *options_; }

  /// Outputs beyond the end of `precisions` are float.
  [[nodiscard]] Plan plan(Precisions precisions) const;
  /// The integer model, with its weights fitted.
  [[nodiscard]] Lowered quantize(const Precisions& precisions, const Examples& held_out = {}) const;
  /// What each place would cost, without any fitting.
  [[nodiscard]] Lowered sketch(const Precisions& precisions) const;

 private:
  Graph graph_;
  std::vector<Place> places_;
  Statistics statistics_;
  const Options* options_;
};

}  // namespace firn::quantize
