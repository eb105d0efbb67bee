#include "ops/composite/top_k.h"

#include <cmath>
#include <limits>

#include "ops/compose.h"
#include "ops/detail/checks.h"

namespace firn::ops {

std::string TopK::attributes() const { return fmt::format("k={} {}", k, greatest ? "greatest" : "least"); }

Type TopK::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  expect_min_rank(kName, "input", input, 1);
  expect_per_tensor(kName, input);
  Shape shape = input.shape;
  if (k < 1 || k > shape.back()) throw error("bad-node", "k is {}, but the axis has {} elements", k, shape.back());
  if (k > kMostTopElements || (!input.is_float() && size_of(input.dtype) > 2)) {
    throw error("unsupported", "firn does not support the top k of wide integers, or with k over {}", kMostTopElements)
        .help("cut it off with --outputs and sort in the firmware");
  }
  shape.back() = k;
  return {DType::i32, shape};
}

/// Finds the greatest element k times, and strikes it out each time.
Value TopK::expand(Builder& b, const Values& inputs) const {
  Value left = cast(b, inputs[0], DType::f32);
  if (!greatest) left = unary(b, Unary::Kind::neg, left);
  // Minus infinity is kept for what is struck out.
  left = binary(b, Binary::Kind::max, left, std::numeric_limits<float>::lowest());
  const Value positions = positions_along(b, left.shape(), left.rank() - 1, DType::i32);
  Values found;
  for (int64_t i = 0; i < k; ++i) {
    found.push_back(arg_reduce(b, true, left, -1, true));
    left = select(b, binary(b, Binary::Kind::equal, found.back(), positions), scalar_like(b, left, -INFINITY), left);
  }
  return concat(b, found, -1);
}

TopElements top_k(Builder& b, Value x, int64_t k, int64_t axis, bool greatest) {
  if (k == 1) {
    return {reduce(b, greatest ? Reduce::Kind::max : Reduce::Kind::min, x, {axis}, true),
            arg_reduce(b, greatest, x, axis, true)};
  }
  const Value indices = move_axis(b, b.add(TopK{k, greatest}, {move_axis(b, x, axis, -1)}), -1, axis);
  return {take_along_axis(b, x, indices, axis), indices};
}

}  // namespace firn::ops
