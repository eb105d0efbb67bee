// Convolutions, matrix products, pooling, resizing and normalization.
#include <algorithm>

#include "import/tflite/call.h"
#include "ops/composite/normalize.h"

namespace firn::tflite {
namespace {

struct Layer {
  Value input;
  Value weights;
  Value bias;

  [[nodiscard]] Values operands() const { return {input, weights, bias}; }
  [[nodiscard]] bool is_constant() const { return weights.constant() != nullptr && bias.constant() != nullptr; }
};

/// Hybrid layers and those with asymmetric uint8 weights have no integer form, and are computed in float.
bool has_integer_form(const Call& call, size_t input, size_t weights, size_t bias) {
  const Type& type = call.raw(weights).type();
  if (!call.raw(input).type().is_quantized() || !type.is_quantized() || !call.declared().is_quantized()) return false;
  if (call.raw(weights).constant() == nullptr || (call.has(bias) && call.raw(bias).constant() == nullptr)) return false;
  const Element element = signed_element(type.element());
  return element.dtype == DType::i8 && std::ranges::all_of(element.quant.zero_points, [](int32_t z) { return z == 0; });
}

/// In units of input scale x weight scale, whatever the file says of the bias's own scale.
Value bias_of(const Call& call, const Type& input, const Type& weights, size_t bias, int64_t channels) {
  const bool is_integer = input.is_quantized() && !call.uses_floats();
  // TFLM sums in the type of the bias, which only two of its 16-bit kernels let a file narrow.
  const bool may_narrow = call.op.code == Builtin::CONV_2D || call.op.code == Builtin::FULLY_CONNECTED;
  const bool asks_for_int32 = call.has(bias) ? call.raw(bias).dtype() == DType::i32
                                             : call.options.bias_type == static_cast<int32_t>(TensorType::int32);
  const DType sums = input.dtype == DType::i16 && !(may_narrow && asks_for_int32) ? DType::i64 : DType::i32;
  if (!call.has(bias)) return ops::filled(call.b, {channels}, 0, is_integer ? sums : DType::f32);
  const Value stored = ops::reshape(call.b, call.raw(bias), {channels});
  if (stored.type().is_float()) return stored;
  if (is_integer) return ops::cast(call.b, stored, sums);
  if (!input.is_quantized() || !weights.is_quantized()) throw malformed("a float layer has an integer bias");
  std::vector<float> units = weights.quant.scales;
  for (float& unit : units) unit *= input.quant.scale();
  return ops::mul(call.b, ops::cast(call.b, stored, DType::f32),
                  call.b.constant(Tensor::from_floats({std::ssize(units)}, units)));
}

Layer layer_of(Call& call, size_t input, size_t weights, size_t bias, int64_t weights_rank, int64_t channel_axis) {
  if (!has_integer_form(call, input, weights, bias)) call.use_floats();
  Layer layer{call.in(input), call.in(weights, weights_rank)};
  const Value stored = call.raw(weights);
  // Early converters stored the int8 weights of hybrid layers as uint8.
  if (call.raw(input).type().is_float() && stored.dtype() == DType::u8 && stored.constant() != nullptr &&
      stored.quant().zero_points == std::vector{0}) {
    const Type type = stored.type().with_element({DType::i8, stored.quant()});
    layer.weights = ops::convert(call.b, call.b.constant(stored.constant()->viewed_as(type)), {});
  }
  layer.bias = bias_of(call, call.raw(input).type(), stored.type(), bias, layer.weights.size(channel_axis));
  return layer;
}

Layer convolution_of(Call& call, size_t input, size_t bias, int64_t channel_axis) {
  const Layer layer = layer_of(call, input, 1, bias, 4, channel_axis);
  if (layer.input.rank() != 4)
    throw malformed("the input has shape {}, but needs 4 axes", to_string(layer.input.shape()));
  if (!layer.is_constant()) throw unsupported_form("a convolution whose weights are computed at run time");
  return layer;
}

ops::Window unpadded_window(const Options& options, int64_t size_y, int64_t size_x) {
  if (std::min<int64_t>({size_y, size_x, options.stride_y, options.stride_x, options.dilation_y, options.dilation_x}) <
      1) {
    throw malformed("a window's size, stride or dilation is not positive");
  }
  if (options.padding != kSamePadding && options.padding != kValidPadding)
    throw malformed("the padding is neither SAME nor VALID");
  return {{size_y, options.stride_y, options.dilation_y}, {size_x, options.stride_x, options.dilation_x}};
}

ops::Window window_of(const Call& call, Value input, int64_t size_y, int64_t size_x) {
  const ops::Window window = unpadded_window(call.options, size_y, size_x);
  return call.options.padding == kSamePadding ? window.padded_same(input.shape()) : window;
}

Values import_conv(Call& call) {
  const Layer layer = convolution_of(call, 0, 2, 0);
  const ops::Window window = window_of(call, layer.input, layer.weights.size(1), layer.weights.size(2));
  const int64_t groups = layer.input.size(3) / std::max<int64_t>(layer.weights.size(3), 1);
  return {call.add(ops::Conv{window, std::max<int64_t>(groups, 1), call.activation()}, layer.operands())};
}

Values import_depthwise_conv(Call& call) {
  const Layer layer = convolution_of(call, 0, 2, 3);
  const ops::Window window = window_of(call, layer.input, layer.weights.size(1), layer.weights.size(2));
  return {call.add(ops::DepthwiseConv{window, call.activation()}, layer.operands())};
}

/// The padding is that of the forward convolution, which would read the output.
void pad_transposed(ops::WindowAxis& axis, bool is_same, int64_t input, int64_t output) {
  if (output < 1) throw malformed("the output has size {}", output);
  if (is_same) axis.pad_before = axis.padded_same(output).pad_before;
  axis.pad_after = (input - 1) * axis.stride + axis.size - axis.pad_before - output;
}

/// TFLM goes by the declared shape, and never reads the operand. So where that is not constant, the declaration serves,
/// unless it is a converter's placeholder, from which the forward convolution would not give the input's size.
Shape transposed_output(const Call& call, const ops::Window& window, const Shape& input) {
  const Shape& declared = call.declared().shape;
  const auto leads_back = [&](const ops::WindowAxis& axis, size_t i) {
    const int64_t starts = declared[i] - (call.options.padding == kSamePadding ? 0 : axis.size - 1);
    return starts > 0 && (starts - 1) / axis.stride + 1 == input[i];
  };
  const bool is_settled =
      !call.is_resized && declared.size() == 4 && leads_back(window.y, 1) && leads_back(window.x, 2);
  return call.raw(0).constant() == nullptr && is_settled ? declared : call.ints(0, "output shape", 4);
}

Values import_transpose_conv(Call& call) {
  const Layer layer = convolution_of(call, 2, 3, 0);
  ops::Window window = unpadded_window(call.options, layer.weights.size(1), layer.weights.size(2));
  const Shape output = transposed_output(call, window, layer.input.shape());
  pad_transposed(window.y, call.options.padding == kSamePadding, layer.input.size(1), output[1]);
  pad_transposed(window.x, call.options.padding == kSamePadding, layer.input.size(2), output[2]);
  return {call.add(ops::TransposeConv{window, call.activation()}, layer.operands())};
}

Values import_dense(Call& call) {
  if (call.options.shuffled_weights != 0) throw unsupported_form("the shuffled layout of weights");
  const Value weights = call.raw(1);
  if (weights.constant() == nullptr && weights.type().is_quantized() && !call.has(2) &&
      call.options.activation == kNoActivation) {
    return {call.add(ops::MatMul{.transpose_b = true}, {call.in(0), call.in(1, 2)})};
  }
  Layer layer = layer_of(call, 0, 1, 2, 2, 0);
  const int64_t depth = layer.weights.size(1);
  if (call.options.keep_axes == 0 || layer.input.rank() == 0 || layer.input.size(-1) != depth) {
    layer.input = ops::reshape(call.b, layer.input, {-1, depth});
  }
  if (layer.is_constant()) return {call.add(ops::Dense{call.activation()}, layer.operands())};
  return {call.activated(ops::dense(call.b, layer.input, layer.weights, layer.bias))};
}

Values import_batch_matmul(Call& call) {
  const Type& right = call.raw(1).type();
  if (call.raw(0).dtype() != right.dtype || right.quant.per_axis() || !call.declared().is_quantized())
    call.use_floats();
  const Value x = call.options.transpose_a != 0 ? ops::move_axis(call.b, call.in(0), -1, -2) : call.in(0);
  const Value y = call.in(1);
  const bool transpose_b = call.options.transpose_b != 0;
  if (x.type().is_float() && y.constant() != nullptr) {
    return {ops::matmul(call.b, x, transpose_b ? ops::move_axis(call.b, y, -1, -2) : y)};
  }
  return {call.add(ops::MatMul{transpose_b}, {x, y})};
}

Values import_pool(Call& call) {
  const Value x = call.in(0, 4);
  const auto kind = call.op.code == Builtin::MAX_POOL_2D ? ops::Pool::Kind::max : ops::Pool::Kind::average;
  return {call.b.add(ops::Pool{kind, window_of(call, x, call.options.size_y, call.options.size_x), call.activation()},
                     {x})};
}

Values import_l2_pool(Call& call) {
  call.use_floats();
  const Value x = call.in(0, 4);
  const ops::Pool pool{ops::Pool::Kind::average, window_of(call, x, call.options.size_y, call.options.size_x)};
  return {call.activated(ops::unary(call.b, ops::Unary::Kind::sqrt, call.b.add(pool, {ops::mul(call.b, x, x)})))};
}

Values import_resize(Call& call) {
  const Shape size = call.ints(1, "size", 2);
  const bool is_nearest = call.op.code == Builtin::RESIZE_NEAREST_NEIGHBOR;
  if (!is_nearest && call.raw(0).dtype() == DType::i16) call.use_floats();
  const ops::Resize op{is_nearest ? ops::Resize::Kind::nearest : ops::Resize::Kind::bilinear, size[0], size[1],
                       call.options.align_corners != 0, call.options.half_pixel != 0};
  return {call.b.add(op, {call.in(0, 4)})};
}

Values import_local_response_norm(Call& call) {
  call.use_floats();
  const Options& options = call.options;
  return {call.b.add(ops::LocalResponse{options.radius, options.radius, options.bias, options.alpha, options.beta},
                     {call.in(0, 4)})};
}

}  // namespace

void add_layers(Handlers& handlers) {
  using enum Builtin;
  handlers[AVERAGE_POOL_2D] = handlers[MAX_POOL_2D] = import_pool;
  handlers[BATCH_MATMUL] = import_batch_matmul;
  handlers[CONV_2D] = import_conv;
  handlers[DEPTHWISE_CONV_2D] = import_depthwise_conv;
  handlers[FULLY_CONNECTED] = import_dense;
  handlers[L2_NORMALIZATION] = [](Call& call) {
    return Values{call.activated(call.b.add(ops::L2Normalize{}, {call.in(0)}))};
  };
  handlers[L2_POOL_2D] = import_l2_pool;
  handlers[LOCAL_RESPONSE_NORMALIZATION] = import_local_response_norm;
  handlers[RESIZE_BILINEAR] = handlers[RESIZE_NEAREST_NEIGHBOR] = import_resize;
  handlers[TRANSPOSE_CONV] = import_transpose_conv;
}

}  // namespace firn::tflite
