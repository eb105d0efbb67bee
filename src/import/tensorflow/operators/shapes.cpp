// Operators that make tensors, tell their shapes, or rearrange them whole.
#include <algorithm>
#include <cmath>

#include "import/common/open_rows.h"
#include "import/tensorflow/operators/rules.h"
#include "ops/compose.h"

namespace firn::tensorflow {
namespace {

Value int_vector(const Call& c, const std::vector<int64_t>& values, DType dtype) {
  return ops::int_constant(c.b, {std::ssize(values)}, values, dtype);
}

Results constant(const Call& c) { return c.b.constant(to_ir(c.attributes().tensor("value"))); }

Value sizes_of(const Call& c, Value x) {
  const DType dtype = c.dtype("out_type", DataType::i32);
  return c.graph.has_suppression() ? sizes_in_use(c.b, x, dtype) : int_vector(c, x.shape(), dtype);
}

Results shapes_of(const Call& c) {
  Values shapes;
  for (const Value x : c.ins(0, c.inputs.size())) shapes.push_back(sizes_of(c, x));
  return shapes;
}

Results count_of(const Call& c) {
  return ops::reduce(c.b, ops::Reduce::Kind::product, sizes_of(c, c.in(0)), {0}, false);
}

Results rank_of(const Call& c) { return ops::int_constant(c.b, {}, {c.in(0).rank()}, DType::i32); }

template <int value>
Results filled_like(const Call& c) {
  return ops::filled(c.b, c.in(0).shape(), value, c.in(0).dtype());
}

Results fill(const Call& c) { return ops::broadcast_to(c.b, c.in(1), c.ints(0, "the shape")); }

Results range(const Call& c) { return ops::range(c.b, c.in(0), c.in(1), c.in(2)); }

Results reshape(const Call& c) {
  try {
    return ops::reshape(c.b, c.in(0), c.ints(1, "the new shape"));
  } catch (Diagnostic& problem) {
    if (problem.advice.empty()) problem.help("if the graph was built for one batch size, give that with --shape");
    throw;
  }
}

Results squeeze(const Call& c) {
  const Axes axes = c.attributes().integers("squeeze_dims");
  if (!axes.empty()) return ops::squeeze(c.b, c.in(0), axes);
  Shape shape = c.in(0).shape();
  std::erase(shape, 1);
  return ops::reshape(c.b, c.in(0), shape);
}

Results expand_dims(const Call& c) { return ops::unsqueeze(c.b, c.in(0), {c.integer(1, "the axis")}); }
Results transpose(const Call& c) { return ops::transpose(c.b, c.in(0), c.ints(1, "the permutation")); }
Results tile(const Call& c) { return ops::tile(c.b, c.in(0), c.ints(1, "the repeats")); }
Results broadcast_to(const Call& c) { return ops::broadcast_to(c.b, c.in(0), c.ints(1, "the shape")); }
Results concat(const Call& c) { return ops::concat(c.b, c.ins(1, c.inputs.size()), c.integer(0, "the axis")); }
Results pack(const Call& c) { return ops::stack(c.b, c.ins(0, c.inputs.size()), c.attributes().integer("axis")); }

Results concat_v2(const Call& c) {
  const size_t last = std::max<size_t>(c.inputs.size(), 2) - 1;
  const int64_t axis = c.integer(last, "the axis");
  Values parts = c.ins(0, last);
  // An empty vector joins tensors of any rank.
  const auto is_blank = [](Value part) { return part.shape() == Shape{0}; };
  if (!std::ranges::all_of(parts, is_blank)) std::erase_if(parts, is_blank);
  return ops::concat(c.b, parts, axis);
}

Results broadcast_args(const Call& c) {
  return int_vector(c, broadcast_shapes(c.ints(0, "the shape"), c.ints(1, "the shape")), c.in(0).dtype());
}

Results invert_permutation(const Call& c) {
  const Axes permutation = c.ints(0, "the permutation");
  Axes inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(inverse); ++i) inverse[normalize_axis(permutation[i], std::ssize(inverse))] = i;
  return int_vector(c, inverse, c.in(0).dtype());
}

Results list_diff(const Call& c) {
  if (c.in(0).type().is_float()) throw unsupported_use("the difference of float lists");
  const std::vector<int64_t> all = c.ints(0, "the list");
  std::vector<int64_t> removed = c.ints(1, "the list");
  std::ranges::sort(removed);
  std::vector<int64_t> kept;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (std::ranges::binary_search(removed, all[i])) continue;
    kept.push_back(all[i]);
    places.push_back(i);
  }
  return Values{int_vector(c, kept, c.in(0).dtype()), int_vector(c, places, c.dtype("out_idx", DataType::i32))};
}

Results pad(const Call& c) {
  const std::vector<int64_t> pairs = c.ints(1, "the padding");
  if (std::ssize(pairs) != 2 * c.in(0).rank() || std::ranges::any_of(pairs, [](int64_t cells) { return cells < 0; })) {
    throw invalid_node("the padding must be two amounts for each axis, none negative");
  }
  ops::Pad amounts;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    amounts.before.push_back(pairs[i]);
    amounts.after.push_back(pairs[i + 1]);
  }
  if (c.node.op == "PadV2") return ops::pad_with(c.b, c.in(0), amounts, c.in(2));
  if (c.node.op == "MirrorPad") {
    amounts.mode = c.attributes().text("mode") == "REFLECT" ? ops::Pad::Mode::reflect : ops::Pad::Mode::symmetric;
  }
  return ops::pad(c.b, c.in(0), amounts);
}

template <Value (*rearrange)(Builder&, Value, int64_t)>
Results by_blocks(const Call& c) {
  return c.in_node_layout(rearrange(c.b, c.channels_last(0), c.attributes().integer("block_size")));
}

}  // namespace

RuleTable shape_rules() {
  return {
      {"BroadcastArgs", broadcast_args},
      {"BroadcastTo", broadcast_to},
      {"Concat", concat},
      {"ConcatV2", concat_v2},
      {"Const", constant},
      {"DepthToSpace", by_blocks<ops::depth_to_space>},
      {"ExpandDims", expand_dims},
      {"Fill", fill},
      {"InvertPermutation", invert_permutation},
      {"ListDiff", list_diff},
      {"MirrorPad", pad},
      {"OnesLike", filled_like<1>},
      {"Pack", pack},
      {"Pad", pad},
      {"PadV2", pad},
      {"Range", range},
      {"Rank", rank_of},
      {"Reshape", reshape},
      {"Shape", shapes_of},
      {"ShapeN", shapes_of},
      {"Size", count_of},
      {"SpaceToDepth", by_blocks<ops::space_to_depth>},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"ZerosLike", filled_like<0>},
  };
}

}  // namespace firn::tensorflow
