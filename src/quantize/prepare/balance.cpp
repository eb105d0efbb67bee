#include <mutex>

#include "ir/rewrite.h"
#include "ops/build.h"
#include "quantize/analysis/calibrate.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"
#include "quantize/prepare.h"
#include "quantize/weights/gains.h"

namespace firn::quantize {
namespace {

/// A float concatenation of channels that only weighted layers read, none with weights that must stay on a grid.
bool can_balance(const Graph& graph, const Node& node) {
  const auto* concat = node.op.as<ops::Concat>();
  const Value whole = node.output();
  if (concat == nullptr || concat->axis != whole.rank() - 1 || !whole.type().is_float() || graph.is_result(whole)) {
    return false;
  }
  return std::ranges::all_of(graph.readers(whole), [](const Node* reader) {
    return is_weighted(*reader) && reader->inputs[1].quant().empty() && reader->inputs[1].type().count() > 0;
  });
}

/// For each channel of `concat`, whose greatest magnitudes are `peaks`, the gain of the part that it lies in.
std::vector<float> part_gains(const Node& concat, const std::vector<float>& peaks) {
  constexpr float kWorthAnOperator = 3;
  constexpr float kMostPartGain = 1024;
  constexpr float kFill = 0.8F;  // a part seen only briefly may yet grow
  const float top = std::ranges::max(peaks);
  std::vector<float> gains;
  for (const Value part : concat.inputs) {
    float peak = 0;
    for (int64_t c = 0; c < part.size(-1); ++c) peak = std::max(peak, peaks[gains.size() + c]);
    const bool is_drowned = peak > 0 && top >= kWorthAnOperator * peak && top < kHuge;
    gains.insert(gains.end(), part.size(-1), is_drowned ? std::min(kFill * top / peak, kMostPartGain) : 1);
  }
  return gains;
}

Value scaled_concat(Rewriter& rewriter, const Node& concat, const std::vector<float>& gains) {
  Values parts;
  size_t first = 0;
  for (const Value part : concat.inputs) {
    const float gain = part.size(-1) > 0 ? gains[first] : 1;
    parts.push_back(gain == 1 ? rewriter[part] : ops::mul(rewriter.builder(), rewriter[part], double{gain}));
    first += part.size(-1);
  }
  return rewriter.builder().add(concat.op, parts);
}

}  // namespace

Graph balance_concatenations(const Graph& graph, const data::Samples& samples, const Options& options) {
  ValueMap<std::vector<float>> channels;  // first their peaks, then their gains
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) {
      if (can_balance(part, *node)) channels[node->output()].assign(node->output().size(-1), 0);
    }
  });
  if (channels.empty()) return graph;
  std::mutex mutex;
  observe(graph, samples, options, "balancing", [&](int64_t, const Graph&, Value value, const Tensor& tensor) {
    if (!channels.contains(value)) return;
    const std::scoped_lock lock(mutex);
    raise_channel_peaks(channels.at(value), tensor);
  });
  for (auto& [whole, numbers] : channels) numbers = part_gains(*whole.producer(), numbers);

  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (const auto* gains = find_entry(channels, node.output())) return Values{scaled_concat(rewriter, node, *gains)};
    const auto* gains = is_weighted(node) ? find_entry(channels, node.inputs[0]) : nullptr;
    if (gains == nullptr) return std::nullopt;
    return Values{add_with_gains(rewriter, node, *gains, {1})};
  });
}

}  // namespace firn::quantize
