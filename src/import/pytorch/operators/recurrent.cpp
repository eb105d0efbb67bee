// LSTM, GRU and plain recurrent layers, and their cells.
#include "ops/recurrent.h"

#include <utility>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

enum class Cell : uint8_t { lstm, gru, tanh, relu };

/// PyTorch orders a GRU's gates reset, update, candidate.
Value with_update_gate_first(Builder& b, Value gates) {
  if (!gates) return gates;
  const Values parts = ops::split(b, gates, 0, Shape(3, gates.size(0) / 3));
  return ops::concat(b, {parts[1], parts[0], parts[2]}, 0);
}

ops::RecurrentResults run_cell(Builder& b, Cell cell, ops::Recurrent layer, Value initial_cell) {
  if (cell == Cell::lstm) return ops::lstm(b, layer, {.initial_cell = initial_cell});
  if (cell == Cell::relu) layer.candidate = ops::relu;
  if (cell != Cell::gru) return ops::simple_rnn(b, layer);
  for (Value* gates : {&layer.input_weights, &layer.recurrent_weights, &layer.input_bias, &layer.recurrent_bias}) {
    *gates = with_update_gate_first(b, *gates);
  }
  return ops::gru(b, layer, true);
}

/// The hidden state and, of an LSTM, the cell state.
Values given_states(Call& call, Cell cell) {
  if (cell != Cell::lstm) return {call.real("hx")};
  Values states = call.tensors("hx");
  if (states.size() != 2 || !states[0] || !states[1]) throw damaged_program("an LSTM lacks a state");
  return states;
}

template <Cell Kind>
Values recurrent_layers(Call& call) {
  Builder& b = call.b;
  if (call.has("batch_sizes")) throw call.unsupported("a packed sequence");
  const bool drops = call.number("dropout") > 0;
  if (call.flag("train") && drops) call.warn_of_training();
  const int64_t directions = call.flag("bidirectional") ? 2 : 1;
  const int64_t count = call.integer("num_layers") * directions;
  const int64_t each = call.flag("has_biases") ? 4 : 2;
  Values weights = call.tensors("params");
  std::erase(weights, Value());
  if (std::ssize(weights) != count * each) throw call.unsupported("proj_size");
  const Values first = given_states(call, Kind);
  const int64_t time = call.flag("batch_first") ? 1 : 0;

  Value x = ops::move_axis(b, call.real_self(), time, 0);
  Values sequences;
  Values hidden;
  Values cells;
  for (int64_t i = 0; i < count; ++i) {
    const auto own = weights.begin() + i * each;
    ops::Recurrent layer{x, own[0], own[1], each == 4 ? own[2] : Value(), each == 4 ? own[3] : Value()};
    layer.initial_hidden = ops::take(b, first[0], 0, i);
    layer.reverse = i % directions == 1;
    const ops::RecurrentResults results = run_cell(b, Kind, layer, ops::take(b, first.back(), 0, i));
    sequences.push_back(results.sequence);
    hidden.push_back(results.hidden);
    cells.push_back(results.cell);
    if (std::ssize(sequences) == directions) x = ops::concat(b, std::exchange(sequences, {}), -1);
  }
  return {ops::move_axis(b, x, 0, time), ops::stack(b, hidden, 0),
          Kind == Cell::lstm ? ops::stack(b, cells, 0) : Value()};
}

template <Cell Kind>
Values one_step(Call& call) {
  const Values states = given_states(call, Kind);
  const ops::Recurrent layer{ops::unsqueeze(call.b, call.real_self(), {0}),
                             call.real("w_ih"),
                             call.real("w_hh"),
                             call.optional("b_ih"),
                             call.optional("b_hh"),
                             states[0]};
  const ops::RecurrentResults results = run_cell(call.b, Kind, layer, states.back());
  return {results.hidden, results.cell};
}

}  // namespace

std::span<const OperatorKind> recurrent_operators() {
  static constexpr OperatorKind kinds[] = {
      {"lstm", recurrent_layers<Cell::lstm>},     {"lstm_cell", one_step<Cell::lstm>},
      {"gru", recurrent_layers<Cell::gru>},       {"gru_cell", one_step<Cell::gru>},
      {"rnn_tanh", recurrent_layers<Cell::tanh>}, {"rnn_tanh_cell", one_step<Cell::tanh>},
      {"rnn_relu", recurrent_layers<Cell::relu>}, {"rnn_relu_cell", one_step<Cell::relu>},
  };
  return kinds;
}

}  // namespace firn::pytorch
