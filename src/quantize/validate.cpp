#include "data/labels.h"
#include "ir/interpreter.h"
#include "ops/convert.h"
#include "quantize/nodes.h"
#include "quantize/noise.h"
#include "quantize/parallel.h"
#include "quantize/quantize.h"

namespace firn::quantize {
namespace {

struct Comparison {
  std::vector<Noise> noise;  // of each output
  int64_t float_class = 0;
  int64_t quantized_class = 0;
};

int64_t best_class(const Tensor& scores) {
  const std::vector<float> values = scores.to_floats();
  return std::ranges::max_element(values) - values.begin();
}

void check_labels(const std::vector<int64_t>& labels, int64_t classes) {
  if (!labels.empty() && classes == 0) {
    throw error("bad-option", "--labels needs a model whose first output has a score for each class")
        .help("drop --labels, or put that output first with --outputs");
  }
  const auto beyond = std::ranges::find_if(labels, [&](int64_t label) { return label >= classes; });
  if (beyond != labels.end()) {
    throw error("bad-data", "sample {} has the label {}, but the model has {} classes", beyond - labels.begin(),
                *beyond, classes)
        .help("number the classes from 0");
  }
}

Comparison compare_once(Interpreter& original, Interpreter& quantized, const Graph& graph, std::vector<Tensor> inputs) {
  const std::vector<Tensor> exact = original.run(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Element element = graph.inputs()[i].value.type().element();
    if (element != inputs[i].type().element()) inputs[i] = ops::converted(inputs[i], element);
  }
  const std::vector<Tensor> approximate = quantized.run(inputs);
  Comparison comparison;
  for (size_t k = 0; k < exact.size(); ++k) comparison.noise.push_back(Noise::between(exact[k], approximate[k]));
  if (data::class_count(graph) > 0) {
    comparison.float_class = best_class(exact[0]);
    comparison.quantized_class = best_class(approximate[0]);
  }
  return comparison;
}

}  // namespace

Validation validate(const Graph& original, const Graph& quantized, const data::Samples& samples,
                    const std::vector<int64_t>& labels, const Options& options) {
  constexpr int64_t kRound = 128;  // samples at a time; their sums are taken in order
  check_labels(labels, data::class_count(quantized));
  const bool stateful = !original.states().empty();
  const std::pair fresh{Interpreter(original), Interpreter(quantized)};
  auto running = fresh;
  std::vector<Noise> noise(original.outputs().size());
  double agreed = 0;
  double float_right = 0;
  double quantized_right = 0;
  for (int64_t first = 0; first < samples.count(); first += kRound) {
    std::vector<Comparison> round(std::min(kRound, samples.count() - first));
    parallel_for(std::ssize(round), stateful ? 1 : options.threads, [&](int64_t i) {
      auto alone = fresh;
      auto& models = stateful ? running : alone;
      round[i] = compare_once(models.first, models.second, quantized, samples.at(first + i));
    });
    for (int64_t i = 0; i < std::ssize(round); ++i) {
      for (size_t k = 0; k < noise.size(); ++k) noise[k] += round[i].noise[k];
      agreed += round[i].float_class == round[i].quantized_class ? 1 : 0;
      if (labels.empty()) continue;
      float_right += round[i].float_class == labels.at(first + i) ? 1 : 0;
      quantized_right += round[i].quantized_class == labels.at(first + i) ? 1 : 0;
    }
    if (options.progress) options.progress("validating", first + std::ssize(round), samples.count());
  }

  Validation validation{.samples = samples.count()};
  for (size_t k = 0; k < noise.size(); ++k) {
    const Port& output = quantized.outputs()[k];
    if (is_real(output.value))
      validation.outputs.push_back({output.name, "", output.value.dtype(), noise[k].sqnr_db()});
  }
  const auto count = static_cast<double>(samples.count());
  if (data::class_count(quantized) > 0) validation.agreement = agreed / count;
  if (!labels.empty()) {
    validation.float_top1 = float_right / count;
    validation.quantized_top1 = quantized_right / count;
  }
  return validation;
}

}  // namespace firn::quantize
