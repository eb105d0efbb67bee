// The operators of domain com.microsoft that ONNX Runtime's quantizer and optimizer write into small models.
#include <cmath>

#include "import/onnx/operators/shared.h"
#include "ops/composite/functions.h"
#include "ops/composite/normalize.h"
#include "ops/trained_grid.h"

namespace firn::onnx_import {
namespace {

/// The result has the first input's type unless its zero point says otherwise.
Items requantized(Site& n, Value y, size_t scale_index) { return {quantized(n, y, scale_index, n.items[0].data_type)}; }

template <ops::Binary::Kind kKind>
Items import_qlinear_binary(Site& n) {
  const Value left = dequantized(n, 0);
  return requantized(n, ops::binary(n.b, kKind, left, dequantized(n, 3)), 6);
}

template <bool kGlobal>
Items import_qlinear_pool(Site& n) {
  const bool channels_last = n.flag("channels_last");
  const Value x = channels_last ? ops::move_axis(n.b, dequantized(n, 0), -1, 1) : dequantized(n, 0);
  const Value y = kGlobal ? global_pool(n.b, ops::Reduce::Kind::mean, x) : average_pool(n, x);
  return requantized(n, channels_last ? ops::move_axis(n.b, y, 1, -1) : y, 3);
}

Items import_qlinear_leaky_relu(Site& n) {
  return requantized(n, activate(n.b, "LeakyRelu", dequantized(n, 0), n.real("alpha", 0.01F), {}), 3);
}

Items import_qlinear_softmax(Site& n) {
  const auto softmax = [](Builder& b, Value x, int64_t axis) { return ops::softmax(b, x, axis); };
  return requantized(n, over_softmax_axes(n, dequantized(n, 0), n.integer("opset"), softmax), 3);
}

Items import_qlinear_concat(Site& n) {
  if (n.items.size() < 5 || n.items.size() % 3 != 2) throw invalid("each tensor needs a scale and a zero point");
  Values parts;
  for (size_t i = 2; i < n.items.size(); i += 3) parts.push_back(dequantized(n, i));
  return {quantized(n, ops::concat(n.b, parts, n.integer("axis")), 0, n.items[2].data_type)};
}

Items import_qlinear_where(Site& n) {
  const Value chosen = dequantized(n, 1);
  return {quantized(n, ops::select(n.b, n[0], chosen, dequantized(n, 4)), 7, n.items[1].data_type)};
}

Items import_qgemm(Site& n) {
  Value bias = dequantized_bias(n, 6, 1, 4);
  if (bias && n.real("alpha", 1) != 1) bias = ops::mul(n.b, bias, n.real("alpha", 1));
  const Value left = dequantized(n, 0);
  const Value y = general_matmul(n, left, dequantized(n, 3, n.flag("transB") ? 0 : 1), bias);
  return n.has(7) ? requantized(n, y, 7) : Items{{y}};
}

template <ops::Unary::Kind kKind>
Value import_biased_gelu(Site& n) {
  return ops::unary(n.b, kKind, n.has(1) ? ops::add(n.b, n[0], n[1]) : n[0]);
}

Value import_fused_conv(Site& n) {
  Value y = convolve(n, n[0], n[1], n[2]);
  if (n.has(3)) y = ops::add(n.b, y, n[3]);
  const std::vector<float> given = n.reals("activation_params");
  const auto parameter = [&](size_t i) { return i < given.size() ? std::optional(given[i]) : std::nullopt; };
  const std::string name = n.text("activation");
  if (name == "Clip") return ops::clamp(n.b, y, parameter(0).value_or(-INFINITY), parameter(1).value_or(INFINITY));
  return name.empty() ? y : activate(n.b, name, y, parameter(0), parameter(1));
}

Value import_fused_gemm(Site& n) {
  const float beta = n.real("beta", 1);
  const Value y = general_matmul(n, n[0], n[1], n.has(2) ? ops::mul(n.b, n[2], beta) : Value());
  return activate(n.b, n.text("activation"), y, n.optional_real("activation_alpha"),
                  n.optional_real("activation_beta"));
}

Value import_fused_matmul(Site& n) {
  const auto operand = [&](size_t index, std::string_view batch_flag, std::string_view flag) {
    const Value x = n.flag(batch_flag) ? ops::move_axis(n.b, n[index], 0, -2) : n[index];
    return n.flag(flag) && x.rank() > 1 ? ops::move_axis(n.b, x, -1, -2) : x;
  };
  const Value left = operand(0, "transBatchA", "transA");
  const Value y = ops::matmul(n.b, left, operand(1, "transBatchB", "transB"));
  return ops::mul(n.b, y, n.real("alpha", 1));
}

Items import_skip_layer_normalization(Site& n) {
  Value sum = ops::add(n.b, n[0], n[1]);
  if (n.has(4)) sum = ops::add(n.b, sum, n[4]);
  const Value y = ops::mul(n.b, ops::normalize(n.b, sum, {-1}, n.real("epsilon", 1e-12F)), n[2]);
  if (n.wants(1) || n.wants(2)) throw unsupported("this node's mean and deviation", "leave them out with --outputs");
  return {{n.has(3) ? ops::add(n.b, y, n[3]) : y}, {}, {}, {sum}};
}

/// [rows, length] from bytes that hold `bits` for each element, the first lowest. Each row starts a new byte.
Value unpacked_rows(Site& n, size_t index, int64_t rows, int64_t length, int64_t bits) {
  const Ints bytes = n.constant(index, "a packed tensor").to_ints();
  const int64_t row_bytes = (length * bits + 7) / 8;
  if (std::ssize(bytes) != element_count({rows, row_bytes}))
    throw invalid("input {} does not fit K, N and block_size", index);
  std::vector<float> values;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = 0; at < length * bits; at += bits) {
      values.push_back(static_cast<float>(bytes[row * row_bytes + at / 8] >> at % 8 & ((1 << bits) - 1)));
    }
  }
  return n.b.constant(Tensor::from_floats({rows, length}, values));
}

