// The operators of domain com.microsoft that ONNX Runtime's quantizer and optimizer write into small models.
#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

/// The result has the first input's type unless its zero point says otherwise.
Items requantized(Site& n, Value y, size_t scale_index) { return {quantized(n, y, scale_index, n.items[0].data_type)}; }

template <ops::Binary::Kind kKind>
Items import_qlinear_binary(Site& n) {
  return requantized(n, ops::binary(n.b, kKind, dequantized(n, 0), dequantized(n, 3)), 6);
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
  return {quantized(n, ops::select(n.b, n[0], dequantized(n, 1), dequantized(n, 4)), 7, n.items[1].data_type)};
}

Items import_qgemm(Site& n) {
  Value bias = dequantized_bias(n, 6, 1, 4);
  if (bias && n.real("alpha", 1) != 1) bias = ops::mul(n.b, bias, n.real("alpha", 1));
  const Value y = general_matmul(n, dequantized(n, 0), dequantized(n, 3, n.flag("transB") ? 0 : 1), bias);
  return n.has(7) ? requantized(n, y, 7) : Items{{y}};
}

template <ops::Unary::Kind kKind>
Value import_biased_gelu(Site& n) {
  return ops::unary(n.b, kKind, n.has(1) ? ops::add(n.b, n[0], n[1]) : n[0]);
}

constexpr std::string_view kQLinearUnary = "X:A X_scale:R X_zero_point:U? Y_scale:R Y_zero_point:U?";
constexpr std::string_view kQLinearBinary =
    "A:A A_scale:R A_zero_point:U? B:A B_scale:R B_zero_point:U? C_scale:R C_zero_point:U?";

constexpr OperatorRow kMicrosoftRows[] = {
    {"BiasGelu", 1, "A:F B:F", "", import_biased_gelu<ops::Unary::Kind::gelu>},
    {"DequantizeLinear", 1, "x:A x_scale:F x_zero_point:U?", "axis:int", dequantize_linear},
    {"FastGelu", 1, "X:F bias:F?", "", import_biased_gelu<ops::Unary::Kind::gelu_tanh>},
    {"Gelu", 1, "X:F", "", import_biased_gelu<ops::Unary::Kind::gelu>},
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
    {"QuickGelu", 1, "X:F", "alpha:float", [](Site& n) { return swish(n.b, n[0], n.real("alpha", 1.702F)); }},
};

}  // namespace

OperatorRows microsoft_operators() { return kMicrosoftRows; }

}  // namespace firn::onnx_import
