// Operators whose results share their argument's memory, or may.
#include <algorithm>
#include <numeric>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

Values unchanged(Call& call) {
  call.ignore({"copy", "other"});  // the result's facts give its type
  return {call.self()};
}

/// As a list, or as another tensor's.
Shape wanted_shape(Call& call) {
  if (call.has("other")) return call.parts("other").value.shape();
  if (call.has("dtype")) throw call.unsupported("a view as another type");
  return call.integers(call.has("shape") ? "shape" : "size");
}

Values reshaped(Call& call) { return {ops::reshape(call.b, call.self(), wanted_shape(call))}; }

/// `x` with `sizes` for its axes from `first` to `last`.
Value with_sizes(Builder& b, Value x, int64_t first, int64_t last, const Shape& sizes) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last + 1), sizes.begin(), sizes.end());
  return ops::reshape(b, x, shape);
}

Values flattened(Call& call) {
  const Value x = call.self().rank() == 0 ? ops::reshape(call.b, call.self(), {1}) : call.self();
  const int64_t first = normalize_axis(call.integer("start_dim", 0), x.rank());
  const int64_t last = std::max(normalize_axis(call.integer("end_dim", -1), x.rank()), first);
  const int64_t count = element_count({x.shape().begin() + first, x.shape().begin() + last + 1});
  return {with_sizes(call.b, x, first, last, {count})};
}

Values unflattened(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.self().rank());
  return {with_sizes(call.b, call.self(), axis, axis, call.integers("sizes"))};
}

Axes axes_of(Value x) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Values squeezed(Call& call) {
  const Value x = call.self();
  Axes axes = call.has("dim") ? call.integers("dim") : axes_of(x);
  std::erase_if(axes, [&](int64_t axis) { return x.rank() == 0 || x.size(axis) != 1; });
  return {ops::squeeze(call.b, x, axes)};
}

Values unsqueezed(Call& call) { return {ops::unsqueeze(call.b, call.self(), {call.integer("dim")})}; }
Values permuted(Call& call) { return {ops::transpose(call.b, call.self(), call.integers("dims"))}; }

Values axes_swapped(Call& call) {
  const Value x = call.self();
  Axes order = axes_of(x);
  const int64_t first = call.integer(call.has("axis0") ? "axis0" : "dim0", -2);
  const int64_t second = call.integer(call.has("axis1") ? "axis1" : "dim1", -1);
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return {ops::transpose(call.b, x, order)};
}

Values axes_reversed(Call& call) {
  const Axes order = axes_of(call.self());
  return {ops::transpose(call.b, call.self(), {order.rbegin(), order.rend()})};
}

Values axes_moved(Call& call) {
  const Value x = call.self();
  const Axes from = call.integers("source");
  const Axes to = call.integers("destination", std::ssize(from), 0);
  Axes order(x.rank(), -1);
  for (size_t i = 0; i < from.size(); ++i) order[normalize_axis(to[i], x.rank())] = normalize_axis(from[i], x.rank());
  for (const int64_t axis : axes_of(x)) {
    const auto free = std::ranges::find(order, -1);
    if (free != order.end() && std::ranges::count(order, axis) == 0) *free = axis;
  }
  return {ops::transpose(call.b, x, order)};
}

Values expanded(Call& call) {
  call.ignore({"implicit"});
  Shape shape = wanted_shape(call);
  for (int64_t axis = -std::ssize(shape); axis < 0; ++axis) {
    if (shape.end()[axis] == -1) shape.end()[axis] = call.self().size(axis);
  }
  return {ops::broadcast_to(call.b, call.self(), shape)};
}

Values sliced(Call& call) {
  return {ops::slice(call.b, call.self(), call.integer("dim", 0), call.integer("start", 0),
                     call.integer("end", INT32_MAX), call.integer("step", 1))};
}

Values narrowed(Call& call) {
  const int64_t axis = call.integer("dim");
  const int64_t start = call.integer("start") + (call.integer("start") < 0 ? call.self().size(axis) : 0);
  return {ops::slice(call.b, call.self(), axis, start, start + call.integer("length"))};
}

Values one_index(Call& call) { return {ops::take(call.b, call.self(), call.integer("dim"), call.integer("index"))}; }

/// As many parts as the program takes from it, each from one bound to the next.
template <typename Bound>
Values parts_between(Call& call, Bound bound) {
  Values parts;
  for (int64_t i = 0; i < std::ssize(call.operation.results); ++i) {
    parts.push_back(ops::slice(call.b, call.self(), call.integer("dim", 0), bound(i), bound(i + 1)));
  }
  return parts;
}

int64_t cut_size(Call& call) { return call.self().size(call.integer("dim", 0)); }

Values split_up(Call& call) {
  const std::string_view name = call.has("split_sizes") ? "split_sizes" : "split_size";
  if (call[name].kind == Argument::Kind::list) {
    return ops::split(call.b, call.self(), call.integer("dim", 0), call.integers(name));
  }
  return parts_between(call, [step = call.integer(name)](int64_t i) { return i * step; });
}

