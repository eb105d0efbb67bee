// Operators that copy elements to other places.
#include <algorithm>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

Values promoted_tensors(Call& call) {
  Values parts = call.tensors("");
  std::erase(parts, Value());
  // PyTorch lets an empty vector join anything.
  if (std::ranges::any_of(parts, [](Value part) { return part.rank() > 1; })) {
    std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  }
  for (Value& part : parts) part = ops::cast(call.b, part, call.result_dtype());
  return parts;
}

Values concatenated(Call& call) { return {ops::concat(call.b, promoted_tensors(call), call.integer("dim", 0))}; }
Values stacked(Call& call) { return {ops::stack(call.b, promoted_tensors(call), call.integer("dim", 0))}; }

Value with_rank(Builder& b, Value x, int64_t rank) {
  while (x.rank() < rank) x = ops::unsqueeze(b, x, {0});
  return x;
}

template <bool Vertically>
Values piled(Call& call) {
  Values parts = promoted_tensors(call);
  for (Value& part : parts) part = with_rank(call.b, part, Vertically ? 2 : 1);
  return {ops::concat(call.b, parts, Vertically || parts.front().rank() == 1 ? 0 : 1)};
}

Values tiled(Call& call) {
  Shape repeats = call.integers(call.has("dims") ? "dims" : "repeats");
  const Value x = with_rank(call.b, call.self(), std::ssize(repeats));
  repeats.insert(repeats.begin(), x.shape().size() - repeats.size(), 1);
  return {ops::tile(call.b, x, repeats)};
}

Values interleaved(Call& call) {
  call.ignore({"output_size"});
  const Value x = call.has("dim") ? call.self() : ops::reshape(call.b, call.self(), {-1});
  return {ops::repeat_elements(call.b, x, call.integer("dim", 0), call.integer("repeats"))};
}

Values flipped(Call& call) {
  Value x = call.self();
  for (const int64_t axis : call.integers("dims")) x = ops::reverse(call.b, x, axis);
  return {x};
}

Values rolled(Call& call) {
  const Axes axes = call.integers("dims");
  const Shape shifts = call.integers("shifts", std::max<int64_t>(std::ssize(axes), 1), 0);
  Value x = axes.empty() ? ops::reshape(call.b, call.self(), {-1}) : call.self();
  for (size_t i = 0; i < shifts.size(); ++i) x = ops::roll(call.b, x, axes.empty() ? 0 : axes[i], shifts[i]);
  return {ops::reshape(call.b, x, call.self().shape())};
}

/// Repeats the edge, or else goes around.
Value padded_by_index(Builder& b, Value x, int64_t axis, int64_t before, int64_t after, bool repeats) {
  const int64_t size = x.size(axis);
  if (size == 0) throw error("bad-shape", "an empty tensor has no edge to pad with");
  std::vector<int64_t> cells(element_count({before + size + after}));
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    cells[i] = repeats ? std::clamp<int64_t>(i - before, 0, size - 1) : ((i - before) % size + size) % size;
  }
  return ops::gather(b, x, ops::int_constant(b, {std::ssize(cells)}, cells), axis);
}

/// The amounts come in pairs, from the last axis backwards.
Values padded(Call& call) {
  const std::string& name = call.operation.name;
  const std::string mode = call.text("mode", name.starts_with("refl")   ? "reflect"
                                             : name.starts_with("repl") ? "replicate"
                                                                        : "constant");
  const Shape amounts = call.integers(call.has("padding") ? "padding" : "pad");
  Value x = call.self();
  ops::Pad pad{Shape(x.rank()), Shape(x.rank()), mode == "reflect" ? ops::Pad::Mode::reflect : ops::Pad::Mode::constant,
               static_cast<float>(call.number("value", 0))};
  for (int64_t i = 0; i < std::ssize(amounts) / 2; ++i) {
    const int64_t axis = normalize_axis(-1 - i, x.rank());
    const auto [before, after] = std::pair(amounts[2 * i], amounts[2 * i + 1]);
    if (mode != "constant" && std::min(before, after) < 0) throw call.unsupported("negative padding in this mode");
    if (mode == "replicate" || mode == "circular") {
      x = padded_by_index(call.b, x, axis, before, after, mode == "replicate");
    } else {
      std::tie(pad.before[axis], pad.after[axis]) = std::pair(before, after);
    }
  }
  return {ops::pad(call.b, x, pad)};
}

