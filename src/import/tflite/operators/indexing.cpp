// Operators that pick elements by position.
#include <algorithm>
#include <numeric>

#include "import/tflite/call.h"
#include "ops/compose.h"
#include "support/limits.h"

namespace firn::tflite {
namespace {

Values import_slice(Call& call) {
  Value x = call.in(0);
  const Shape starts = call.ints(1, "start", x.rank());
  const Shape sizes = call.ints(2, "size", x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t stop = sizes[axis] == -1 ? x.size(axis) : starts[axis] + sizes[axis];
    if (starts[axis] < 0 || stop < starts[axis] || stop > x.size(axis))
      throw malformed("the slice leaves axis {}", axis);
    x = ops::slice(call.b, x, axis, starts[axis], stop);
  }
  return {x};
}

Values import_strided_slice(Call& call) {
  const Options& options = call.options;
  Shape starts = call.ints(1, "start");
  const int64_t count = std::ssize(starts);
  if (count > 2 * limits::kRank) throw malformed("the slice has {} entries", count);
  Shape stops = call.ints(2, "end", count);
  for (int64_t i = 0; i < count; ++i) {
    if (options.end_is_offset != 0) stops[i] += starts[i];
    if (((options.begin_mask & options.shrink_mask) >> i & 1) != 0) starts[i] = 0;  // unlike in TensorFlow
  }
  return {ops::strided_slice(call.b, call.in(0),
                             {starts, stops, call.ints(3, "stride", count), options.begin_mask, options.end_mask,
                              options.ellipsis_mask, options.new_axis_mask, options.shrink_mask})};
}

Values import_gather(Call& call) {
  Builder& b = call.b;
  if (call.declared().is_float()) call.use_floats();
  const Value data = call.in(0);
  const Value indices = call.raw(1);
  const int64_t axis = normalize_axis(call.options.axis, data.rank());
  const int64_t shared = call.options.batch_axes + (call.options.batch_axes < 0 ? indices.rank() : 0);
  if (shared == 0) return {ops::gather(b, data, indices, axis)};
  if (shared != axis) throw unsupported_form("a gather with axes between the batch and the index");
  return {ops::batched_gather(b, data, indices, axis)};
}

Values import_gather_nd(Call& call) { return {ops::gather_nd(call.b, call.in(0), call.raw(1))}; }

Values import_embedding_lookup(Call& call) {
  if (call.raw(1).quant().per_axis()) call.use_floats();
  const Value rows = ops::gather(call.b, call.in(1), call.raw(0), 0);
  return {call.declared().is_float() ? ops::convert(call.b, rows, {}) : rows};  // so that a hybrid table stays int8
}

Values import_one_hot(Call& call) {
  const Value hits = ops::one_hot(call.b, call.raw(0), call.integer(1, "depth"), call.options.axis);
  return {ops::select(call.b, hits, call.in(2), call.in(3))};
}

/// A gather, so that the lengths need not be constant.
Values import_reverse_sequence(Call& call) {
  Builder& b = call.b;
  const Value x = call.in(0);
  const int64_t time = normalize_axis(call.options.axis, x.rank());
  const int64_t batch = normalize_axis(call.options.batch_axes, x.rank());
  if (time == batch) throw malformed("the sequence and the batch are one axis");
  Shape counting(x.size(time));
  std::iota(counting.begin(), counting.end(), 0);
  const Value steps = ops::int_constant(b, {1, x.size(time)}, counting, DType::i32);
  const Value lengths = ops::reshape(b, ops::cast(b, call.in(1, 1), DType::i32), {x.size(batch), 1});
  const Value mirrored = ops::sub(b, ops::sub(b, lengths, 1.0), steps);
  const Value sources = ops::select(b, ops::binary(b, ops::Binary::Kind::less, steps, lengths), mirrored, steps);
  const int64_t moved_time = time < batch ? time + 1 : time;
  const Value rows = ops::move_axis(b, ops::move_axis(b, x, batch, 0), moved_time, 1);
  return {ops::move_axis(b, ops::move_axis(b, ops::batched_gather(b, rows, sources, 1), 1, moved_time), 0, batch)};
}

Values import_matrix_diag(Call& call) { return {ops::diagonal_matrix(call.b, call.in(0))}; }

Values import_top_k(Call& call) {
  if (call.result_count() != 2) throw malformed("it has {} results, not 2", call.result_count());
  const ops::TopElements top = ops::top_k(call.b, call.in(0), call.integer(1, "k"), -1);
  return {top.values, ops::cast(call.b, top.indices, call.declared(1).dtype)};
}

Value with_block(Builder& b, Value x, Value block, const Shape& starts, int64_t axis) {
  if (axis == x.rank()) return block;
  const int64_t size = block.size(axis);
  if (size > x.size(axis)) throw malformed("the update is larger than the tensor");
  const int64_t start = std::clamp<int64_t>(starts[axis], 0, x.size(axis) - size);
  const Value middle = with_block(b, ops::slice(b, x, axis, start, start + size), block, starts, axis + 1);
  return ops::concat(b, {ops::slice(b, x, axis, 0, start), middle, ops::slice(b, x, axis, start + size, x.size(axis))},
                     axis);
}

Values import_update_slice(Call& call) {
  const Value x = call.in(0);
  const Value block = relabel(call.b, call.in(1, x.rank()), x.type().element());
  return {with_block(call.b, x, block, call.ints(2, "start", x.rank()), 0)};
}

}  // namespace

void add_indexing(Handlers& handlers) {
  using enum Builtin;
  handlers[DYNAMIC_UPDATE_SLICE] = import_update_slice;
  handlers[EMBEDDING_LOOKUP] = import_embedding_lookup;
  handlers[GATHER] = import_gather;
  handlers[GATHER_ND] = import_gather_nd;
  handlers[MATRIX_DIAG] = import_matrix_diag;
  handlers[ONE_HOT] = import_one_hot;
  handlers[REVERSE_SEQUENCE] = import_reverse_sequence;
  handlers[SLICE] = import_slice;
  handlers[STRIDED_SLICE] = import_strided_slice;
  handlers[TOPK_V2] = import_top_k;
}

}  // namespace firn::tflite
