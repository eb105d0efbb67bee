// Layers that move, add or drop elements.
#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

Signals flatten_layer(Call& call) {
  Value x = call.only_input().value;
  if (is_channels_first(call) && x.rank() > 2) x = ops::move_axis(call.b, x, 1, -1);
  return {ops::reshape(call.b, x, {x.size(0), -1})};
}

Signals reshape_layer(Call& call) {
  const Value x = call.only_input().value;
  Shape shape = call.required("target_shape").integers();
  shape.insert(shape.begin(), x.size(0));
  return {ops::reshape(call.b, x, shape)};
}

Signals permute_layer(Call& call) {
  Axes permutation = call.required("dims").integers();
  permutation.insert(permutation.begin(), 0);
  return {ops::transpose(call.b, call.only_input().value, permutation)};
}

Signals repeat_vector_layer(Call& call) {
  const Value x = call.input(2);
  return {
      ops::broadcast_to(call.b, ops::unsqueeze(call.b, x, {1}), {x.size(0), call.required("n").integer(), x.size(1)})};
}

/// Pads, or with a `sign` of -1 crops, each spatial axis by a pair of amounts.
Signals change_borders(Call& call, const Config& amounts, int64_t sign) {
  const int64_t rank = spatial_rank(call);
  const Value x = call.input(rank + 2);
  const int64_t first = is_channels_first(call) ? 2 : 1;
  const bool by_axis = rank > 1 && amounts.is_list();
  if (by_axis && std::ssize(amounts.items) != rank) amounts.expected("a pair for each spatial axis");
  ops::Pad pad{.before = Shape(x.rank()), .after = Shape(x.rank())};
  for (int64_t i = 0; i < rank; ++i) {
    const Shape pair = (by_axis ? amounts.items[i] : amounts).integers(2);
    pad.before[first + i] = sign * pair[0];
    pad.after[first + i] = sign * pair[1];
  }
  return {ops::pad(call.b, x, pad)};
}

Signals zero_padding_layer(Call& call) { return change_borders(call, call.required("padding"), 1); }

Signals cropping_layer(Call& call) { return change_borders(call, call.required("cropping"), -1); }

}  // namespace

std::span<const LayerKind> reshaping_layers() {
  static constexpr LayerKind kinds[] = {
      {"Flatten", flatten_layer},
      {"Reshape", reshape_layer},
      {"Permute", permute_layer},
      {"RepeatVector", repeat_vector_layer},
      {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", zero_padding_layer},
      {"Cropping1D Cropping2D Cropping3D", cropping_layer},
  };
  return kinds;
}

}  // namespace firn::keras
