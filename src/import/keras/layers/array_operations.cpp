// Indexing and rearranging written as plain code in a Functional model.
#include <algorithm>
#include <limits>
#include <numeric>

#include "import/keras/layers/operations.h"
#include "ops/compose.h"
#include "support/text.h"

namespace firn::keras {
namespace {

int64_t integer_argument(Call& call, const Config& argument, int64_t fallback) {
  if (argument.is_null()) return fallback;
  const Shape values = call.integers(argument);
  if (values.size() != 1) argument.expected("one integer");
  return values.front();
}

int64_t axis_argument(Call& call, size_t position) {
  return integer_argument(call, call.argument(position, {"axis"}), 0);
}

Signals identity_operation(Call& call) { return {in_requested_type(call, first_operand(call))}; }

Signals shape_operation(Call& call) {
  const Value x = first_operand(call);
  const Config& type = call.keyword("out_type");
  return {ops::int_constant(call.b, {x.rank()}, x.shape(), type.is_null() ? DType::i32 : parse_dtype(type))};
}

template <int Fill>
Signals filled_like_operation(Call& call) {
  const Value x = first_operand(call);
  return {in_requested_type(call, ops::filled(call.b, x.shape(), Fill, x.dtype()))};
}

Signals reshape_operation(Call& call) {
  return {ops::reshape(call.b, first_operand(call), call.integers(call.argument(1, {"shape", "newshape"})))};
}

Signals expand_dims_operation(Call& call) {
  return {ops::unsqueeze(call.b, first_operand(call), call.integers(call.argument(1, {"axis"})))};
}

Signals squeeze_operation(Call& call) {
  const Value x = first_operand(call);
  const Config& axis = call.argument(1, {"axis"});
  const bool means_all = axis.is_null() || (!call.is_keras3() && axis.is_list() && axis.items.empty());
  if (!means_all) return {ops::squeeze(call.b, x, call.integers(axis))};
  Shape shape = x.shape();
  std::erase(shape, 1);
  return {ops::reshape(call.b, x, shape)};
}

Signals transpose_operation(Call& call) {
  const Value x = first_operand(call);
  const Config& given = call.argument(1, {"perm", "axes"});
  Axes reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return {ops::transpose(call.b, x, given.is_null() ? reversed : call.integers(given))};
}

Signals swap_axes_operation(Call& call) {
  const Value x = first_operand(call);
  Axes permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[normalize_axis(call.required("axis1").integer(), x.rank())],
            permutation[normalize_axis(call.required("axis2").integer(), x.rank())]);
  return {ops::transpose(call.b, x, permutation)};
}

Signals move_axis_operation(Call& call) {
  return {ops::move_axis(call.b, first_operand(call), call.required("source").integers(1)[0],
                         call.required("destination").integers(1)[0])};
}

Signals flip_operation(Call& call) {
  Value x = first_operand(call);
  for (const int64_t axis : named_or_all_axes(call, x)) x = ops::reverse(call.b, x, axis);
  return {x};
}

Values listed_operands(Call& call) {
  const Config& list = call.argument(0, {"xs", "x", "values"});
  const Signals tensors = call.signals(list);
  if (tensors.empty()) list.expected("a list of tensors");
  if (list.is_tensor()) return {tensors[0].value};
  Values parts;
  for (const Config& item : list.list()) parts.push_back(call.tensor(item, tensors[0].value.dtype()));
  return parts;
}

Signals concat_operation(Call& call) { return {ops::concat(call.b, listed_operands(call), axis_argument(call, 1))}; }

Signals stack_operation(Call& call) { return {ops::stack(call.b, listed_operands(call), axis_argument(call, 1))}; }

Signals unstack_operation(Call& call) {
  call.ignore({"num"});
  const Value x = first_operand(call);
  const int64_t axis = axis_argument(call, 2);
  Signals parts;
  for (int64_t i = 0; i < x.size(axis); ++i) parts.emplace_back(ops::take(call.b, x, axis, i));
  return parts;
}

/// Into equal parts; else TensorFlow takes the sizes, and Keras 3 the places at which to cut.
Signals split_operation(Call& call) {
  call.ignore({"num"});
  const Value x = first_operand(call);
  const Config& given = call.argument(1, {"num_or_size_splits", "indices_or_sections"});
  const int64_t axis = axis_argument(call, 2);
  const int64_t total = x.size(axis);
  Shape sizes = given.integers();
  if (given.is_number()) {
    if (sizes[0] < 1 || sizes[0] > total || total % sizes[0] != 0) given.expected("a divisor of the axis's size");
    sizes = Shape(sizes[0], total / sizes[0]);
  } else if (call.is_keras3()) {
    for (int64_t& place : sizes) place += place < 0 ? total : 0;
    sizes.push_back(total);
    std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
  } else if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = total - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  const Values parts = ops::split(call.b, x, axis, sizes);
  return {parts.begin(), parts.end()};
}

Signals tile_operation(Call& call) {
  Value x = first_operand(call);
  Shape repeats = call.integers(call.argument(1, {"multiples", "repeats"}));
  while (std::ssize(repeats) < x.rank()) repeats.insert(repeats.begin(), 1);
  while (x.rank() < std::ssize(repeats)) x = ops::unsqueeze(call.b, x, {0});
  return {ops::tile(call.b, x, repeats)};
}

Signals repeat_operation(Call& call) {
  const Config& axis = call.argument(2, {"axis"});
  const Value x = axis.is_null() ? ops::reshape(call.b, first_operand(call), {-1}) : first_operand(call);
  return {
      ops::repeat_elements(call.b, x, axis.integer_or(0), integer_argument(call, call.argument(1, {"repeats"}), 1))};
}

Signals broadcast_operation(Call& call) {
  return {ops::broadcast_to(call.b, first_operand(call), call.integers(call.argument(1, {"shape"})))};
}

Signals pad_operation(Call& call) {
  const Value x = first_operand(call);
  // Keras 3 keeps the widths as an option, and passes the fill value as the second argument.
  const Config& widths = call.is_keras3() ? call.required("pad_width") : call.keyword("paddings");
  const Value pairs = ops::broadcast_to(call.b, call.tensor(widths), {x.rank(), 2});
  const Shape amounts = ops::require_constant(pairs, "the padding").to_ints();
  ops::Pad pad{.value = static_cast<float>(call.argument(1, {"constant_values"}).number_or(0))};
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    pad.before.push_back(amounts[2 * axis]);
    pad.after.push_back(amounts[2 * axis + 1]);
  }
  const std::string mode = to_lower(call.argument(2, {"mode"}).text_or("constant"));
  if (mode == "reflect") {
    pad.mode = ops::Pad::Mode::reflect;
  } else if (mode == "symmetric") {
    pad.mode = ops::Pad::Mode::symmetric;
  } else if (mode != "constant") {
    throw call.unsupported(fmt::format("mode=\"{}\"", mode));
  }
  return {ops::pad(call.b, x, pad)};
}

