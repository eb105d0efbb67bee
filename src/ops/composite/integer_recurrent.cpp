#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/loop.h"
#include "ops/build.h"
#include "ops/detail/checks.h"
#include "ops/fused_recurrent.h"
#include "ops/relabel.h"
#include "ops/stored.h"

namespace firn::ops {
namespace {

void expect_fused_operand(std::string_view op, std::string_view what, const Type& type, DType dtype, const Shape& shape,
                          bool has_scale = true) {
  if (type.dtype != dtype || type.shape != shape || (has_scale && type.quant.scales.size() != 1)) {
    throw error("bad-type", "{} needs its {} as {}{}, not {}", op, what, to_string(Type{dtype, shape}),
                has_scale ? " with one scale" : "", to_string(type))
        .help("quantize the model again from its float form");
  }
}

Element int16_grid(float scale) { return {DType::i16, Quant::uniform(scale, 0)}; }

/// A dense layer with the rows of all the matrices, each of which has its real factor from sum to result in float.
/// With scales by channel TFLM would form those in double, so the weights carry them and the input has a scale of 1.
Value stacked_product(Builder& b, Value x, std::span<const Value> matrices, const std::vector<float>& factors,
                      Value bias, const Element& result) {
  std::string bytes;
  Quant quant;
  for (size_t i = 0; i < matrices.size(); ++i) {
    bytes += require_constant(matrices[i], "a recurrent layer's weights").bytes();
    const float scale = std::clamp(factors[i], std::numeric_limits<float>::min(), std::numeric_limits<float>::max());
    quant.scales.insert(quant.scales.end(), matrices[i].size(0), scale);
  }
  const int64_t rows = std::ssize(quant.scales);
  if (matrices.size() == 1) quant.scales.resize(1);
  quant.zero_points.resize(quant.scales.size());
  const Value weights = b.constant(Tensor::from_bytes({DType::i8, {rows, x.size(-1)}, quant}, bytes));
  if (!bias) bias = filled(b, {rows}, 0, x.dtype() == DType::i8 ? DType::i32 : DType::i64);
  return b.add(Dense{}, {b.add(Relabel{Quant::uniform(1, x.quant().zero_point())}, {x}), weights, bias}, result);
}

/// The sums of the four gates, in units of 2^-12.
Value gate_sums(Builder& b, Value x, std::span<const Value> matrices, Value bias) {
  std::vector<float> factors;
  for (const Value matrix : matrices) factors.push_back(x.quant().scale() * matrix.quant().scale());
  return stacked_product(b, x, matrices, factors, bias, int16_grid(0x1p-12F));
}

/// (hidden, cell, the input's share of the gates) -> (hidden, cell, hidden).
Graph integer_lstm_step(const IntegerLstm& op, const Values& inputs, const Origin& origin) {
  Builder b;
  b.set_origin(origin);
  const Value hidden = b.input("hidden", inputs[IntegerLstm::kHidden].type());
  const Value cell = b.input("cell", inputs[IntegerLstm::kCell].type());
  const Value recalled =
      gate_sums(b, hidden, std::span(inputs).subspan(IntegerLstm::kRecurrentWeights, IntegerLstm::kGates), {});
  const Value sums = b.add(Binary{Binary::Kind::add}, {b.input("gates", recalled.type()), recalled});
  const Values parts = split(b, sums, 1, Shape(IntegerLstm::kGates, cell.size(1)));
  const auto gated = [&](size_t gate, Value x, Value like) {
    return b.add(Binary{Binary::Kind::mul}, {unary(b, Unary::Kind::sigmoid, parts[gate]), x}, like.type().element());
  };
  const Value kept = gated(1, cell, cell);
  Value next = b.add(Binary{Binary::Kind::add}, {kept, gated(0, unary(b, Unary::Kind::tanh, parts[2]), cell)});
  const float step = cell.quant().scale();
  if (op.cell_clip > 0) {
    const float most = static_cast<float>(std::floor(std::min<double>(op.cell_clip / double{step}, INT16_MAX))) * step;
    next = clamp(b, next, -most, most);
  }
  // The cell's tanh takes its scale to be a power of two.
  const Quant rounded = Quant::uniform(std::ldexp(1.0F, static_cast<int>(std::lround(std::log2(double{step})))), 0);
  const Value shown = gated(3, unary(b, Unary::Kind::tanh, b.add(Relabel{rounded}, {next})), hidden);
  b.output("hidden", shown);
  b.output("cell", next);
  b.output("sequence", shown);
  return b.finish();
}

/// These expansions read their weights, so all the inputs are constants here, and the results fold.
void evaluate_by_folding(const Op& op, Tensors inputs, std::span<Tensor> outputs) {
  Builder b;
  Values constants;
  for (const Tensor& input : inputs) constants.push_back(b.constant(input));
  std::ranges::transform(op.expand(b, constants, {}), outputs.begin(), [](Value result) { return *result.constant(); });
}

}  // namespace

std::string IntegerLstm::attributes() const {
  return fmt::format("cell_clip={}{}", cell_clip, time_major ? " time_major" : "");
}

std::vector<Type> IntegerLstm::infer(Types inputs) const {
  expect_inputs(kName, inputs, kCell + 1);
  const Type& input = inputs[0];
  expect_rank(kName, "input", input, 3);
  expect_rank(kName, "hidden state", inputs[kHidden], 2);
  expect_not_empty(kName, "input", input);
  expect_not_empty(kName, "hidden state", inputs[kHidden]);
  expect_fused_operand(kName, "input", input, input.dtype == DType::i16 ? DType::i16 : DType::i8, input.shape);
  const int64_t units = inputs[kHidden].shape[1];
  const Shape state = {input.shape[time_major ? 1 : 0], units};
  expect_fused_operand(kName, "hidden state", inputs[kHidden], input.dtype, state);
  expect_fused_operand(kName, "cell state", inputs[kCell], DType::i16, state);
  for (size_t gate = 0; gate < kGates; ++gate) {
    expect_fused_operand(kName, "input weights", inputs[kInputWeights + gate], DType::i8, {units, input.shape[2]});
    expect_fused_operand(kName, "recurrent weights", inputs[kRecurrentWeights + gate], DType::i8, {units, units});
    expect_fused_operand(kName, "biases", inputs[kBiases + gate], input.dtype == DType::i8 ? DType::i32 : DType::i64,
                         {units}, false);
  }
  const Quant& cell = inputs[kCell].quant;
  const auto is_symmetric = [](const Type& type) { return type.quant.zero_point() == 0; };
  if (cell.scale() < 0x1p-24F || cell.scale() > 1 || cell.zero_point() != 0 ||
      !std::ranges::all_of(inputs.subspan(kInputWeights, 2 * kGates), is_symmetric)) {
    throw error("bad-quantization",
                "{} needs zero points of 0 for its weights and cell, and a cell scale from 2^-24 to 1", kName)
        .help("quantize the model again from its float form");
  }
  return {inputs[kHidden].with_shape({input.shape[0], input.shape[1], units}), inputs[kHidden], inputs[kCell]};
}

Values IntegerLstm::expand(Builder& b, const Values& inputs) const {
  const auto steps_first = [&](Value x) { return time_major ? x : transpose(b, x, {1, 0, 2}); };
  Values biases;
  for (const Value bias : std::span(inputs).subspan(kBiases, kGates)) biases.push_back(cast(b, bias, bias.dtype()));
  const Value sums =
      gate_sums(b, steps_first(inputs[0]), std::span(inputs).subspan(kInputWeights, kGates), concat(b, biases, 0));
  const Values results = b.add_many(Loop{integer_lstm_step(*this, inputs, b.origin()), sums.size(0), 2, 1},
                                    {inputs[kHidden], inputs[kCell], sums});
  return {steps_first(results[2]), results[0], results[1]};
}

void IntegerLstm::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  evaluate_by_folding(*this, inputs, outputs);
}

