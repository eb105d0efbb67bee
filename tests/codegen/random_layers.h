// Seeded random layers, with the awkward shapes and scales that real models rarely have.
#pragma once

#include <random>

#include "ir/builder.h"
#include "ops/window.h"

namespace firn::testing {

/// The types of weighted layers.
struct Arithmetic {
  std::string_view name = "int8";
  DType input = DType::i8;
  DType output = DType::i8;
  int weight_bits = 8;  // under float inputs, those of the weights' grid; 32 for none
  DType bias = DType::i32;
  bool pruned = false;
  bool typical = false;  // as trained networks are: no extreme scale or weight, and always a ReLU
};

class RandomLayers {
 public:
  explicit RandomLayers(uint32_t seed, Arithmetic arithmetic = {}) : random_(seed), arithmetic_(arithmetic) {}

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
  Value transposed(Value x);
  /// Of `x` and a new input.
  Value matmul(Value x, int64_t columns);
  /// A Conv with this window, and a DepthwiseConv.
  Value conv(Value x, const ops::Window& window, int64_t channels);
  Value depthwise(Value x, const ops::Window& window);
  Value pool(Value x);
  Value mean(Value x);
  Value arithmetic(Value a, Value b);
  /// A chain of all these, with branches that meet again.
  Value network(Value x, int64_t layers);

  /// Random values for each input of `graph`.
  std::vector<Tensor> sample(const Graph& graph);

 private:
  Tensor integers(Type type, int64_t low, int64_t high);
  Tensor reals(Shape shape, float largest);
  Element element(float scale, DType dtype = DType::i8);
  template <typename Layer>
  Value weighted(Layer layer, Value x, const Shape& filter_shape, int64_t channel_axis);

  std::mt19937 random_;
  Arithmetic arithmetic_;
  Builder builder_;
};

}  // namespace firn::testing
