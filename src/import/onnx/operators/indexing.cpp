// Gathers become one Gather along an axis. Scatters, whose indices must be constant, become slices and gathers.
#include <algorithm>
#include <map>

#include "import/onnx/operators/shared.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

Value import_gather(Site& n) {
  const int64_t axis = n.axis(0);
  return ops::gather(n.b, n[0], ops::from_start(n.b, n[1], n[0].size(axis)), axis);
}

Value import_gather_elements(Site& n) {
  const int64_t axis = n.axis(0);
  return ops::take_along_axis(n.b, n[0], ops::from_start(n.b, n[1], n[0].size(axis)), axis);
}

/// How many axes of the data one index of GatherND or ScatterND addresses.
int64_t index_depth(Value data, Value indices, int64_t batch_axes) {
  const int64_t depth = indices.rank() > 0 ? indices.size(-1) : -1;
  if (batch_axes < 0 || batch_axes >= indices.rank() || depth < 1 || batch_axes + depth > data.rank() ||
      !std::equal(data.shape().begin(), data.shape().begin() + batch_axes, indices.shape().begin())) {
    throw invalid("indices of shape {} do not fit data of shape {}", to_string(indices.shape()),
                  to_string(data.shape()));
  }
  return depth;
}

/// The row that each index addresses, once the data's indexed axes are merged.
Value row_positions(Builder& b, Value data, Value indices, int64_t batch_axes) {
  const int64_t depth = index_depth(data, indices, batch_axes);
  Shape batches(indices.shape().begin(), indices.shape().begin() + batch_axes);
  const Ints batch_numbers = counting(0, element_count(batches));
  batches.resize(indices.rank() - 1, 1);
  Value rows = ops::int_constant(b, batches, batch_numbers, indices.dtype());
  for (int64_t i = 0; i < depth; ++i) {
    const int64_t size = data.size(batch_axes + i);
    const Value outer = ops::mul(b, rows, static_cast<double>(size));
    rows = ops::add(b, outer, ops::from_start(b, ops::take(b, indices, -1, i), size));
  }
  return rows;
}

Value import_gather_nd(Site& n) {
  const int64_t batch_axes = n.integer("batch_dims");
  const Value rows = row_positions(n.b, n[0], n[1], batch_axes);
  return ops::gather(n.b, ops::merge_leading(n.b, n[0], batch_axes + n[1].size(-1)), rows, 0);
}

Value pick(Builder& b, Value x, int64_t axis, const Ints& indices) {
  return ops::gather(b, x, ops::int_constant(b, {std::ssize(indices)}, indices), axis);
}

/// `data` with the slices `targets` along `axis` replaced by those of `updates`.
Value overwrite(Builder& b, Value data, int64_t axis, const Ints& targets, Value updates) {
  constexpr size_t kMostPieces = 8;
  const int64_t size = data.size(axis);
  Ints sources = counting(0, size);
  for (int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = size + i;
  Ints starts;
  for (int64_t i = 0; i < size; ++i) {
    if (i == 0 || sources[i] != sources[i - 1] + 1 || sources[i] == size) starts.push_back(i);
  }
  if (starts.size() > kMostPieces) {
    if (std::ranges::min(sources) < size) return pick(b, ops::concat(b, {data, updates}, axis), axis, sources);
    for (int64_t& source : sources) source -= size;
    return pick(b, updates, axis, sources);
  }
  starts.push_back(size);
  Values pieces;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const bool is_update = sources[starts[i]] >= size;
    const int64_t first = sources[starts[i]] - (is_update ? size : 0);
    pieces.push_back(ops::slice(b, is_update ? updates : data, axis, first, first + starts[i + 1] - starts[i]));
  }
  return ops::concat(b, pieces, axis);
}

