// The cells of recurrent layers, each run over a whole sequence.
#pragma once

#include "import/keras/layers/shared.h"
#include "ops/recurrent.h"

namespace firn::keras {

struct CellInput {
  Value sequence;  // [steps, batch, ...]
  Value mask;      // [steps, batch]; optional
  bool reverse = false;
  /// The first value of the next state, which has this shape. None stands for zeros.
  std::function<Value(const Shape&)> next_state;
};

/// Reads the weights of an LSTM, GRU, SimpleRNN or ConvLSTM, or of its cell, and runs it.
ops::RecurrentResults run_cell(Call& cell, const CellInput& input);

}  // namespace firn::keras
