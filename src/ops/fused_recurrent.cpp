#include "ops/fused_recurrent.h"

#include <cmath>

#include "ops/detail/checks.h"
#include "ops/detail/wrapping.h"
#include "ops/quantized/fixed_math.h"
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

int64_t sum_of_products(const int32_t* a, const int32_t* b, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += int64_t{a[i]} * b[i];
  return sum;
}

int32_t within_int16(int64_t x) { return static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)); }

/// The LSTM's weights, and one step of one sequence. All values are less their zero points.
class LstmCell {
 public:
  LstmCell(const IntegerLstm& op, Tensors inputs) : hidden_type_(inputs[IntegerLstm::kHidden].type()) {
    std::vector<Type> types;
    for (const Tensor& input : inputs) types.push_back(input.type());
    scaling_ = op.scaling(types);
    for (size_t gate = 0; gate < IntegerLstm::kGates; ++gate) {
      input_weights_[gate] = stored_values(inputs[IntegerLstm::kInputWeights + gate]);
      recurrent_weights_[gate] = stored_values(inputs[IntegerLstm::kRecurrentWeights + gate]);
      biases_[gate] = inputs[IntegerLstm::kBiases + gate].to_ints();
    }
  }

  void step(std::span<const int32_t> input, std::span<int32_t> hidden, std::span<int32_t> cell) const {
    const std::vector<int32_t> previous(hidden.begin(), hidden.end());
    const auto [least, most] = range_of(hidden_type_.dtype);
    const int32_t zero = hidden_type_.quant.zero_point();
    for (size_t unit = 0; unit < hidden.size(); ++unit) {
      const auto gate = [&](size_t index) {
        const int32_t sum =
            within_int16(part(input, input_weights_[index], unit, biases_[index][unit], scaling_.input[index]) +
                         part(previous, recurrent_weights_[index], unit, 0, scaling_.recurrent[index]));
        return interpolate_sigmoid(3 * int64_t{sum}, /*tanh=*/index == 2);
      };
      const int32_t kept = within_int16(rescale(gate(1) * cell[unit], scaling_.kept));
      const int32_t added = within_int16(rescale(gate(0) * gate(2), scaling_.added));
      cell[unit] = std::clamp(kept + added, scaling_.cell_least, scaling_.cell_most);
      const int32_t shown = rescale(gate(3) * cell_tanh(cell[unit]), scaling_.hidden);
      hidden[unit] = static_cast<int32_t>(std::clamp<int64_t>(shown, least - zero, most - zero));
    }
  }

 private:
  [[nodiscard]] int32_t part(std::span<const int32_t> x, const std::vector<int32_t>& weights, size_t unit, int64_t bias,
                             Multiplier m) const {
    const int64_t sum = wrapping_add(sum_of_products(x.data(), &weights[unit * x.size()], std::ssize(x)), bias);
    return within_int16(hidden_type_.dtype == DType::i8 ? rescale(static_cast<int32_t>(sum), m) : rescale_wide(sum, m));
  }

  [[nodiscard]] int32_t cell_tanh(int32_t cell) const {
    const int32_t right = std::max(-scaling_.cell_shift, 0);
    const int64_t scaled = int64_t{cell} * (3 << std::max(scaling_.cell_shift, 0));
    return interpolate_sigmoid((scaled + (1 << right >> 1)) >> right, /*tanh=*/true);
  }

  Type hidden_type_;
  IntegerLstm::Scaling scaling_;
  std::array<std::vector<int32_t>, IntegerLstm::kGates> input_weights_;
  std::array<std::vector<int32_t>, IntegerLstm::kGates> recurrent_weights_;
  std::array<std::vector<int64_t>, IntegerLstm::kGates> biases_;
};

}  // namespace