/// If `positions` in a flattened `shape` run through a box in row-major order, the box's indices along each axis.
std::optional<std::vector<Ints>> as_box(const Ints& positions, const Shape& shape) {
  const Shape strides = strides_of(shape);
  std::vector<Ints> box(shape.size());
  Ints expected{0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<bool> seen(shape[axis]);
    for (const int64_t position : positions) {
      const int64_t index = position / strides[axis] % shape[axis];
      if (!seen[index]) box[axis].push_back(index);
      seen[index] = true;
    }
    if (expected.size() * box[axis].size() > positions.size()) return std::nullopt;
    Ints longer;
    for (const int64_t outer : expected) {
      for (const int64_t index : box[axis]) longer.push_back(outer + index * strides[axis]);
    }
    expected = std::move(longer);
  }
  return expected == positions ? std::optional(box) : std::nullopt;
}

Value overwrite_box(Builder& b, Value data, const std::vector<Ints>& box, int64_t axis, Value updates) {
  if (axis == std::ssize(box)) return updates;
  const Value inner = overwrite_box(b, pick(b, data, axis, box[axis]), box, axis + 1, updates);
  return overwrite(b, data, axis, box[axis], inner);
}

/// Combines each row of `updates` with its target, in as many rounds as the most frequent target needs.
Value accumulate_rows(Builder& b, ops::Binary::Kind kind, Value data, const Ints& targets, Value updates) {
  std::map<int64_t, size_t> uses;
  std::vector<Ints> rounds;
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    const size_t round = uses[targets[i]]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(i);
  }
  for (const Ints& round : rounds) {
    Ints rows;
    for (const int64_t i : round) rows.push_back(targets[i]);
    const Value before = pick(b, data, 0, rows);
    data = overwrite(b, data, 0, rows, ops::binary(b, kind, before, pick(b, updates, 0, round)));
  }
  return data;
}

/// `positions` address the first `depth` axes of the data, flattened.
Value scatter(Site& n, int64_t depth, Value positions) {
  const Value data = n[0];
  const Shape indexed(data.shape().begin(), data.shape().begin() + depth);
  const auto with_row_shape = [&](Shape leading) {
    leading.insert(leading.end(), data.shape().begin() + depth, data.shape().end());
    return leading;
  };
  if (n[2].shape() != with_row_shape(positions.shape())) {
    throw invalid("the updates have shape {}, but the indices need {}", to_string(n[2].shape()),
                  to_string(with_row_shape(positions.shape())));
  }
  if (n[2].type().count() == 0) return data;
  const Ints targets = positions.constant()->to_ints();
  if (n.opset >= 29 && n.text("reduction") == "mean") {
    throw unsupported("a scatter that takes the mean", "scatter the sums, and divide by the counts");
  }
  const std::string_view reduction = n.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (const auto box = as_box(targets, indexed); box && reduction == "none") {
    Shape sizes;
    for (const Ints& indices : *box) sizes.push_back(std::ssize(indices));
    return overwrite_box(n.b, data, *box, 0, ops::reshape(n.b, n[2], with_row_shape(sizes)));
  }
  const Value rows = ops::merge_leading(n.b, data, depth);
  const Value updates = ops::reshape(n.b, n[2], with_row_shape({std::ssize(targets)}));
  if (reduction == "none") return ops::reshape(n.b, overwrite(n.b, rows, 0, targets, updates), data.shape());
  using enum ops::Binary::Kind;
  const ops::Binary::Kind kind = reduction == "add" ? add : reduction == "mul" ? mul : reduction == "max" ? max : min;
  return ops::reshape(n.b, accumulate_rows(n.b, kind, rows, targets, updates), data.shape());
}

Value constant_indices(Site& n) { return n.b.constant(n.constant(1, "the indices of a scatter")); }

Value import_scatter_elements(Site& n) {
  const Value indices = ops::from_start(n.b, constant_indices(n), n[0].size(n.axis(0)));
  return scatter(n, n[0].rank(), ops::element_positions(n.b, n[0].shape(), indices, n.axis(0)));
}

Value import_scatter_nd(Site& n) {
  const Value rows = row_positions(n.b, n[0], constant_indices(n), 0);
  return scatter(n, n[1].size(-1), rows);
}

Value import_compress(Site& n) {
  const Ints condition = n.constant(1, "the condition").to_ints();
  Ints kept = counting(0, std::ssize(condition));
  std::erase_if(kept, [&](int64_t i) { return condition[i] == 0; });
  if (n.has_attribute("axis")) return pick(n.b, n[0], n.axis(0), kept);
  return pick(n.b, ops::merge_leading(n.b, n[0], n[0].rank()), 0, kept);
}

