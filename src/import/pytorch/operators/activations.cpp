// Activation functions with parameters, and dropout.
#include "import/pytorch/operators/table.h"
#include "ops/composite/functions.h"

namespace firn::pytorch {
namespace {

Values relu(Call& call) { return {ops::relu(call.b, call.real_self())}; }
Values relu6(Call& call) { return {ops::clamp(call.b, call.real_self(), 0, 6)}; }
Values silu(Call& call) { return {ops::swish(call.b, call.real_self())}; }

Values hardtanh(Call& call) {
  return {ops::clamp(call.b, call.real_self(), call.number("min_val", -1), call.number("max_val", 1))};
}

Values hardsigmoid(Call& call) {
  return {ops::mul(call.b, ops::clamp(call.b, ops::add(call.b, call.real_self(), 3.0), 0, 6), 1.0 / 6)};
}

Values leaky_relu(Call& call) {
  return {ops::leaky_relu(call.b, call.real_self(), call.number("negative_slope", 0.01))};
}

Values random_leaky_relu(Call& call) {
  call.ignore({"noise", "generator"});
  if (call.flag("training")) call.warn_of_training();
  return {ops::leaky_relu(call.b, call.real_self(), (call.number("lower", 0.125) + call.number("upper", 1.0 / 3)) / 2)};
}

/// The slopes are for axis 1.
Values prelu(Call& call) {
  const Value x = call.real_self();
  Shape shape(std::max<int64_t>(x.rank() - 1, 1), 1);
  shape.front() = -1;
  return {ops::binary(call.b, BinaryKind::prelu, x, ops::reshape(call.b, call.real("weight"), shape))};
}

Values elu(Call& call) {
  Builder& b = call.b;
  const Value x = call.real_self();
  const double steepness = call.number("input_scale", 1);
  const Value y = ops::elu(b, ops::mul(b, x, steepness), call.number("alpha", 1));
  const Value joined = steepness == 1 ? y : ops::select(b, ops::binary(b, BinaryKind::greater, x, 0.0), x, y);
  return {ops::mul(b, joined, call.number("scale", 1))};
}

Values celu(Call& call) {
  const ops::Function function{ops::Function::Kind::celu, static_cast<float>(call.number("alpha", 1))};
  return {call.b.add(function, {call.real_self()})};
}

Values gelu(Call& call) {
  const bool is_exact = call.text("approximate", "none") == "none";
  return {ops::unary(call.b, is_exact ? UnaryKind::gelu : UnaryKind::gelu_tanh, call.real_self())};
}

Values softplus(Call& call) {
  constexpr double kLinearInFloat = 17;  // from here on, softplus(x) rounds to x
  Builder& b = call.b;
  const double beta = call.number("beta", 1);
  const double threshold = call.number("threshold", 20);
  const Value scaled = ops::mul(b, call.real_self(), beta);
  const Value y = ops::div(b, ops::unary(b, UnaryKind::softplus, scaled), beta);
  if (threshold >= kLinearInFloat) return {y};
  return {ops::select(b, ops::binary(b, BinaryKind::greater, scaled, threshold), call.real_self(), y)};
}

Values log_sigmoid(Call& call) {
  const Value opposite = ops::mul(call.b, call.real_self(), -1.0);
  return {ops::mul(call.b, ops::unary(call.b, UnaryKind::softplus, opposite), -1.0)};
}

Values hardshrink(Call& call) {
  Builder& b = call.b;
  const Value x = call.real_self();
  const Value size = ops::unary(b, UnaryKind::abs, x);
  const Value is_small = ops::binary(b, BinaryKind::less_equal, size, call.number("lambd", 0.5));
  return {ops::select(b, is_small, ops::filled(b, {}, 0), x)};
}

Values softshrink(Call& call) {
  const auto bound = static_cast<float>(call.number("lambd", 0.5));
  return {ops::sub(call.b, call.real_self(), ops::clamp(call.b, call.real_self(), -bound, bound))};
}

Values threshold(Call& call) {
  const Value is_low = ops::binary(call.b, BinaryKind::less_equal, call.real_self(), call.number("threshold"));
  return {ops::select(call.b, is_low, call.real("value"), call.real_self())};
}

Values gated_linear_unit(Call& call) {
  const int64_t axis = call.integer("dim", -1);
  const Values halves = ops::split(call.b, call.real_self(), axis, Shape(2, call.self().size(axis) / 2));
  return {ops::mul(call.b, halves[0], ops::unary(call.b, UnaryKind::sigmoid, halves[1]))};
}

template <bool Log>
Values softmax(Call& call) {
  call.ignore({"half_to_float"});
  return {ops::softmax(call.b, call.real_self(), call.integer("dim"), Log)};
}

Values dropout(Call& call) {
  const bool is_random = call.number("p") > 0;
  if (call.flag("train", true) && is_random) call.warn_of_training();
  return {call.self()};
}

}  // namespace

std::span<const OperatorKind> activation_operators() {
  static constexpr OperatorKind kinds[] = {
      {"relu", relu},
      {"relu6", relu6},
      {"silu", silu},
      {"hardtanh", hardtanh},
      {"hardsigmoid", hardsigmoid},
      {"leaky_relu", leaky_relu},
      {"rrelu rrelu_with_noise rrelu_with_noise_functional", random_leaky_relu},
      {"prelu", prelu},
      {"elu", elu},
      {"celu", celu},
      {"gelu", gelu},
      {"softplus", softplus},
      {"log_sigmoid", log_sigmoid},
      {"hardshrink", hardshrink},
      {"softshrink", softshrink},
      {"threshold", threshold},
      {"glu", gated_linear_unit},
      {"softmax _softmax special_softmax", softmax<false>},
      {"log_softmax _log_softmax special_log_softmax", softmax<true>},
      {"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout, Sharing::same},
      {"native_dropout", dropout},
  };
  return kinds;
}

}  // namespace firn::pytorch
