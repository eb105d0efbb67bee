// LSTM, GRU and SimpleRNN, alone, as the cell of an RNN, and in both directions.
#include "ops/recurrent.h"

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

struct RecurrentInput {
  Value sequence;  // [batch, steps, features]
  Value mask;      // [batch, steps]; optional
  Values states;   // empty for zeros
};

struct RecurrentOutput {
  Value output;  // the last one, or [batch, steps, units] with each at the step of its input
  Values states;
};

RecurrentInput recurrent_input(Call& call) {
  // Keras 2 appends the initial state to the first argument.
  Signals tensors = call.inputs();
  const Signals given = call.signals(call.argument(1, {"initial_state"}));
  if (tensors.size() == 1) tensors.insert(tensors.end(), given.begin(), given.end());
  if (tensors.empty() || tensors[0].value.rank() != 3) {
    throw error("bad-shape", "the layer needs an input of batch, steps and features");
  }
  if (given.empty() && !call.keyword("initial_state").is_null()) throw call.unsupported("a constant initial state");
  call.ignore({"num_constants"});
  RecurrentInput input{.sequence = ops::cast(call.b, tensors[0].value, DType::f32), .mask = call.mask()};
  // Keras 3 hands a layer its input's mask only if the call has no other tensor.
  if (call.is_keras3() && !given.empty() && call.signals(call.keyword("mask")).empty()) input.mask = {};
  if (input.mask && input.mask.rank() != 2) throw call.unsupported("a mask that is not one flag for each step");
  for (size_t i = 1; i < tensors.size(); ++i) input.states.push_back(tensors[i].value);
  return input;
}

Value sequence_mask(Call& call) { return call.conversion.version.sequence_layers_keep_masks() ? call.mask() : Value(); }

ops::GateFunction gate_function(Call& cell, std::string_view option) {
  return [&function = cell.option(option), is_keras3 = cell.is_keras3()](Builder& b, Value x) {
    return activate(b, function, x, is_keras3);
  };
}

/// Reads the cell's weights and runs it. `layer` has all but those and the functions; `states` is complete or empty.
ops::RecurrentResults run_cell(Call& cell, ops::Recurrent layer, const Values& states) {
  Builder& b = cell.b;
  cell.ignore({"implementation", "unit_forget_bias", "use_cudnn"});
  const bool is_lstm = cell.layer.class_name.starts_with("LSTM");
  const bool is_gru = cell.layer.class_name.starts_with("GRU");
  const int64_t units = cell.required("units").integer();
  const int64_t width = units * (is_lstm ? 4 : is_gru ? 3 : 1);
  const bool reset_after = is_gru && cell.option("reset_after").flag_or(false);

  layer.input_weights = ops::transpose(b, cell.weight({layer.input.size(2), width}), {1, 0});
  layer.recurrent_weights = ops::transpose(b, cell.weight({units, width}), {1, 0});
  layer.input_bias = cell.bias(reset_after ? Shape{2, width} : Shape{width});
  if (reset_after && layer.input_bias) {
    layer.recurrent_bias = ops::take(b, layer.input_bias, 0, 1);
    layer.input_bias = ops::take(b, layer.input_bias, 0, 0);
  }
  if (!states.empty()) layer.initial_hidden = states.front();
  layer.candidate = gate_function(cell, "activation");
  if (!is_lstm && !is_gru) return ops::simple_rnn(b, layer);
  layer.gate = gate_function(cell, "recurrent_activation");
  if (is_gru) return ops::gru(b, layer, reset_after);
  return ops::lstm(b, layer, {.initial_cell = states.empty() ? Value() : states.back(), .output = layer.candidate});
}

/// Where Keras gives a cell's output, and not zero: at the steps that count, or from the first of them on.
Value steps_with_output(Builder& b, const ops::Recurrent& layer, bool zero_for_mask) {
  if (!layer.mask || zero_for_mask) return layer.mask;
  if (!layer.initial_hidden) return {};  // the state that is repeated is zero anyway
  const Value counted = b.add(ops::CumSum{.reverse = layer.reverse}, {ops::cast(b, layer.mask, DType::f32)});
  return ops::binary(b, BinaryKind::greater, counted, 0.5);
}

RecurrentOutput run_direction(Call& call, Call& cell, const RecurrentInput& input, bool zero_for_mask) {
  Builder& b = call.b;
  call.ignore({"unroll", "return_state", "zero_output_for_mask"});
  const size_t state_count = cell.layer.class_name.starts_with("LSTM") ? 2 : 1;
  if (!input.states.empty() && input.states.size() != state_count) {
    throw error("bad-model", "the layer has {} states, but is given {}", state_count, input.states.size());
  }
  const bool keeps_state = call.option("stateful").flag_or(false);
  if (keeps_state && (!input.states.empty() || call.layer.calls.size() > 1)) {
    throw call.unsupported("stateful=True with an initial state or several calls");
  }
  Values first = input.states;
  for (size_t i = 0; keeps_state && i < state_count; ++i) {
    const Tensor zeros(Type{DType::f32, {input.sequence.size(0), cell.required("units").integer()}});
    first.push_back(b.state(fmt::format("{}/state_{}", call.layer.name, i), zeros));
  }

  ops::Recurrent layer{.input = ops::transpose(b, input.sequence, {1, 0, 2}),
                       .initial_hidden = first.empty() ? Value() : first.front(),
                       .mask = input.mask ? ops::transpose(b, input.mask, {1, 0}) : Value(),
                       .reverse = call.option("go_backwards").flag_or(false)};
  const ops::RecurrentResults results = run_cell(cell, layer, first);
  RecurrentOutput output{.states = {results.hidden}};
  if (state_count == 2) output.states.push_back(results.cell);
  for (size_t i = 0; keeps_state && i < state_count; ++i) b.update_state(first[i], output.states[i]);

  const Value shown = steps_with_output(b, layer, zero_for_mask);
  if (call.option("return_sequences").flag_or(false)) {
    output.output = ops::transpose(b, where_unmasked(b, shown, results.sequence, 0), {1, 0, 2});
  } else {
    const Value last = shown ? ops::take(b, shown, 0, layer.reverse ? 0 : shown.size(0) - 1) : Value();
    output.output = where_unmasked(b, last, results.hidden, 0);
  }
  return output;
}

