// The integer LSTM and SVDF of .tflite files.
#include <numeric>

#include "codegen/portable/int8/int8.h"
#include "ops/fused_recurrent.h"
#include "ops/quantized/fixed_math.h"

namespace firn::codegen {
namespace {

struct PackedLstm {
  std::vector<int64_t> weights;
  std::vector<int64_t> biases;

  /// Adds row `unit` of `matrix`, and its bias with the zero point of the vector that it multiplies folded in.
  void add_row(Value matrix, int64_t unit, int64_t bias, Value vector) {
    const auto row = matrix.constant()->data<int8_t>().subspan(unit * matrix.size(1), matrix.size(1));
    weights.insert(weights.end(), row.begin(), row.end());
    const int64_t offset = vector.quant().zero_point() * std::accumulate(row.begin(), row.end(), int64_t{0});
    biases.push_back(static_cast<int64_t>(static_cast<uint64_t>(bias) - offset));
  }
};

PackedLstm pack_lstm(const Values& inputs) {
  using Lstm = ops::IntegerLstm;
  std::vector<std::vector<int64_t>> biases;
  for (size_t gate = 0; gate < Lstm::kGates; ++gate)
    biases.push_back(inputs[Lstm::kBiases + gate].constant()->to_ints());
  PackedLstm packed;
  for (int64_t unit = 0; unit < inputs[Lstm::kHidden].size(1); ++unit) {
    for (size_t gate = 0; gate < Lstm::kGates; ++gate) {
      packed.add_row(inputs[Lstm::kInputWeights + gate], unit, biases[gate][unit], inputs[0]);
      packed.add_row(inputs[Lstm::kRecurrentWeights + gate], unit, 0, inputs[Lstm::kHidden]);
    }
  }
  return packed;
}

std::vector<int64_t> lstm_scales(const ops::IntegerLstm::Scaling& scaling) {
  std::vector<int64_t> words;
  const auto add = [&](ops::Multiplier m) { words.insert(words.end(), {m.mantissa, m.exponent}); };
  for (size_t gate = 0; gate < ops::IntegerLstm::kGates; ++gate) {
    add(scaling.input[gate]);
    add(scaling.recurrent[gate]);
  }
  for (const ops::Multiplier m : {scaling.kept, scaling.added, scaling.hidden}) add(m);
  return words;
}

std::string define_lstm(Module& module, const Node& node, const ops::IntegerLstm& op) {
  const Value input = node.inputs[0];
  const Value hidden = node.inputs[ops::IntegerLstm::kHidden];
  const bool is_wide = input.dtype() == DType::i16;
  const Bindings wide = {{"FIRN_T", "int16_t"},
                         {"FIRN_SUM", "int64_t"},
                         {"FIRN_RESCALE", "firn_lstm_rescale_wide"},
                         {"FIRN_LEAST", "(-32768)"},
                         {"FIRN_MOST", 32767}};
  const std::string function = module.function("portable/int8/integer_lstm.c", is_wide ? wide : Bindings{}, 1200);

  const ops::IntegerLstm::Scaling scaling = op.scaling(types_of(node.inputs));
  const PackedLstm packed = pack_lstm(node.inputs);
  std::vector<int64_t> table;
  for (const uint16_t entry : ops::sigmoid_table()) table.push_back(entry - 32768);
  const std::string layer = module.object("firn_lstm", {{"weights", module.array(DType::i8, packed.weights)},
                                                        {"scales", module.array(DType::i32, lstm_scales(scaling))},
                                                        {"table", module.array(DType::i16, table)},
                                                        {"batch", hidden.size(0)},
                                                        {"steps", input.size(op.time_major ? 0 : 1)},
                                                        {"depth", input.size(2)},
                                                        {"units", hidden.size(1)},
                                                        {"time_major", op.time_major},
                                                        {"zero", hidden.quant().zero_point()},
                                                        {"cell_least", scaling.cell_least},
                                                        {"cell_most", scaling.cell_most},
                                                        {"cell_factor", 3 << std::max(scaling.cell_shift, 0)},
                                                        {"cell_shift", std::max(-scaling.cell_shift, 0)}});
  return fmt::format("{}(&{}, {}, $in0, $in{}, $in{}, $out0, $out1, $out2)", function, layer,
                     module.array(is_wide ? DType::i64 : DType::i32, packed.biases), ops::IntegerLstm::kHidden,
                     ops::IntegerLstm::kCell);
}

std::string define_svdf(Module& module, const Node& node, const ops::IntegerSvdf& op) {
  const Value memory = node.inputs[ops::IntegerSvdf::kMemory];
  const std::string function =
      module.function("portable/int8/integer_svdf.c",
                      {{"FIRN_T", c_type(memory.dtype())}, {"FIRN_MOST", range_of(memory.dtype()).second}}, 600);
  const ops::IntegerSvdf::Scaling scaling = op.scaling(types_of(node.inputs));
  const std::string layer = module.object("firn_svdf", {{"features", module.array(*node.inputs[1].constant())},
                                                        {"bias", module.array(*node.inputs[3].constant())},
                                                        {"batch", memory.size(0)},
                                                        {"depth", node.inputs[0].size(1)},
                                                        {"units", node.output().size(1)},
                                                        {"rank", op.rank},
                                                        {"length", node.inputs[2].size(1)},
                                                        {"input_zero", node.inputs[0].quant().zero_point()},
                                                        {"memory_zero", memory.quant().zero_point()},
                                                        {"result_zero", op.result.zero_point()},
                                                        {"response_mantissa", scaling.response.mantissa},
                                                        {"response_exponent", scaling.response.exponent},
                                                        {"result_mantissa", scaling.result.mantissa},
                                                        {"result_exponent", scaling.result.exponent}});
  return fmt::format("{}(&{}, $in2, $in0, $in{}, $out0, $out1)", function, layer, ops::IntegerSvdf::kMemory);
}

}  // namespace

std::optional<Kernel> select_fused_recurrent(const Node& node, const Context& /*context*/) {
  Kernel kernel{.name = std::string(node.op.name()), .stack_bytes = 224, .cycles = 8 * node.macs()};
  if (const auto* lstm = node.op.as<ops::IntegerLstm>()) {
    kernel.define = [&node, lstm](Module& module) { return define_lstm(module, node, *lstm); };
  } else if (const auto* svdf = node.op.as<ops::IntegerSvdf>()) {
    kernel.define = [&node, svdf](Module& module) { return define_svdf(module, node, *svdf); };
  } else {
    return std::nullopt;
  }
  return kernel;
}

}  // namespace firn::codegen