Signals gather_operation(Call& call) {
  if (call.keyword("batch_dims").integer_or(0) != 0) throw call.unsupported("the option \"batch_dims\"");
  const Config& axis = call.argument(2, {"axis"});
  Value x = first_operand(call);
  if (axis.is_null() && call.is_keras3()) x = ops::reshape(call.b, x, {-1});
  const Value given = call.tensor(call.argument(1, {"indices"}));
  const Value indices = call.is_keras3() ? ops::from_start(call.b, given, x.size(axis.integer_or(0))) : given;
  return {ops::gather(call.b, x, indices, axis.integer_or(0))};
}

Signals roll_operation(Call& call) {
  const Shape shifts = call.integers(call.argument(1, {"shift"}));
  const Config& given = call.argument(2, {"axis"});
  if (given.is_null()) throw call.unsupported("axis=None");
  const Axes axes = call.integers(given);
  if (shifts.size() != axes.size()) throw call.unsupported("one shift for several axes");
  Value x = first_operand(call);
  for (size_t i = 0; i < axes.size(); ++i) x = ops::roll(call.b, x, axes[i], shifts[i]);
  return {x};
}

Signals top_k_operation(Call& call) {
  call.ignore({"sorted", "is_stable"});  // the result is both
  const int64_t k = integer_argument(call, call.argument(1, {"k"}), 1);
  const ops::TopElements top = ops::top_k(call.b, first_operand(call), k, -1);
  return {top.values, top.indices};
}

