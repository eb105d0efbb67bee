#include <algorithm>

#include "ops/build.h"

namespace firn::ops {

Value reduce(Builder& b, Reduce::Kind kind, Value x, const Axes& axes, bool keep_axes) {
  Axes all;
  for (const int64_t axis : axes) all.push_back(normalize_axis(axis, x.rank()));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  const bool combines = std::ranges::any_of(all, [&](int64_t axis) { return x.size(axis) != 1; });
  const Value result = combines ? b.add(Reduce{kind, all}, {x}) : x;
  return keep_axes ? result : squeeze(b, result, all);
}

Value arg_reduce(Builder& b, bool greatest, Value x, int64_t axis, bool keep_axis) {
  const Value result = b.add(ArgReduce{greatest, normalize_axis(axis, x.rank())}, {x});
  return keep_axis ? result : squeeze(b, result, {axis});
}

Value softmax(Builder& b, Value x, int64_t axis, bool log) {
  return move_axis(b, b.add(Softmax{.log = log}, {move_axis(b, x, axis, -1)}), -1, axis);
}

}  // namespace firn::ops
