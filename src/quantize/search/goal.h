// What "accurate" means for each output.
#pragma once

#include <optional>

#include "quantize/search/taps.h"

namespace firn::quantize {

/// For each sample, a model's outputs.
using Outputs = std::vector<std::vector<Tensor>>;

/// For each of a Goal's quantities, the power of its noise over what the goal allows: up to 1 is accurate. Those of
/// independent causes add up.
using Excess = std::vector<double>;

/// 0 if there is none.
double worst(const Excess& excess);

class Goal {
 public:
  /// Something whose error is bounded.
  struct Quantity {
    enum class Kind : uint8_t {
      column,   // or several alike, each against its own spread
      classes,  // how often the best one changes
      whole,    // an output, against its magnitude
    };
    Kind kind = Kind::column;
    Tap tap;
    int64_t element = 0;  // the first that belongs to it
    double allowed = 0;   // the noise's power over the signal's; for classes, the share that may change
  };

  /// `exact` is what the float model gives.
  Goal(const Tapped& model, const Outputs& exact, std::optional<double> min_sqnr_db);

  [[nodiscard]] const std::vector<Quantity>& quantities() const { return quantities_; }
  /// `exact` may have more samples.
  [[nodiscard]] Excess measure(const Outputs& exact, const Outputs& approximate) const;
  /// Whether that is within the goal. The default goal forgives each column its worst sample: that one was usually
  /// clipped for lying outside the ranges of the others, and the final model has seen it.
  [[nodiscard]] bool is_met(const Outputs& exact, const Outputs& approximate) const;
  /// For a quantity that is not of classes.
  [[nodiscard]] double sqnr_db(size_t quantity, double excess) const;
  /// The worst quantity, as in `the output "y" at [0, 1] is 12.0 dB above its noise (the goal is 28)`.
  [[nodiscard]] std::string describe(const Excess& excess) const;

 private:
  /// How each element's squared error counts.
  struct Weighing {
    size_t measured = 0;
    std::vector<size_t> quantities;
    std::vector<double> weights;
  };

  [[nodiscard]] Excess measure(const Outputs& exact, const Outputs& approximate, bool forgives) const;
  void add_whole(const Tap& tap, const Outputs& exact, double allowed);
  void add_columns(const Tap& tap, const Outputs& exact, double allowed);
  void add_classes(const Tap& tap, const Outputs& exact);

  Graph graph_;
  bool is_default_;
  std::vector<Quantity> quantities_;
  std::vector<Weighing> weighings_;
};

/// The share of the rows of an output whose greatest element is the same.
double class_agreement(const Outputs& exact, const Outputs& approximate, size_t output);

}  // namespace firn::quantize
