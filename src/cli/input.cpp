#include "cli/input.h"

#include "pipeline/quantize.h"

namespace firn::cli {
namespace {

void require_what_options_need(const Request& request) {
  const auto require = [](bool is_missing, std::string_view option, std::string_view needed) {
    if (!is_missing) return;
    throw error("bad-option", "{} does nothing without {}", option, needed).help("add that, or drop it");
  };
  require(request.calibration.empty() && !request.needs_calibration.empty(), request.needs_calibration, "--calibrate");
  require(request.validation.empty() && request.labels, "--labels", "--validate");
}

pipeline::Model load_in_time(const Request& request, const pipeline::LoadOptions& options, Console& console) {
  const Deadline deadline = reading_deadline(request, console);
  return pipeline::load(request.model, options, console);
}

}  // namespace

Deadline reading_deadline(const Request& request, const Console& console) {
  return {
      request.reading_seconds,
      console.last_words(error("limit", "reading and simplifying the model takes over {} s", request.reading_seconds)
                             .in(request.model.string())
                             .note("a model that fits a microcontroller takes well under a second")
                             .help("export it with its constants folded; if you trust it, raise --read-timeout"))};
}

pipeline::LoadOptions with_undefined_ops(const Request& request) {
  pipeline::LoadOptions options = request.load;
  options.importer.allow_undefined_custom_ops = true;
  return options;
}

pipeline::Model prepare(const Request& request, const pipeline::LoadOptions& options, Console& console) {
  require_what_options_need(request);
  pipeline::Model original = load_in_time(request, options, console);
  if (request.calibration.empty()) return original;

  const data::Samples calibration = open_data(original, request.calibration, "--calibrate", request, console);
  pipeline::Model quantized = pipeline::quantize(original, calibration, request.quantize, console);
  if (request.validation.empty()) return quantized;

  const data::Samples held_out = open_data(original, request.validation, "--validate", request, console);
  std::vector<int64_t> labels;
  if (request.labels) {
    console.input(*request.labels);
    labels = data::read_labels(*request.labels, held_out.count(), console.diagnostics);
  }
  return pipeline::validate(original, quantized, held_out, labels, request.quantize, console);
}

data::Samples open_data(const pipeline::Model& model, const std::vector<std::string>& arguments,
                        std::string_view option, const Request& request, Console& console) {
  data::DataOptions options = request.data;
  options.require_finite = option != "--input";
  options.note_file = std::bind_front(&Console::input, &console);
  data::Samples samples = data::open_samples(model.graph, arguments, option, options, console.diagnostics);
  console.diagnostics.stop_on_errors();
  return samples;
}

}  // namespace firn::cli
