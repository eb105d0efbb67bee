#include "import/keras/layers/cells.h"

#include "ir/loop.h"

namespace firn::keras {
namespace {

ops::GateFunction gate_function(Call& cell, std::string_view option) {
  return [&function = cell.option(option), is_keras3 = cell.is_keras3()](Builder& b, Value x) {
    return activate(b, function, x, is_keras3);
  };
}

ops::RecurrentResults run_dense_cell(Call& cell, const CellInput& input) {
  Builder& b = cell.b;
  if (input.sequence.rank() != 3) throw error("bad-shape", "the layer needs an input of batch, steps and features");
  const bool is_lstm = cell.layer.class_name.starts_with("LSTM");
  const bool is_gru = cell.layer.class_name.starts_with("GRU");
  const int64_t units = cell.required("units").integer();
  const int64_t width = units * (is_lstm ? 4 : is_gru ? 3 : 1);
  const bool reset_after = is_gru && cell.option("reset_after").flag_or(false);

  ops::Recurrent layer{.input = input.sequence, .mask = input.mask, .reverse = input.reverse};
  layer.input_weights = ops::transpose(b, cell.weight({layer.input.size(2), width}), {1, 0});
  layer.recurrent_weights = ops::transpose(b, cell.weight({units, width}), {1, 0});
  layer.input_bias = cell.bias(reset_after ? Shape{2, width} : Shape{width});
  if (reset_after && layer.input_bias) {
    layer.recurrent_bias = ops::take(b, layer.input_bias, 0, 1);
    layer.input_bias = ops::take(b, layer.input_bias, 0, 0);
  }
  const Shape state = {layer.input.size(1), units};
  layer.initial_hidden = input.next_state(state);
  layer.candidate = gate_function(cell, "activation");
  if (!is_lstm && !is_gru) return ops::simple_rnn(b, layer);
  layer.gate = gate_function(cell, "recurrent_activation");
  if (is_gru) return ops::gru(b, layer, reset_after);
  return ops::lstm(b, layer, {.initial_cell = input.next_state(state), .output = layer.candidate});
}

/// Both convolutions are inside the loop, so that the gates of only one step are held at a time.
ops::RecurrentResults run_convolutional_cell(Call& cell, const CellInput& input) {
  Builder& b = cell.b;
  const int64_t rank = spatial_rank(cell);
  if (input.sequence.rank() != rank + 3) {
    throw error("bad-shape", "the layer needs an input of batch, steps, channels and {} more axes", rank);
  }
  const bool channels_first = is_channels_first(cell);
  const auto moved = [&](Value x, int64_t from, int64_t to) {
    return channels_first ? ops::move_axis(b, x, from, to) : x;
  };
  const Value frames = moved(input.sequence, 2, -1);
  const Shape frame(frames.shape().begin() + 1, frames.shape().end());
  const int64_t filters = cell.required("filters").integer();
  const Shape size = cell.required("kernel_size").integers(rank);
  const ops::WindowAxes window = window_axes(cell, frame, size, Shape(rank, 1));
  ops::WindowAxes recurrent_window;
  Shape state = {frame[0]};
  for (int64_t axis = 0; axis < rank; ++axis) {
    state.push_back(window[axis].output_size(frame[axis + 1]));
    recurrent_window.push_back(window_axis(size[axis], 1, 1).padded_same(state.back()));
  }
  Shape outer_state = state;
  outer_state.insert(channels_first ? outer_state.begin() + 1 : outer_state.end(), filters);
  state.push_back(filters);

  Builder body;
  body.set_origin(b.origin());
  const auto next_filter = [&](int64_t channels) {
    Shape shape = size;
    shape.insert(shape.end(), {channels, 4 * filters});
    return ops::move_axis(body, body.constant(*cell.weight(shape).constant()), -1, 0);
  };
  const Value input_filter = next_filter(frame.back());
  const Value recurrent_filter = next_filter(filters);
  Value bias = cell.bias({4 * filters});
  if (bias) bias = body.constant(*bias.constant());
  const Values states = {body.input("hidden", {DType::f32, state}), body.input("cell", {DType::f32, state})};
  const Value from_input = ops::conv_nd(body, body.input("frame", {DType::f32, frame}), input_filter, bias, window);
  const Value sums = ops::add(body, from_input, ops::conv_nd(body, states[0], recurrent_filter, {}, recurrent_window));
  const Values parts = ops::split(body, sums, -1, Shape(4, filters));
  const ops::GateFunction gate = gate_function(cell, "recurrent_activation");
  const ops::GateFunction squash = gate_function(cell, "activation");
  const Value kept = ops::mul(body, gate(body, parts[1]), states[1]);
  const Value entering = gate(body, parts[0]);
  const Value memory = ops::add(body, kept, ops::mul(body, entering, squash(body, parts[2])));
  const Value leaving = gate(body, parts[3]);
  Values next = {ops::mul(body, leaving, squash(body, memory)), memory};

  Values operands;
  for (size_t i = 0; i < 2; ++i) {
    const Value first = input.next_state(outer_state);
    operands.push_back(first ? moved(ops::broadcast_to(b, first, outer_state), 1, -1) : ops::filled(b, state, 0));
  }
  operands.push_back(frames);
  if (input.mask) {
    Shape flags(state.size(), 1);
    flags[0] = state[0];
    const Value live = body.input("mask", {DType::boolean, flags});
    for (size_t i = 0; i < 2; ++i) next[i] = ops::select(body, live, next[i], states[i]);
    flags.insert(flags.begin(), frames.size(0));
    operands.push_back(ops::reshape(b, input.mask, flags));
  }
  body.output("hidden", next[0]);
  body.output("cell", next[1]);
  body.output("sequence", next[0]);
  const Values results =
      b.add_many(Loop{body.finish(), frames.size(0), 2, operands.size() - 2, input.reverse}, operands);
  return {moved(results[2], -1, 2), moved(results[0], -1, 1), moved(results[1], -1, 1)};
}

}  // namespace

ops::RecurrentResults run_cell(Call& cell, const CellInput& input) {
  cell.ignore(
      {"implementation", "unit_forget_bias", "use_cudnn", "enable_caching_device", "input_dim", "input_length"});
  return cell.layer.class_name.starts_with("Conv") ? run_convolutional_cell(cell, input) : run_dense_cell(cell, input);
}

}  // namespace firn::keras