int64_t IntegerLstm::macs(Types inputs, Types outputs) const {
  return int64_t{kGates} * outputs[0].count() * (inputs[0].shape[2] + outputs[0].shape[2]);
}

std::string IntegerSvdf::attributes() const {
  return fmt::format("rank={} to {}", rank, to_string(Element{DType::i8, result}));
}

std::vector<Type> IntegerSvdf::infer(Types inputs) const {
  expect_inputs(kName, inputs, kMemory + 1);
  expect_rank(kName, "input", inputs[0], 2);
  expect_rank(kName, "time weights", inputs[2], 2);
  expect_not_empty(kName, "input", inputs[0]);
  expect_not_empty(kName, "time weights", inputs[2]);
  const int64_t batch = inputs[0].shape[0];
  const int64_t filters = inputs[2].shape[0];
  if (rank < 1 || filters % rank != 0)
    throw error("bad-shape", "{} cannot split {} filters into groups of {}", kName, filters, rank);
  const DType stored = inputs[2].dtype == DType::i8 ? DType::i8 : DType::i16;
  const Type output{DType::i8, {batch, filters / rank}, result};
  expect_fused_operand(kName, "input", inputs[0], DType::i8, inputs[0].shape);
  expect_fused_operand(kName, "feature weights", inputs[1], DType::i8, {filters, inputs[0].shape[1]});
  expect_fused_operand(kName, "time weights", inputs[2], stored, inputs[2].shape);
  expect_fused_operand(kName, "bias", inputs[3], DType::i32, {filters / rank}, false);
  expect_fused_operand(kName, "memory", inputs[kMemory], stored, {batch, inputs[2].count()});
  expect_fused_operand(kName, "result", output, DType::i8, output.shape);
  return {output, inputs[kMemory]};
}

