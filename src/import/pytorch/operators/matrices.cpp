// Linear layers, matrix products and attention.
#include <algorithm>
#include <cmath>

#include "import/pytorch/operators/table.h"
#include "ops/composite/attention.h"

namespace firn::pytorch {
namespace {

Values linear(Call& call) {
  const Value weights = call.real("weight");
  if (weights.rank() == 2) return {ops::dense(call.b, call.real_self(), weights, call.optional("bias"))};
  const Value y = ops::matmul(call.b, call.real_self(), weights);
  return {call.has("bias") ? ops::add(call.b, y, call.real("bias")) : y};
}

Values bilinear(Call& call) {
  const Value y =
      ops::einsum(call.b, "...i,oij,...j->...o", {call.real_self(), call.real("weight"), call.real("input2")});
  return {call.has("bias") ? ops::add(call.b, y, call.real("bias")) : y};
}

/// What bilinear becomes among the core operators.
Values trilinear(Call& call) {
  call.ignore({"unroll_dim"});
  Value product;
  for (const char digit : {'1', '2', '3'}) {
    const Value factor =
        ops::unsqueeze(call.b, call.real(std::string("i") + digit), call.integers(std::string("expand") + digit));
    product = product ? ops::mul(call.b, product, factor) : factor;
  }
  return {ops::reduce(call.b, ReduceKind::sum, product, call.integers("sumdim"), false)};
}

/// Of the arguments at this position and the next; the operators have many names for them.
Value product_at(Call& call, size_t position) {
  const std::vector<Argument>& arguments = call.operation.arguments;
  if (arguments.size() < position + 2) throw damaged_program("a product lacks an operand");
  const Value left = call.tensor(arguments[position].parameter);
  return ops::matmul(call.b, left, call.tensor(arguments[position + 1].parameter));
}

Values product(Call& call) { return {product_at(call, 0)}; }

Values product_added(Call& call) {
  const Value y = ops::mul(call.b, product_at(call, 1), call.number("alpha", 1));
  const double beta = call.number("beta", 1);
  const Value addend = call.self();
  return {beta == 0 ? y : ops::add(call.b, y, ops::mul(call.b, addend, beta))};
}

Values outer_product(Call& call) {
  const Value column = ops::unsqueeze(call.b, call.tensor("", call.result_dtype()), {-1});
  return {ops::mul(call.b, column, call.tensor("vec2", column.dtype()))};
}

Values einsum(Call& call) {
  call.ignore({"path"});
  std::string equation = call.text("equation", "");
  std::erase(equation, ' ');
  Values operands = call.tensors("tensors");
  std::erase(operands, Value());
  return {ops::einsum(call.b, equation, operands)};
}

/// As booleans if it is a constant of 0 and -infinity, which no integer grid could hold.
Value plainest_mask(Builder& b, Value mask) {
  if (!mask || mask.constant() == nullptr || !mask.type().is_float()) return mask;
  const bool only_excludes =
      std::ranges::all_of(mask.constant()->data<float>(), [](float x) { return x == 0 || x == -INFINITY; });
  return only_excludes ? ops::binary(b, BinaryKind::equal, mask, 0.0) : mask;
}

Value causal_mask(Builder& b, const Shape& scores) {
  const Value keys = ops::positions_along(b, scores, 1, DType::i32);
  return ops::binary(b, BinaryKind::less_equal, keys, ops::positions_along(b, scores, 0, DType::i32));
}

bool may_exclude_all(Builder& b, Value mask) {
  const Tensor* sees_any = ops::reduce(b, ReduceKind::max, mask, {-1}, false).constant();
  return sees_any == nullptr || std::ranges::count(sees_any->to_ints(), 0) > 0;
}

Values attention(Call& call) {
  Builder& b = call.b;
  call.ignore({"enable_gqa"});  // the shapes show it
  if (call.number("dropout_p", 0) > 0) call.warn_of_training();
  ops::Attention layer{call.real("query"), call.real("key"), call.real("value")};
  layer.scale = static_cast<float>(call.number("scale", 1 / std::sqrt(static_cast<double>(layer.queries.size(-1)))));
  const Value given = plainest_mask(b, call.optional("attn_mask"));
  (given && given.type().is_float() ? layer.bias : layer.mask) = given;
  if (call.flag("is_causal")) {
    const Value causal = causal_mask(b, {layer.queries.size(-2), layer.keys.size(-2)});
    layer.mask = layer.mask ? ops::binary(b, BinaryKind::logical_and, layer.mask, causal) : causal;
  }
  layer.zero_masked = layer.mask && may_exclude_all(b, layer.mask);
  return {ops::attention(b, layer).output};
}

}  // namespace

std::span<const OperatorKind> matrix_operators() {
  static constexpr OperatorKind kinds[] = {
      {"linear", linear},
      {"bilinear", bilinear},
      {"_trilinear", trilinear},
      {"matmul linalg_matmul mm bmm mv dot vdot", product},
      {"addmm addmv baddbmm", product_added},
      {"outer", outer_product},
      {"einsum", einsum},
      {"scaled_dot_product_attention", attention},
  };
  return kinds;
}

}  // namespace firn::pytorch
