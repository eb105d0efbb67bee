// Carries values through a type that the kernel takes.
#include <algorithm>

#include "emit/tflm/legalize/rules.h"

namespace firn::tflm {
namespace {

/// The int8 element with the same real values as a uint8 one.
Element as_int8(const Element& element) {
  return {DType::i8, Quant::uniform(element.quant.scale(), element.quant.zero_point() - 128)};
}

bool is_quantized_uint8(const Type& type) { return type.is_quantized() && type.dtype == DType::u8; }

/// QUANTIZE takes uint8 only to and from int8; DEQUANTIZE takes no int32.
Value mend_convert(const Site& site) {
  Builder& b = site.b;
  const Value x = site.inputs[0];
  const Element to = site.result().element();
  if (x.dtype() == DType::u8 && to.dtype != DType::i8 && to.dtype != DType::f32) {
    return ops::convert(b, ops::convert(b, x, as_int8(x.type().element())), to);
  }
  if (to.dtype == DType::u8 && x.dtype() != DType::i8) return ops::convert(b, ops::convert(b, x, as_int8(to)), to);
  if (x.dtype() == DType::i32 && to.dtype == DType::f32) {
    return ops::mul(b, ops::sub(b, ops::cast(b, x, DType::f32), x.quant().zero_point()), x.quant().scale());
  }
  return {};
}

/// CAST gives no bool, and knows no uint8. What is left is uint8 to float, and int32 to uint8, for translate().
Value mend_cast(const Site& site) {
  Builder& b = site.b;
  const Value x = site.inputs[0];
  const DType to = site.result().dtype;
  if (x.type().element() == site.result().element()) return x;
  if (to == DType::boolean) return ops::binary(b, ops::Binary::Kind::not_equal, ops::cast(b, x, DType::f32), 0.0);
  if (is_quantized_uint8(x.type())) {
    return ops::cast(b, ops::add(b, ops::cast(b, ops::convert(b, x, as_int8(x.type().element())), DType::i32), 128.0),
                     to);
  }
  if (x.dtype() == DType::u8 && to != DType::f32)
    return ops::cast(b, ops::cast(b, ops::cast(b, x, DType::f32), DType::i32), to);
  // The IR saturates floats, where C leaves the result undefined.
  if (x.type().is_float() && size_of(to) < 4) {
    const auto [least, most] = range_of(to);
    return ops::cast(b, ops::cast(b, ops::clamp(b, x, static_cast<float>(least), static_cast<float>(most)), DType::i32),
                     to);
  }
  if (to == DType::u8 && x.dtype() != DType::i32) return ops::cast(b, ops::cast(b, x, DType::i32), to);
  return {};
}

Value changed_to(Builder& b, Value x, const Element& element) {
  const bool keeps_real_value = x.type().is_quantized() || !element.quant.empty();
  return keeps_real_value ? ops::convert(b, x, element) : ops::cast(b, x, element.dtype);
}

/// The inputs that hold the data: not a selection's condition, nor a gather's indices.
std::span<Value> data_inputs(const Node& node, Values& inputs) {
  if (node.op.as<ops::Select>() != nullptr) return std::span(inputs).subspan(1);
  return std::span(inputs).first(node.op.as<ops::Gather>() != nullptr ? 1 : inputs.size());
}

Value computed_in(const Site& site, DType carrier) {
  Values inputs = site.inputs;
  for (Value& input : data_inputs(site.node, inputs)) {
    input = changed_to(site.b, input, carrier == DType::i8 ? as_int8(input.type().element()) : Element{carrier});
  }
  Value result = site.b.add(site.node.op, inputs);
  // Narrow integers wrap, where a cast from float would saturate.
  if (result.type().is_float() && !site.result().is_quantized()) result = ops::cast(site.b, result, DType::i32);
  return changed_to(site.b, result, site.result().element());
}

bool fits_in_float(Value value) {
  if (const Node* cast = value.producer(); cast != nullptr && cast->op.as<ops::Cast>() != nullptr) {
    return size_of(cast->inputs[0].dtype()) < 4;
  }
  if (value.constant() == nullptr) return value.made_by<ops::ArgReduce>() != nullptr;
  return std::ranges::all_of(value.constant()->to_ints(), [](int64_t n) { return std::abs(n) <= 1 << 24; });
}

Value computed_in_float(const Site& site, Values& inputs) {
  const std::span<Value> data = data_inputs(site.node, inputs);
  if (data[0].dtype() == DType::i32 && !std::ranges::all_of(data, fits_in_float)) {
    site.diagnostics.add(warning("tflm-int32",
                                 "TFLM has no int32 kernel for this {}, so the .tflite computes it in float",
                                 site.node.op.name())
                             .at(site.node.origin)
                             .note("values beyond 16,777,216 are rounded there"));
  }
  return computed_in(site, DType::f32);
}

/// Whether the operator gives the same integers when computed on their real values.
bool only_picks(const Node& node) {
  if (const auto* resize = node.op.as<ops::Resize>()) return resize->kind == ops::Resize::Kind::nearest;
  return !node.op.rescales();
}

Value mend_quantized(const Site& site, const Type& data) {
  if (site.kernel == nullptr || !only_picks(site.node)) return {};
  if (data.dtype == DType::u8) return computed_in(site, DType::i8);
  const auto* binary = site.node.op.as<ops::Binary>();
  const bool aborts = binary != nullptr && binary->is_predicate() &&
                      std::max(site.inputs[0].quant().scale(), site.inputs[1].quant().scale()) >= 1;
  const bool is_refused = !site.kernel->takes(tflite::tensor_type(data.dtype)) || data.dtype == DType::i32;
  return aborts || is_refused ? computed_in(site, DType::f32) : Value();
}

Value mend_plain(const Site& site, Values& inputs, DType dtype) {
  const Op& op = site.node.op;
  const auto* binary = op.as<ops::Binary>();
  const auto* reduce = op.as<ops::Reduce>();
  const bool is_function = binary != nullptr || op.as<ops::Unary>() != nullptr || op.as<ops::Clamp>() != nullptr ||
                           (reduce != nullptr && reduce->kind == ops::Reduce::Kind::product);
  const bool is_arithmetic =
      is_function || reduce != nullptr || op.as<ops::CumSum>() != nullptr || op.as<ops::MatMul>() != nullptr;
  const bool is_taken = site.kernel != nullptr && site.kernel->takes(tflite::tensor_type(dtype));
  // An int8 or int16 kernel would look for a scale. mend_functions() takes over from int32.
  if (binary != nullptr && dtype == DType::i32 && binary->activation != ops::Activation::none) {
    const auto [low, high] = ops::real_bounds(binary->activation);  // which ADD ignores on int32
    return ops::clamp(site.b, site.redo(ops::Binary{binary->kind}, inputs), low, high);
  }
  if (is_function && dtype == DType::i32) return {};
  if (is_function && dtype != DType::boolean) return computed_in(site, DType::i32);
  if (site.kernel == nullptr || (is_taken && (!is_arithmetic || dtype == DType::boolean))) return {};
  return computed_in_float(site, inputs);
}

/// FULLY_CONNECTED takes int4 weights with one scale only. A convolution rounds as it would with several.
Value as_pointwise_conv(const Site& site, const ops::Dense& dense) {
  Builder& b = site.b;
  const Tensor& weights = *site.inputs[1].constant();
  const int64_t depth = weights.shape()[1];
  const Value pixels = ops::reshape(b, site.inputs[0], {1, 1, -1, depth});
  const Value filter = b.constant(weights.reshaped({weights.shape()[0], 1, 1, depth}));
  const Value result = site.redo(ops::Conv{{}, 1, dense.activation}, {pixels, filter, site.inputs[2]});
  return ops::reshape(b, result, site.result().shape);
}

}  // namespace

bool has_int4_weights(const Node& node) {
  return node.inputs[0].dtype() == DType::i8 && node.inputs[1].quant().bits == 4;
}

Value mend_types(const Site& site) {
  const Op& op = site.node.op;
  if (op.as<ops::Convert>() != nullptr) return mend_convert(site);
  if (op.as<ops::Cast>() != nullptr) return mend_cast(site);
  if (op.as<ops::Reshape>() != nullptr) return {};
  if (const auto* dense = op.as<ops::Dense>(); dense != nullptr && has_int4_weights(site.node)) {
    return site.inputs[1].quant().per_axis() ? as_pointwise_conv(site, *dense) : Value();
  }
  if (op.as<ops::Lookup>() != nullptr) {
    const Value table = site.inputs[1];
    if (table.type().is_float() || table.dtype() == DType::i8) return {};
    return changed_to(site.b, site.b.add(op, {site.inputs[0], changed_to(site.b, table, {})}), table.type().element());
  }
  Values inputs = site.inputs;
  const Type& data = data_inputs(site.node, inputs)[0].type();
  if (data.is_float()) return {};
  return data.is_quantized() ? mend_quantized(site, data) : mend_plain(site, inputs, data.dtype);
}

}  // namespace firn::tflm
