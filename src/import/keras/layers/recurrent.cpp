// Recurrent layers: alone, as the cells of an RNN, and in both directions.
#include "import/keras/layers/cells.h"

namespace firn::keras {
namespace {

struct RecurrentInput {
  Value sequence;  // [batch, steps, ...]
  Value mask;      // [batch, steps]; optional
  Values states;   // empty for zeros
};

struct RecurrentOutput {
  Value output;  // the last one, or [batch, steps, ...] with each at the step of its input
  Values states;
};

RecurrentInput recurrent_input(Call& call) {
  // Keras 2 appends the initial state to the first argument.
  Signals tensors = call.inputs();
  const Signals given = call.signals(call.argument(1, {"initial_state"}));
  if (tensors.size() == 1) tensors.insert(tensors.end(), given.begin(), given.end());
  if (tensors.empty() || tensors[0].value.rank() < 3) {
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

/// Runs `work` on a layer that is part of another, and has no arguments of its own.
template <typename Work>
auto with_part(Call& whole, const Layer& part, Work work) {
  const CallSite no_arguments;
  Call call(whole.conversion, part, no_arguments, {});
  auto output = work(call);
  call.check_all_read();
  return output;
}

bool has_own_cell(const std::string& name) {
  return name == "LSTM" || name == "GRU" || name == "SimpleRNN" ||
         (name.starts_with("ConvLSTM") && name.ends_with('D'));
}

/// Runs each of the layer's cells on the sequence that the one before gives, and appends their last states.
ops::RecurrentResults run_cells(Call& call, CellInput input, Values& states) {
  const std::string& name = call.layer.class_name;
  ops::RecurrentResults results;
  if (has_own_cell(name) || name == "LSTMCell" || name == "GRUCell" || name == "SimpleRNNCell") {
    results = run_cell(call, input);
    states.push_back(results.hidden);
    if (results.cell) states.push_back(results.cell);
    return results;
  }
  if ((name != "RNN" && name != "StackedRNNCells") || call.layer.children.empty()) {
    throw call.unsupported("a use as the cell or a direction of a recurrent layer");
  }
  for (const Layer& cell : call.layer.children) {
    results = with_part(call, cell, [&](Call& part) { return run_cells(part, input, states); });
    input.sequence = results.sequence;
  }
  return results;
}

/// Where Keras gives a cell's output, and not zero: at the steps that count, or from the first of them on.
Value steps_with_output(Builder& b, const CellInput& input, bool zero_for_mask, bool starts_at_zero) {
  if (!input.mask || zero_for_mask) return input.mask;
  if (starts_at_zero) return {};  // the state that is repeated is zero anyway
  const Value counted = b.add(ops::CumSum{.reverse = input.reverse}, {ops::cast(b, input.mask, DType::f32)});
  return ops::binary(b, BinaryKind::greater, counted, 0.5);
}

RecurrentOutput run_recurrent(Call& call, const RecurrentInput& input, bool zero_for_mask) {
  Builder& b = call.b;
  call.ignore({"unroll", "return_state", "zero_output_for_mask"});
  const bool keeps_state = call.option("stateful").flag_or(false);
  if (keeps_state && (!input.states.empty() || call.layer.calls.size() > 1)) {
    throw call.unsupported("stateful=True with an initial state or several calls");
  }
  Values first;
  const auto next_state = [&](const Shape& shape) {
    const size_t index = first.size();
    const std::string name = fmt::format("{}/state_{}", call.layer.name, index);
    if (keeps_state) return first.emplace_back(b.state(name, Tensor(Type{DType::f32, shape})));
    return first.emplace_back(index < input.states.size() ? input.states[index] : Value());
  };
  const CellInput steps{ops::move_axis(b, input.sequence, 1, 0),
                        input.mask ? ops::move_axis(b, input.mask, 1, 0) : Value(),
                        call.option("go_backwards").flag_or(false), next_state};
  RecurrentOutput output;
  const ops::RecurrentResults results = run_cells(call, steps, output.states);
  if (!input.states.empty() && input.states.size() != first.size()) {
    throw error("bad-model", "the layer has {} states, but is given {}", first.size(), input.states.size());
  }
  for (size_t i = 0; keeps_state && i < first.size(); ++i) b.update_state(first[i], output.states[i]);

  // Keras 2's ConvLSTM takes the option for zeros, and does not use it.
  if (!call.is_keras3() && call.layer.class_name.starts_with("Conv")) zero_for_mask = false;
  const Value shown = steps_with_output(b, steps, zero_for_mask, !first.front());
  if (call.option("return_sequences").flag_or(false)) {
    output.output = ops::move_axis(b, where_unmasked(b, shown, results.sequence, 0), 0, 1);
  } else {
    const Value last = shown ? ops::take(b, shown, 0, steps.reverse ? 0 : shown.size(0) - 1) : Value();
    output.output = where_unmasked(b, last, results.hidden, 0);
  }
  return output;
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
      {"LSTM GRU SimpleRNN ConvLSTM1D ConvLSTM2D ConvLSTM3D", recurrent_layer, Masking::own, kernels_and_bias<2>},
      {"LSTMCell GRUCell SimpleRNNCell", lone_cell, Masking::own, kernels_and_bias<2>},
      {"StackedRNNCells", lone_cell},
      {"RNN", recurrent_layer},
      {"Bidirectional", bidirectional_layer},
  };
  return kinds;
}

}  // namespace firn::keras
