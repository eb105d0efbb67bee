#include "pipeline/quantize.h"

#include "pipeline/stage.h"
#include "support/text.h"

namespace firn::pipeline {

Model quantize(const Model& model, const data::Samples& calibration, quantize::Options options, Observer& observer) {
  observer.stage(fmt::format("quantizing with {} samples", with_commas(calibration.count())));
  options.progress = std::bind_front(&Observer::progress, &observer);
  quantize::Result result = quantize::quantize(model.graph, calibration, options, observer.diagnostics);
  Model quantized = model;
  quantized.graph = finished("quantize", std::move(result.graph), observer);
  quantized.quantization = std::move(result.report);
  return quantized;
}

Model validate(const Model& original, Model quantized, const data::Samples& samples, const std::vector<int64_t>& labels,
               quantize::Options options, Observer& observer) {
  observer.stage(fmt::format("validating on {} samples", with_commas(samples.count())));
  options.progress = std::bind_front(&Observer::progress, &observer);
  quantized.validation = quantize::validate(original.graph, quantized.graph, samples, labels, options);
  return quantized;
}

}  // namespace firn::pipeline
