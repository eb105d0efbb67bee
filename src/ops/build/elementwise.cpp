#include <algorithm>
#include <cmath>

#include "ops/build.h"
#include "ops/stored.h"

namespace firn::ops {

Value scalar_like(Builder& b, Value like, double value) {
  const Type type = Type{}.with_element(like.type().element());
  if (!type.is_quantized()) return b.constant(Tensor::filled(type, value));
  return b.constant(Tensor::from_ints(type, {stored_value(static_cast<float>(value), type)}));
}

Value filled(Builder& b, Shape shape, double value, DType dtype) {
  // By way of the builder's folding, which limits how much memory constants take.
  return b.add(Broadcast{std::move(shape)}, {b.constant(Tensor::filled(Type{dtype}, value))});
}

Value int_constant(Builder& b, Shape shape, const std::vector<int64_t>& values, DType dtype) {
  return b.constant(Tensor::from_ints(Type{dtype, std::move(shape)}, values));
}

const Tensor& require_constant(Value value, std::string_view what) {
  if (!value) throw error("bad-node", "{} is missing", what);
  if (value.constant() != nullptr) return *value.constant();
  throw error("not-constant", "{} must be constant, but depends on the model's inputs", what)
      .help("give that input a fixed value with --set NAME=VALUE, or export the model with a constant here");
}

Value unary(Builder& b, Unary::Kind kind, Value x) { return b.add(Unary{kind}, {x}); }

Value binary(Builder& b, Binary::Kind kind, Value x, Value y) { return b.add(Binary{kind}, {x, y}); }

Value binary(Builder& b, Binary::Kind kind, Value x, double y) {
  using enum Binary::Kind;
  const bool neutral = ((kind == add || kind == sub) && y == 0) || ((kind == mul || kind == div) && y == 1);
  return neutral ? x : binary(b, kind, x, scalar_like(b, x, y));
}

Value binary(Builder& b, Binary::Kind kind, double x, Value y) {
  if (kind == Binary::Kind::add || kind == Binary::Kind::mul) return binary(b, kind, y, x);
  return binary(b, kind, scalar_like(b, y, x), y);
}

Value clamp(Builder& b, Value x, float low, float high) {
  if (std::isinf(low) && std::isinf(high) && low < high) return x;
  return b.add(Clamp{std::min(low, high), high}, {x});
}

Value relu(Builder& b, Value x) { return b.add(Clamp{}, {x}); }

Value select(Builder& b, Value condition, Value x, Value y) { return b.add(Select{}, {condition, x, y}); }

Value cast(Builder& b, Value x, DType to) { return x.type().element() == Element{to} ? x : b.add(Cast{to}, {x}); }

Value convert(Builder& b, Value x, const Element& to) { return x.type().element() == to ? x : b.add(Convert{to}, {x}); }

Value fake_quantize(Builder& b, Value x, const Element& element) {
  return convert(b, convert(b, x, element), Element{});
}

}  // namespace firn::ops
