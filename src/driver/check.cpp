// The command `check`.
#include "registrations/check.h"

#include "custom/names.h"
#include "custom/registry.h"
#include "driver/commands.h"
#include "driver/pipeline.h"
#include "emit/tflm/emit_tflm.h"
#include "support/text.h"

namespace firn::driver {
namespace {

/// Only a .tflite file declares the results of a custom operator. In the other formats, one without a definition
/// ends the import; that is no fault of the model.
void validate_model(const Request& request, Format format, const ImportOptions& options, Console& console) {
  const Deadline deadline = reading_deadline(request.model, console);
  const Diagnostics earlier = console.diagnostics;
  try {
    import_model(request.model.path, format, options, console);
  } catch (const AlreadyReported&) {
    const Diagnostics found = std::exchange(console.diagnostics, earlier);
    for (Diagnostic problem : std::span(found.all()).subspan(earlier.all().size())) {
      const std::optional<std::string> name = custom::undefined_operator_name(problem);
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
}

/// What the firmware will load: the file itself, or what `convert` makes of it.
tflite::Model model_on_device(const Request& request, Format format, Console& console) {
  if (format == Format::tflite) return tflite::read_model(read_file(request.model.path));
  const Graph graph = prepare(request, CustomOps::must_be_defined, console).graph;
  console.diagnostics.add(
      remark("converted", "the sources are compared with the .tflite that `firn convert` writes without --calibrate")
          .help("a quantized model may need other operators; check its .tflite"));
  return tflm::lower(graph_for_tflm(graph, request.code, console), console.diagnostics);
}

}  // namespace

void check(const Request& request, Console& console) {
  const std::string prefix = request.prefix.value_or("");
  const Format format = detect_format(request.model.path);
  const ImportOptions options = import_options(request.model, CustomOps::may_be_undefined, console.diagnostics);
  const bool needs_tflite = format == Format::tflite || !request.sources.empty();
  if (format == Format::tflite || !needs_tflite) validate_model(request, format, options, console);
  console.diagnostics.stop_on_errors();

  std::string summary =
      fmt::format("{}: a valid {} model\n", printable(request.model.path.string()), to_string(format));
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

}  // namespace firn::driver
