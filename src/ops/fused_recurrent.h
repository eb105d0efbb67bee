// TFLM's integer LSTM and SVDF. A .tflite gets TFLM's own operators; the expansions round exactly as those do, and
// hand their products to the kernels of dense layers.
#pragma once

#include "ir/builder.h"
#include "ops/fixed_point.h"

namespace firn::ops {

/// (input, 4 input weights [H, K], 4 recurrent weights [H, H], 4 biases [H], hidden [batch, H], cell [batch, H])
/// -> (sequence, hidden, cell). The gates are input, forget, candidate, output. The input and the hidden state are
/// both int8 or int16, and the cell is int16. Weights and biases are constants, typed as for Dense, with one scale.
struct IntegerLstm {
  static constexpr std::string_view kName = "integer_lstm";
  static constexpr Traits kTraits{};
  static constexpr size_t kGates = 4;
  static constexpr size_t kInputWeights = 1;
  static constexpr size_t kRecurrentWeights = 5;
  static constexpr size_t kBiases = 9;
  static constexpr size_t kHidden = 13;
  static constexpr size_t kCell = 14;

  bool time_major = false;  // the input is [steps, batch, K], not [batch, steps, K]
  float cell_clip = 0;      // bounds the cell state if positive

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  Values expand(Builder& b, const Values& inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// (input int8 [batch, K], feature weights int8 [F, K], time weights [F, M], bias int32 [F / rank],
/// memory [batch, F * M]) -> (int8 [batch, F / rank], memory). Each filter remembers its last M responses, oldest
/// first. The time weights and the memory are both int8 or int16. Weights and bias are constants.
struct IntegerSvdf {
  static constexpr std::string_view kName = "integer_svdf";
  static constexpr Traits kTraits{};
  static constexpr size_t kMemory = 4;

  int64_t rank = 1;  // the filters that add up to one output
  Quant result;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  Values expand(Builder& b, const Values& inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// All of an IntegerSvdf after its feature weights: (responses [batch, F], time weights, bias, memory) -> the same
/// results. The responses are in the memory's type, less its zero point, and wrap when that is added.
struct SvdfMemory {
  static constexpr std::string_view kName = "svdf_memory";

  int64_t rank = 1;
  Quant result;

  [[nodiscard]] Multiplier multiplier(const Type& times, const Type& memory) const;

  [[nodiscard]] std::string attributes() const { return IntegerSvdf{rank, result}.attributes(); }
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types /*outputs*/) const { return inputs[3].count(); }
};

}  // namespace firn::ops
