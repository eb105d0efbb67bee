#include "emit_tflm/cases.h"

#include <cmath>
#include <functional>
#include <random>

#include "ir/loop.h"
#include "ops/build.h"
#include "ops/recurrent.h"

namespace firn::tflm {
namespace {

using B = ops::Binary::Kind;
using U = ops::Unary::Kind;
using R = ops::Reduce::Kind;

Element with_scale(Value like, float factor) {
  if (!like.type().is_quantized()) return like.type().element();
  return {like.dtype(), Quant::uniform(like.quant().scale() * factor, like.dtype() == DType::i8 ? -11 : 0)};
}

Values layer_operands(Builder& b, Value x, const Shape& shape, int64_t axis, bool per_channel = true) {
  const int64_t channels = shape[axis];
  if (x.type().is_float())
    return {x, b.constant(random_tensor({DType::f32, shape}, 1)),
            b.constant(random_tensor({DType::f32, {channels}}, 2))};
  Quant quant = Quant::uniform(0.003F, 0);
  for (int64_t i = 1; per_channel && i < channels; ++i) {
    quant.scales.push_back(quant.scales.back() * 1.1F);
    quant.zero_points.push_back(0);
    quant.axis = axis;
  }
  const Value bias = ops::cast(b, b.constant(random_tensor({DType::i32, {channels}}, 2)),
                               x.dtype() == DType::i8 ? DType::i32 : DType::i64);
  return {x, b.constant(random_tensor({DType::i8, shape, quant}, 1)), bias};
}

Values windows(Builder& b, Value x) {
  const Element wide = with_scale(x, 3);
  const ops::Window odd{{3, 2, 1, 1, 1}, {3, 2, 1, 2, 0}};
  const ops::Window dilated{{3, 1, 2, 4, 0}, {3, 1, 1, 0, 1}};
  const ops::Window grown{{3, 2, 1, 0, -1}, {3, 2, 1, 0, -2}};
  return {
      b.add(ops::Conv{odd, 2, ops::Activation::relu}, layer_operands(b, x, {4, 3, 3, 2}, 0), wide),
      b.add(ops::DepthwiseConv{dilated}, layer_operands(b, x, {1, 3, 3, 8}, 3), wide),
      b.add(ops::TransposeConv{odd, ops::Activation::relu6}, layer_operands(b, x, {2, 3, 3, 4}, 0), wide),
      b.add(ops::TransposeConv{grown}, layer_operands(b, x, {2, 3, 3, 4}, 0), wide),
      b.add(ops::Dense{}, layer_operands(b, x, {3, 4}, 0), wide),
      b.add(ops::Dense{ops::Activation::relu1}, layer_operands(b, ops::reshape(b, x, {-1}), {3, 168}, 0, false), wide),
      b.add(ops::Pool{ops::Pool::Kind::max, odd}, {x}),
      b.add(ops::Pool{ops::Pool::Kind::average, odd}, {x}),
      b.add(ops::Pool{ops::Pool::Kind::average, {{4, 1, 1, 3, 3}, {2, 3, 1, 1, 0}}}, {x})};
}

Values int4_layers(Builder& b, Value x) {
  const auto layer = [&](const Op& op, const Shape& shape, int64_t axis, bool per_channel) {
    Values operands = layer_operands(b, x, shape, axis, per_channel);
    Type type = operands[1].type();
    type.quant.bits = 4;
    std::vector<int64_t> values = operands[1].constant()->to_ints();
    for (int64_t& value : values) value >>= 4;
    operands[1] = b.constant(Tensor::from_ints(type, values));
    return b.add(op, operands, with_scale(x, 0.1F));
  };
  const ops::Window window{{3}, {3}};
  return {layer(ops::Conv{window}, {3, 3, 3, 3}, 0, true), layer(ops::DepthwiseConv{window}, {1, 3, 3, 3}, 3, true),
          layer(ops::TransposeConv{window}, {2, 3, 3, 3}, 0, true), layer(ops::Dense{}, {5, 3}, 0, false),
          layer(ops::Dense{ops::Activation::relu}, {7, 3}, 0, true)};
}

/// Float layers with the weights of a dynamic-range file.
Values hybrid_layers(Builder& b, Value x) {
  const auto layer = [&](const Op& op, Value input, const Shape& shape, int64_t axis, bool per_channel) {
    Quant grid{{}, {}, per_channel ? axis : 0};
    for (int64_t i = 0; i < (per_channel ? shape[axis] : 1); ++i) {
      grid.scales.push_back(2e-4F + 1e-6F * static_cast<float>(i));
      grid.zero_points.push_back(0);
    }
    const Value weights = ops::convert(b, b.constant(random_tensor({DType::i8, shape, grid}, 1)), {});
    return b.add(op, {input, weights, b.constant(random_tensor({DType::f32, {shape[axis]}}, 2))});
  };
  const ops::Window window{{3, 1, 1, 1, 0}, {3, 1, 1, 0, 1}};
  return {layer(ops::Conv{window, 1, ops::Activation::relu}, x, {40, 3, 3, 8}, 0, true),
          layer(ops::Conv{window, 2}, x, {32, 3, 3, 4}, 0, true),
          layer(ops::DepthwiseConv{window, ops::Activation::relu6}, x, {1, 3, 3, 64}, 3, true),
          layer(ops::TransposeConv{window}, x, {20, 3, 3, 8}, 0, true),
          layer(ops::Dense{}, ops::reshape(b, x, {2, 64}), {201, 64}, 0, false)};
}

Values moves(Builder& b, Value x) {
  const Value deep = ops::reshape(b, x, Shape(7, 2));
  const Value image = ops::reshape(b, x, {4, 8, 4});
  const Value other = ops::reverse(b, image, 1);
  const Value picks = ops::cast(b, b.input("picks", {DType::boolean, {2, 3}}), DType::i32);
  Values parts;
  for (int64_t i = 0; i < 23; ++i) parts.push_back(ops::slice(b, image, 1, i % 7, 8));
  Values results = {ops::transpose(b, deep, {6, 4, 2, 0, 5, 3, 1}),
                    ops::transpose(b, deep, {0, 1, 4, 5, 2, 3, 6}),
                    ops::transpose(b, image, {2, 0, 1}),
                    b.add(ops::Slice{{0, 1, 0, 1, 0, 0, 1}, {2, 2, 1, 1, 2, 2, 2}, {1, -1, 1, 1, 1, 1, -1}}, {deep}),
                    ops::slice(b, image, 1, 6, 0, -2),
                    ops::pad(b, deep, {{1, 0, 0, 0, 0, 0, 2}, {0, 0, 1, 0, 0, 0, 0}, ops::Pad::Mode::constant, 1}),
                    ops::pad(b, image, {{1, 2, 0}, {0, 1, 3}, ops::Pad::Mode::reflect}),
                    ops::broadcast_to(b, ops::reshape(b, x, {4, 1, 4, 1, 8, 1}), {4, 2, 4, 2, 8, 2}),
                    ops::concat(b, parts, 1),
                    ops::concat(b, {deep, deep}, 3),
                    ops::gather(b, deep, picks, 2),
                    ops::gather(b, image, ops::take(b, ops::take(b, picks, 0, 1), 0, 1), 1),
                    ops::select(b, b.input("mask", {DType::boolean, {8, 1}}), image, other)};
  for (Value& result : results) result = ops::reshape(b, result, {-1});
  return results;
}

Values reductions(Builder& b, Value x) {
  const Value deep = ops::reshape(b, x, Shape(7, 2));
  const Value rows = ops::reshape(b, x, {16, 8});
  Values results = {ops::reduce(b, R::max, deep, {0, 2, 5}, false), ops::reduce(b, R::min, rows, {1}, true),
                    ops::arg_reduce(b, true, deep, 3, false), ops::arg_reduce(b, false, rows, 0, true)};
  if (x.dtype() != DType::i16) results.push_back(ops::binary(b, B::less, rows, ops::reverse(b, rows, 0)));
  const Value pairs =
      b.add(ops::Binary{B::add},
            {ops::reshape(b, x, {4, 1, 4, 1, 8, 1, 1}), ops::reshape(b, ops::slice(b, x, 0, 0, 8), {2, 1, 2, 1, 2, 1})},
            with_scale(x, 2));
  results.push_back(ops::reshape(b, pairs, {-1}));
  results.push_back(ops::reshape(b, b.add(ops::Reduce{R::sum, {0, 1, 3, 4, 6}}, {deep}, with_scale(x, 8)), {-1}));
  results.push_back(
      b.add(ops::MatMul{}, {ops::reshape(b, x, {2, 8, 8}), ops::slice(b, rows, 0, 0, 8)}, with_scale(x, 9)));
  results.push_back(b.add(ops::Clamp{-1, 2}, {x}, with_scale(x, 0.7F)));
  return results;
}

Values float_functions(Builder& b, Value x) {
  const Value wide = ops::mul(b, x, 4.0);
  const Value y = ops::reverse(b, x, 0);
  const Value size = ops::add(b, ops::unary(b, U::abs, x), 0.1);
  Values results;
  for (const U kind : {U::sign, U::atan, U::erf, U::softplus, U::gelu, U::gelu_tanh})
    results.push_back(ops::unary(b, kind, wide));
  for (const U kind : {U::tan, U::asin, U::acos}) results.push_back(ops::unary(b, kind, ops::clamp(b, x, -1, 1)));
  for (const double exponent : {0.0, 1.0, 3.0, -2.0, 0.5, -0.5, 1.5, 0.3})
    results.push_back(ops::binary(b, B::pow, size, exponent));
  results.insert(
      results.end(),
      {ops::binary(b, B::pow, size, y), ops::binary(b, B::pow, ops::sub(b, -0.5, size), ops::unary(b, U::round, y)),
       ops::binary(b, B::atan2, x, y), ops::reduce(b, R::product, ops::reshape(b, x, {20, 7}), {1}, false),
       b.add(ops::Softmax{0.5, true}, {x}), ops::cast(b, ops::mul(b, x, 100.0), DType::i8),
       ops::cast(b, ops::mul(b, x, 200.0), DType::u8), ops::cast(b, ops::relu(b, x), DType::boolean)});
  return results;
}

Values integer_functions(Builder& b, Value x) {
  const Value y = ops::reverse(b, x, 0);
  return {ops::binary(b, B::floor_div, x, y), ops::binary(b, B::floor_mod, x, y),
          ops::unary(b, U::abs, x),           ops::unary(b, U::sign, x),
          ops::binary(b, B::pow, x, 2.0),     ops::cast(b, x, DType::u8),
          b.add(ops::CumSum{}, {x}),          ops::add(b, ops::cast(b, x, DType::i8), 100.0)};
}

Values conversions(Builder& b, Value x) {
  const Element byte{DType::u8, Quant::uniform(0.02F, 99)};
  const Element word{DType::i16, Quant::uniform(0.001F, 0)};
  const Value narrow = ops::convert(b, x, {DType::i8, Quant::uniform(0.03F, 4)});
  const Value as_byte = ops::convert(b, x, byte);
  const auto table = [&](const Element& element) {
    return b.constant(random_tensor({element.dtype, {256}, element.quant}, 3));
  };
  return {as_byte,
          ops::convert(b, as_byte, word),
          ops::convert(b, ops::convert(b, x, word), byte),
          ops::cast(b, as_byte, DType::i32),
          ops::cast(b, b.input("pixels", {DType::u8, {9}}), DType::f32),
          b.add(ops::Lookup{}, {narrow, table(narrow.type().element())}),
          b.add(ops::Lookup{}, {narrow, table(word)})};
}

Values state_and_loop(Builder& b, Value x) {
  const Value first = b.state("first", random_tensor(x.type(), 4));
  const Value second = b.state("second", Tensor(x.type()));
  b.update_state(first, second);
  b.update_state(second, ops::add(b, first, x));
  const auto weights = [&](int64_t depth) { return b.constant(random_tensor({DType::f32, {6, depth}}, 5)); };
  const Value steps =
      ops::gru(b, {.input = ops::sub(b, x, second), .input_weights = weights(3), .recurrent_weights = weights(2)}, true)
          .sequence;
  return {steps, steps, first, x, weights(2)};
}

/// Two carried values that trade places, sequences in and out, an invariant, and a loop inside the loop.
Values loops(Builder& b, Value x) {
  const Type row = x.type().with_shape({x.size(1), x.size(2)});
  const auto mix = [&](Builder& in, Value a, Value c) {
    return in.add(ops::Binary{B::sub}, {a, ops::reverse(in, c, -1)}, row.element());
  };
  const auto loop = [&](Builder& outer, const Values& inputs, bool reverse,
                        const std::function<Value(Builder&, const Values&)>& next) {
    Builder body;
    Values parts;
    for (size_t i = 0; i < inputs.size(); ++i) parts.push_back(body.input("part", i < 4 ? row : inputs[i].type()));
    const Value result = next(body, parts);
    for (const Value output : {result, parts[0], result, parts[2]}) body.output("next", output);
    return outer.add_many(Loop{body.finish(), x.size(0), 2, 2, reverse}, inputs);
  };
  const auto step = [&](Builder& in, const Values& parts) { return mix(in, mix(in, parts[1], parts[2]), parts[3]); };
  const Value first = ops::take(b, x, 0, 0);
  const Value table = b.constant(random_tensor(x.type(), 6));
  Values results = loop(b, {first, first, x, table}, true, step);
  const Values nested =
      loop(b, {results[0], first, results[2], x, results[3]}, false, [&](Builder& in, const Values& parts) {
        return mix(in, loop(in, {step(in, parts), parts[2], parts[4], parts[4]}, false, step)[1], parts[0]);
      });
  results.insert(results.end(), nested.begin(), nested.end());
  return results;
}

}  // namespace

Tensor random_tensor(const Type& type, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<int64_t> values(type.count());
  const auto [least, most] = size_of(type.dtype) == 4 ? std::pair<int64_t, int64_t>{-50, 49} : range_of(type.dtype);
  for (int64_t& value : values) {
    value = least + static_cast<int64_t>(random() % (most - least + 1));
    if (type.dtype == DType::i32 && value == 0) value = 50;
  }
  if (!type.is_float()) return Tensor::from_ints(type, values);
  std::vector<float> reals(type.count());
  for (float& real : reals) real = static_cast<float>(random() % 400'000) / 1e5F - 2;
  return Tensor::from_floats(type.shape, reals);
}

std::vector<Tensor> random_inputs(const Graph& graph, unsigned seed) {
  std::vector<Tensor> inputs;
  for (const Port& input : graph.inputs())
    inputs.push_back(random_tensor(input.value.type(), seed + 100 * inputs.size()));
  return inputs;
}

std::vector<LoweringCase> lowering_cases() {
  std::vector<LoweringCase> cases;
  const auto add = [&](const std::string& name, Values (*build)(Builder&, Value), const Element& element,
                       const Shape& shape) {
    Builder b;
    size_t index = 0;
    for (const Value result : build(b, b.input("x", {element.dtype, shape, element.quant})))
      b.output(fmt::format("y{}", index++), result);
    cases.push_back({fmt::format("{}_{}{}", name, to_string(element.dtype), element.quant.empty() ? "" : "_quantized"),
                     b.finish()});
  };
  const Element real;
  const Element int8{DType::i8, Quant::uniform(0.02F, 7)};
  const Element int16{DType::i16, Quant::uniform(1e-4F, 0)};
  const Element uint8{DType::u8, Quant::uniform(0.02F, 100)};
  const Element int32{DType::i32};
  for (const Element& element : {real, int8, int16}) add("windows", windows, element, {1, 6, 7, 4});
  for (const Element& element : {real, int8, int16, uint8, int32, Element{DType::u8}, Element{DType::boolean}})
    add("moves", moves, element, {128});
  for (const Element& element : {real, int8, int16, int32}) add("reductions", reductions, element, {128});
  for (const Element& element : {int8, int16}) add("int4", int4_layers, element, {1, 4, 4, 3});
  add("hybrid", hybrid_layers, real, {1, 4, 4, 8});
  add("functions", float_functions, real, {140});
  add("functions", integer_functions, int32, {60});
  add("conversions", conversions, real, {300});
  for (const Element& element : {real, int8, int16}) add("loops", loops, element, {9, 2, 3});
  add("state_and_loop", state_and_loop, real, {12, 1, 3});
  return cases;
}

}  // namespace firn::tflm
