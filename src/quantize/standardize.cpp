#include <algorithm>
#include <mutex>

#include "ir/rewrite.h"
#include "ops/build.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/grid.h"
#include "quantize/prepare.h"
#include "quantize/roles.h"

namespace firn::quantize {
namespace {

/// Whether some column would have less than an eighth of the steps of a grid for all of them.
bool are_uneven(const std::vector<Interval>& columns) {
  constexpr float kTolerableRatio = 8;
  Interval whole{0, 0};
  for (const Interval column : columns) whole = whole.hull(column);
  return whole.magnitude() < kHuge &&
         std::ranges::any_of(
             columns,
             [&](Interval column) { return column.width() > 0 && column.width() * kTolerableRatio < whole.width(); });
}

/// The layer with each result taken from its range into [-1, 1], and arithmetic that takes it back. Narrow columns
/// keep room to double, as the score of a class that calibration has hardly seen would.
Value standardized_layer(Rewriter& rewriter, const Node& dense, const std::vector<Interval>& columns) {
  const float widest = std::ranges::max(columns, {}, &Interval::width).width();
  std::vector<float> centres;
  std::vector<float> radii;
  for (const Interval column : columns) {
    centres.push_back((column.low + column.high) / 2);
    radii.push_back(column.width() > 1 / kHuge ? std::min(column.width(), widest / 2)
                                               : std::max(widest / 2, 1 / kHuge));
  }
  Builder& b = rewriter.builder();
  const Value centre = b.constant(Tensor::from_floats({std::ssize(columns)}, centres));
  const Value radius = b.constant(Tensor::from_floats({std::ssize(columns)}, radii));
  const Value weights = ops::div(b, rewriter[dense.inputs[1]], ops::unsqueeze(b, radius, {1}));
  const Value bias = ops::div(b, ops::sub(b, rewriter[dense.inputs[2]], centre), radius);
  return ops::add(b, ops::mul(b, b.add(dense.op, {rewriter[dense.inputs[0]], weights, bias}), radius), centre);
}

}  // namespace

Graph standardize_outputs(const Graph& graph, const data::Samples& samples, const Options& options) {
  ValueMap<std::vector<Interval>> columns;
  for (const Port& port : graph.outputs()) {
    const Node* layer = output_row(graph, port.value).linear_layer;
    if (layer != nullptr && layer->inputs[1].quant().empty()) columns[layer->output()].resize(layer->output().size(-1));
  }
  if (columns.empty()) return graph;
  std::mutex mutex;
  observe(graph, samples, options, "measuring outputs", [&](int64_t, const Graph&, Value value, const Tensor& tensor) {
    if (!columns.contains(value)) return;
    const std::scoped_lock lock(mutex);
    std::vector<Interval>& ranges = columns.at(value);
    for (size_t c = 0; c < ranges.size(); ++c) ranges[c] = ranges[c].with(tensor.data<float>()[c]);
  });
  const auto is_empty = [](Interval column) { return column.empty(); };
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    const auto* ranges = find_entry(columns, node.output());
    if (ranges == nullptr || std::ranges::any_of(*ranges, is_empty) || !are_uneven(*ranges)) return std::nullopt;
    return Values{standardized_layer(rewriter, node, *ranges)};
  });
}

}  // namespace firn::quantize