IntegerLstm::Scaling IntegerLstm::scaling(Types inputs) const {
  const Type sums{DType::i16, inputs[kCell].shape, Quant::uniform(0x1p-12F, 0)};
  const double cell_scale = inputs[kCell].quant.scale();
  Scaling result{.kept = to_multiplier(0x1p-15),
                 .added = to_multiplier(0x1p-30 / cell_scale),
                 .hidden = to_multiplier(0x1p-30 / inputs[kHidden].quant.scale()),
                 .cell_least = INT16_MIN,
                 .cell_most = INT16_MAX,
                 .cell_shift = 12 + static_cast<int32_t>(std::lround(std::log2(cell_scale)))};
  for (size_t gate = 0; gate < kGates; ++gate) {
    result.input[gate] = dense_multipliers(inputs[0], inputs[kInputWeights + gate], sums).front();
    result.recurrent[gate] = dense_multipliers(inputs[kHidden], inputs[kRecurrentWeights + gate], sums).front();
  }
  if (cell_clip > 0) {
    result.cell_most = static_cast<int32_t>(std::min<double>(cell_clip / cell_scale, INT16_MAX));
    result.cell_least = -result.cell_most;
  }
  return result;
}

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

void IntegerLstm::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  const LstmCell layer(*this, inputs);
  const std::vector<int32_t> input = centred_values(inputs[0]);
  std::vector<int32_t> hidden = centred_values(inputs[kHidden]);
  std::vector<int32_t> cell = centred_values(inputs[kCell]);
  std::vector<int32_t> sequence;
  const Shape& shape = inputs[0].shape();
  const int64_t units = inputs[kHidden].shape()[1];
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    const int64_t first = (time_major ? row % shape[1] : row / shape[1]) * units;
    const std::span<int32_t> state = std::span(hidden).subspan(first, units);
    layer.step(std::span(input).subspan(row * shape[2], shape[2]), state, std::span(cell).subspan(first, units));
    sequence.insert(sequence.end(), state.begin(), state.end());
  }
  store_centred(sequence, outputs[0]);
  store_centred(hidden, outputs[1]);
  store_centred(cell, outputs[2]);
}

int64_t IntegerLstm::macs(Types inputs, Types outputs) const {
  return int64_t{kGates} * outputs[0].count() * (inputs[0].shape[2] + outputs[0].shape[2]);
}

IntegerSvdf::Scaling IntegerSvdf::scaling(Types inputs) const {
  const float memory = inputs[kMemory].quant.scale();
  return {to_multiplier(inputs[0].quant.scale() * inputs[1].quant.scale() / memory),
          to_multiplier(memory * inputs[2].quant.scale() / result.scale())};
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

void IntegerSvdf::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  const Scaling scales = scaling(
      std::vector{inputs[0].type(), inputs[1].type(), inputs[2].type(), inputs[3].type(), inputs[kMemory].type()});
  const std::vector<int32_t> input = centred_values(inputs[0]);
  const std::vector<int32_t> features = stored_values(inputs[1]);
  const std::vector<int32_t> times = stored_values(inputs[2]);
  const std::span<const int32_t> bias = inputs[3].data<int32_t>();
  std::vector<int32_t> memory = centred_values(inputs[kMemory]);
  std::shift_left(memory.begin(), memory.end(), 1);

  const int64_t depth = inputs[0].shape()[1];
  const int64_t filters = inputs[2].shape()[0];
  const int64_t length = inputs[2].shape()[1];
  const int32_t zero = inputs[kMemory].quant().zero_point();
  const auto [least, most] = range_of(inputs[kMemory].dtype());
  for (int64_t row = 0; row < inputs[0].shape()[0] * filters; ++row) {
    const int64_t sum = sum_of_products(&input[row / filters * depth], &features[row % filters * depth], depth);
    // TFLM saturates first, then adds the zero point and lets that wrap.
    const int64_t response =
        std::clamp<int64_t>(rescale(static_cast<int32_t>(sum), scales.response), least, most) + zero;
    memory[(row + 1) * length - 1] = static_cast<int32_t>(((response - least) & (most - least)) + least - zero);
  }

  std::vector<int32_t> results(outputs[0].count());
  const int64_t span = rank * length;
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t sum =
        bias[i % bias.size()] + sum_of_products(&memory[i * span], &times[i % bias.size() * span], span);
    results[i] = rescale(static_cast<int32_t>(sum), scales.result);
  }
  store_centred(results, outputs[0]);
  store_centred(memory, outputs[1]);
}

int64_t IntegerSvdf::macs(Types inputs, Types /*outputs*/) const {
  return inputs[0].shape[0] * (inputs[1].count() + inputs[2].count());
}

}  // namespace firn::ops
