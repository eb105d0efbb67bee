#include "pipeline/quantize.h"

#include "codegen/kernel.h"
#include "pipeline/stage.h"
#include "support/text.h"

namespace firn::pipeline {
namespace {

/// The arguments must outlive it.
quantize::Device device_for(const Model& model, const CompileOptions& compiling) {
  quantize::Device device;
  device.cycles = [&compiling](const Node& node) -> std::optional<int64_t> {
    const std::optional<codegen::Kernel> kernel = codegen::select_kernel(node, {.target = &compiling.code.target});
    return kernel ? std::optional(kernel->cycles) : std::nullopt;
  };
  if (!compiling.code.ram_budget && !compiling.code.flash_budget) return device;
  device.over_budget = [&model, &compiling](const Graph& graph) -> std::optional<Diagnostic> {
    Model candidate = model;
    candidate.graph = graph;
    try {
      Observer silent;
      CompileOptions for_figures = compiling;
      for_figures.code.with_plain_c = false;
      compile(candidate, for_figures, silent);
      return std::nullopt;
    } catch (Diagnostic& problem) {
      if (problem.code != "ram-budget" && problem.code != "flash-budget") throw;
      return std::move(problem);
    }
  };
  return device;
}

}  // namespace

Model quantize(const Model& model, const data::Samples& calibration, quantize::Options options,
               const CompileOptions& compiling, Observer& observer) {
  options.device = device_for(model, compiling);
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
  quantized.validation = quantize::validate(original.graph, reference_graph(quantized), samples, labels, options);
  return quantized;
}

}  // namespace firn::pipeline
