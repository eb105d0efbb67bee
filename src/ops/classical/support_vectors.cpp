#include "ops/classical/support_vectors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "ops/float_math.h"
#include "support/text.h"

namespace firn::ops {
namespace {

constexpr int64_t kMostCouplingRounds = 100;

int64_t pair_count(int64_t classes) { return element_count({classes, std::max<int64_t>(classes - 1, 0)}) / 2; }

void expect_float_table(std::string_view op, std::string_view what, const Type& type, const Shape& shape) {
  expect_real(op, type, {});
  if (type.shape == shape) return;
  throw error("bad-shape", "{} needs {} of shape {}, but got {}", op, what, to_string(shape), to_string(type.shape));
}

/// [samples, vectors].
Value kernel_values(Builder& b, const SupportVectors& op, Value x, Value vectors) {
  if (op.kernel == SupportVectors::Kernel::rbf) {
    const Value squares = binary(b, Binary::Kind::squared_difference, unsqueeze(b, x, {1}), vectors);
    return unary(b, Unary::Kind::exp, mul(b, reduce(b, Reduce::Kind::sum, squares, {2}, false), -op.gamma));
  }
  const Value base = add(b, mul(b, dense(b, x, vectors, {}), op.gamma), op.constant);
  if (op.kernel == SupportVectors::Kernel::sigmoid) return unary(b, Unary::Kind::tanh, base);
  Value power = base;
  for (int64_t i = 1; i < op.degree; ++i) power = mul(b, power, base);
  return power;
}

/// Minimizes p.Q.p over the probabilities p, one class at a time.
void couple_classes(const std::vector<float>& q, std::span<float> p) {
  const size_t classes = p.size();
  std::ranges::fill(p, 1 / static_cast<float>(classes));
  std::vector<float> slopes(classes);
  for (int64_t round = 0; round < kMostCouplingRounds; ++round) {
    for (size_t i = 0; i < classes; ++i) slopes[i] = std::inner_product(p.begin(), p.end(), &q[i * classes], 0.0F);
    float cost = std::inner_product(p.begin(), p.end(), slopes.begin(), 0.0F);
    const auto is_level = [&](float slope) { return std::abs(slope - cost) < 0.005F / static_cast<float>(classes); };
    if (std::ranges::all_of(slopes, is_level)) return;
    for (size_t i = 0; i < classes; ++i) {
      const float* row = &q[i * classes];
      const float step = (cost - slopes[i]) / row[i];
      const float total = 1 + step;
      p[i] += step;
      cost = (cost + step * (step * row[i] + 2 * slopes[i])) / total / total;
      for (size_t j = 0; j < classes; ++j) {
        slopes[j] = (slopes[j] + step * row[j]) / total;
        p[j] /= total;
      }
    }
  }
}

}  // namespace

std::string SupportVectors::attributes() const {
  static constexpr std::string_view kNames[] = {"rbf", "polynomial", "sigmoid"};
  return fmt::format("{} gamma={} constant={} degree={} counts=[{}]", kNames[static_cast<size_t>(kernel)], gamma,
                     constant, degree, join(counts, ","));
}

Type SupportVectors::infer(Types inputs) const {
  expect_inputs(kName, inputs, 4);
  expect_real(kName, inputs[0], {});
  expect_rank(kName, "input", inputs[0], 2);
  const int64_t vectors = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  const int64_t classes = std::max<int64_t>(std::ssize(counts), 2);
  expect_float_table(kName, "vectors", inputs[1], {vectors, inputs[0].shape[1]});
  expect_not_empty(kName, "vectors", inputs[1]);
  expect_float_table(kName, "coefficients", inputs[2], {classes - 1, vectors});
  expect_float_table(kName, "offsets", inputs[3], {pair_count(classes)});
  return {DType::f32, {inputs[0].shape[0], pair_count(classes)}};
}

Value SupportVectors::expand(Builder& b, const Values& inputs) const {
  const Value values = kernel_values(b, *this, inputs[0], inputs[1]);
  if (counts.size() <= 2) return dense(b, values, inputs[2], inputs[3]);
  // For each class, what its vectors add to its pair with each other class.
  const int64_t others = std::ssize(counts) - 1;
  Values shares;
  int64_t first = 0;
  for (const int64_t count : counts) {
    const auto part = [&](Value whole) { return slice(b, whole, 1, first, first + count); };
    shares.push_back(count > 0 ? dense(b, part(values), part(inputs[2]), {}) : filled(b, {values.size(0), others}, 0));
    first += count;
  }
  std::vector<int64_t> of_first;
  std::vector<int64_t> of_second;
  for (int64_t i = 0; i < others; ++i) {
    for (int64_t j = i + 1; j <= others; ++j) {
      of_first.push_back(i * others + j - 1);
      of_second.push_back(j * others + i);
    }
  }
  const auto pick = [&](const std::vector<int64_t>& places) {
    return gather(b, concat(b, shares, 1), int_constant(b, {std::ssize(places)}, places, DType::i32), 1);
  };
  const Value from_first = pick(of_first);
  return add(b, add(b, from_first, pick(of_second)), inputs[3]);
}

int64_t SupportVectors::macs(Types inputs, Types) const {
  return inputs[0].shape[0] * (inputs[1].count() + inputs[2].count());
}

std::string ClassProbabilities::attributes() const { return fmt::format("classes={}", classes); }

Type ClassProbabilities::infer(Types inputs) const {
  expect_inputs(kName, inputs, 3);
  expect_rank(kName, "input", inputs[0], 2);
  expect_float_table(kName, "decisions", inputs[0], {inputs[0].shape[0], pair_count(classes)});
  expect_float_table(kName, "slopes", inputs[1], {pair_count(classes)});
  expect_float_table(kName, "offsets", inputs[2], {pair_count(classes)});
  return {DType::f32, {inputs[0].shape[0], classes}};
}

void ClassProbabilities::evaluate(Tensors inputs, Tensor& output) const {
  const float* decision = inputs[0].data<float>().data();
  for (int64_t sample = 0; sample < output.shape()[0]; ++sample) {
    std::vector<float> q(classes * classes);
    size_t pair = 0;
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, ++pair) {
        const float odds = float_math::exp(*decision++ * inputs[1].data<float>()[pair] + inputs[2].data<float>()[pair]);
        const float wins = std::clamp(1 / (1 + odds), 1e-7F, 1 - 1e-7F);
        const float loses = 1 - wins;
        q[i * classes + i] += loses * loses;
        q[j * classes + j] += wins * wins;
        q[i * classes + j] = q[j * classes + i] = -wins * loses;
      }
    }
    couple_classes(q, output.mutable_data<float>().subspan(sample * classes, classes));
  }
}

int64_t ClassProbabilities::macs(Types, Types outputs) const {
  constexpr int64_t kUsualRounds = 4;
  return outputs[0].count() * classes * 2 * kUsualRounds;
}

Value most_voted(Builder& b, Value decisions, int64_t classes) {
  const Value lost = binary(b, Binary::Kind::less_equal, decisions, 0.0);
  if (classes == 2) return cast(b, squeeze(b, lost, {1}), DType::i32);
  const Value won = unary(b, Unary::Kind::logical_not, lost);
  const int64_t pairs = decisions.size(1);
  std::vector<int64_t> ballots(2 * pairs);
  int64_t pair = 0;
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j, ++pair) {
      ballots[i * (classes - 1) + j - 1] = pair;
      ballots[j * (classes - 1) + i] = pairs + pair;
    }
  }
  const Value votes = gather(b, cast(b, concat(b, {won, lost}, 1), DType::f32),
                             int_constant(b, {classes, classes - 1}, ballots, DType::i32), 1);
  return arg_reduce(b, true, reduce(b, Reduce::Kind::sum, votes, {2}, false), 1, false);
}

}  // namespace firn::ops