/// Runs `work` on a layer that is part of another, and has no arguments of its own.
template <typename Work>
RecurrentOutput with_part(Call& whole, const Layer& part, Work work) {
  const CallSite no_arguments;
  Call call(whole.conversion, part, no_arguments, {});
  RecurrentOutput output = work(call);
  call.check_all_read();
  return output;
}

RecurrentOutput run_recurrent(Call& call, const RecurrentInput& input, bool zero_for_mask) {
  const std::string& name = call.layer.class_name;
  if (name == "LSTM" || name == "GRU" || name == "SimpleRNN") return run_direction(call, call, input, zero_for_mask);
  const std::vector<Layer>& cells = call.layer.children;
  if (name != "RNN" || cells.size() != 1 || !cells[0].class_name.ends_with("Cell")) {
    throw call.unsupported("anything but one LSTM, GRU or SimpleRNN cell");
  }
  return with_part(call, cells[0], [&](Call& cell) { return run_direction(call, cell, input, zero_for_mask); });
}

Signals recurrent_layer(Call& call) {
  const RecurrentInput input = recurrent_input(call);
  const RecurrentOutput output = run_recurrent(call, input, call.option("zero_output_for_mask").flag_or(false));
  Signals results = {output.output};
  if (call.option("return_sequences").flag_or(false)) {
    // Keras returns the outputs in the order in which they were computed.
    const bool backwards = call.option("go_backwards").flag_or(false);
    results[0] = {backwards ? ops::reverse(call.b, output.output, 1) : output.output, sequence_mask(call)};
  }
  if (call.option("return_state").flag_or(false))
    results.insert(results.end(), output.states.begin(), output.states.end());
  return results;
}

Signals merge_directions(Call& call, Value forward, Value backward) {
  Builder& b = call.b;
  const Config& mode = call.option("merge_mode");
  if (mode.is_null()) return {forward, backward};
  if (mode.text() == "concat") return {ops::concat(b, {forward, backward}, -1)};
  if (mode.text() == "sum") return {ops::add(b, forward, backward)};
  if (mode.text() == "ave") return {ops::mul(b, ops::add(b, forward, backward), 0.5)};
  if (mode.text() == "mul") return {ops::mul(b, forward, backward)};
  throw call.unsupported(fmt::format("merge_mode=\"{}\"", mode.text()));
}

Signals bidirectional_layer(Call& call) {
  const std::vector<Layer>& directions = call.layer.children;
  if (directions.size() != 2) call.option("layer").expected("a recurrent layer");
  const RecurrentInput input = recurrent_input(call);
  const Config& options = directions[0].config;
  const bool returns_sequences = options["return_sequences"].flag_or(false);
  const auto middle = input.states.begin() + std::ssize(input.states) / 2;
  const auto run = [&](const Layer& direction, const Values& states) {
    return with_part(call, direction, [&](Call& part) {
      return run_recurrent(part, {input.sequence, input.mask, states}, returns_sequences);
    });
  };
  RecurrentOutput forward = run(directions[0], Values(input.states.begin(), middle));
  RecurrentOutput backward = run(directions[1], Values(middle, input.states.end()));
  if (returns_sequences && options["go_backwards"].flag_or(false)) {
    forward.output = ops::reverse(call.b, forward.output, 1);
    backward.output = ops::reverse(call.b, backward.output, 1);
  }

  Signals results = merge_directions(call, forward.output, backward.output);
  for (Signal& result : results) result.mask = returns_sequences ? sequence_mask(call) : Value();
  if (options["return_state"].flag_or(false)) {
    results.insert(results.end(), forward.states.begin(), forward.states.end());
    results.insert(results.end(), backward.states.begin(), backward.states.end());
  }
  return results;
}

Signals lone_cell(Call& call) { throw call.unsupported("a call outside an RNN layer"); }

}  // namespace

std::span<const LayerKind> recurrent_layers() {
  static constexpr LayerKind kinds[] = {
      {"LSTM GRU SimpleRNN", recurrent_layer, Masking::own, kernels_and_bias<2>},
      {"LSTMCell GRUCell SimpleRNNCell", lone_cell, Masking::own, kernels_and_bias<2>},
      {"RNN", recurrent_layer},
      {"Bidirectional", bidirectional_layer},
  };
  return kinds;
}

}  // namespace firn::keras
