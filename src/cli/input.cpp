#include "cli/input.h"

#include <algorithm>

#include "data/labels.h"
#include "pipeline/quantize.h"

namespace firn::cli {
namespace {

void require_what_options_need(const Request& request) {
  const auto require = [](bool is_missing, std::string_view option, std::string_view needed) {
    if (!is_missing) return;
    throw error("bad-option", "{} does nothing without {}", option, needed).help("add that, or drop it");
  };
  require(request.calibration.empty() && !request.needs_calibration.empty(), request.needs_calibration, "--calibrate");
  require(request.validation.empty() && !request.labels.empty(), "--labels", "--validate");
  require(request.validation.empty() && !request.classes.empty(), "--classes", "--validate");
}

pipeline::Model load_in_time(const Request& request, pipeline::LoadOptions options, Console& console) {
  options.to_quantize = !request.calibration.empty();
  const Deadline deadline = reading_deadline(request, console);
  return pipeline::load(request.model, options, console);
}

bool labels_name_a_column(const Request& request) {
  std::error_code ignored;
  return !request.labels.empty() && !std::filesystem::exists(request.labels, ignored);
}

/// Empty if there are none.
std::vector<int64_t> labels_of(const data::Samples& samples, const pipeline::Model& model, const Request& request,
                               Console& console) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(request.labels, ignored);
  const bool is_column = labels_name_a_column(request) && !samples.labels().empty();
  if (!request.labels.empty() && !is_folder && !is_column) {
    console.input(request.labels);
    return data::read_labels(request.labels, samples.count(), console.diagnostics);
  }
  const auto is_that_folder = [&](const std::string& argument) {
    return std::filesystem::equivalent(argument, request.labels, ignored) || argument.ends_with("=" + request.labels);
  };
  if (is_folder && std::ranges::none_of(request.validation, is_that_folder)) {
    throw error("bad-option", "--labels names another folder than --validate")
        .help("give --validate the class folders");
  }
  const bool is_asked = !request.labels.empty() || !request.classes.empty();
  if (samples.labels().empty()) {
    if (!is_asked) return {};
    throw error("bad-data", "the --validate samples have no labels")
        .help("put each in a folder named after its class, or give --labels a file or a column");
  }
  const int64_t scores = data::class_count(model.graph);
  std::vector<int64_t> labels;
  const auto number = [&](pipeline::Observer& observer) {
    const auto from = is_column ? data::LabelsFrom::column : data::LabelsFrom::folders;
    labels = data::number_labels(samples.labels(), from, request.classes, scores, observer.diagnostics);
  };
  if (is_asked) {
    number(console);
  } else if (scores > 0) {  // the folders may as well be days or speakers
    pipeline::attempt_optional(number, remark("classes", "the folders of --validate are not taken as classes"),
                               console);
  }
  return labels;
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
  pipeline::Model quantized = pipeline::quantize(original, calibration, request.quantize, request.compile, console);
  if (request.validation.empty()) return quantized;

  const data::Samples held_out = open_data(original, request.validation, "--validate", request, console);
  const std::vector<int64_t> labels = labels_of(held_out, original, request, console);
  return pipeline::validate(original, quantized, held_out, labels, request.quantize, console);
}

pipeline::Model prepare_within_budgets(const Request& request, Console& console) {
  pipeline::Model model = prepare(request, request.load, console);
  const codegen::Options& code = request.compile.code;
  const bool has_met_them = !request.calibration.empty();  // the choice of precisions sees to that
  if ((code.ram_budget || code.flash_budget) && !has_met_them) pipeline::compile(model, request.compile, console);
  return model;
}

data::Samples open_data(const pipeline::Model& model, const std::vector<std::string>& arguments,
                        std::string_view option, const Request& request, Console& console) {
  data::DataOptions options = request.data;
  options.expected = model.expected;
  if (labels_name_a_column(request)) options.label_column = request.labels;
  options.needs_labels = option == "--validate";
  options.require_finite = option != "--input";
  options.note_file = std::bind_front(&Console::input, &console);
  data::Samples samples = data::open_samples(model.graph, arguments, option, options, console.diagnostics);
  console.diagnostics.stop_on_errors();
  return samples;
}

}  // namespace firn::cli
