// Quantized operators become float ones between Converts; the quantizer makes them integer again. What the IR's
// types cannot express (scales known only at run time, blocks, unusual widths) is computed in float.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "formats/onnx/tensors.h"
#include "import/onnx/operators/shared.h"
#include "ops/trained_grid.h"
#include "ops/trained_rounding.h"

namespace firn::onnx_import {
namespace {

/// The quantization that a scale and an optional zero point describe for `x`, or an empty one if the IR has none such.
Quant expressible_quant(const Site& n, Value x, Value scale, Value zero_point, int64_t axis) {
  if (n.integer("block_size") != 0 || scale.constant() == nullptr || (zero_point && zero_point.constant() == nullptr))
    return {};
  Quant quant{scale.constant()->to_floats()};
  if (!std::ranges::all_of(quant.scales, [](float each) { return std::isfinite(each); })) {
    throw error("bad-scale", "the scale is infinite or NaN, so the model computes NaN from here on")
        .note("quantizers write this for a tensor that holds infinity, such as an attention mask")
        .help("give firn the float model with --calibrate, or leave this tensor out when you quantize");
  }
  const Ints zero_points = zero_point ? zero_point.constant()->to_ints() : Ints{0};
  const size_t count = std::max(quant.scales.size(), zero_points.size());
  if (quant.scales.size() == 1) quant.scales.assign(count, float{quant.scales.front()});
  if (zero_points.size() == 1) {
    quant.zero_points.assign(count, static_cast<int32_t>(zero_points.front()));
  } else {
    quant.zero_points.assign(zero_points.begin(), zero_points.end());
  }
  if (!std::ranges::all_of(quant.scales, [](float each) { return each > 0; })) return {};
  if (!quant.per_axis()) return quant;
  quant.axis = normalize_axis(axis, x.rank());
  return x.constant() != nullptr && scale.rank() <= 1 ? quant : Quant{};
}

/// A scale or zero point in float, shaped to broadcast against `x`.
Value spread_parameter(Site& n, Value parameter, Value x, int64_t axis) {
  parameter = ops::cast(n.b, parameter, DType::f32);
  if (parameter.type().count() == 1) return ops::reshape(n.b, parameter, {});
  axis = normalize_axis(axis, x.rank());
  if (const int64_t block = n.integer("block_size"); block > 0) {
    Ints blocks = counting(0, x.size(axis));
    for (int64_t& index : blocks) index /= block;
    parameter = ops::gather(n.b, parameter, ops::int_constant(n.b, {x.size(axis)}, blocks), axis);
  } else if (parameter.rank() == 1) {
    parameter = along_axis(n.b, parameter, axis, x.rank());
  }
  if (broadcast_shapes(x.shape(), parameter.shape()) != x.shape()) {
    throw invalid("a scale or zero point does not fit axis {} of shape {}", axis, to_string(x.shape()));
  }
  return parameter;
}

void require_integers(Value value, std::string_view what) {
  if (!value || value.type().is_float() || value.dtype() == DType::boolean)
    throw invalid("{} must be an integer tensor", what);
}

/// The stored integers minus the zero point, in float.
Value centred_integers(Site& n, Value x, Value zero_point, int64_t axis) {
  require_integers(x, "the quantized input");
  const Value stored = n.b.add(ops::Cast{DType::f32}, {x});
  return zero_point ? ops::sub(n.b, stored, spread_parameter(n, zero_point, x, axis)) : stored;
}

Value dequantize_with(Site& n, Value x, Value scale, Value zero_point, int64_t axis) {
  require_integers(x, "the quantized input");
  if (!scale || !scale.type().is_float()) throw invalid("the scale must be a float tensor");
  if (zero_point && zero_point.dtype() != x.dtype()) {
    throw invalid("the zero point is {}, but the data is {}", to_string(zero_point.dtype()), to_string(x.dtype()));
  }
  const Element element{x.dtype(), expressible_quant(n, x, scale, zero_point, axis)};
  if (!element.quant.empty()) {
    if (x.constant() != nullptr) x = n.b.constant(x.constant()->viewed_as(x.type().with_element(element)));
    if (x.type().element() == element) return ops::convert(n.b, x, {DType::f32});
  }
  const Value real = ops::mul(n.b, centred_integers(n, x, zero_point, axis), spread_parameter(n, scale, x, axis));
  // These values lie on the grid already. Saying so lets the layers that follow be integer.
  return element.quant.empty() || size_of(x.dtype()) > 1 ? real : ops::fake_quantize(n.b, real, element);
}

/// Nothing unless input `index` is a 4-bit constant whose blocks, if it has any, are whole rows.
Value four_bit_weights(Site& n, size_t index, int64_t axis) {
  const Value x = n[index];
  if (!x || x.constant() == nullptr || !n.has(index + 1)) return {};
  const int32_t data_type = n.items[index].data_type;
  if (data_type != onnx::TensorProto::INT4 && data_type != onnx::TensorProto::UINT4) return {};
  const int64_t block = n.integer("block_size");
  if (block > 0 && block < x.size(axis)) return {};
  const auto parameter = [&](Value given) { return block > 0 ? given : spread_parameter(n, given, x, axis); };
  const Value zero_point = n.has(index + 2) ? parameter(n[index + 2]) : ops::filled(n.b, {}, 0);
  const Quant grid = grid_along_one_axis(x.shape(), parameter(n[index + 1]), zero_point);
  return grid.empty() ? Value() : ops::trained_weights(n.b, x.shape(), x.constant()->to_ints(), grid, 4);
}

std::pair<float, float> stored_range(int32_t data_type) {
  using onnx::TensorProto;
  static constexpr std::tuple<int32_t, float, float> kRanges[] = {
      {TensorProto::INT8, -128, 127},  {TensorProto::UINT8, 0, 255}, {TensorProto::INT16, -32768, 32767},
      {TensorProto::UINT16, 0, 65535}, {TensorProto::INT4, -8, 7},   {TensorProto::UINT4, 0, 15}};
  for (const auto& [type, least, most] : kRanges) {
    if (type == data_type) return {least, most};
  }
  throw unsupported(fmt::format("quantization to {}", onnx::data_type_name(data_type)), "quantize the model to int8");
}

/// round(x / scale) + zero point, with ties to even, saturated.
Value quantize_in_float(Builder& b, Value x, Value scale, Value zero_point, int32_t data_type) {
  const auto [least, most] = stored_range(data_type);
  Value stored = ops::unary(b, ops::Unary::Kind::round, ops::div(b, x, scale));
  if (zero_point) stored = ops::add(b, stored, zero_point);
  return ops::cast(b, ops::clamp(b, stored, least, most), dtype_for(data_type));
}

Items import_dynamic_quantize(Site& n) {
  const Value flat = ops::reshape(n.b, n[0], {n[0].type().count()});
  const Value least = ops::clamp(n.b, ops::reduce(n.b, ops::Reduce::Kind::min, flat, {0}, false), -INFINITY, 0);
  const Value most = ops::relu(n.b, ops::reduce(n.b, ops::Reduce::Kind::max, flat, {0}, false));
  const Value span = ops::sub(n.b, most, least);
  const Value has_span = ops::binary(n.b, ops::Binary::Kind::greater, span, 0.0);
  const Value scale = ops::select(n.b, has_span, ops::div(n.b, span, 255.0), ops::scalar_like(n.b, span, 1));
  const Value zero_point =
      quantize_in_float(n.b, ops::unary(n.b, ops::Unary::Kind::neg, least), scale, {}, onnx::TensorProto::UINT8);
  const Value y = quantize_in_float(n.b, n[0], scale, ops::cast(n.b, zero_point, DType::f32), onnx::TensorProto::UINT8);
  return items_of({y, scale, zero_point});
}

Items import_qlinear_conv(Site& n) {
  const Value y = convolve(n, dequantized(n, 0), dequantized(n, 3), dequantized_bias(n, 8, 1, 4));
  return {quantized(n, y, 6, n.items[0].data_type)};
}

Items import_qlinear_matmul(Site& n) {
  const Value left = dequantized(n, 0, -2);
  return {quantized(n, ops::matmul(n.b, left, dequantized(n, 3, -1)), 6, n.items[0].data_type, -2)};
}

Value import_conv_integer(Site& n) {
  const Value y = convolve(n, centred_integers(n, n[0], n[2], 1), centred_integers(n, n[1], n[3], 0), {});
  return ops::cast(n.b, y, DType::i32);
}

Value import_matmul_integer(Site& n) {
  const Value left = centred_integers(n, n[0], n[2], -2);
  const Value y = ops::matmul(n.b, left, centred_integers(n, n[1], n[3], -1));
  return ops::cast(n.b, y, DType::i32);
}

constexpr std::string_view kLinearLimits = "no 8-bit or 4-bit floats, no 2-bit integers";

constexpr OperatorRow kQuantizedRows[] = {
    {"ConvInteger", 10, "x:U w:U x_zero_point:U? w_zero_point:U?", kConvAttributes, import_conv_integer,
     "constant weights; computed in float32, so exact for sums up to 2^24"},
    {"DequantizeLinear", 10, "x:A x_scale:F x_zero_point:U?", "axis:int@13- block_size:int@21- output_dtype:int@23-",
     dequantize_linear, kLinearLimits},
    {"DynamicQuantizeLinear", 11, "x:F", "", import_dynamic_quantize, "", 3},
    {"MatMulInteger", 10, "A:U B:U a_zero_point:U? b_zero_point:U?", "", import_matmul_integer,
     "computed in float32, so exact for sums up to 2^24"},
    {"QLinearConv", 10, "x:A x_scale:R x_zero_point:U w:A w_scale:R w_zero_point:U y_scale:R y_zero_point:U B:I?",
     kConvAttributes, import_qlinear_conv, kConvLimits},
    {"QLinearMatMul", 10, "a:A a_scale:R a_zero_point:U b:A b_scale:R b_zero_point:U y_scale:R y_zero_point:U", "",
     import_qlinear_matmul},
    {"QuantizeLinear", 10, "x:U y_scale:R y_zero_point:U?",
     "axis:int@13- block_size:int@21- output_dtype:int@21- precision:int~@23- saturate:int~@19-", quantize_linear,
     kLinearLimits},
};

}  // namespace

Quant grid_along_one_axis(const Shape& shape, Value scale, Value zero_point) {
  if (scale.constant() == nullptr || zero_point.constant() == nullptr) return {};
  const Shape common = broadcast_shapes(scale.shape(), zero_point.shape());
  if (broadcast_shapes(shape, common) != shape || element_count(common) == 0) return {};
  const auto longest = std::ranges::max_element(common);
  if (longest != common.end() && *longest != element_count(common)) return {};
  const std::vector<float> scales = scale.constant()->to_floats();
  const std::vector<float> zeros = zero_point.constant()->to_floats();
  Quant grid;
  for (size_t i = 0; i < std::max(scales.size(), zeros.size()); ++i) {
    const float each = scales[i % scales.size()];
    const float zero = zeros[i % zeros.size()];
    if (!(each > 0 && std::isfinite(each) && std::abs(zero) <= UINT16_MAX && zero == std::floor(zero))) return {};
    grid.scales.push_back(each);
    grid.zero_points.push_back(static_cast<int32_t>(zero));
  }
  if (grid.per_axis()) grid.axis = std::ssize(shape) - (common.end() - longest);
  return grid;
}

Value dequantized(Site& n, size_t index, int64_t axis) {
  if (const Value weights = four_bit_weights(n, index, axis)) return weights;
  return dequantize_with(n, n[index], n[index + 1], n[index + 2], axis);
}

Value dequantized_bias(Site& n, size_t index, size_t input_scale, size_t weight_scale) {
  if (!n.has(index)) return {};
  return dequantize_with(n, n[index], ops::mul(n.b, n[input_scale], n[weight_scale]), {}, -1);
}

Item quantized(Site& n, Value x, size_t scale_index, int32_t data_type, int64_t axis) {
  const Value scale = n[scale_index];
  const Value zero_point = n[scale_index + 1];
  if (!scale || !scale.type().is_float()) throw invalid("the scale must be a float tensor");
  if (zero_point) data_type = n.items[scale_index + 1].data_type;
  const auto [least, most] = stored_range(data_type);
  const Element element{dtype_for(data_type), expressible_quant(n, x, scale, zero_point, axis)};
  if (x.constant() != nullptr || element.quant.empty() || size_of(element.dtype) > 2) {
    const Value offset = zero_point ? spread_parameter(n, zero_point, x, axis) : Value();
    return {quantize_in_float(n.b, x, spread_parameter(n, scale, x, axis), offset, data_type), data_type};
  }
  if (!element.quant.per_axis())
    x = ops::keep_rounding(n.b, x, element.quant.scale(), static_cast<int64_t>(most - least) + 1);
  if (onnx::data_type_of(element.dtype) != data_type) {
    const auto real = [&](float stored) { return element.quant.scale() * (stored - element.quant.zero_point()); };
    x = ops::clamp(n.b, x, real(least), real(most));
  }
  return {ops::convert(n.b, x, element), data_type};
}

Items quantize_linear(Site& n) {
  const auto given = static_cast<int32_t>(n.integer("output_dtype"));
  return {quantized(n, ops::cast(n.b, n[0], DType::f32), 1, given != 0 ? given : onnx::TensorProto::UINT8,
                    n.integer("axis", 1))};
}

Items dequantize_linear(Site& n) {
  const auto data_type = static_cast<int32_t>(n.integer("output_dtype"));
  if (data_type != 0 && dtype_for(data_type) != DType::f32) throw invalid("output_dtype must be a float type");
  return {{dequantized(n, 0, n.integer("axis", 1)), data_type}};
}

OperatorRows quantized_operators() { return kQuantizedRows; }

}  // namespace firn::onnx_import