Values chunks(Call& call) {
  const int64_t count = std::max<int64_t>(call.integer("chunks"), 1);
  return parts_between(call, [step = (cut_size(call) + count - 1) / count](int64_t i) { return i * step; });
}

Values sections(Call& call) {
  const int64_t size = cut_size(call);
  if (call.has("indices")) {
    const Shape cuts = call.integers("indices");
    return parts_between(call, [&](int64_t i) { return i == 0 ? 0 : i > std::ssize(cuts) ? size : cuts[i - 1]; });
  }
  const int64_t count = std::max<int64_t>(call.integer("sections"), 1);
  return parts_between(call, [&](int64_t i) { return i * (size / count) + std::min(i, size % count); });
}

Values unbound(Call& call) {
  Values parts = parts_between(call, [](int64_t i) { return i; });
  for (Value& part : parts) part = ops::squeeze(call.b, part, {call.integer("dim", 0)});
  return parts;
}

/// The elements at offset + the sum of index * stride along `axis`, which the sizes replace.
Value at_strides(Builder& b, Value x, int64_t axis, const Shape& sizes, const Shape& strides, int64_t offset) {
  Value places = ops::int_constant(b, {}, {offset});
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const Value steps = ops::positions_along(b, sizes, i, DType::i64);
    places = ops::add(b, places, ops::mul(b, steps, static_cast<double>(strides[i])));
  }
  return ops::gather(b, x, places, axis);
}

Values windows(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dimension"), call.self().rank());
  const ops::WindowAxis window{call.integer("size"), call.integer("step")};
  const Shape sizes = {window.output_size(call.self().size(axis)), window.size};
  return {ops::move_axis(call.b, at_strides(call.b, call.self(), axis, sizes, {window.stride, 1}, 0), axis + 1, -1)};
}

Values diagonal(Call& call) {
  const int64_t first = normalize_axis(call.integer("dim1", 0), call.self().rank());
  const int64_t second = normalize_axis(call.integer("dim2", 1), call.self().rank());
  const Value x =
      ops::move_axis(call.b, ops::move_axis(call.b, call.self(), first, -1), second - (second > first ? 1 : 0), -1);
  const int64_t row = std::max<int64_t>(-call.integer("offset", 0), 0);
  const int64_t column = std::max<int64_t>(call.integer("offset", 0), 0);
  const int64_t count = std::max<int64_t>(std::min(x.size(-2) - row, x.size(-1) - column), 0);
  const Value flat = with_sizes(call.b, x, x.rank() - 2, x.rank() - 1, {-1});
  return {at_strides(call.b, flat, -1, {count}, {x.size(-1) + 1}, row * x.size(-1) + column)};
}

/// The strides count in memory, whose order firn knows only of a contiguous tensor.
Values strided(Call& call) {
  const TensorFacts& facts = call.facts("");
  const Shape sizes = call.integers("size");
  const Shape strides = call.integers("stride", std::ssize(sizes), 1);
  const int64_t offset = call.has("storage_offset") ? call.integer("storage_offset") - facts.offset : 0;
  if (!facts.is_contiguous || offset < 0) throw call.unsupported("a tensor that is not contiguous");
  return {at_strides(call.b, ops::reshape(call.b, call.self(), {-1}), 0, sizes, strides, offset)};
}

}  // namespace

std::span<const OperatorKind> view_operators() {
  using enum Sharing;
  constexpr Complexes kByParts = Complexes::by_parts;
  static constexpr OperatorKind kinds[] = {
      {"alias detach lift_fresh positive resolve_conj resolve_neg", unchanged, same, kByParts},
      {"to type_as contiguous", unchanged, same_if_possible, kByParts},
      {"clone _to_copy torch.sym_float _operator.pos", unchanged, none, kByParts},
      {"view _unsafe_view view_as", reshaped, view, kByParts},
      {"reshape reshape_as", reshaped, view_if_possible, kByParts},
      {"flatten ravel", flattened, view_if_possible, kByParts},
      {"unflatten", unflattened, view, kByParts},
      {"squeeze", squeezed, view, kByParts},
      {"unsqueeze", unsqueezed, view, kByParts},
      {"permute", permuted, view, kByParts},
      {"transpose swapaxes swapdims mT", axes_swapped, view, kByParts},
      {"t numpy_T", axes_reversed, view, kByParts},
      {"movedim moveaxis", axes_moved, view, kByParts},
      {"expand expand_as broadcast_to", expanded, view, kByParts},
      {"slice", sliced, view, kByParts},
      {"narrow", narrowed, view, kByParts},
      {"select", one_index, view, kByParts},
      {"split split_with_sizes unsafe_split", split_up, view, kByParts},
      {"chunk unsafe_chunk", chunks, view, kByParts},
      {"tensor_split", sections, view, kByParts},
      {"unbind", unbound, view, kByParts},
      {"unfold", windows, view, kByParts},
      {"diagonal", diagonal, view, kByParts},
      {"as_strided", strided, view, kByParts},
  };
  return kinds;
}

}  // namespace firn::pytorch