/// Each block of a row of weights has a scale. The IR has one for a row, so shorter blocks leave the weights float.
Value import_matmul_bits(Site& n) {
  const int64_t bits = n.integer("bits", 4);
  const Shape shape{n.integer("N"), n.integer("K")};
  const int64_t block = n.integer("block_size");
  if ((bits != 2 && bits != 4 && bits != 8) || element_count(shape) == 0 || element_count({block}) == 0) {
    throw invalid("bits must be 2, 4 or 8, and K, N and block_size positive");
  }
  const int64_t blocks = (shape[1] + block - 1) / block;
  const Value integers = ops::slice(n.b, unpacked_rows(n, 1, shape[0], blocks * block, bits), 1, 0, shape[1]);
  const Value scales = ops::reshape(n.b, n[2], {shape[0], blocks});
  const Value zeros = !n.has(3)                ? ops::filled(n.b, scales.shape(), 1 << (bits - 1))
                      : n[3].type().is_float() ? ops::reshape(n.b, n[3], scales.shape())
                                               : unpacked_rows(n, 3, shape[0], blocks, bits);
  if (const Quant grid = blocks == 1 ? grid_along_one_axis(shape, scales, zeros) : Quant{}; !grid.empty()) {
    return ops::dense(n.b, n[0], ops::trained_weights(n.b, shape, integers.constant()->to_ints(), grid, bits), n[5]);
  }
  const auto spread = [&](Value by_block) {
    return ops::slice(n.b, ops::repeat_elements(n.b, by_block, 1, block), 1, 0, shape[1]);
  };
  const Value centred = ops::sub(n.b, integers, spread(zeros));
  return ops::dense(n.b, n[0], ops::mul(n.b, centred, spread(scales)), n[5]);
}