Values IntegerSvdf::expand(Builder& b, const Values& inputs) const {
  const Value memory = inputs[kMemory];
  const float factor = inputs[0].quant().scale() * inputs[1].quant().scale() / memory.quant().scale();
  const Value responses =
      stacked_product(b, inputs[0], {&inputs[1], 1}, {factor}, {}, {memory.dtype(), Quant::uniform(1, 0)});
  return b.add_many(SvdfMemory{rank, result}, {responses, inputs[2], inputs[3], memory});
}

void IntegerSvdf::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  evaluate_by_folding(*this, inputs, outputs);
}

int64_t IntegerSvdf::macs(Types inputs, Types /*outputs*/) const {
  return inputs[0].shape[0] * (inputs[1].count() + inputs[2].count());
}

Multiplier SvdfMemory::multiplier(const Type& times, const Type& memory) const {
  return to_multiplier(memory.quant.scale() * times.quant.scale() / result.scale());
}

std::vector<Type> SvdfMemory::infer(Types inputs) const {
  expect_inputs(kName, inputs, 4);
  return {{DType::i8, {inputs[0].shape[0], inputs[2].count()}, result}, inputs[3]};
}

void SvdfMemory::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  const std::vector<int32_t> responses = stored_values(inputs[0]);
  const std::vector<int32_t> times = stored_values(inputs[1]);
  const std::span<const int32_t> bias = inputs[2].data<int32_t>();
  std::vector<int32_t> memory = centred_values(inputs[3]);
  std::shift_left(memory.begin(), memory.end(), 1);

  const auto length = static_cast<size_t>(inputs[1].shape()[1]);
  const int32_t zero = inputs[3].quant().zero_point();
  const auto [least, most] = range_of(inputs[3].dtype());
  for (size_t row = 0; row < responses.size(); ++row) {
    memory[(row + 1) * length - 1] =
        static_cast<int32_t>(((responses[row] + zero - least) & (most - least)) + least - zero);
  }

  std::vector<int32_t> results(outputs[0].count());
  const size_t span = rank * length;
  for (size_t i = 0; i < results.size(); ++i) {
    int64_t sum = bias[i % bias.size()];
    for (size_t k = 0; k < span; ++k) sum += int64_t{memory[i * span + k]} * times[i % bias.size() * span + k];
    results[i] = rescale(static_cast<int32_t>(sum), multiplier(inputs[1].type(), inputs[3].type()));
  }
  store_centred(results, outputs[0]);
  store_centred(memory, outputs[1]);
}

}  // namespace firn::ops
