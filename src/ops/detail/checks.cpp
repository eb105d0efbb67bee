#include "ops/detail/checks.h"

#include <algorithm>

namespace firn::ops {
namespace {

void expect_integer_weights(std::string_view op, const Type& weights, int64_t channel_axis) {
  if (weights.dtype != DType::i8 || !weights.is_quantized()) {
    throw error("bad-type", "{} on quantized input needs quantized int8 weights, not {}", op, to_string(weights))
        .help("quantize the model again with int8 weights");
  }
  if (std::ranges::any_of(weights.quant.zero_points, [](int32_t zero_point) { return zero_point != 0; })) {
    throw error("bad-quantization", "{} needs weights whose zero point is 0", op)
        .help("quantize the model again with symmetric weights");
  }
  if (weights.quant.per_axis() && weights.quant.axis != channel_axis) {
    throw error("bad-quantization", "{} has weight scales along axis {}, but its output channels are axis {}", op,
                weights.quant.axis, channel_axis)
        .help("quantize the model again with one scale for each output channel");
  }
}

}  // namespace

Diagnostic unsupported_type(std::string_view op, const Type& type) {
  return error("bad-type", "{} does not take {}", op, to_string(type))
      .help(type.is_quantized() ? "keep this operator in float32, or quantize the model to int8"
                                : "cast the tensor first, usually to float32");
}

void expect_inputs(std::string_view op, Types inputs, size_t count) {
  if (inputs.size() != count) throw error("bad-node", "{} takes {} inputs, but has {}", op, count, inputs.size());
}

void expect_rank(std::string_view op, std::string_view what, const Type& type, int64_t rank) {
  if (type.rank() != rank) {
    throw error("bad-shape", "{} needs {} of rank {}, but got {}", op, what, rank, to_string(type));
  }
}

void expect_min_rank(std::string_view op, std::string_view what, const Type& type, int64_t rank) {
  if (type.rank() < rank) {
    throw error("bad-shape", "{} needs {} of rank {} or more, but got {}", op, what, rank, to_string(type));
  }
}

void expect_axis(std::string_view op, int64_t axis, const Type& type) {
  if (axis < 0 || axis >= type.rank()) {
    throw error("bad-axis", "{} has axis {}, which does not exist in {}", op, axis, to_string(type));
  }
}

void expect_not_empty(std::string_view op, std::string_view what, const Type& type) {
  if (type.count() == 0) throw error("bad-shape", "{} needs {} with elements, but got {}", op, what, to_string(type));
}

void expect_same_element(std::string_view op, const Type& a, const Type& b) {
  if (a.element() != b.element()) {
    throw error("bad-type", "{} needs one element type, but got {} and {}", op, to_string(a.element()),
                to_string(b.element()))
        .help("convert one tensor to the type of the other");
  }
}

void expect_per_tensor(std::string_view op, const Type& type) {
  if (type.is_quantized() && type.quant.per_axis()) {
    throw error("bad-quantization", "{} needs one scale for the whole tensor, but got {}", op, to_string(type))
        .help("quantize by channel only the weights of convolutions and dense layers");
  }
}

void expect_real(std::string_view op, const Type& type, std::initializer_list<DType> quantized) {
  if (type.is_float()) return;
  if (!type.is_quantized() || std::ranges::find(quantized, type.dtype) == quantized.end()) {
    throw unsupported_type(op, type);
  }
  expect_per_tensor(op, type);
}

void expect_layer(std::string_view op, Types inputs, int64_t channel_axis) {
  const Type& input = inputs[0];
  const Type& weights = inputs[1];
  const Type& bias = inputs[2];
  expect_real(op, input, {DType::i8, DType::i16});
  expect_not_empty(op, "weights", weights);
  if (bias.shape != Shape{weights.shape[channel_axis]}) {
    throw error("bad-shape", "{} has {} output channels, but its bias is {}", op, weights.shape[channel_axis],
                to_string(bias));
  }
  if (input.is_float()) {
    if (weights.is_float() && bias.is_float()) return;
    throw error("bad-type", "{} on float32 input needs float32 weights and bias, not {} and {}", op,
                to_string(weights.dtype), to_string(bias.dtype))
        .help("quantize the whole layer, or none of it");
  }
  expect_integer_weights(op, weights, channel_axis);
  if (bias.dtype != DType::i32 && (bias.dtype != DType::i64 || input.dtype != DType::i16)) {
    throw error("bad-type", "{} on {} input cannot have a {} bias", op, to_string(input.dtype), to_string(bias.dtype))
        .help("use an int32 bias for int8 input, and an int64 bias for int16 input");
  }
  expect_symmetric_int16(op, input);
}

void expect_symmetric_int16(std::string_view op, const Type& type) {
  if (type.dtype == DType::i16 && type.is_quantized() && type.quant.zero_point() != 0) {
    throw error("bad-quantization", "{} needs int16 input whose zero point is 0, not {}", op, type.quant.zero_point())
        .help("quantize int16 activations symmetrically");
  }
}

}  // namespace firn::ops
