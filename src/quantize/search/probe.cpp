#include "quantize/search/probe.h"

#include <algorithm>

#include "ir/rewrite.h"
#include "ops/build.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

/// In this plan the parts of a concatenation have their own ranges, so that the harm of sharing one is laid to it.
Plan untied_plan(const Calibration& calibration) {
  Precisions precisions(calibration.places().size());
  for (size_t i = 0; i < precisions.size(); ++i) {
    const Node* node = calibration.places()[i].layer();
    if (node != nullptr && keeps_grid(*node) && !only_moves(*node))
      precisions[i] = {Precision::int16, Reason::accuracy};
  }
  return calibration.plan(precisions);
}

int64_t affordable_tests(const Examiner::Fold& fold, size_t probes, int64_t work) {
  constexpr int64_t kFewest = 4;
  const int64_t each = evaluation_work(fold.calibration.graph()) * static_cast<int64_t>(probes + 1);
  return std::min(fold.tests.count(), std::max(kFewest, work / each));
}

Tensor as_plain_float(const Tensor& quantized) {
  return ops::converted(quantized, {}).viewed_as({DType::f32, quantized.shape()});
}

}  // namespace

std::vector<Tensor> rounded_weights(const Node& layer, const Plan& plan, WeightFormat format,
                                    std::span<const Tensor> examples, int threads) {
  const IntegerWeights integer =
      quantize_weights(layer, *plan.grid(layer.inputs[0], DType::i8), *plan.grid(layer.output(), DType::i8), format,
                       {examples, examples}, threads);
  return {as_plain_float(integer.weights), as_plain_float(integer.bias)};
}

Prober::Prober(const Examiner& examiner, size_t probes, int64_t work)
    : goal_(examiner.goal()),
      fold_(examiner.first_fold()),
      plan_(untied_plan(fold_.calibration)),
      count_(affordable_tests(fold_, probes, work)),
      exact_(run_samples(fold_.calibration.graph(), fold_.tests, count_, fold_.calibration.options().threads)) {}

Excess Prober::run(const Graph& graph, const data::Samples& samples) const {
  return goal_.measure(exact_, run_samples(graph, samples, count_, fold_.calibration.options().threads));
}

Excess Prober::measure(const Node& layer, const std::vector<Tensor>& constants) const {
  const Rule replace = [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (&node != &layer) return std::nullopt;
    Values inputs;
    auto next = constants.begin();
    for (const Value input : node.inputs) {
      inputs.push_back(input.constant() != nullptr ? rewriter.builder().constant(*next++) : rewriter[input]);
    }
    return rewriter.builder().add_many(node.op, inputs);
  };
  return run(rewrite(fold_.calibration.graph(), replace), fold_.tests);
}

Excess Prober::measure(const Source& source, Precision precision) const {
  const DType dtype = dtype_of(precision);
  if (source.layer != nullptr && is_weighted(*source.layer)) {
    return measure(*source.layer, rounded_weights(*source.layer, plan_, {}, {}, 1));
  }
  if (source.layer != nullptr) {
    std::vector<Tensor> constants;
    for (const Value input : source.layer->inputs) {
      if (input.constant() == nullptr) continue;
      const Interval needed = plan_.needed_of_constant(*source.layer, dtype);
      constants.push_back(is_rounded_constant(input)
                              ? as_plain_float(quantize_constant(*input.constant(), dtype, needed))
                              : *input.constant());
    }
    return measure(*source.layer, constants);
  }

  const auto is_rounded = [&](Value value) { return std::ranges::count(source.tensors, value) > 0; };
  const Rule round_results = [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (std::ranges::none_of(node.outputs, is_rounded)) return std::nullopt;
    Values results = rewriter.copy(node);
    for (size_t k = 0; k < results.size(); ++k) {
      if (!is_rounded(node.outputs[k])) continue;
      results[k] = ops::fake_quantize(rewriter.builder(), results[k], *plan_.grid(node.outputs[k], dtype));
    }
    return results;
  };
  const Graph& graph = fold_.calibration.graph();
  const data::Samples rounded_inputs(count_, [&](int64_t i) {
    std::vector<Tensor> inputs = fold_.tests.at(i);
    for (size_t k = 0; k < inputs.size(); ++k) {
      const Value input = graph.inputs()[k].value;
      if (is_rounded(input)) inputs[k] = as_plain_float(ops::converted(inputs[k], *plan_.grid(input, dtype)));
    }
    return inputs;
  });
  return run(rewrite(graph, round_results), rounded_inputs);
}

}  // namespace firn::quantize
