#include <algorithm>
#include <mutex>

#include "ir/rewrite.h"
#include "ops/build.h"
#include "ops/product.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/grid.h"
#include "quantize/nodes.h"
#include "quantize/prepare.h"
#include "quantize/weights/gains.h"

namespace firn::quantize {
namespace {

/// Whether some column would have less than an eighth of the steps of a grid for all of them.
bool are_uneven(const std::vector<Interval>& columns) {
  constexpr float kTolerableRatio = 8;
  Interval whole{0, 0};
  for (const Interval column : columns) whole = whole.hull(column);
  const auto is_drowned = [&](Interval column) {
    return column.width() > 0 && column.width() * kTolerableRatio < whole.width();
  };
  return whole.magnitude() < kHuge && std::ranges::none_of(columns, &Interval::empty) &&
         std::ranges::any_of(columns, is_drowned);
}

/// (x - centre) * gain takes each column into [-1, 1].
struct Standard {
  std::vector<float> centres;
  std::vector<float> gains;

  /// Narrow columns keep room to double, as the score of a class that calibration has hardly seen would.
  static Standard of(std::vector<Interval> columns, bool may_shift) {
    for (Interval& column : columns) column = may_shift ? column : Interval{-column.magnitude(), column.magnitude()};
    const float widest = std::ranges::max(columns, {}, &Interval::width).width();
    Standard standard;
    for (const Interval column : columns) {
      const float room = may_shift ? column.width() : column.width() / 2;
      standard.centres.push_back((column.low + column.high) / 2);
      standard.gains.push_back(1 / (room > 1 / kHuge ? std::min(room, widest / 2) : std::max(widest / 2, 1 / kHuge)));
    }
    return standard;
  }

  [[nodiscard]] bool shifts() const { return std::ranges::count(centres, 0.0F) < std::ssize(centres); }
};

Value vector_constant(Builder& b, const std::vector<float>& values) {
  return b.constant(Tensor::from_floats({std::ssize(values)}, values));
}

/// `reads` and `gives` are the columns of the layer's input and result; null for those that stay as they are.
Value standardized_layer(Rewriter& rewriter, const Node& node, const std::vector<Interval>* reads,
                         const std::vector<Interval>* gives) {
  const ops::Product layer = *ops::Product::of(node);
  const Standard same{{0}, {1}};
  const Standard before = reads != nullptr
                              ? Standard::of(*reads, !layer.is_padded() && layer.form != ops::Product::Form::transposed)
                              : same;
  const Standard after =
      gives != nullptr ? Standard::of(*gives, fused_activation(node) == ops::Activation::none) : same;

  const std::span<const float> weights = node.inputs[1].constant()->data<float>();
  std::vector<float> biases = node.inputs[2].constant()->to_floats();
  for (int64_t o = 0; o < layer.output_channels; ++o) {
    double sum = double{biases[o]} - after.centres[o % after.centres.size()];
    for (int64_t k = 0; k < layer.depth(); ++k) {
      sum +=
          double{weights[layer.weight_index(o, k)]} * before.centres[layer.input_channel(o, k) % before.centres.size()];
    }
    biases[o] = static_cast<float>(sum * after.gains[o % after.gains.size()]);
  }

  Builder& b = rewriter.builder();
  Value x = rewriter[node.inputs[0]];
  if (before.shifts()) x = ops::sub(b, x, vector_constant(b, before.centres));
  if (reads != nullptr) x = ops::mul(b, x, vector_constant(b, before.gains));
  x = b.add(node.op, {x, b.constant(weights_with_gains(node, before.gains, after.gains)), vector_constant(b, biases)});
  if (gives != nullptr) x = ops::mul(b, x, ops::div(b, 1.0, vector_constant(b, after.gains)));
  return after.shifts() ? ops::add(b, x, vector_constant(b, after.centres)) : x;
}

bool can_standardize(const Node& node) {
  return is_weighted(node) && node.output().type().is_float() && node.inputs[1].quant().empty() &&
         node.inputs[1].type().count() > 0;
}

/// `inputs` are values that first layers read, and `results` those that last layers give.
std::optional<Graph> standardize(const Graph& graph, const Values& inputs, const Values& results,
                                 const data::Samples& samples, const Options& options) {
  ValueMap<std::vector<Interval>> columns;
  for (const Values& values : {inputs, results}) {
    for (const Value value : values) columns[value].resize(value.size(-1));
  }
  if (columns.empty()) return std::nullopt;
  std::mutex mutex;
  observe(graph, samples, options, "measuring columns", [&](int64_t, const Graph&, Value value, const Tensor& tensor) {
    if (!columns.contains(value)) return;
    const std::scoped_lock lock(mutex);
    std::vector<Interval>& ranges = columns.at(value);
    size_t index = 0;
    for (const float x : tensor.data<float>()) {
      Interval& range = ranges[index++ % ranges.size()];
      range = range.with(x);
    }
  });
  std::erase_if(columns, [](const auto& entry) { return !are_uneven(entry.second); });
  if (columns.empty()) return std::nullopt;
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (!can_standardize(node)) return std::nullopt;
    const auto* reads = find_entry(columns, node.inputs[0]);
    const auto* gives = find_entry(columns, node.output());
    if (reads == nullptr && gives == nullptr) return std::nullopt;
    return Values{standardized_layer(rewriter, node, reads, gives)};
  });
}

}  // namespace

std::optional<Graph> standardize_edges(const Graph& graph, const data::Samples& samples, const Options& options) {
  ValueSet raw;  // an input, moved or joined to others
  for (const Port& port : graph.inputs()) raw.insert(port.value);
  Values inputs;
  for (const Node* node : graph.nodes()) {
    if (!std::ranges::any_of(node->inputs, [&](Value value) { return raw.contains(value); })) continue;
    if (selects_elements(*node) && is_float_activation(node->inputs[0])) raw.insert(node->output());
    if (can_standardize(*node)) inputs.push_back(node->inputs[0]);
  }

  ValueSet leaving;  // moved, joined or scaled on its way to an output
  Values results;
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = *graph.nodes()[i];
    const auto leaves = [&](const Node* reader) { return leaving.contains(reader->output()); };
    if (!graph.is_result(node.output()) && std::ranges::none_of(graph.readers(node.output()), leaves)) continue;
    if (selects_elements(node) || scaled_operand(node.output())) leaving.insert(node.output());
    const ops::Activation activation = fused_activation(node);
    if (can_standardize(node) && (activation == ops::Activation::none || activation == ops::Activation::relu)) {
      results.push_back(node.output());
    }
  }
  return standardize(graph, inputs, results, samples, options);
}

std::optional<Graph> standardize_rows(const Graph& graph, const data::Samples& samples, const Options& options) {
  Values results;
  for (const Port& port : graph.outputs()) {
    const Node* layer = output_row(graph, port.value).linear_layer;
    if (layer != nullptr && can_standardize(*layer)) results.push_back(layer->output());
  }
  return standardize(graph, {}, results, samples, options);
}

}  // namespace firn::quantize
