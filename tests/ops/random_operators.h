// Seeded random instances of every operator. The evaluator's results on them are compared with real TFLM's and with
// the generated C's. Random calls never share an argument list, so that all compilers make the same instances.
#pragma once

#include <functional>
#include <random>

#include "ir/builder.h"

namespace firn::testing {

/// The element types that operators treat differently.
enum Numbers : uint8_t { kFloat = 1, kInt8 = 2, kInt16 = 4, kPlain = 8 };
std::string_view to_string(Numbers numbers);

class RandomGraph {
 public:
  RandomGraph(Numbers numbers, uint32_t seed) : numbers(numbers), random_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  bool coin() { return between(0, 1) == 1; }
  /// From `typical` / 2 to `typical` * 2.
  float near(float typical) { return typical * static_cast<float>(between(5000, 20000)) / 10000; }

  /// Of `numbers`; if quantized, with a scale near `scale` and a random zero point.
  Element element(float scale);
  /// Floats from -4 to 4, or any stored values; none below `least`.
  Tensor values(const Type& type, int64_t least = INT32_MIN);
  /// A new input, which sample() feeds with `tensor`.
  Value input(const Tensor& tensor);
  /// A new input of `numbers` with real values of a few units.
  Value input(const Shape& shape);
  Value image();
  [[nodiscard]] const std::vector<Tensor>& sample() const { return sample_; }

  Numbers numbers;
  Builder b;

 private:
  std::mt19937 random_;
  std::vector<Tensor> sample_;
};

struct OperatorCase {
  std::string name;
  int numbers = 0;  // a set of Numbers
  /// Adds the operator on a tensor of rank 4, or on inputs of its own where it has a restricted domain.
  std::function<Value(RandomGraph&, Value)> add;
  /// Whether it can be one link of a long chain: it keeps the dtype, and does not magnify float errors.
  bool chains = false;
};

const std::vector<OperatorCase>& operator_cases();

struct OperatorInstance {
  std::string name;  // "conv/int8"
  Graph graph;
  std::vector<Tensor> inputs;
};

/// For each quantized case that TFLM has a kernel for, a graph of `repeats` independent instances.
std::vector<OperatorInstance> tflm_instances(int repeats, uint32_t seed);

}  // namespace firn::testing
