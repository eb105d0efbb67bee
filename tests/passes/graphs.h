// Seeded random graphs and data, and comparisons of what two graphs compute.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ir/interpreter.h"
#include "ir/loop.h"
#include "ir/print.h"
#include "ops/build.h"

namespace firn::testing {

class Dice {
 public:
  explicit Dice(uint32_t seed = 1) : engine_(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  float real(float low, float high) { return low + (high - low) * static_cast<float>(between(0, 10'000)) / 10'000; }

  Tensor tensor(const Type& type) {
    if (type.is_float()) {
      std::vector<float> values(type.count());
      for (float& value : values) value = real(-1, 1);
      return Tensor::from_floats(type.shape, values);
    }
    std::vector<int64_t> values(type.count());
    for (int64_t& value : values) value = between(type.dtype == DType::i8 ? -127 : 0, 127);
    return Tensor::from_ints(type, values);
  }

  Axes permutation(int64_t rank) {
    Axes order(rank);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[between(0, i)]);
    return order;
  }

  std::vector<Tensor> inputs_for(const Graph& graph) {
    std::vector<Tensor> inputs;
    for (const Port& input : graph.inputs()) inputs.push_back(tensor(input.value.type()));
    return inputs;
  }

 private:
  std::mt19937 engine_;
};

/// A Builder with shorthand for the float graphs that importers make.
struct Sketch {
  Builder b;
  Dice dice;

  Value input(const Shape& shape) { return b.input("x", {DType::f32, shape}); }
  Value random(const Shape& shape) { return b.constant(dice.tensor({DType::f32, shape})); }

  Value conv(Value x, int64_t outputs, int64_t size = 1, int64_t pad = 0, int64_t groups = 1) {
    const ops::WindowAxis axis{.size = size, .pad_before = pad, .pad_after = pad};
    return ops::conv(b, x, random({outputs, size, size, x.size(3) / groups}), random({outputs}), {axis, axis}, groups);
  }
  /// On [N, C, H, W].
  Value torch_conv(Value x, int64_t outputs, int64_t size = 1, int64_t pad = 0, int64_t groups = 1) {
    return ops::transpose(b, conv(ops::transpose(b, x, {0, 2, 3, 1}), outputs, size, pad, groups), {0, 3, 1, 2});
  }
  Value dense(Value x, int64_t outputs) { return ops::dense(b, x, random({outputs, x.size(-1)}), random({outputs})); }

  Graph finish(const Values& results) {
    for (size_t i = 0; i < results.size(); ++i) b.output("y" + std::to_string(i), results[i]);
    return b.finish();
  }
};

/// Grows a float graph by random operators on small tensors, whose sizes are often equal.
class RandomFloatGraph {
 public:
  explicit RandomFloatGraph(uint32_t seed) { s_.dice = Dice(seed); }

  Graph build() {
    values_.push_back(s_.input({dice().between(1, 2), side(), side(), side()}));
    for (int64_t count = dice().between(4, 14); count > 0; --count) {
      const Value grown = grow(dice().one_in(5) ? any_value() : values_.back());
      if (grown.type().count() <= 600) values_.push_back(grown);
    }
    return s_.finish({values_.back(), any_value()});
  }

 private:
  Builder& b() { return s_.b; }
  Dice& dice() { return s_.dice; }
  int64_t side() { return dice().one_in(2) ? 4 : dice().between(1, 6); }
  int64_t axis_of(Value x) { return dice().between(0, x.rank() - 1); }
  Value any_value() { return values_[dice().between(0, std::ssize(values_) - 1)]; }

  Value grow(Value x) {
    switch (dice().between(0, 15)) {
      case 0:
      case 1:
        return ops::transpose(b(), x, dice().permutation(x.rank()));
      case 2:
      case 3:
        return ops::reshape(b(), x, regrouped(x.shape()));
      case 4:
      case 5:
        return x.rank() == 4 ? spatial(x) : s_.dense(x, side());
      case 6:
      case 7:
      case 8:
        return arithmetic(x, s_.random(thinned(x.shape())));
      case 9:
        return arithmetic(x, partner_of(x));
      case 10:
        return pointwise(x);
      case 11:
        return reduction(x);
      case 12:
        return dice().one_in(2) ? loop(x) : product(x);
      default:
        return movement(x);
    }
  }

  Shape regrouped(Shape shape) {
    const int64_t axis = dice().between(0, std::ssize(shape) - 1);
    if (axis > 0 && (shape.size() > 4 || dice().one_in(2))) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else if (dice().one_in(4) || shape.size() > 4) {
      std::swap(shape[axis], shape.back());
    } else {
      const int64_t part = shape[axis] % 2 == 0 ? 2 : shape[axis] % 3 == 0 ? 3 : 1;
      shape[axis] /= part;
      shape.insert(shape.begin() + axis + dice().between(0, 1), part);
    }
    return shape;
  }

  /// A shape that broadcasts to `shape`.
  Shape thinned(Shape shape) {
    for (int64_t& size : shape) size = dice().one_in(3) ? size : 1;
    shape.erase(shape.begin(), shape.begin() + dice().between(0, 1));
    return shape;
  }

  /// Another tensor of the same shape.
  Value partner_of(Value x) {
    const Value other = any_value();
    if (other.type().count() == x.type().count()) return ops::reshape(b(), other, x.shape());
    return ops::broadcast_to(b(), ops::reduce(b(), ops::Reduce::Kind::mean, x, {axis_of(x)}, true), x.shape());
  }

  Value arithmetic(Value x, Value y) {
    using enum ops::Binary::Kind;
    if (dice().one_in(6)) return ops::div(b(), x, ops::add(b(), ops::unary(b(), ops::Unary::Kind::abs, y), 0.5));
    const ops::Binary::Kind kinds[] = {add, add, sub, mul, mul, max, min, prelu};
    if (dice().one_in(3)) std::swap(x, y);
    return ops::binary(b(), kinds[dice().between(0, 7)], x, y);
  }

  Value pointwise(Value x) {
    if (dice().one_in(2)) return dice().one_in(2) ? ops::relu(b(), x) : ops::clamp(b(), x, -1, 1);
    using enum ops::Unary::Kind;
    const ops::Unary::Kind kinds[] = {tanh, neg, sigmoid, hard_swish, gelu, gelu_tanh, elu, softplus};
    return ops::unary(b(), kinds[dice().between(0, 7)], x);
  }

  Value reduction(Value x) {
    const int64_t axis = axis_of(x);
    const int64_t choice = dice().between(0, 4);
    if (choice == 0) return ops::softmax(b(), x, axis, dice().one_in(3));
    if (choice == 1) return b().add(ops::CumSum{axis, dice().one_in(2), dice().one_in(2)}, {x});
    const auto kind = static_cast<ops::Reduce::Kind>(dice().between(0, 3));
    const Value reduced =
        ops::reduce(b(), kind, x, axis > 0 && dice().one_in(2) ? Axes{axis - 1, axis} : Axes{axis}, true);
    return choice == 2 ? ops::sub(b(), x, reduced) : reduced;
  }

  Value product(Value x) {
    if (x.rank() < 2) return x;
    return ops::matmul(b(), x, ops::move_axis(b(), ops::unary(b(), ops::Unary::Kind::tanh, x), -1, -2));
  }

  Value movement(Value x) {
    const int64_t axis = axis_of(x);
    const int64_t size = x.size(axis);
    switch (dice().between(0, 4)) {
      case 0:
        return ops::slice(b(), x, axis, dice().between(0, size - 1), size, dice().between(1, 2));
      case 1:
        return ops::reverse(b(), x, axis);
      case 2:
        return ops::concat(b(), {x, partner_of(x)}, axis);
      case 3:
        return ops::gather(b(), x, ops::int_constant(b(), {3}, {size - 1, 0, size - 1}), axis);
      default:
        ops::Pad pad{Shape(x.rank()), Shape(x.rank()),
                     static_cast<ops::Pad::Mode>(size > 1 ? dice().between(0, 2) : 0)};
        pad.before[axis] = 1;
        pad.after[axis] = dice().between(0, 1);
        return ops::pad(b(), x, pad);
    }
  }

  Value spatial(Value x) {
    const bool channels_first = dice().one_in(2);
    if (channels_first) x = ops::transpose(b(), x, {0, 2, 3, 1});
    const bool padded = dice().one_in(3);
    if (padded)
      x = ops::pad(b(), x, {{0, 1, 0, 0}, {0, 1, 2, 0}, ops::Pad::Mode::constant, dice().one_in(4) ? 1.0F : 0.0F});
    const int64_t size = padded ? 3 : dice().between(1, 3);
    const int64_t pad = padded ? 0 : size / 2;
    const ops::WindowAxis axis{.size = size, .stride = dice().between(1, 2), .pad_before = pad, .pad_after = pad};
    switch (dice().between(0, 5)) {
      case 0:
        x = b().add(ops::Pool{static_cast<ops::Pool::Kind>(dice().between(0, 1)), {axis, axis}}, {x});
        break;
      case 1:
        x = ops::transpose_conv(
            b(), x, s_.random({2, size, size, x.size(3)}), s_.random({2}),
            {{.size = size, .pad_before = size / 2}, {.size = size, .stride = 2, .pad_after = -dice().between(0, 2)}});
        break;
      case 2: {
        const int64_t mode = dice().between(0, 2);
        x = b().add(
            ops::Resize{static_cast<ops::Resize::Kind>(dice().between(0, 1)), side(), side(), mode == 1, mode == 2},
            {x});
        break;
      }
      case 3:
        x = s_.conv(x, x.size(3) * dice().between(1, 2), size, pad, x.size(3));
        break;
      default:
        x = s_.conv(x, 4, size, pad, x.size(3) % 2 == 0 ? dice().between(1, 2) : 1);
    }
    return channels_first ? ops::transpose(b(), x, {0, 3, 1, 2}) : x;
  }

  /// With a carried value that never changes, an invariant part, and results that may go unused.
  Value loop(Value x) {
    if (x.rank() < 2) return x;
    const Value first = ops::take(b(), x, 0, 0);
    Sketch body{.dice = Dice(dice().between(0, 1000))};
    const Value state = body.input(first.shape());
    const Value fixed = body.input(first.shape());
    const Value step = body.input(first.shape());
    const Value outer = body.input(first.shape());
    const Value drive =
        ops::add(body.b, body.dense(step, step.size(-1)), ops::mul(body.b, fixed, ops::relu(body.b, outer)));
    const Value next = ops::unary(body.b, ops::Unary::Kind::tanh, ops::add(body.b, state, drive));
    const Loop op{body.finish({next, fixed, next, drive}), x.size(0), 2, 1, dice().one_in(2)};
    const Values results =
        b().add_many(op, {s_.random(first.shape()), dice().one_in(2) ? first : s_.random(first.shape()), x, first});
    if (dice().one_in(3)) return ops::take(b(), results[2], 0, dice().between(-1, 0));
    return results[dice().between(0, 3)];
  }

  Sketch s_;
  Values values_;
};

/// Integers must be equal, and floats close relative to the largest.
inline void expect_same_tensors(const std::vector<Tensor>& got, const std::vector<Tensor>& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t i = 0; i < got.size(); ++i) {
    ASSERT_EQ(got[i].shape(), wanted[i].shape());
    ASSERT_EQ(got[i].type().element(), wanted[i].type().element());
    if (!got[i].type().is_float()) {
      ASSERT_EQ(got[i].to_ints(), wanted[i].to_ints());
      continue;
    }
    const std::vector<float> a = got[i].to_floats();
    const std::vector<float> b = wanted[i].to_floats();
    float largest = 1;
    for (const float value : b) largest = std::max(largest, std::abs(value));
    for (size_t k = 0; k < a.size(); ++k)
      ASSERT_NEAR(a[k], b[k], 1e-4 * largest) << "output " << i << ", element " << k;
  }
}

inline void expect_same_results(const Graph& changed, const Graph& original) {
  const std::vector<Tensor> inputs = Dice(7).inputs_for(original);
  ASSERT_NO_FATAL_FAILURE(expect_same_tensors(evaluate(changed, inputs), evaluate(original, inputs)))
      << to_string(original) << "became\n"
      << to_string(changed);
}

/// The operators of a graph in order, as in "conv pool reshape dense".
inline std::string operators_of(const Graph& graph) {
  std::string names;
  for (const Node* node : graph.nodes()) names += (names.empty() ? "" : " ") + std::string(node->op.name());
  return names;
}

template <Operator T>
int64_t count_of(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [](const Node* node) { return node->op.as<T>() != nullptr; });
}

}  // namespace firn::testing