/// Views the last three axes as `inner`, puts those in `order`, and makes three of them again.
Value rearranged(Call& call, Shape inner, const Axes& order, const Shape& result) {
  const Value x = call.self();
  Shape shape(x.shape().begin(), x.shape().end() - 3);
  inner.insert(inner.begin(), element_count(shape));
  shape.insert(shape.end(), result.begin(), result.end());
  return ops::reshape(call.b, ops::transpose(call.b, ops::reshape(call.b, x, inner), order), shape);
}

Values pixels_shuffled(Call& call) {
  const Value x = call.self();
  const int64_t r = call.integer("upscale_factor");
  const Shape image = {x.size(-3), x.size(-2), x.size(-1)};
  return {rearranged(call, {-1, r, r, image[1], image[2]}, {0, 1, 4, 2, 5, 3}, {-1, image[1] * r, image[2] * r})};
}

Values pixels_unshuffled(Call& call) {
  const Value x = call.self();
  const int64_t r = std::max<int64_t>(call.integer("downscale_factor"), 1);
  const Shape image = {x.size(-3), x.size(-2) / r, x.size(-1) / r};
  return {rearranged(call, {image[0], image[1], r, image[2], r}, {0, 1, 3, 5, 2, 4}, {-1, image[1], image[2]})};
}

Values channels_shuffled(Call& call) {
  const Value x = call.self();
  const int64_t groups = std::max<int64_t>(call.integer("groups"), 1);
  const Value grouped = ops::reshape(call.b, x, {x.size(0), groups, x.size(1) / groups, -1});
  return {ops::reshape(call.b, ops::transpose(call.b, grouped, {0, 2, 1, 3}), x.shape())};
}

template <BinaryKind Keeps>
Values triangle(Call& call) {
  Builder& b = call.b;
  const Value x = call.self();
  const Shape matrix = {x.size(-2), x.size(-1)};
  const Value columns = ops::positions_along(b, matrix, 1, DType::i32);
  const Value above = ops::sub(b, columns, ops::positions_along(b, matrix, 0, DType::i32));
  const Value is_kept = ops::binary(b, Keeps, above, static_cast<double>(call.integer("diagonal", 0)));
  return {ops::select(b, is_kept, x, ops::scalar_like(b, x, 0))};
}

Values copied_in(Call& call) {
  Value source = call.tensor("src", call.self().dtype());
  while (source.rank() > call.self().rank()) source = ops::squeeze(call.b, source, {0});
  return {ops::broadcast_to(call.b, source, call.self().shape())};
}

Values broadcast_together(Call& call) {
  Values all = call.tensors("");
  std::erase(all, Value());
  Shape shape;
  for (const Value x : all) shape = broadcast_shapes(shape, x.shape());
  for (Value& x : all) x = ops::broadcast_to(call.b, x, shape);
  return all;
}

Values mesh_grid(Call& call) {
  Values all = call.tensors("");
  std::erase(all, Value());
  const bool swaps = call.text("indexing", "ij") == "xy" && all.size() > 1;
  if (swaps) std::swap(all[0], all[1]);
  Shape shape;
  for (const Value x : all) shape.push_back(x.type().count());
  for (size_t i = 0; i < all.size(); ++i) {
    Shape column(all.size() - i, 1);
    column.front() = shape[i];
    all[i] = ops::broadcast_to(call.b, ops::reshape(call.b, all[i], column), shape);
  }
  if (swaps) std::swap(all[0], all[1]);
  return all;
}

}  // namespace

std::span<const OperatorKind> movement_operators() {
  static constexpr OperatorKind kinds[] = {
      {"cat concat concatenate", concatenated},
      {"stack", stacked},
      {"vstack row_stack", piled<true>},
      {"hstack", piled<false>},
      {"repeat tile", tiled},
      {"repeat_interleave", interleaved},
      {"flip", flipped},
      {"roll", rolled},
      {"pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d "
       "replication_pad3d",
       padded},
      {"pixel_shuffle", pixels_shuffled},
      {"pixel_unshuffle", pixels_unshuffled},
      {"channel_shuffle", channels_shuffled},
      {"tril", triangle<BinaryKind::less_equal>},
      {"triu", triangle<BinaryKind::greater_equal>},
      {"copy", copied_in},
      {"broadcast_tensors", broadcast_together},
      {"meshgrid", mesh_grid},
  };
  return kinds;
}

}  // namespace firn::pytorch
