// Support vector machines, in LIBSVM's form. Pairs of classes are in the order (0, 1), (0, 2), ..., (1, 2), ...
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// (x [samples, F], vectors [V, F], coefficients [classes - 1, V], offsets [pairs]) -> [samples, pairs], positive
/// where the pair's first class wins. All but x are constants. A regressor has one class, one row and one offset.
struct SupportVectors {
  static constexpr std::string_view kName = "support_vectors";
  static constexpr Traits kTraits{Grid::none, Reach::last_axis};

  enum class Kernel : uint8_t {
    rbf,         // exp(-gamma * |x - v|^2)
    polynomial,  // (gamma * x.v + constant)^degree
    sigmoid,     // tanh(gamma * x.v + constant)
  };

  Shape counts;  // of each class's vectors, which stand together
  Kernel kernel = Kernel::rbf;
  float gamma = 1;
  float constant = 0;
  int64_t degree = 1;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  Value expand(Builder& b, const Values& inputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// (decisions [samples, pairs], slopes [pairs], offsets [pairs]) -> [samples, classes]. Platt's sigmoid makes each
/// decision a probability, and the second method of Wu, Lin and Weng (2004) couples those. It stops as early as
/// LIBSVM does, which shows in the third digit. The last two inputs are constants.
struct ClassProbabilities {
  static constexpr std::string_view kName = "class_probabilities";
  static constexpr Traits kTraits{Grid::none, Reach::last_axis};

  int64_t classes = 2;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// The int32 class that wins most of its pairs, and of equal ones the first.
Value most_voted(Builder& b, Value decisions, int64_t classes);

}  // namespace firn::ops
