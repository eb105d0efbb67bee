// Fused recurrent layers, which keep their state in variable tensors.
#include "ops/recurrent.h"

#include "import/tflite/call.h"
#include "ops/fused_recurrent.h"

namespace firn::tflite {
namespace {

// The inputs of an LSTM. Groups of four are in the order input, forget, candidate, output.
constexpr size_t kLstmInputWeights = 1;
constexpr size_t kLstmRecurrentWeights = 5;
constexpr size_t kLstmPeepholes = 9;
constexpr size_t kLstmBiases = 12;
constexpr size_t kLstmProjection = 16;
constexpr size_t kLstmHidden = 18;
constexpr size_t kLstmCell = 19;
constexpr size_t kLstmForgetNormalization = 21;

/// Turns the file's order of batch and time into steps first, and back.
Value swap_batch_and_time(const Call& call, Value x) {
  return call.options.time_major != 0 ? x : ops::transpose(call.b, x, {1, 0, 2});
}

ops::GateFunction gate_function(const Call& call) {
  return [&op = call.op](Builder& body, Value x) { return Call(body, op, {}, {}).activated(x); };
}

Value stacked_inputs(const Call& call, size_t first, size_t count) {
  Values parts;
  for (size_t i = first; i < first + count; ++i) parts.push_back(call.in(i));
  const Value stacked = ops::concat(call.b, parts, 0);
  // Hybrid gates each have a scale of their own, which becomes that of their rows.
  Quant grid;
  for (const Value part : parts) {
    if (part.quant().empty() || part.quant().axis != 0) return stacked;
    for (int64_t row = 0; row < part.size(0); ++row) {
      grid.scales.push_back(part.quant().scale(row));
      grid.zero_points.push_back(part.quant().zero_point(row));
    }
  }
  return call.b.constant(stacked.constant()->viewed_as({DType::f32, stacked.shape(), grid}));
}

Values import_float_lstm(Call& call) {
  call.use_floats();
  const ops::Recurrent layer{.input = swap_batch_and_time(call, call.in(0, 3)),
                             .input_weights = stacked_inputs(call, kLstmInputWeights, 4),
                             .recurrent_weights = stacked_inputs(call, kLstmRecurrentWeights, 4),
                             .input_bias = stacked_inputs(call, kLstmBiases, 4),
                             .initial_hidden = call.in(kLstmHidden, 2),
                             .candidate = gate_function(call)};
  const ops::LstmOptions options{
      .initial_cell = call.in(kLstmCell, 2),
      .peepholes = call.has(kLstmPeepholes) ? stacked_inputs(call, kLstmPeepholes, 3) : Value(),
      .cell_clip = call.options.cell_clip,
      .output = gate_function(call)};
  const ops::RecurrentResults results = ops::lstm(call.b, layer, options);
  call.updates = {{kLstmHidden, results.hidden}, {kLstmCell, results.cell}};
  return {swap_batch_and_time(call, results.sequence)};
}

Value constant_input(const Call& call, size_t i) {
  ops::require_constant(call.raw(i), "a recurrent layer's weights");
  return call.in(i);
}

Values import_integer_lstm(Call& call) {
  if (call.options.activation != kTanh) throw unsupported_form("an integer LSTM with another activation than tanh");
  Values inputs = {call.in(0)};
  for (const size_t first : {kLstmInputWeights, kLstmRecurrentWeights, kLstmBiases}) {
    for (size_t gate = 0; gate < ops::IntegerLstm::kGates; ++gate) inputs.push_back(constant_input(call, first + gate));
  }
  inputs.insert(inputs.end(), {call.in(kLstmHidden), call.in(kLstmCell)});
  const Values results =
      call.b.add_many(ops::IntegerLstm{call.options.time_major != 0, call.options.cell_clip}, inputs);
  call.updates = {{kLstmHidden, results[1]}, {kLstmCell, results[2]}};
  return {results[0]};
}

Values import_lstm(Call& call) {
  if (!call.has(kLstmInputWeights) || call.has(kLstmProjection) || call.has(kLstmForgetNormalization) ||
      call.options.diagonal_weights != 0) {
    throw unsupported_form("an LSTM with coupled gates, a projection, normalization or diagonal weights");
  }
  return call.raw(0).type().is_quantized() && !call.has(kLstmPeepholes) ? import_integer_lstm(call)
                                                                        : import_float_lstm(call);
}

Values import_rnn(Call& call) {
  call.use_floats();
  const bool is_sequence = call.op.code == Builtin::UNIDIRECTIONAL_SEQUENCE_RNN;
  const Value input =
      is_sequence ? swap_batch_and_time(call, call.in(0, 3)) : ops::unsqueeze(call.b, call.in(0, 2), {0});
  const ops::RecurrentResults results = ops::simple_rnn(call.b, {.input = input,
                                                                 .input_weights = call.in(1, 2),
                                                                 .recurrent_weights = call.in(2, 2),
                                                                 .input_bias = call.in(3, 1),
                                                                 .initial_hidden = call.in(4, 2),
                                                                 .candidate = gate_function(call)});
  call.updates = {{4, results.hidden}};
  return {is_sequence ? swap_batch_and_time(call, results.sequence) : results.hidden};
}

/// TFLM's integer kernel ignores the fused activation.
Values import_integer_svdf(Call& call) {
  const Value bias =
      call.has(3)
          ? constant_input(call, 3)
          : ops::filled(call.b, {call.declared().count() / std::max<int64_t>(call.in(0, 2).size(0), 1)}, 0, DType::i32);
  const Values results =
      call.b.add_many(ops::IntegerSvdf{call.options.filters_per_unit, call.element().quant},
                      {call.in(0), constant_input(call, 1), constant_input(call, 2), bias, call.in(4)});
  call.updates = {{4, results[1]}};
  return {results[0]};
}

/// (input, feature weights, time weights, bias, memory). Each filter remembers its last responses, oldest first.
Values import_svdf(Call& call) {
  if (call.raw(0).type().is_quantized()) return import_integer_svdf(call);
  Builder& b = call.b;
  call.use_floats();
  const Value responses = ops::unsqueeze(b, ops::dense(b, call.in(0, 2), call.in(1, 2), {}), {2});
  const Value time_weights = call.in(2, 2);
  const int64_t batch = responses.size(0);
  const int64_t length = time_weights.size(1);
  const Value old = ops::reshape(b, call.in(4), {batch, responses.size(1), length});
  const Value memory = ops::concat(b, {ops::slice(b, old, 2, 1, length), responses}, 2);
  call.updates = {{4, ops::reshape(b, memory, call.raw(4).shape())}};
  const Value terms =
      ops::reshape(b, ops::mul(b, memory, time_weights), {batch, -1, call.options.filters_per_unit * length});
  const Value sums = ops::reduce(b, ops::Reduce::Kind::sum, terms, {2}, false);
  return {call.activated(call.has(3) ? ops::add(b, sums, call.in(3)) : sums)};
}

}  // namespace

void add_recurrent(Handlers& handlers) {
  handlers[Builtin::RNN] = handlers[Builtin::UNIDIRECTIONAL_SEQUENCE_RNN] = import_rnn;
  handlers[Builtin::SVDF] = import_svdf;
  handlers[Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM] = import_lstm;
}

}  // namespace firn::tflite
