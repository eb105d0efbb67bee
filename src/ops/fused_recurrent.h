// TFLM's integer LSTM and SVDF. They stay whole, since no chain of other operators rounds as they do.
#pragma once

#include <array>

#include "ir/op.h"
#include "ops/fixed_point.h"

namespace firn::ops {

/// (input, 4 input weights [H, K], 4 recurrent weights [H, H], 4 biases [H], hidden [batch, H], cell [batch, H])
/// -> (sequence, hidden, cell). The gates are input, forget, candidate, output. The input and the hidden state are
/// both int8 or int16, and the cell is int16. Weights and biases are constants, typed as for Dense, with one scale.
struct IntegerLstm {
  static constexpr std::string_view kName = "integer_lstm";
  static constexpr size_t kGates = 4;
  static constexpr size_t kInputWeights = 1;
  static constexpr size_t kRecurrentWeights = 5;
  static constexpr size_t kBiases = 9;
  static constexpr size_t kHidden = 13;
  static constexpr size_t kCell = 14;

  bool time_major = false;  // the input is [steps, batch, K], not [batch, steps, K]
  float cell_clip = 0;      // bounds the cell state if positive

  /// The gates' sums are in units of 2^-12, and their activations in units of 2^-15.
  struct Scaling {
    std::array<Multiplier, kGates> input;
    std::array<Multiplier, kGates> recurrent;
    Multiplier kept;    // forget gate x cell, to the cell's scale
    Multiplier added;   // input gate x candidate, to the cell's scale
    Multiplier hidden;  // output gate x tanh(cell), to the hidden state's scale
    int32_t cell_least = 0;
    int32_t cell_most = 0;
    int32_t cell_shift = 0;  // to the left, from the cell's scale to 2^-12
  };
  [[nodiscard]] Scaling scaling(Types inputs) const;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// (input int8 [batch, K], feature weights int8 [F, K], time weights [F, M], bias int32 [F / rank],
/// memory [batch, F * M]) -> (int8 [batch, F / rank], memory). Each filter remembers its last M responses, oldest
/// first. The time weights and the memory are both int8 or int16. Weights and bias are constants.
struct IntegerSvdf {
  static constexpr std::string_view kName = "integer_svdf";
  static constexpr size_t kMemory = 4;

  int64_t rank = 1;  // the filters that add up to one output
  Quant result;

  struct Scaling {
    Multiplier response;
    Multiplier result;
  };
  [[nodiscard]] Scaling scaling(Types inputs) const;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

}  // namespace firn::ops
