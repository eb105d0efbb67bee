//     spectrogram -> any moves and scaling -> dense or 1x1 conv, of narrow bands   =>   spectrogram with that bank
//
// A converter may have made the offset of a logarithm the layer's bias. That becomes an addition again.
#include <algorithm>

#include "ops/composite/spectrogram.h"
#include "passes/front_end/element_trace.h"
#include "passes/front_end/front_end.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

bool is_plain_matrix_product(const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  if (!is_any<ops::Dense>(node.op) && (conv == nullptr || conv->window != ops::Window{} || conv->groups != 1))
    return false;
  return node.output().type().is_float() && *node.op.part<ops::Activation>() == ops::Activation::none &&
         uniform_value(node.inputs[2]).has_value();
}

/// Whether no weight is negative, and most lie outside their bands. A trained layer is better off quantized.
bool is_banded(const Tensor& bank) {
  const std::span<const float> weights = bank.data<float>();
  const int64_t bins = bank.shape()[1];
  int64_t inside = 0;
  for (int64_t row = 0; row < bank.count(); row += bins) {
    int64_t first = bins;
    int64_t end = 0;
    for (int64_t bin = 0; bin < bins; ++bin) {
      if (!(weights[row + bin] >= 0)) return false;
      if (weights[row + bin] > 0) first = std::min(first, bin), end = bin + 1;
    }
    inside += std::max<int64_t>(end - first, 0);
  }
  return inside <= std::max(3 * bins, bank.count() / 4);
}

/// The weights [bands, bins], if each row that `trace` follows has the same bins of the spectrum's row.
std::optional<Tensor> bank_over_bins(const ElementTrace& trace, const Tensor& weights) {
  const int64_t bands = weights.shape()[0];
  const int64_t width = weights.count() / bands;
  const int64_t bins = trace.source.size(2);
  if (std::ssize(trace.indices) / width != trace.source.type().count() / bins) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(trace.indices); ++i) {
    const int64_t bin = trace.indices[i % width];
    if (bin < 0 || bin >= bins || trace.indices[i] != i / width * bins + bin ||
        trace.gains[i] != trace.gains[i % width]) {
      return std::nullopt;
    }
  }
  Tensor bank(Type{DType::f32, {bands, bins}});
  const std::span<float> sums = bank.mutable_data<float>();
  int64_t i = 0;
  for (const float weight : weights.data<float>()) {
    sums[i / width * bins + trace.indices[i % width]] += weight * trace.gains[i % width];
    ++i;
  }
  return bank;
}

}  // namespace

Graph join_filter_banks(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!is_plain_matrix_product(node) || node.output().type().count() == 0) return std::nullopt;
    ElementTrace trace(node.inputs[0]);
    // A spectrum that is also read elsewhere would be computed twice.
    while (rewriter.source().sole_reader(trace.source) != nullptr && trace.step_back()) continue;
    const auto* op = trace.source.made_by<ops::Spectrogram>();
    if (op == nullptr || op->kind == ops::Spectrogram::Kind::complex || op->logarithm ||
        trace.source.producer()->inputs.size() > 2 || rewriter.source().sole_reader(trace.source) == nullptr) {
      return std::nullopt;
    }
    const std::optional<Tensor> bank = bank_over_bins(trace, *node.inputs[1].constant());
    if (!bank || !is_banded(*bank)) return std::nullopt;
    Builder& b = rewriter.builder();
    set_fused_origin(b, *trace.source.producer(), node);
    Values inputs = rewriter[trace.source.producer()->inputs];
    inputs.push_back(b.constant(*bank));
    const Value bands = ops::reshape(b, b.add(*op, inputs), node.output().shape());
    const double bias = uniform_value(node.inputs[2]).value_or(0);
    return replace_with(bias != 0 ? ops::add(b, bands, bias) : bands);
  });
}

}  // namespace firn::passes
