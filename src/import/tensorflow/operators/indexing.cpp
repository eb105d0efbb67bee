// Operators that pick parts of a tensor.
#include <algorithm>

#include "import/tensorflow/operators/rules.h"
#include "ops/compose.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

Results slice(const Call& c) {
  const Shape starts = c.ints(1, "the slice's start");
  const Shape sizes = c.ints(2, "the slice's size");
  Value x = c.in(0);
  if (std::ssize(starts) != x.rank() || sizes.size() != starts.size()) {
    throw invalid_node("the slice needs a start and a size for each axis");
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t start = starts[axis];
    if (start < 0 || start > x.size(axis) || sizes[axis] < -1 || sizes[axis] > x.size(axis) - start) {
      throw invalid_node(fmt::format("the slice lies outside the shape {}", to_string(c.in(0).shape())));
    }
    x = ops::slice(c.b, x, axis, start, sizes[axis] < 0 ? x.size(axis) : start + sizes[axis]);
  }
  return x;
}

Results strided_slice(const Call& c) {
  const auto mask = [&](std::string_view name) { return c.attributes().integer(name); };
  return ops::strided_slice(
      c.b, c.in(0),
      {c.ints(1, "the slice's start"), c.ints(2, "the slice's end"), c.ints(3, "the slice's step"), mask("begin_mask"),
       mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"), mask("shrink_axis_mask")});
}

Results split_evenly(const Call& c) {
  const int64_t axis = c.integer(0, "the axis");
  const int64_t parts = c.attributes().integer("num_split");
  const int64_t size = c.in(1).size(axis);
  if (parts < 1 || parts > limits::kNodes || size % parts != 0) {
    throw invalid_node(fmt::format("an axis of size {} does not split into {} equal parts", size, parts));
  }
  return ops::split(c.b, c.in(1), axis, Shape(parts, size / parts));
}

Results split_by_sizes(const Call& c) {
  const int64_t axis = c.integer(2, "the axis");
  Shape sizes = c.ints(1, "the parts' sizes");
  int64_t rest = c.in(0).size(axis);
  for (const int64_t size : sizes) rest -= std::clamp<int64_t>(size, 0, limits::kTensorBytes);
  std::ranges::replace(sizes, -1, rest);
  if (c.attributes().integer("num_split") != std::ssize(sizes)) throw invalid_node("each part needs one size");
  return ops::split(c.b, c.in(0), axis, sizes);
}

Results unpack(const Call& c) {
  const int64_t axis = c.attributes().integer("axis");
  const int64_t count = c.attributes().integer("num");
  if (count != c.in(0).size(axis) || count > limits::kNodes) {
    throw invalid_node(fmt::format("{} does not unpack into {} tensors", to_string(c.in(0).shape()), count));
  }
  Values parts;
  for (int64_t index = 0; index < count; ++index) parts.push_back(ops::take(c.b, c.in(0), axis, index));
  return parts;
}

Results reverse(const Call& c) {
  Value x = c.in(0);
  for (const int64_t axis : c.ints(1, "the axes")) x = ops::reverse(c.b, x, axis);
  return x;
}

Results reverse_sequence(const Call& c) {
  const int64_t time = c.attributes().integer("seq_dim");
  const int64_t batch = c.attributes().integer("batch_dim");
  const Shape lengths = c.ints(1, "the sequences' lengths");
  if (std::ssize(lengths) != c.in(0).size(batch)) throw invalid_node("each sequence needs one length");
  Values rows = ops::split(c.b, c.in(0), batch, Shape(lengths.size(), 1));
  for (size_t i = 0; i < rows.size(); ++i) {
    const Value head = ops::reverse(c.b, ops::slice(c.b, rows[i], time, 0, lengths[i]), time);
    rows[i] = ops::concat(c.b, {head, ops::slice(c.b, rows[i], time, lengths[i], rows[i].size(time))}, time);
  }
  return ops::concat(c.b, rows, batch);
}

Results roll(const Call& c) {
  const Shape shifts = c.ints(1, "the shifts");
  const Axes axes = c.ints(2, "the axes");
  if (shifts.size() != axes.size()) throw invalid_node("each axis needs one shift");
  Value x = c.in(0);
  for (size_t i = 0; i < axes.size(); ++i) x = ops::roll(c.b, x, axes[i], shifts[i]);
  return x;
}

Results gather(const Call& c) {
  const Value data = c.in(0);
  const Value indices = c.in(1);
  const int64_t axis = c.node.op == "Gather" ? 0 : normalize_axis(c.integer(2, "the axis"), data.rank());
  int64_t batch_axes = c.attributes().integer("batch_dims");
  if (batch_axes < 0) batch_axes += indices.rank();
  if (batch_axes == 0) return ops::gather(c.b, data, indices, axis);
  if (batch_axes != axis) throw unsupported_use("a batched gather along a later axis");
  return ops::batched_gather(c.b, data, indices, axis);
}

Results gather_nd(const Call& c) {
  if (c.attributes().text("bad_indices_policy") == "IGNORE") throw unsupported_use("the bad_indices_policy IGNORE");
  return ops::gather_nd(c.b, c.in(0), c.in(1));
}

Results one_hot(const Call& c) {
  const Value indices = ops::cast(c.b, c.in(0), DType::i32);
  const Value hits = ops::one_hot(c.b, indices, c.integer(1, "the depth"), c.attributes().integer("axis", -1));
  return ops::select(c.b, hits, c.in(2), c.in(3));
}

/// The later versions also make matrices that are not square.
Results matrix_diag(const Call& c) {
  const Value square = ops::diagonal_matrix(c.b, c.in(0));
  if (c.node.op == "MatrixDiag") return square;
  if (c.ints(1, "the diagonal's offset") != Shape{0} || c.real(4, "the padding") != 0) {
    throw unsupported_use("a matrix with more than its main diagonal set");
  }
  const auto extra = [&](size_t input) {
    return std::clamp<int64_t>(c.integer(input, "the matrix's size"), square.size(-1), INT32_MAX) - square.size(-1);
  };
  ops::Pad zeros{Shape(square.rank()), Shape(square.rank())};
  zeros.after[square.rank() - 2] = extra(2);
  zeros.after.back() = extra(3);
  return ops::pad(c.b, square, zeros);
}

Results band_part(const Call& c) {
  const Value x = c.in(0);
  const Value rows = ops::positions_along(c.b, {x.size(-2), 1}, 0, DType::i32);
  const Value below_diagonal = ops::sub(c.b, rows, ops::positions_along(c.b, {x.size(-1)}, 0, DType::i32));
  const auto within = [&](Value distance, size_t input) {
    const int64_t width = c.integer(input, "the band's width");
    const int64_t most = width < 0 ? INT32_MAX : std::min<int64_t>(width, INT32_MAX);
    return ops::binary(c.b, ops::Binary::Kind::less_equal, distance, static_cast<double>(most));
  };
  const Value inside = ops::binary(c.b, ops::Binary::Kind::logical_and, within(below_diagonal, 1),
                                   within(ops::sub(c.b, 0.0, below_diagonal), 2));
  return ops::select(c.b, inside, x, ops::scalar_like(c.b, x, 0));
}

}  // namespace

RuleTable indexing_rules() {
  return {
      {"Gather", gather},
      {"GatherNd", gather_nd},
      {"GatherV2", gather},
      {"MatrixBandPart", band_part},
      {"MatrixDiag", matrix_diag},
      {"MatrixDiagV2", matrix_diag},
      {"MatrixDiagV3", matrix_diag},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"ReverseV2", reverse},
      {"Roll", roll},
      {"Slice", slice},
      {"Split", split_evenly},
      {"SplitV", split_by_sizes},
      {"StridedSlice", strided_slice},
      {"Unpack", unpack},
  };
}

}  // namespace firn::tensorflow
