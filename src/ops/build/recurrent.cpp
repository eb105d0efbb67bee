#include "ops/recurrent.h"

#include "ir/loop.h"
#include "ops/build.h"
#include "ops/detail/checks.h"

namespace firn::ops {
namespace {

/// Adds one step to a loop's body: (body, this step's share of the input product, states) -> the next states.
using Cell = std::function<Values(Builder&, Value, const Values&)>;

void expect_recurrent_shape(Value value, std::string_view what, const Shape& shape) {
  if (require_constant(value, what).shape() != shape) {
    throw error("bad-shape", "the shape of {} is {}, but the recurrent layer needs {}", what, to_string(value.shape()),
                to_string(shape));
  }
}

/// Checks the layer and returns H.
int64_t recurrent_units(const Recurrent& layer, int64_t gates) {
  expect_rank("a recurrent layer", "input", layer.input.type(), 3);
  expect_rank("a recurrent layer", "weights", require_constant(layer.recurrent_weights, "the recurrent weights").type(),
              2);
  const int64_t units = layer.recurrent_weights.size(1);
  expect_recurrent_shape(layer.recurrent_weights, "the recurrent weights", {gates * units, units});
  expect_recurrent_shape(layer.input_weights, "the input weights", {gates * units, layer.input.size(2)});
  if (layer.input_bias) expect_recurrent_shape(layer.input_bias, "the input bias", {gates * units});
  if (layer.recurrent_bias) expect_recurrent_shape(layer.recurrent_bias, "the recurrent bias", {gates * units});
  return units;
}

Value apply_gate(Builder& body, const GateFunction& function, Unary::Kind usual, Value x) {
  return function ? function(body, x) : unary(body, usual, x);
}

/// The recurrent product for the rows [first, last) of the weights.
Value recurrent_product(Builder& body, const Recurrent& layer, Value x, int64_t first, int64_t last) {
  const auto rows = [&](Value outer) {
    return outer ? slice(body, body.constant(*outer.constant()), 0, first, last) : outer;
  };
  return dense(body, x, rows(layer.recurrent_weights), rows(layer.recurrent_bias));
}

/// The first state is the hidden one.
RecurrentResults run_cell(Builder& b, const Recurrent& layer, const Values& initial, const Cell& cell) {
  const int64_t steps = layer.input.size(0);
  const int64_t batch = layer.input.size(1);
  const Shape state_shape{batch, layer.recurrent_weights.size(1)};
  Builder body;
  body.set_origin(b.origin());
  Values inputs;
  Values states;
  for (const Value first : initial) {
    inputs.push_back(first ? broadcast_to(b, first, state_shape) : filled(b, state_shape, 0));
    states.push_back(body.input(states.empty() ? "hidden" : "cell", {DType::f32, state_shape}));
  }
  inputs.push_back(dense(b, layer.input, layer.input_weights, layer.input_bias));
  Values next = cell(body, body.input("gates", {DType::f32, {batch, inputs.back().size(2)}}), states);
  if (layer.mask) {
    inputs.push_back(unsqueeze(b, layer.mask, {2}));
    const Value live = body.input("mask", {DType::boolean, {batch, 1}});
    for (size_t i = 0; i < next.size(); ++i) next[i] = select(body, live, next[i], states[i]);
  }
  for (size_t i = 0; i < next.size(); ++i) body.output(i == 0 ? "hidden" : "cell", next[i]);
  body.output("sequence", next[0]);
  const Loop loop{body.finish(), steps, states.size(), inputs.size() - states.size(), layer.reverse};
  const Values results = b.add_many(loop, inputs);
  return {results.back(), results[0], states.size() > 1 ? results[1] : Value()};
}

}  // namespace

RecurrentResults lstm(Builder& b, const Recurrent& layer, const LstmOptions& options) {
  const int64_t units = recurrent_units(layer, 4);
  if (options.peepholes) expect_recurrent_shape(options.peepholes, "the peepholes", {3 * units});
  const Cell step = [&](Builder& body, Value from_input, const Values& states) -> Values {
    const Value sums = add(body, from_input, recurrent_product(body, layer, states[0], 0, 4 * units));
    const Values parts = split(body, sums, 1, Shape(4, units));
    const auto gate = [&](Value sum, int64_t peephole, Value cell) {
      if (options.peepholes) {
        const Value all = body.constant(*options.peepholes.constant());
        sum = add(body, sum, mul(body, cell, slice(body, all, 0, peephole * units, (peephole + 1) * units)));
      }
      return apply_gate(body, layer.gate, Unary::Kind::sigmoid, sum);
    };
    const Value kept = mul(body, gate(parts[1], 1, states[1]), states[1]);
    const Value candidate = apply_gate(body, layer.candidate, Unary::Kind::tanh, parts[2]);
    Value cell = add(body, kept, mul(body, gate(parts[0], 0, states[1]), candidate));
    if (options.cell_clip > 0) cell = clamp(body, cell, -options.cell_clip, options.cell_clip);
    const Value squashed = apply_gate(body, options.output, Unary::Kind::tanh, cell);
    return {mul(body, gate(parts[3], 2, cell), squashed), cell};
  };
  return run_cell(b, layer, {layer.initial_hidden, options.initial_cell}, step);
}

RecurrentResults gru(Builder& b, const Recurrent& layer, bool reset_after) {
  const int64_t units = recurrent_units(layer, 3);
  const Cell step = [&](Builder& body, Value from_input, const Values& states) -> Values {
    const Value hidden = states[0];
    const Values parts = split(body, from_input, 1, {2 * units, units});
    const Value sums = add(body, parts[0], recurrent_product(body, layer, hidden, 0, 2 * units));
    const Values gates = split(body, sums, 1, {units, units});
    const Value reset = apply_gate(body, layer.gate, Unary::Kind::sigmoid, gates[1]);
    const auto product = [&](Value x) { return recurrent_product(body, layer, x, 2 * units, 3 * units); };
    const Value recalled = reset_after ? mul(body, reset, product(hidden)) : product(mul(body, reset, hidden));
    const Value candidate = apply_gate(body, layer.candidate, Unary::Kind::tanh, add(body, parts[1], recalled));
    const Value update = apply_gate(body, layer.gate, Unary::Kind::sigmoid, gates[0]);
    // update * hidden + (1 - update) * candidate, in one operation less.
    return {add(body, candidate, mul(body, update, sub(body, hidden, candidate)))};
  };
  return run_cell(b, layer, {layer.initial_hidden}, step);
}

RecurrentResults simple_rnn(Builder& b, const Recurrent& layer) {
  const int64_t units = recurrent_units(layer, 1);
  const Cell step = [&](Builder& body, Value from_input, const Values& states) -> Values {
    const Value sum = add(body, from_input, recurrent_product(body, layer, states[0], 0, units));
    return {apply_gate(body, layer.candidate, Unary::Kind::tanh, sum)};
  };
  return run_cell(b, layer, {layer.initial_hidden}, step);
}

}  // namespace firn::ops
