// Layers that combine several inputs. Keras 2 keeps a step that all their masks keep, Keras 3 one that any keeps.
#include <algorithm>

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

Signals merge_inputs(Call& call) {
  Signals inputs = call.inputs();
  if (inputs.empty()) throw error("bad-model", "the layer has no inputs");
  const DType first = inputs.front().value.dtype();
  if (std::ranges::any_of(inputs, [&](const Signal& input) { return input.value.dtype() != first; })) {
    for (Signal& input : inputs) input.value = ops::cast(call.b, input.value, DType::f32);
  }
  return inputs;
}

/// Inputs of a lower rank get new axes after the batch.
Signals aligned_inputs(Call& call) {
  Signals inputs = merge_inputs(call);
  int64_t rank = 0;
  for (const Signal& input : inputs) rank = std::max(rank, input.value.rank());
  for (Signal& input : inputs) {
    while (input.value.rank() > 0 && input.value.rank() < rank) input.value = ops::unsqueeze(call.b, input.value, {1});
  }
  return inputs;
}

Value merged_mask(Call& call, const Signals& inputs) {
  Value mask = inputs.front().mask;
  for (const Signal& input : inputs) {
    if (!call.is_keras3()) {
      mask = both_masks(call.b, mask, input.mask);
    } else if (!input.mask) {
      return {};
    } else if (mask != input.mask) {
      mask = ops::binary(call.b, BinaryKind::logical_or, mask, input.mask);
    }
  }
  return mask;
}

bool has_any_mask(const Signals& inputs) {
  return std::ranges::any_of(inputs, [](const Signal& input) { return static_cast<bool>(input.mask); });
}

template <BinaryKind Kind>
Signals elementwise_merge_layer(Call& call) {
  Builder& b = call.b;
  const Signals inputs = aligned_inputs(call);
  const Value mask = merged_mask(call, inputs);
  // In Keras 3, a masked step takes no part in a product or an extreme.
  const bool skips_masked = call.is_keras3() && has_any_mask(inputs);
  if (skips_masked && (Kind == BinaryKind::max || Kind == BinaryKind::min)) throw call.unsupported("a masked input");
  const bool masked_product = skips_masked && Kind == BinaryKind::mul;
  Value result;
  for (const Signal& input : inputs) {
    const Value term = masked_product ? where_unmasked(b, input.mask, input.value, 1) : input.value;
    result = result ? ops::binary(b, Kind, result, term) : term;
  }
  return {{masked_product ? where_unmasked(b, mask, result, 0) : result, mask}};
}

Signals average_layer(Call& call) {
  const Signal sum = elementwise_merge_layer<BinaryKind::add>(call).front();
  const auto count = static_cast<double>(call.inputs().size());
  return {{ops::mul(call.b, ops::cast(call.b, sum.value, DType::f32), 1 / count), sum.mask}};
}

Signals concatenate_layer(Call& call) {
  Builder& b = call.b;
  const Signals inputs = merge_inputs(call);
  Values parts;
  for (const Signal& input : inputs) parts.push_back(input.value);
  const int64_t axis = normalize_axis(call.option("axis").integer_or(-1), parts.front().rank());
  const Value joined = ops::concat(b, parts, axis);
  if (!has_any_mask(inputs)) return {joined};
  if (axis == joined.rank() - 1) return {{joined, merged_mask(call, inputs)}};

  Values masks;
  for (const auto& [value, mask] : inputs) {
    masks.push_back(mask ? mask
                         : ops::filled(b, Shape(value.shape().begin(), value.shape().end() - 1), 1, DType::boolean));
  }
  return {{joined, ops::concat(b, masks, axis)}};
}

/// A product for each sample, summed over one axis of each input.
Signals dot_layer(Call& call) {
  const Signals inputs = merge_inputs(call);
  if (inputs.size() != 2) throw error("bad-model", "the layer takes two inputs, but is given {}", inputs.size());
  const Axes axes = call.required("axes").integers(2);
  const bool normalizes = call.option("normalize").flag_or(false);
  Values operands;
  std::string subscripts[2];
  std::string result = "a";
  char next = 'c';
  for (size_t i = 0; i < 2; ++i) {
    const Value x = inputs[i].value;
    const int64_t summed = normalize_axis(axes[i], x.rank());
    if (summed == 0) call.option("axes").expected("other axes than the batch");
    operands.push_back(normalizes ? l2_normalized(call.b, x, {summed}, call.is_keras3() ? 1e-14 : 1e-12) : x);
    subscripts[i] = "a";
    for (int64_t axis = 1; axis < x.rank(); ++axis) {
      subscripts[i] += axis == summed ? 'b' : next;
      if (axis != summed) result += next++;
    }
  }
  const Value product = ops::einsum(call.b, fmt::format("{},{}->{}", subscripts[0], subscripts[1], result), operands);
  return {product.rank() == 1 ? ops::unsqueeze(call.b, product, {1}) : product};
}

}  // namespace

std::span<const LayerKind> merging_layers() {
  static constexpr LayerKind kinds[] = {
      {"Add", elementwise_merge_layer<BinaryKind::add>},
      {"Subtract", elementwise_merge_layer<BinaryKind::sub>},
      {"Multiply", elementwise_merge_layer<BinaryKind::mul>},
      {"Maximum", elementwise_merge_layer<BinaryKind::max>},
      {"Minimum", elementwise_merge_layer<BinaryKind::min>},
      {"Average", average_layer},
      {"Concatenate", concatenate_layer},
      {"Dot", dot_layer},
  };
  return kinds;
}

}  // namespace firn::keras
