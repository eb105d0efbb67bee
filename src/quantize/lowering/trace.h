// The float graph and the integer graph, evaluated side by side on some examples while the latter is being built.
#pragma once

#include "quantize/value_map.h"

namespace firn::quantize {

/// A value's tensor in each example.
using Batch = std::vector<Tensor>;

class Trace {
 public:
  Trace(size_t examples, size_t fitted, int threads) : examples_(examples), fitted_(fitted), threads_(threads) {}

  [[nodiscard]] size_t examples() const { return examples_; }
  /// Weights are fitted to this many, the first ones. The others are held out, to measure on.
  [[nodiscard]] size_t fitted() const { return fitted_; }
  /// Gives an input or a state its tensors, or another value those that are known already.
  void set(Value value, Batch batch) { given_[value] = std::move(batch); }
  /// Computes them, and whatever they depend on, unless they are at hand.
  const Batch& of(Value value);
  /// Frees the computed tensors of all other values.
  void keep_only(const ValueSet& live);

 private:
  void compute(const Node& node);

  size_t examples_;
  size_t fitted_;
  int threads_;
  ValueMap<Batch> given_;
  ValueMap<Batch> computed_;
};

}  // namespace firn::quantize
