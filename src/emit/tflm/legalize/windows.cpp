// TFLM knows SAME and VALID padding only.
#include <algorithm>
#include <limits>

#include "emit/tflm/legalize/rules.h"

namespace firn::tflm {
namespace {

const ops::Window* node_window(const Node& node) {
  if (const auto* conv = node.op.as<ops::Conv>()) return &conv->window;
  if (const auto* conv = node.op.as<ops::DepthwiseConv>()) return &conv->window;
  if (const auto* conv = node.op.as<ops::TransposeConv>()) return &conv->window;
  if (const auto* pool = node.op.as<ops::Pool>()) return &pool->window;
  return nullptr;
}

ops::WindowAxis unpadded(const ops::WindowAxis& axis) { return {axis.size, axis.stride, axis.dilation}; }

bool is_same(const ops::WindowAxis& axis, int64_t input, int64_t output) {
  return (input + axis.stride - 1) / axis.stride == output && axis.padded_same(input).pad_before == axis.pad_before;
}

bool is_valid(const ops::WindowAxis& axis, int64_t input, int64_t output) {
  return axis.pad_before == 0 && axis.extent() <= input && unpadded(axis).output_size(input) == output;
}

/// The input with the padding that the windows reach as cells of its own.
Value with_cells(const Site& site, const ops::Window& window, float value) {
  const Value x = site.inputs[0];
  const auto reached = [&](const ops::WindowAxis& axis, int64_t index) {
    return std::max<int64_t>(axis.input_index(site.result().shape[index] - 1) + axis.extent() - x.size(index), 0);
  };
  return ops::pad(site.b, x,
                  {.before = {0, window.y.pad_before, window.x.pad_before, 0},
                   .after = {0, reached(window.y, 1), reached(window.x, 2), 0},
                   .value = value});
}

template <typename Layer>
Value on_padded_input(const Site& site, Layer layer, float value) {
  Values inputs = site.inputs;
  inputs[0] = with_cells(site, layer.window, value);
  layer.window = {unpadded(layer.window.y), unpadded(layer.window.x)};
  return site.redo(layer, inputs);
}

float least_real_value(const Type& type) {
  if (type.is_float()) return std::numeric_limits<float>::lowest();
  return type.quant.scale() * static_cast<float>(range_of(type.dtype).first - type.quant.zero_point());
}

/// Neighbouring outputs whose windows cover equally many cells of the image.
struct Stretch {
  int64_t start = 0;
  int64_t stop = 0;
  ops::WindowAxis window;
};

std::vector<Stretch> stretches(const ops::WindowAxis& axis, int64_t input, int64_t outputs) {
  std::vector<Stretch> result;
  for (int64_t i = 0; i < outputs; ++i) {
    const int64_t start = std::max<int64_t>(axis.input_index(i), 0);
    const int64_t stop = std::min(axis.input_index(i) + axis.size, input);
    if (!result.empty() && stop - start == axis.size && result.back().window.size == axis.size) {
      result.back().stop = stop;
    } else {
      result.push_back({start, stop, {stop - start, axis.stride}});
    }
  }
  return result;
}

/// Padding must not count in an average, so the borders are pooled with smaller windows of their own.
Value pooled_in_pieces(const Site& site, const ops::Pool& pool) {
  Builder& b = site.b;
  const Value x = site.inputs[0];
  Values bands;
  for (const Stretch& rows : stretches(pool.window.y, x.size(1), site.result().shape[1])) {
    Values pieces;
    for (const Stretch& columns : stretches(pool.window.x, x.size(2), site.result().shape[2])) {
      const ops::Slice cut{{0, rows.start, columns.start, 0},
                           {x.size(0), rows.stop - rows.start, columns.stop - columns.start, x.size(3)},
                           {1, 1, 1, 1}};
      pieces.push_back(b.add(ops::Pool{pool.kind, {rows.window, columns.window}, pool.activation}, {b.add(cut, {x})}));
    }
    bands.push_back(ops::concat(b, pieces, 2));
  }
  return ops::concat(b, bands, 1);
}

/// Computes the cells that the padding would drop as well, then cuts them off. Cells that hold the bias alone come
/// from zeros after the input.
Value cropped_afterwards(const Site& site, ops::TransposeConv conv) {
  const ops::Window wanted = conv.window;
  conv.window = {unpadded(wanted.y), unpadded(wanted.x)};
  const auto zeros = [](const ops::WindowAxis& axis) {
    return (std::max<int64_t>(-axis.pad_after, 0) + axis.stride - 1) / axis.stride;
  };
  Values inputs = site.inputs;
  inputs[0] = ops::pad(site.b, inputs[0], {Shape(4), {0, zeros(wanted.y), zeros(wanted.x), 0}});
  const ops::Slice cut{{0, wanted.y.pad_before, wanted.x.pad_before, 0}, site.result().shape, {1, 1, 1, 1}};
  return site.b.add(cut, {site.redo(conv, inputs)});
}

}  // namespace

std::optional<int32_t> padding_mode(const Node& node) {
  const ops::Window& window = *node_window(node);
  const bool is_transposed = node.op.as<ops::TransposeConv>() != nullptr;
  // A transposed convolution has the padding of the forward one that would read its result.
  const Shape& input = is_transposed ? node.output().shape() : node.inputs[0].shape();
  const Shape& output = is_transposed ? node.inputs[0].shape() : node.output().shape();
  if (is_valid(window.y, input[1], output[1]) && is_valid(window.x, input[2], output[2])) return tflite::kValidPadding;
  if (is_same(window.y, input[1], output[1]) && is_same(window.x, input[2], output[2])) return tflite::kSamePadding;
  return std::nullopt;
}

Value mend_windows(const Site& site) {
  const Op& op = site.node.op;
  if (node_window(site.node) == nullptr || padding_mode(site.node)) return {};
  if (const auto* conv = op.as<ops::Conv>()) return on_padded_input(site, *conv, 0);
  if (const auto* conv = op.as<ops::DepthwiseConv>()) return on_padded_input(site, *conv, 0);
  if (const auto* conv = op.as<ops::TransposeConv>()) return cropped_afterwards(site, *conv);
  const ops::Pool& pool = *op.as<ops::Pool>();
  if (pool.kind == ops::Pool::Kind::average) return pooled_in_pieces(site, pool);
  return on_padded_input(site, pool, least_real_value(site.result()));
}

}  // namespace firn::tflm