Value import_one_hot(Site& n) {
  const int64_t depth = n.constant_int(1, "the depth");
  if (depth < 1 || n[2].shape() != Shape{2}) throw invalid("the depth must be positive, with two values");
  const int64_t axis = normalize_axis(n.integer("axis", -1), n[0].rank() + 1);
  const Value indices = ops::unsqueeze(n.b, ops::cast(n.b, n[0], DType::i64), {axis});
  const auto equals_from = [&](int64_t first) {
    const Value classes = ops::int_constant(n.b, {depth}, counting(first, first + depth));
    return ops::binary(n.b, ops::Binary::Kind::equal, indices, along_axis(n.b, classes, axis, indices.rank()));
  };
  const Value from_front = equals_from(0);
  const Value hot = ops::binary(n.b, ops::Binary::Kind::logical_or, from_front, equals_from(-depth));
  return ops::select(n.b, hot, ops::take(n.b, n[2], 0, 1), ops::take(n.b, n[2], 0, 0));
}

Value import_trilu(Site& n) {
  const Value x = n.ranked(0, 2, limits::kRank);
  const Shape matrix{x.size(-2), x.size(-1)};
  const Value diagonal =
      ops::sub(n.b, ops::positions_along(n.b, matrix, 1, DType::i64), ops::positions_along(n.b, matrix, 0, DType::i64));
  const Value k = n.has(1) ? ops::reshape(n.b, ops::cast(n.b, n[1], DType::i64), {}) : ops::int_constant(n.b, {}, {0});
  const auto side = n.flag("upper", true) ? ops::Binary::Kind::greater_equal : ops::Binary::Kind::less_equal;
  return ops::select(n.b, ops::binary(n.b, side, diagonal, k), x, ops::scalar_like(n.b, x, 0));
}

Value import_reverse_sequence(Site& n) {
  const Value x = n.ranked(0, 2, limits::kRank);
  const Axes axes = checked_axes({n.integer("batch_axis", 1), n.integer("time_axis")}, 2);
  const Ints lengths = n.constant(1, "the sequence lengths").to_ints();
  if (std::ssize(lengths) != x.size(axes[0])) throw invalid("there must be one length for each sequence");
  Values sequences;
  for (int64_t i = 0; i < std::ssize(lengths); ++i) {
    Ints order = counting(0, x.size(axes[1]));
    if (lengths[i] < 0 || lengths[i] > std::ssize(order)) throw invalid("the length {} is out of range", lengths[i]);
    std::reverse(order.begin(), order.begin() + lengths[i]);
    sequences.push_back(pick(n.b, ops::slice(n.b, x, axes[0], i, i + 1), axes[1], order));
  }
  return sequences.empty() ? x : ops::concat(n.b, sequences, axes[0]);
}

constexpr OperatorRow kIndexingRows[] = {
    {"Compress", 9, "input:M condition:B", "axis:int", import_compress, "constant condition"},
    {"Gather", 1, "data:M indices:I", "axis:int", import_gather},
    {"GatherElements", 11, "data:M indices:I", "axis:int", import_gather_elements},
    {"GatherND", 11, "data:M indices:I", "batch_dims:int@12-", import_gather_nd},
    {"OneHot", 9, "indices:U depth:U values:T", "axis:int", import_one_hot},
    {"ReverseSequence", 10, "input:M sequence_lens:I", "batch_axis:int time_axis:int", import_reverse_sequence,
     "constant lengths"},
    {"Scatter", 9, "data:T indices:I updates:T", "axis:int", import_scatter_elements, "constant indices; no mean"},
    {"ScatterElements", 11, "data:T indices:I updates:T", "axis:int reduction:string~@16-", import_scatter_elements,
     "constant indices; no mean"},
    {"ScatterND", 11, "data:T indices:I updates:T", "reduction:string~@16-", import_scatter_nd,
     "constant indices; no mean"},
    {"Trilu", 14, "input:T k:I?", "upper:int", import_trilu},
};

}  // namespace

OperatorRows indexing_operators() { return kIndexingRows; }

}  // namespace firn::onnx_import
