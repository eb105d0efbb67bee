#include "ops/random_operators.h"

#include <algorithm>
#include <cmath>

#include "ops/build.h"

namespace firn::testing {
namespace {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;
using Cases = std::vector<OperatorCase>;

constexpr int kQuantized = kInt8 | kInt16;
constexpr int kReal = kFloat | kQuantized;
constexpr int kAny = kReal | kPlain;

float step_of(Value x) { return x.type().is_quantized() ? x.quant().scale() : 1; }
float steps_per_unit(Value x) { return x.dtype() == DType::i16 ? 8192 : 32; }
ops::Activation any_activation(RandomGraph& r) { return static_cast<ops::Activation>(r.coin() ? 0 : r.between(1, 3)); }

Value add_rescaling(RandomGraph& r, const Op& op, const Values& inputs, float scale) {
  return inputs[0].type().is_quantized() ? r.b.add(op, inputs, r.element(scale)) : r.b.add(op, inputs);
}

ops::WindowAxis any_window_axis(RandomGraph& r, int64_t size, bool dilates) {
  ops::WindowAxis axis{r.between(1, 3), r.between(1, 2), dilates && r.between(0, 2) == 0 ? 2 : 1};
  return axis.extent() > size || r.coin() ? axis.padded_same(size) : axis;
}

ops::Window any_window(RandomGraph& r, Value x, bool dilates) {
  return {any_window_axis(r, x.size(1), dilates), any_window_axis(r, x.size(2), dilates)};
}

Value add_weighted(RandomGraph& r, const Op& op, Value x, const Shape& shape, int64_t axis, bool narrow_bias = false) {
  const int64_t channels = shape[axis];
  const float gain = std::sqrt(static_cast<float>(element_count(shape)) / static_cast<float>(channels));
  if (r.numbers == kFloat) {
    const Value weights = ops::div(r.b, r.b.constant(r.values({DType::f32, shape})), 2 * gain);
    return r.b.add(op, {x, weights, r.b.constant(r.values({DType::f32, {channels}}))});
  }
  const int64_t scales = r.coin() ? channels : 1;
  Quant weight_quant{{}, std::vector<int32_t>(scales), scales > 1 ? axis : 0};
  Quant bias_quant{{}, std::vector<int32_t>(scales)};
  for (int64_t i = 0; i < scales; ++i) {
    weight_quant.scales.push_back(r.near(0.01F / gain));
    bias_quant.scales.push_back(weight_quant.scales.back() * step_of(x));
  }
  const Value weights = r.b.constant(r.values({DType::i8, shape, weight_quant}, -127));
  const DType bias_type = r.numbers == kInt16 && !narrow_bias ? DType::i64 : DType::i32;
  const Tensor bias =
      Tensor::from_ints({bias_type, {channels}, bias_quant}, r.values({DType::i16, {channels}}).to_ints());
  return add_rescaling(r, op, {x, weights, r.b.constant(bias)}, 1.5F * step_of(x));
}

void add_layer_cases(Cases& cases) {
  const auto add = [&](const char* name, int numbers, Value (*make)(RandomGraph&, Value)) {
    cases.push_back({name, numbers, make, true});
  };
  add("conv", kReal, [](RandomGraph& r, Value x) {
    const ops::Conv op{any_window(r, x, true), x.size(3) % 2 == 0 && r.coin() ? 2 : 1, any_activation(r)};
    const Shape filter{op.groups * r.between(1, 9), op.window.y.size, op.window.x.size, x.size(3) / op.groups};
    return add_weighted(r, op, x, filter, 0, r.coin());
  });
  add("pointwise", kReal,
      [](RandomGraph& r, Value x) { return add_weighted(r, ops::Conv{}, x, {r.between(1, 12), 1, 1, x.size(3)}, 0); });
  add("depthwise", kReal, [](RandomGraph& r, Value x) {
    const ops::DepthwiseConv op{any_window(r, x, true), any_activation(r)};
    const int64_t multiplier = x.size(3) < 6 && r.coin() ? r.between(2, 5) : 1;
    return add_weighted(r, op, x, {1, op.window.y.size, op.window.x.size, x.size(3) * multiplier}, 3);
  });
  add("transpose_conv", kReal, [](RandomGraph& r, Value x) {
    ops::TransposeConv op{{{r.between(2, 4), r.between(1, 2)}, {r.between(2, 3), r.between(1, 2)}}, any_activation(r)};
    if (r.coin())
      op.window = op.window.padded_same({1, x.size(1) * op.window.y.stride, x.size(2) * op.window.x.stride, 1});
    return add_weighted(r, op, x, {r.between(1, 6), op.window.y.size, op.window.x.size, x.size(3)}, 0);
  });
  add("dense", kReal, [](RandomGraph& r, Value x) {
    const ops::Dense op{any_activation(r)};
    const Shape weights{r.between(1, 13), x.size(3)};
    return add_weighted(r, op, x, weights, 0, r.coin());
  });
  add("matmul", kAny, [](RandomGraph& r, Value x) {
    const ops::MatMul op{r.coin()};
    Shape shape{r.coin() ? x.size(1) : 1, x.size(3), r.between(1, 9)};
    if (op.transpose_b) std::swap(shape[1], shape[2]);
    const Value other = r.input(shape);
    return add_rescaling(r, op, {x, other}, 10 * step_of(x));
  });
  add("max_pool", kReal, [](RandomGraph& r, Value x) {
    return r.b.add(ops::Pool{ops::Pool::Kind::max, any_window(r, x, false), any_activation(r)}, {x});
  });
  add("average_pool", kReal, [](RandomGraph& r, Value x) {
    return r.b.add(ops::Pool{ops::Pool::Kind::average, any_window(r, x, false), any_activation(r)}, {x});
  });
}

/// A tensor like `x` without values of real zero or less, or for floats beyond 1.
Value positive_input(RandomGraph& r, Value x) {
  Tensor tensor = r.values(x.type(), x.type().is_quantized() ? x.quant().zero_point() + 1 : 1);
  if (r.numbers == kFloat) {
    for (float& value : tensor.mutable_data<float>()) value /= 4;
  }
  return r.input(tensor);
}

void add_unary_cases(Cases& cases) {
  using enum UnaryKind;
  for (int index = 0; index < static_cast<int>(logical_not); ++index) {
    const auto kind = static_cast<UnaryKind>(index);
    const auto among = [kind](std::initializer_list<UnaryKind> kinds) { return std::ranges::count(kinds, kind) > 0; };
    const int numbers = kFloat | (kind <= round ? kPlain : 0) |
                        (among({abs, sigmoid, tanh, leaky_relu}) ? kQuantized : 0) |
                        (among({rsqrt, elu, hard_swish}) ? kInt8 : 0);
    const bool restricted = among({sqrt, rsqrt, log, asin, acos, tan});
    const auto make = [kind, restricted](RandomGraph& r, Value x) {
      const ops::Unary op{kind, kind == leaky_relu ? r.near(0.4F) - 0.3F : 0};
      if (restricted) x = positive_input(r, x);
      return kind == sigmoid || kind == tanh ? r.b.add(op, {x}) : add_rescaling(r, op, {x}, step_of(x));
    };
    cases.push_back({std::string(to_string(kind)), numbers, make, among({abs, tanh, leaky_relu})});
  }
  cases.push_back(
      {"relu", kAny, [](RandomGraph& r, Value x) { return add_rescaling(r, ops::Clamp{}, {x}, step_of(x)); }, true});
  cases.push_back(
      {"clamp", kAny, [](RandomGraph& r, Value x) { return r.b.add(ops::Clamp{-r.near(1), r.near(2)}, {x}); }, true});
}

void add_conversion_cases(Cases& cases) {
  cases.push_back({"requantize", kQuantized, [](RandomGraph& r, Value x) {
                     const Element to{r.coin() ? Element{DType::i8, Quant::uniform(r.near(0.03F), 5)}
                                               : r.element(step_of(x))};
                     return r.b.add(ops::Convert{to}, {x});
                   }});
  cases.push_back({"dequantize", kQuantized, [](RandomGraph& r, Value x) { return ops::convert(r.b, x, {}); }});
  cases.push_back({"quantize", kQuantized, [](RandomGraph& r, Value x) {
                     const Value real = r.input(r.values({DType::f32, x.shape()}));
                     return ops::convert(
                         r.b, real, r.coin() ? x.type().element() : Element{x.dtype(), Quant::uniform(0x1p-7F, 0)});
                   }});
  cases.push_back({"quantize_by_axis", kFloat, [](RandomGraph& r, Value x) {
                     const int64_t axis = r.between(1, 3);
                     Quant quant{.axis = x.size(axis) > 1 ? axis : 0};
                     for (int64_t i = 0; i < x.size(axis); ++i) {
                       quant.scales.push_back(r.near(0.03F));
                       quant.zero_points.push_back(static_cast<int32_t>(r.between(100, 150)));
                     }
                     return ops::fake_quantize(r.b, x, {DType::u8, quant});
                   }});
  for (const DType to : {DType::f32, DType::i8, DType::u8, DType::i32, DType::boolean}) {
    cases.push_back({fmt::format("cast_to_{}", to_string(to)), kFloat | kPlain, [to](RandomGraph& r, Value x) {
                       return r.b.add(ops::Cast{to}, {r.numbers == kFloat ? ops::mul(r.b, x, r.coin() ? 50 : 1e9) : x});
                     }});
  }
}

Shape any_broadcast_shape(RandomGraph& r, Shape shape) {
  if (r.between(0, 3) == 0) return shape;
  for (int64_t& size : shape) size = r.coin() ? size : 1;
  shape.erase(shape.begin(), shape.begin() + r.between(0, 2));
  return shape;
}

Value add_binary(RandomGraph& r, BinaryKind kind, Value x) {
  using enum BinaryKind;
  const ops::Binary op{kind, kind <= div ? any_activation(r) : ops::Activation::none};
  const Shape shape = any_broadcast_shape(r, x.shape());
  if (kind == pow) x = positive_input(r, x);
  Type type = x.type().with_shape(shape);
  if (kind != max && kind != min) type = type.with_element(r.element(step_of(x)));
  if (kind == prelu && r.numbers == kInt16) type = {DType::i8, shape, Quant::uniform(r.near(0.01F), 3)};
  const bool divides = kind == div || kind == floor_div || kind == floor_mod;
  std::vector<int64_t> stored = r.values(type).to_ints();
  // Small divisors show more of the arithmetic; none is zero.
  const int64_t zero = type.is_quantized() ? type.quant.zero_point() : 0;
  for (int64_t& value : stored) value = r.numbers == kPlain ? value % 9 : value;
  if (divides) std::ranges::replace(stored, zero, zero + 1);
  const Value y = r.input(r.numbers == kFloat ? r.values(type) : Tensor::from_ints(type, stored));
  const Values operands = divides || kind == pow || kind == prelu || r.coin() ? Values{x, y} : Values{y, x};
  if (!op.rescales()) return r.b.add(op, operands);
  // With a multiplier under 64, TFLM's DIV shifts small quotients by more than 31 bits, which is undefined.
  if (kind == div) return add_rescaling(r, op, operands, step_of(x) / step_of(y) / 130);
  return add_rescaling(r, op, operands, step_of(x) * (kind == squared_difference ? 8.0F : 2.0F));
}

void add_binary_cases(Cases& cases) {
  using enum BinaryKind;
  for (int index = 0; index < static_cast<int>(logical_and); ++index) {
    const auto kind = static_cast<BinaryKind>(index);
    int numbers = kind == atan2 ? kFloat : kFloat | kPlain;
    if (kind == div || kind >= equal) numbers |= kInt8;
    if (kind <= mul || (kind >= max && kind <= prelu)) numbers |= kQuantized;
    cases.push_back({std::string(to_string(kind)), numbers,
                     [kind](RandomGraph& r, Value x) { return add_binary(r, kind, x); }, kind <= sub || kind == max});
  }
  cases.push_back({"select", kAny,
                   [](RandomGraph& r, Value x) {
                     const Value condition = r.input(r.values({DType::boolean, any_broadcast_shape(r, x.shape())}));
                     return ops::select(r.b, condition, x,
                                        r.input(r.values(x.type().with_shape(any_broadcast_shape(r, x.shape())))));
                   },
                   true});
  cases.push_back(
      {"logic", kPlain, [](RandomGraph& r, Value x) {
         const Value p = r.input(r.values({DType::boolean, x.shape()}));
         const Value q = r.input(r.values({DType::boolean, any_broadcast_shape(r, x.shape())}));
         const Value either =
             ops::binary(r.b, r.coin() ? logical_and : logical_or, ops::unary(r.b, UnaryKind::logical_not, p), q);
         return ops::reduce(r.b, r.coin() ? ops::Reduce::Kind::min : ops::Reduce::Kind::max, either, {3}, true);
       }});
}

void add_reduction_cases(Cases& cases) {
  using enum ops::Reduce::Kind;
  for (const ops::Reduce::Kind kind : {sum, mean, max, min, product}) {
    cases.push_back({fmt::format("reduce_{}", to_string(kind)), kind == product ? kFloat | kPlain : kAny,
                     [kind](RandomGraph& r, Value x) {
                       ops::Reduce op{kind};
                       const int64_t chosen = kind == product ? 8 : r.between(1, 15);
                       for (int64_t axis = 0; axis < 4; ++axis) {
                         if ((chosen >> axis & 1) != 0) op.axes.push_back(axis);
                       }
                       return op.rescales() ? add_rescaling(r, op, {x}, step_of(x) * (kind == sum ? 16.0F : 0.7F))
                                            : r.b.add(op, {x});
                     },
                     kind == mean});
  }
  cases.push_back({"arg_reduce", kAny,
                   [](RandomGraph& r, Value x) { return r.b.add(ops::ArgReduce{r.coin(), r.between(0, 3)}, {x}); }});
  cases.push_back({"cumsum", kFloat | kInt8 | kPlain,
                   [](RandomGraph& r, Value x) {
                     return add_rescaling(r, ops::CumSum{r.between(0, 3), r.coin(), r.coin()}, {x}, 4 * step_of(x));
                   },
                   true});
  const auto logits = [](RandomGraph& r, Value x) {
    const Shape shape{r.between(1, 3), r.between(1, 70)};
    const float scale = static_cast<float>(1 << r.between(0, 7)) / 8 / steps_per_unit(x);
    return r.input(r.values(Type{.shape = shape}.with_element(r.element(scale))));
  };
  cases.push_back(
      {"softmax", kReal, [](RandomGraph& r, Value x) { return r.b.add(ops::Softmax{r.near(1)}, {x}); }, true});
  cases.push_back(
      {"softmax_of_logits", kReal, [=](RandomGraph& r, Value x) { return r.b.add(ops::Softmax{}, {logits(r, x)}); }});
  cases.push_back({"softmax_to_int16", kInt8, [=](RandomGraph& r, Value x) {
                     return r.b.add(ops::Softmax{}, {logits(r, x)}, {DType::i16, Quant::uniform(0x1p-16F, -32768)});
                   }});
  cases.push_back({"log_softmax", kFloat | kInt8,
                   [=](RandomGraph& r, Value x) { return r.b.add(ops::Softmax{1, true}, {logits(r, x)}); }});
  cases.push_back(
      {"l2_normalize", kFloat | kInt8, [](RandomGraph& r, Value x) { return r.b.add(ops::L2Normalize{}, {x}); }});
}

Value add_resize(RandomGraph& r, Value x, ops::Resize::Kind kind) {
  const int64_t mode = r.between(0, 2);
  const ops::Resize op{kind, r.coin() ? 2 * x.size(1) : r.between(1, 12), r.between(1, 12), mode == 1, mode == 2};
  return r.b.add(op, {x});
}

void add_movement_cases(Cases& cases) {
  const auto add = [&](const char* name, Value (*make)(RandomGraph&, Value)) {
    cases.push_back({name, kAny, make, true});
  };
  add("transpose", [](RandomGraph& r, Value x) {
    Axes order{0, 1, 2, 3};
    for (int64_t i = r.between(0, 2); i < 3; ++i) std::swap(order[i], order[r.between(i, 3)]);
    return r.b.add(ops::Transpose{order}, {x});
  });
  add("slice", [](RandomGraph& r, Value x) {
    ops::Slice op{Shape(4), x.shape(), Shape(4, 1)};
    for (int64_t axis = r.between(0, 3); axis < 4; ++axis) {
      const int64_t step = r.between(1, 2);
      const int64_t skipped = r.between(0, x.size(axis) / 2);
      const bool backwards = r.between(0, 2) == 0;
      op.starts[axis] = backwards ? x.size(axis) - 1 - skipped : skipped;
      op.sizes[axis] = (x.size(axis) - 1 - skipped) / step + 1;
      op.steps[axis] = backwards ? -step : step;
    }
    return r.b.add(op, {x});
  });
  add("concat", [](RandomGraph& r, Value x) {
    const int64_t axis = r.between(1, 3);
    Type other = x.type();
    other.shape[axis] = r.between(1, 3);
    return r.b.add(ops::Concat{axis}, {x, r.input(r.values(other)), r.b.constant(r.values(other))});
  });
  add("pad", [](RandomGraph& r, Value x) {
    ops::Pad op{Shape(4), Shape(4), static_cast<ops::Pad::Mode>(r.between(0, 2)), r.near(1)};
    for (int64_t axis = r.between(0, 3); axis < 4; axis += r.between(1, 2)) {
      const int64_t most = std::min<int64_t>(2, x.size(axis) - (op.mode == ops::Pad::Mode::reflect ? 1 : 0));
      op.before[axis] = r.between(0, most);
      op.after[axis] = r.between(0, most);
    }
    return r.b.add(op, {x});
  });
  add("tile", [](RandomGraph& r, Value x) { return ops::tile(r.b, x, {1, r.between(1, 2), 2, r.between(1, 2)}); });
  add("gather", [](RandomGraph& r, Value x) {
    const int64_t axis = r.between(0, 3);
    const Tensor indices = Tensor::from_ints({DType::i32, {3}}, {x.size(axis) - 1, r.between(0, x.size(axis) - 1), 0});
    return r.b.add(ops::Gather{axis}, {x, r.coin() ? r.input(indices) : r.b.constant(indices)});
  });
  add("resize_nearest", [](RandomGraph& r, Value x) { return add_resize(r, x, ops::Resize::Kind::nearest); });
  cases.push_back({"resize_bilinear", kFloat | kInt8,
                   [](RandomGraph& r, Value x) { return add_resize(r, x, ops::Resize::Kind::bilinear); }, true});
}

}  // namespace

std::string_view to_string(Numbers numbers) {
  return numbers == kFloat ? "float32" : numbers == kInt8 ? "int8" : numbers == kInt16 ? "int16" : "int32";
}

Element RandomGraph::element(float scale) {
  if (numbers == kFloat || numbers == kPlain) return {numbers == kFloat ? DType::f32 : DType::i32};
  const auto zero_point = static_cast<int32_t>(numbers == kInt16 ? 0 : between(0, 4) == 0 ? -128 : between(-60, 60));
  return {numbers == kInt8 ? DType::i8 : DType::i16, Quant::uniform(near(scale), zero_point)};
}

Tensor RandomGraph::values(const Type& type, int64_t least) {
  const auto [low, high] = type.is_float() ? std::pair<int64_t, int64_t>{-1024, 1024} : range_of(type.dtype);
  std::vector<int64_t> stored(type.count());
  for (int64_t& value : stored) {
    value = between(std::max(low, least), high);
    if (type.dtype == DType::i32 && coin()) value = std::max(value % 10, least);
  }
  Tensor tensor = Tensor::from_ints(type, stored);
  if (type.is_float()) {
    for (float& value : tensor.mutable_data<float>()) value = value == 0 ? 0.5F : value / 256;
  }
  return tensor;
}

Value RandomGraph::input(const Tensor& tensor) {
  sample_.push_back(tensor);
  return b.input(fmt::format("x{}", sample_.size()), tensor.type());
}

Value RandomGraph::input(const Shape& shape) {
  return input(values(Type{.shape = shape}.with_element(element(numbers == kInt8 ? 0x1p-5F : 0x1p-13F))));
}

Value RandomGraph::image() {
  return input(Shape{between(0, 3) == 0 ? 2 : 1, between(1, 7), between(1, 11), between(1, 10)});
}

const std::vector<OperatorCase>& operator_cases() {
  static const Cases kCases = [] {
    Cases cases;
    for (const auto add : {add_layer_cases, add_unary_cases, add_conversion_cases, add_binary_cases,
                           add_reduction_cases, add_movement_cases}) {
      add(cases);
    }
    return cases;
  }();
  return kCases;
}

std::vector<OperatorInstance> tflm_instances(int repeats, uint32_t seed) {
  std::vector<OperatorInstance> instances;
  for (const OperatorCase& test : operator_cases()) {
    for (const Numbers numbers : {kInt8, kInt16}) {
      if ((test.numbers & numbers) == 0) continue;
      const std::string name = fmt::format("{}/{}", test.name, to_string(numbers));
      uint32_t mixed = seed;
      for (const char letter : name) mixed = mixed * 31 + letter;
      RandomGraph random(numbers, mixed);
      for (int i = 0; i < repeats; ++i) random.b.output(fmt::format("y{}", i), test.add(random, random.image()));
      instances.push_back({name, random.b.finish(), random.sample()});
    }
  }
  return instances;
}

}  // namespace firn::testing
