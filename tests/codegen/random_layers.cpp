#include "codegen/random_layers.h"

#include <algorithm>
#include <cmath>

#include "ops/build.h"

namespace firn::testing {
namespace {

ops::WindowAxis random_axis(RandomLayers& random, int64_t input, bool may_dilate) {
  ops::WindowAxis axis{.size = random.one_of({1, 2, 3, 3, 5}), .stride = random.one_of({1, 1, 1, 2, 3})};
  axis.dilation = may_dilate ? random.one_of({1, 1, 1, 2}) : 1;
  if (random.between(0, 1) == 0 || axis.extent() > input) return axis.padded_same(input);
  axis.pad_before = random.between(0, axis.size - 1);
  axis.pad_after = random.between(0, axis.size - 1);
  return axis;
}

ops::Window random_window(RandomLayers& random, Value x, bool may_dilate = true) {
  return {random_axis(random, x.size(1), may_dilate), random_axis(random, x.size(2), may_dilate)};
}

ops::Activation random_activation(RandomLayers& random) {
  return static_cast<ops::Activation>(random.one_of({0, 0, 1, 1, 2, 3}));
}

}  // namespace

Tensor RandomLayers::integers(Type type, int64_t low, int64_t high) {
  std::vector<int64_t> values(type.count());
  for (int64_t& value : values) value = between(low, high);
  return Tensor::from_ints(std::move(type), values);
}

Tensor RandomLayers::reals(Shape shape, float largest) {
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = largest * static_cast<float>(between(-9999, 9999)) / 9999;
  return Tensor::from_floats(std::move(shape), values);
}

Element RandomLayers::element(float scale, DType dtype) {
  if (dtype == DType::f32) return {};
  if (dtype == DType::i16) return {dtype, Quant::uniform(scale * static_cast<float>(between(70, 140)) / 25'600, 0)};
  const int64_t zero_point = one_of({-128, -128, 0, between(-128, 100)});
  return {DType::i8,
          Quant::uniform(scale * static_cast<float>(between(70, 140)) / 100, static_cast<int32_t>(zero_point))};
}

Value RandomLayers::input(Shape shape) {
  return builder_.input("in", Type{.shape = std::move(shape)}.with_element(element(0.03F, arithmetic_.input)));
}

Value RandomLayers::image() {
  return input({one_of({1, 1, 1, 2}), one_of({1, 2, 3, 6, 9}), one_of({1, 2, 3, 5, 8, 13}),
                one_of({1, 2, 3, 4, 7, 8, 16, 18, 36})});
}

template <typename Layer>
Value RandomLayers::weighted(Layer layer, Value x, const Shape& filter_shape, int64_t channel_axis) {
  const int64_t channels = filter_shape[channel_axis];
  const int64_t depth = element_count(filter_shape) / channels;
  const int64_t most = arithmetic_.weight_bits == 4 ? 7 : 127;
  const int64_t largest = arithmetic_.typical ? most : std::min(most, one_of({1, 12, 127, 127, 127}));
  const Element result = element(0.03F, arithmetic_.output);
  const bool real = arithmetic_.input == DType::f32;
  const double steps =
      static_cast<double>(size_of(arithmetic_.output) == 2 ? 256 : 1) / (size_of(x.dtype()) == 2 ? 256 : 1);
  // Scales that spread the results over the output's range. Powers of two make ties common; a few are extreme.
  const double typical = 1.5 * steps / (static_cast<double>(largest) * std::sqrt(depth));
  Quant quant{.axis = channel_axis, .bits = arithmetic_.weight_bits == 4 ? 4 : 0};
  const bool extreme = between(0, 5) == 0 && !real && !arithmetic_.typical;
  for (int64_t i = between(0, 3) == 0 ? 1 : channels; i > 0; --i) {
    double factor = between(0, 2) == 0 ? std::exp2(std::round(std::log2(typical)))
                                       : typical * static_cast<double>(between(30, 200)) / 100;
    if (extreme && between(0, 2) == 0) factor = std::exp2(one_of({-40, -31, -20, -1, 2}));
    quant.scales.push_back(static_cast<float>(real ? factor : factor * result.quant.scale() / x.quant().scale()));
    quant.zero_points.push_back(0);
  }
  if (!quant.per_axis()) quant.axis = 0;
  const int64_t bias = (extreme ? 1 << 25 : 40 * largest) * (arithmetic_.bias == DType::i64 ? 256 : 1);
  layer.activation = arithmetic_.typical ? ops::Activation::relu : random_activation(*this);
  Tensor weights = integers({DType::i8, filter_shape, quant}, extreme ? -most - 1 : -largest, largest);
  if (arithmetic_.pruned) {
    const std::span<char> bytes = weights.mutable_bytes();
    const auto block = static_cast<size_t>(one_of({1, 4}));
    const int64_t one_in = one_of({4, 8, 400});
    for (size_t first = 0; first < bytes.size(); first += block) {
      if (between(1, one_in) > 1) std::ranges::fill(bytes.subspan(first, std::min(block, bytes.size() - first)), 0);
    }
  }
  if (!real) {
    const Value biases = builder_.constant(integers({arithmetic_.bias, {channels}}, -bias, bias));
    return builder_.add(layer, {x, builder_.constant(weights), biases}, result);
  }
  std::vector<float> values = weights.to_floats();
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] *= quant.scale(channel_axis == 0 ? i / depth : i % channels);
  weights = Tensor::from_floats(filter_shape, values);
  if (arithmetic_.weight_bits < 32) weights = weights.viewed_as({DType::f32, filter_shape, quant});
  return builder_.add(layer, {x, builder_.constant(weights), builder_.constant(reals({channels}, 1))});
}

Value RandomLayers::conv(Value x) {
  const ops::Window window = random_window(*this, x);
  const int64_t groups = x.size(3) % 2 == 0 ? one_of({1, 1, 1, 2}) : 1;
  const Shape filter = {groups * one_of({1, 2, 3, 4, 9}), window.y.size, window.x.size, x.size(3) / groups};
  return weighted(ops::Conv{window, groups}, x, filter, 0);
}

Value RandomLayers::pointwise(Value x, int64_t channels) {
  return weighted(ops::Conv{}, x, {channels, 1, 1, x.size(3)}, 0);
}

Value RandomLayers::depthwise(Value x, bool same_size) {
  const ops::Window window =
      same_size ? ops::Window{{one_of({3, 5})}, {3}}.padded_same(x.shape()) : random_window(*this, x);
  const int64_t multiplier = same_size || x.size(3) > 8 ? 1 : one_of({1, 1, 2, 4});
  return weighted(ops::DepthwiseConv{window}, x, {1, window.y.size, window.x.size, x.size(3) * multiplier}, 3);
}

Value RandomLayers::depthwise_3x3(Value x) {
  const auto axis = [&](int64_t input) {
    const int64_t least_pad = input < 3 ? 1 : 0;
    return ops::WindowAxis{3, between(1, 2), 1, between(least_pad, 1), between(least_pad, 1)};
  };
  return weighted(ops::DepthwiseConv{{axis(x.size(1)), axis(x.size(2))}}, x, {1, 3, 3, x.size(3)}, 3);
}

Value RandomLayers::dense(Value x) {
  const Value flat = ops::reshape(builder_, x, {x.size(0), -1});
  return weighted(ops::Dense{}, flat, {one_of({1, 2, 5, 8, 19}), flat.size(1)}, 0);
}

Value RandomLayers::transposed(Value x) {
  const auto axis = [&](int64_t input) {
    ops::WindowAxis along{.size = one_of({1, 2, 2, 3, 4}), .stride = one_of({1, 2, 2, 3})};
    const int64_t spare = std::min(along.size, (input - 1) * along.stride + along.size) - 1;
    along.pad_before = between(0, spare);
    along.pad_after = between(-1, spare - along.pad_before);
    return along;
  };
  const ops::Window window{axis(x.size(1)), axis(x.size(2))};
  return weighted(ops::TransposeConv{window}, x, {one_of({1, 2, 5, 8}), window.y.size, window.x.size, x.size(3)}, 0);
}

Value RandomLayers::matmul(Value x, int64_t columns) {
  const ops::MatMul op{.transpose_b = between(0, 1) == 0};
  Shape shape = x.shape();
  shape[shape.size() - (op.transpose_b ? 2 : 1)] = columns;
  shape[shape.size() - (op.transpose_b ? 1 : 2)] = x.size(-1);
  return builder_.add(op, {x, input(shape)}, element(0.1F * std::sqrt(static_cast<float>(x.size(-1))), x.dtype()));
}

Value RandomLayers::conv(Value x, const ops::Window& window, int64_t channels) {
  return weighted(ops::Conv{window}, x, {channels, window.y.size, window.x.size, x.size(3)}, 0);
}

Value RandomLayers::depthwise(Value x, const ops::Window& window) {
  return weighted(ops::DepthwiseConv{window}, x, {1, window.y.size, window.x.size, x.size(3)}, 3);
}

Value RandomLayers::pool(Value x) {
  return builder_.add(
      ops::Pool{static_cast<ops::Pool::Kind>(between(0, 1)), random_window(*this, x, false), random_activation(*this)},
      {x});
}

Value RandomLayers::mean(Value x) {
  if (between(0, 1) == 0) return builder_.add(ops::Reduce{ops::Reduce::Kind::mean, {1, 2}}, {x}, element(0.01F));
  return builder_.add(ops::Pool{ops::Pool::Kind::average, {{x.size(1)}, {x.size(2)}}}, {x});
}

Value RandomLayers::arithmetic(Value a, Value b) {
  const auto kind = static_cast<ops::Binary::Kind>(one_of({0, 0, 1, 2}));
  return builder_.add(ops::Binary{kind, random_activation(*this)}, {a, b},
                      element(kind == ops::Binary::Kind::mul ? 0.1F : 0.05F));
}

Value RandomLayers::network(Value x, int64_t layers) {
  for (; layers > 0; --layers) {
    switch (between(0, 7)) {
      case 0:
        x = conv(x);
        break;
      case 1:
        x = pool(x);
        break;
      case 2:
        x = depthwise_3x3(x);
        break;
      case 3:
        x = arithmetic(pointwise(depthwise(pointwise(x, 12), true), x.size(3)), x);
        break;
      case 4:
        x = arithmetic(depthwise(x, true), depthwise(depthwise(x, true), true));
        break;
      case 5:
        x = builder_.add(ops::Clamp{0, 2}, {x}, element(0.01F));
        break;
      case 6:
        // A second use of an inner tensor.
        keep(between(0, 1) == 0 ? x : mean(x));
        break;
      default:
        x = pointwise(x, one_of({3, 8, 20}));
    }
  }
  return x;
}

std::vector<Tensor> RandomLayers::sample(const Graph& graph) {
  std::vector<Tensor> tensors;
  for (const Port& port : graph.inputs()) {
    const Type& type = port.value.type();
    tensors.push_back(type.is_float() ? reals(type.shape, 4)
                                      : integers(type, range_of(type.dtype).first, range_of(type.dtype).second));
  }
  return tensors;
}

}  // namespace firn::testing
