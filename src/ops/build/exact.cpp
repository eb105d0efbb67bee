// Operators whose obvious spelling loses digits.
#include "ops/compose.h"

namespace firn::ops {

Value truncated_mod(Builder& b, Value x, Value y) {
  if (!x.type().is_float()) return sub(b, x, mul(b, div(b, x, y), y));
  const Value dividend = unary(b, Unary::Kind::abs, x);
  const Value size = binary(b, Binary::Kind::floor_mod, dividend, unary(b, Unary::Kind::abs, y));
  return mul(b, unary(b, Unary::Kind::sign, x), size);
}

Value pad_with(Builder& b, Value x, Pad amounts, Value filler) {
  filler = reshape(b, filler, {});
  const Tensor* known = filler.constant();
  if (known != nullptr && Tensor::scalar(known->to_floats()[0]).to_ints() == known->to_ints()) {
    amounts.value = known->to_floats()[0];
    return pad(b, x, amounts);
  }
  const Value inside = pad(b, filled(b, x.shape(), 1, DType::boolean), amounts);
  return select(b, inside, pad(b, x, amounts), filler);
}

}  // namespace firn::ops
