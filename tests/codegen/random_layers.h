// Seeded random int8 layers, with the awkward shapes and scales that real models rarely have.
#pragma once

#include <random>

#include "ir/builder.h"

namespace firn::testing {

class RandomLayers {
 public:
  explicit RandomLayers(uint32_t seed) : random_(seed) {}

  Builder& builder() { return builder_; }
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  int64_t one_of(std::initializer_list<int64_t> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A new input of the graph.
  Value input(Shape shape);
  Value image();
  /// Makes `value` an output of the graph.
  void keep(Value value) { builder_.output("out", value); }

  Value conv(Value x);
  Value pointwise(Value x, int64_t channels);
  /// With `same_size`, the result has the input's shape.
  Value depthwise(Value x, bool same_size = false);
  Value depthwise_3x3(Value x);
  Value dense(Value x);
  Value pool(Value x);
  Value mean(Value x);
  Value arithmetic(Value a, Value b);
  /// A chain of all these, with branches that meet again.
  Value network(Value x, int64_t layers);

  /// Random values for each input of `graph`.
  std::vector<Tensor> sample(const Graph& graph);

 private:
  Tensor integers(Type type, int64_t low, int64_t high);
  Element element(float scale);
  template <typename Layer>
  Value weighted(Layer layer, Value x, const Shape& filter_shape, int64_t channel_axis);

  std::mt19937 random_;
  Builder builder_;
};

}  // namespace firn::testing
