// The command `check`.
#include "registrations/check.h"

#include "cli/commands/commands.h"
#include "cli/input.h"
#include "custom/names.h"
#include "custom/registry.h"
#include "support/text.h"

namespace firn::cli::commands {
namespace {

using pipeline::Format;

/// Only a .tflite file declares the results of a custom operator. In the other formats, one without a definition
/// ends the import; that is no fault of the model.
void validate_model(const Request& request, Format format, const ImportOptions& options, Console& console) {
  const Deadline deadline = reading_deadline(request, console);
  const pipeline::Trial trial = pipeline::try_out(
      [&](pipeline::Observer& observer) { pipeline::import_graph(request.model, format, options, observer); }, console);
  for (Diagnostic problem : trial.diagnostics.all()) {
    const std::optional<std::string> name = trial.succeeded ? std::nullopt : custom::undefined_operator_name(problem);
    if (name) {
      problem.severity = Severity::remark;
      problem.note("what depends on it has not been checked");
    }
    console.diagnostics.add(problem);
    if (name && !name->starts_with(request.prefix.value_or(""))) {
      console.diagnostics.add(custom::outside_prefix(*name, *request.prefix).at(problem.place));
    }
  }
}

/// What the firmware will load: the file itself, or what `convert` makes of it.
tflite::Model model_on_device(const Request& request, Format format, Console& console) {
  if (format == Format::tflite) return tflite::read_model(read_file(request.model));
  const pipeline::Model model = prepare(request, request.load, console);
  console.diagnostics.add(
      remark("converted", "the sources are compared with the .tflite that `firn convert` writes without --calibrate")
          .help("a quantized model may need other operators; check its .tflite"));
  return pipeline::lower_for_tflm(model, request.compile, console).model;
}

}  // namespace

void check(const Request& request, Console& console) {
  const std::string prefix = request.prefix.value_or("");
  const Format format = pipeline::detect_format(request.model);
  const ImportOptions options = pipeline::import_options(request.model, with_undefined_ops(request), console);
  const bool needs_tflite = format == Format::tflite || !request.sources.empty();
  if (format == Format::tflite || !needs_tflite) validate_model(request, format, options, console);
  console.diagnostics.stop_on_errors();

  std::string summary = fmt::format("{}: a valid {} model\n", printable(request.model.string()), to_string(format));
  if (needs_tflite) {
    const tflite::Model model = model_on_device(request, format, console);
    registrations::check_model_names(model, prefix, console.diagnostics);
    if (!request.sources.empty()) {
      const std::string resolver =
          registrations::check_sources(tflite::needed_operators(model), request.sources, prefix, console.diagnostics);
      summary += fmt::format("its operators are compared with {}\n", printable(resolver));
    }
  }
  for (const std::string& name : options.custom_ops ? options.custom_ops->names() : std::vector<std::string>{}) {
    if (name.starts_with(prefix)) continue;
    console.diagnostics.add(custom::outside_prefix(name, prefix).in(options.custom_ops->find(name)->file.string()));
  }
  console.diagnostics.stop_on_errors();
  console.summary(summary);
}

}  // namespace firn::cli::commands
