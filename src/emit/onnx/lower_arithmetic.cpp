#include <cmath>
#include <numbers>

#include "emit/onnx/lower.h"
#include "ops/build.h"

namespace firn::onnx {
namespace {

/// x * (1 + gate) / 2.
std::string write_gelu(NodeWriter& out, const std::string& x, const std::string& gate) {
  return out.add("Mul", {out.add("Mul", {x, out.add("Add", {gate, out.scalar(1)})}), out.scalar(0.5)});
}

std::string write_gelu_tanh(NodeWriter& out, const std::string& x) {
  const std::string cube = out.add("Mul", {out.add("Mul", {x, x}), x});
  const std::string sum = out.add("Add", {x, out.add("Mul", {cube, out.scalar(0.044715)})});
  return write_gelu(out, x, out.add("Tanh", {out.add("Mul", {sum, out.scalar(std::sqrt(2 / std::numbers::pi))})}));
}

std::string write_unary(NodeWriter& out, const ops::Unary& op, const std::string& x, DType dtype) {
  using enum ops::Unary::Kind;
  static constexpr std::pair<ops::Unary::Kind, const char*> kSameInOnnx[] = {
      {abs, "Abs"},
      {neg, "Neg"},
      {sign, "Sign"},
      {floor, "Floor"},
      {ceil, "Ceil"},
      {round, "Round"},
      {sqrt, "Sqrt"},
      {exp, "Exp"},
      {log, "Log"},
      {sin, "Sin"},
      {cos, "Cos"},
      {tan, "Tan"},
      {asin, "Asin"},
      {acos, "Acos"},
      {atan, "Atan"},
      {erf, "Erf"},
      {tanh, "Tanh"},
      {elu, "Elu"},
      {hard_swish, "HardSwish"},
      {logical_not, "Not"},
      {sigmoid, "Sigmoid"},
      {softplus, "Softplus"},
  };
  if (dtype != DType::f32 && op.kind >= floor && op.kind <= round) return out.add("Identity", {x});
  for (const auto& [kind, type] : kSameInOnnx) {
    if (kind == op.kind) return out.add(type, {x});
  }
  if (op.kind == rsqrt) return out.add("Reciprocal", {out.add("Sqrt", {x})});
  if (op.kind == leaky_relu) return out.add("LeakyRelu", {x}, {float_attribute("alpha", op.alpha)});
  if (op.kind == gelu)
    return write_gelu(out, x, out.add("Erf", {out.add("Div", {x, out.scalar(std::numbers::sqrt2)})}));
  return op.kind == gelu_tanh ? write_gelu_tanh(out, x) : "";
}

/// ONNX's Mod takes the divisor's sign only for integers.
std::string write_floor_mod(NodeWriter& out, const std::string& a, const std::string& b, DType dtype) {
  if (dtype != DType::f32) return out.add("Mod", {a, b});
  const std::string remainder = out.add("Mod", {a, b}, {int_attribute("fmod", 1)});
  const std::string opposed = out.add("Less", {out.add("Mul", {remainder, out.add("Sign", {b})}), out.scalar(0)});
  return out.add("Where", {opposed, out.add("Add", {remainder, b}), remainder});
}

std::string write_atan2(NodeWriter& out, const std::string& y, const std::string& x) {
  const std::string zero = out.scalar(0);
  const std::string quotient = out.add("Where", {out.add("Equal", {y, zero}), zero, out.add("Div", {y, x})});
  const std::string angle = out.add("Atan", {quotient});
  const std::string half_turn =
      out.add("Where", {out.add("Less", {y, zero}), out.scalar(-std::numbers::pi), out.scalar(std::numbers::pi)});
  return out.add("Where", {out.add("Less", {x, zero}), out.add("Add", {angle, half_turn}), angle});
}

std::string write_binary(NodeWriter& out, const Node& node, const ops::Binary& op, const Names& inputs, DType dtype) {
  using enum ops::Binary::Kind;
  static constexpr std::pair<ops::Binary::Kind, const char*> kSameInOnnx[] = {
      {add, "Add"},         {sub, "Sub"},
      {mul, "Mul"},         {div, "Div"},
      {pow, "Pow"},         {max, "Max"},
      {min, "Min"},         {equal, "Equal"},
      {less, "Less"},       {less_equal, "LessOrEqual"},
      {greater, "Greater"}, {greater_equal, "GreaterOrEqual"},
      {logical_and, "And"}, {logical_or, "Or"},
  };
  for (const auto& [kind, type] : kSameInOnnx) {
    if (kind == op.kind) return out.activate(out.add(type, inputs), op.activation, dtype);
  }
  const std::string& a = inputs[0];
  const std::string& b = inputs[1];
  switch (op.kind) {
    case not_equal:
      return out.add("Not", {out.add("Equal", inputs)});
    case floor_div:
      if (dtype == DType::f32) return out.add("Floor", {out.add("Div", inputs)});
      return out.add("Div", {out.add("Sub", {a, write_floor_mod(out, a, b, dtype)}), b});
    case floor_mod:
      return write_floor_mod(out, a, b, dtype);
    case atan2:
      return write_atan2(out, a, b);
    case squared_difference: {
      const std::string difference = out.add("Sub", inputs);
      return out.add("Mul", {difference, difference});
    }
    case prelu:
      // PRelu broadcasts its slope only.
      if (dtype == DType::f32 && node.inputs[0].shape() == node.output().shape()) return out.add("PRelu", inputs);
      return out.add("Where", {out.add("Less", {a, out.scalar(0, dtype)}), out.add("Mul", inputs), a});
    default:
      return "";
  }
}

std::string write_reduce(NodeWriter& out, const ops::Reduce& op, const std::string& x) {
  using enum ops::Reduce::Kind;
  if (op.axes.empty()) return out.add("Identity", {x});
  if (op.kind == sum) return out.add("ReduceSum", {x, out.ints(op.axes)});
  const char* type = op.kind == mean  ? "ReduceMean"
                     : op.kind == max ? "ReduceMax"
                     : op.kind == min ? "ReduceMin"
                                      : "ReduceProd";
  return out.add(type, {x}, {ints_attribute("axes", op.axes)});
}

std::string write_l2_normalize(NodeWriter& out, const std::string& x) {
  const std::string norm = out.add("ReduceL2", {x}, {ints_attribute("axes", {-1})});
  return out.add("Div", {x, out.add("Max", {norm, out.scalar(1e-6)})});
}

std::string write_matmul(NodeWriter& out, const Node& node, const ops::MatMul& op, Names inputs) {
  if (op.transpose_b) {
    Axes order;
    for (int64_t axis = 0; axis < node.inputs[1].rank(); ++axis) order.push_back(axis);
    std::swap(order[order.size() - 1], order[order.size() - 2]);
    inputs[1] = out.add("Transpose", {inputs[1]}, {ints_attribute("perm", order)});
  }
  return out.add("MatMul", inputs);
}

}  // namespace

std::string lower_arithmetic(NodeWriter& out, const Node& node, const Names& inputs, DType dtype) {
  const Op& op = node.op;
  const std::string& x = inputs[0];
  if (const auto* unary = op.as<ops::Unary>()) return write_unary(out, *unary, x, dtype);
  if (const auto* binary = op.as<ops::Binary>()) return write_binary(out, node, *binary, inputs, dtype);
  if (const auto* clamp = op.as<ops::Clamp>()) return out.clamp(x, clamp->low, clamp->high, dtype);
  if (const auto* reduce = op.as<ops::Reduce>()) return write_reduce(out, *reduce, x);
  if (const auto* matmul = op.as<ops::MatMul>()) return write_matmul(out, node, *matmul, inputs);
  if (const auto* cast = op.as<ops::Cast>()) return out.cast(x, cast->to);
  if (op.as<ops::Convert>() != nullptr) {
    if (node.output().type().is_quantized()) return out.convert("QuantizeLinear", x, node.output().type().element());
    return dtype == DType::f32 ? out.add("Identity", {x})
                               : out.convert("DequantizeLinear", x, node.inputs[0].type().element());
  }
  if (op.as<ops::Select>() != nullptr) return out.add("Where", inputs);
  if (op.as<ops::L2Normalize>() != nullptr) return write_l2_normalize(out, x);
  if (const auto* softmax = op.as<ops::Softmax>()) {
    const std::string scaled = softmax->beta == 1 ? x : out.add("Mul", {x, out.scalar(softmax->beta)});
    return out.add(softmax->log ? "LogSoftmax" : "Softmax", {scaled});
  }
  if (const auto* arg = op.as<ops::ArgReduce>()) {
    return out.cast(out.add(arg->greatest ? "ArgMax" : "ArgMin", {x}, {int_attribute("axis", arg->axis)}), DType::i32);
  }
  if (const auto* cumsum = op.as<ops::CumSum>()) {
    return out.add(
        "CumSum", {x, out.scalar(static_cast<double>(cumsum->axis), DType::i64)},
        {int_attribute("exclusive", cumsum->exclusive ? 1 : 0), int_attribute("reverse", cumsum->reverse ? 1 : 0)});
  }
  return "";
}

}  // namespace firn::onnx