Signals patches_operation(Call& call) {
  const Value x = first_operand(call);
  if (is_channels_first(call) || x.rank() != 4) throw call.unsupported("anything but a batch of channels-last images");
  const Shape size = call.required("size").integers(2);
  const Shape strides = call.option("strides").is_null() ? size : call.option("strides").integers(2);
  const Shape dilations = call.required("dilation_rate").integers(2);
  const ops::Window window{window_axis(size[0], strides[0], dilations[0]),
                           window_axis(size[1], strides[1], dilations[1])};
  return {ops::image_patches(call.b, x, pads_to_same_size(call) ? window.padded_same(x.shape()) : window)};
}

Value python_slice(Call& call, Value x, int64_t axis, const Config& slice) {
  constexpr int64_t kFar = std::numeric_limits<int32_t>::max();
  const Config& bounds = slice.class_name() == "__slice__" ? slice["config"] : slice;
  const int64_t step = integer_argument(call, bounds["step"], 1);
  if (step == 0) bounds["step"].expected("other than zero");
  return ops::slice(call.b, x, axis, integer_argument(call, bounds["start"], step > 0 ? 0 : kFar),
                    integer_argument(call, bounds["stop"], step > 0 ? kFar : -kFar), step);
}

/// x[...] with integers, slices, None and an ellipsis.
Signals get_item_operation(Call& call) {
  Value x = first_operand(call);
  const Config& key = call.argument(1, {"slice_spec", "key"});
  const std::vector<Config> entries = key.is_list() ? key.items : std::vector<Config>{key};
  const auto is_ellipsis = [](const Config& entry) { return entry.class_name() == "__ellipsis__"; };
  int64_t axis = 0;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (entry->is_null()) {
      x = ops::unsqueeze(call.b, x, {axis++});
    } else if (is_ellipsis(*entry)) {
      const auto consumed = std::count_if(entry + 1, entries.end(), [](const Config& next) { return !next.is_null(); });
      axis = std::max(axis, x.rank() - consumed);
    } else if (entry->has("step") || entry->class_name() == "__slice__") {
      x = python_slice(call, x, axis++, *entry);
    } else if (const Value index = call.tensor(*entry); index.rank() == 0) {
      x = ops::gather(call.b, x, ops::from_start(call.b, index, x.size(axis)), axis);
    } else {
      throw call.unsupported("indexing with an array");
    }
  }
  return {x};
}

template <Value (*Rearrange)(Builder&, Value, int64_t)>
Signals block_operation(Call& call) {
  if (call.keyword("data_format").text_or("NHWC") != "NHWC" || is_channels_first(call)) {
    throw call.unsupported("the channels-first layout");
  }
  return {Rearrange(call.b, first_operand(call), call.argument(1, {"block_size"}).integer())};
}

}  // namespace

std::span<const LayerKind> array_operations() {
  static constexpr LayerKind kinds[] = {
      {"identity stopgradient converttotensor copy", identity_operation},
      {"shape", shape_operation},
      {"zeroslike", filled_like_operation<0>},
      {"oneslike", filled_like_operation<1>},
      {"reshape", reshape_operation},
      {"expanddims", expand_dims_operation},
      {"squeeze", squeeze_operation},
      {"transpose", transpose_operation},
      {"swapaxes", swap_axes_operation},
      {"moveaxis", move_axis_operation},
      {"flip reverse", flip_operation},
      {"concat concatenate", concat_operation},
      {"stack", stack_operation},
      {"unstack", unstack_operation},
      {"split", split_operation},
      {"tile", tile_operation},
      {"repeat", repeat_operation},
      {"broadcastto", broadcast_operation},
      {"pad", pad_operation},
      {"gather take", gather_operation},
      {"roll", roll_operation},
      {"topk", top_k_operation},
      {"extractpatches", patches_operation},
      {"getitem", get_item_operation},
      {"depthtospace", block_operation<ops::depth_to_space>},
      {"spacetodepth", block_operation<ops::space_to_depth>},
  };
  return kinds;
}

}  // namespace firn::keras
