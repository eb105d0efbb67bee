// Tries precisions: builds the integer model from some of the samples, and measures it on others.
#pragma once

#include "quantize/calibration.h"
#include "quantize/search/goal.h"

namespace firn::quantize {

struct Trial {
  Excess excess;
  bool is_accurate = false;
  Outputs outputs;                             // for the samples of Examiner::exact()
  std::vector<std::optional<Outcome>> layers;  // by place; nothing for a port, or for a layer that went into a table
};

struct Candidate {
  Precisions precisions;
  Trial trial;
};

class Examiner {
 public:
  /// One calibration, and the samples that its models are measured on.
  struct Fold {
    Calibration calibration;
    data::Samples tests;
    Examples examples;  // some of those
  };

  /// If `holds_out`, which needs two samples, each fold leaves out a quarter of them. Else one has them all.
  Examiner(const Graph& prepared, const data::Samples& samples, bool holds_out, const Options& options);

  [[nodiscard]] Candidate run(const Precisions& precisions) const;

  [[nodiscard]] const Goal& goal() const { return goal_; }
  [[nodiscard]] const Fold& first_fold() const { return folds_.front(); }
  /// The float model's outputs for the tests of all folds, in order.
  [[nodiscard]] const Outputs& exact() const { return exact_; }

 private:
  Tapped model_;
  std::vector<Fold> folds_;
  Outputs exact_;
  Goal goal_;
};

/// What `graph` gives for the first `count` samples, which are converted to the types of its inputs.
Outputs run_samples(const Graph& graph, const data::Samples& samples, int64_t count, int threads);

/// A rough measure of the time that evaluating `graph` takes, in multiplications.
int64_t evaluation_work(const Graph& graph);

}  // namespace firn::quantize
