// Builds float LSTM, GRU and plain recurrent layers, each as one Dense over all steps and a Loop.
#pragma once

#include <functional>

#include "ir/builder.h"

namespace firn::ops {

/// Adds an activation function to a loop's body. An empty one means the usual: sigmoid or tanh.
using GateFunction = std::function<Value(Builder&, Value)>;

/// G gates of H units each, stacked along the first axis of the weights. Weights and biases are constants.
struct Recurrent {
  Value input;              // [steps, batch, features]
  Value input_weights;      // [G * H, features]
  Value recurrent_weights;  // [G * H, H]
  Value input_bias;         // [G * H]; optional
  Value recurrent_bias;     // [G * H]; optional
  Value initial_hidden;     // [batch, H]; zero if left out
  Value mask;               // bool [steps, batch]; optional. Where false, the state is kept and repeated as output
  bool reverse = false;     // as Loop::reverse: the outputs stay at their inputs' steps
  GateFunction gate;        // sigmoid
  GateFunction candidate;   // tanh
};

struct RecurrentResults {
  Value sequence;  // [steps, batch, H]
  Value hidden;    // [batch, H], after the last step
  Value cell;      // LSTM only
};

struct LstmOptions {
  Value initial_cell;   // [batch, H]; zero if left out
  Value peepholes;      // [3 * H] for input, forget and output; optional
  float cell_clip = 0;  // bounds the cell state if positive
  GateFunction output;  // tanh, of the cell state
};

/// The gates are input, forget, candidate, output.
RecurrentResults lstm(Builder& b, const Recurrent& layer, const LstmOptions& options = {});

/// The gates are update, reset, candidate. `reset_after` applies the reset gate after the recurrent product
/// (ONNX's linear_before_reset).
RecurrentResults gru(Builder& b, const Recurrent& layer, bool reset_after);

/// One gate, with the `candidate` function.
RecurrentResults simple_rnn(Builder& b, const Recurrent& layer);

}  // namespace firn::ops