constexpr std::string_view kQLinearUnary = "X:A X_scale:R X_zero_point:U? Y_scale:R Y_zero_point:U?";
constexpr std::string_view kQLinearBinary =
    "A:A A_scale:R A_zero_point:U? B:A B_scale:R B_zero_point:U? C_scale:R C_zero_point:U?";

constexpr OperatorRow kMicrosoftRows[] = {
    {"BiasGelu", 1, "A:F B:F", "", import_biased_gelu<ops::Unary::Kind::gelu>},
    {"DequantizeLinear", 1, "x:A x_scale:F x_zero_point:U?", "axis:int", dequantize_linear},
    {"FastGelu", 1, "X:F bias:F?", "", import_biased_gelu<ops::Unary::Kind::gelu_tanh>},
    {"FusedConv", 1, "X:F W:F B:F? Z:F?",
     "activation:string activation_params:floats auto_pad:string dilations:ints group:int kernel_shape:ints pads:ints "
     "strides:ints",
     import_fused_conv, kConvLimits},
    {"FusedGemm", 1, "A:F B:F C:F?",
     "activation:string! activation_alpha:float activation_beta:float alpha:float beta:float transA:int transB:int",
     import_fused_gemm},
    {"FusedMatMul", 1, "A:F B:F", "alpha:float transA:int transB:int transBatchA:int transBatchB:int",
     import_fused_matmul},
    {"Gelu", 1, "X:F", "", import_biased_gelu<ops::Unary::Kind::gelu>},
    {"MatMulNBits", 1, "A:F B:U scales:F zero_points:U? g_idx:I? bias:F?",
     "K:int! N:int! accuracy_level:int~ bits:int block_size:int!", import_matmul_bits, "no g_idx"},
    {"QGemm", 1, "A:A a_scale:R a_zero_point:U B:A b_scale:R b_zero_point:U C:I? y_scale:R? y_zero_point:U?",
     "alpha:float transA:int transB:int", import_qgemm},
    {"QLinearAdd", 1, kQLinearBinary, "", import_qlinear_binary<ops::Binary::Kind::add>},
    {"QLinearAveragePool", 1, kQLinearUnary,
     "auto_pad:string ceil_mode:int channels_last:int count_include_pad:int kernel_shape:ints! pads:ints strides:ints",
     import_qlinear_pool<false>},
    {"QLinearConcat", 1, "Y_scale:R Y_zero_point:U inputs:A*", "axis:int!", import_qlinear_concat},
    {"QLinearGlobalAveragePool", 1, kQLinearUnary, "channels_last:int", import_qlinear_pool<true>},
    {"QLinearLeakyRelu", 1, kQLinearUnary, "alpha:float", import_qlinear_leaky_relu},
    {"QLinearMul", 1, kQLinearBinary, "", import_qlinear_binary<ops::Binary::Kind::mul>},
    {"QLinearSigmoid", 1, kQLinearUnary, "",
     [](Site& n) { return requantized(n, ops::unary(n.b, ops::Unary::Kind::sigmoid, dequantized(n, 0)), 3); }},
    {"QLinearSoftmax", 1, kQLinearUnary, "axis:int opset:int!", import_qlinear_softmax},
    {"QLinearWhere", 1,
     "condition:B X:A x_scale:R x_zero_point:U Y:A y_scale:R y_zero_point:U z_scale:R z_zero_point:U", "",
     import_qlinear_where},
    {"QuantizeLinear", 1, "x:U y_scale:R y_zero_point:U?", "axis:int", quantize_linear},
    {"QuickGelu", 1, "X:F", "alpha:float", [](Site& n) { return ops::swish(n.b, n[0], n.real("alpha", 1.702F)); }},
    {"SkipLayerNormalization", 1, "input:F skip:F gamma:F beta:F? bias:F?", "epsilon:float",
     import_skip_layer_normalization, "", 4},
};

}  // namespace

OperatorRows microsoft_operators() { return kMicrosoftRows; }

}  // namespace firn::onnx_import
