// The command `convert`.
#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/output.h"
#include "emit/onnx/emit_onnx.h"

namespace firn::cli::commands {
namespace {

void convert_to_onnx(const pipeline::Model& model, const Request& request, Console& console) {
  const std::vector<OutputFile> files = emit_onnx(model.graph, request.output, request.external_data);
  if (!model.graph.states().empty()) {
    console.diagnostics.add(warning("state-as-io", "ONNX has no state, so each state becomes an input and an output")
                                .help("feed each output NAME_next to the input NAME of the next call"));
  }
  const std::string written = write_outputs(files, console);
  console.summary(describe({.model = model}, console) + written);
}

void convert_to_tflite(const pipeline::Model& model, const Request& request, Console& console) {
  const pipeline::TflmBuild build = pipeline::lower_for_tflm(model, request.compile, console);
  const std::string written = write_outputs({{request.output, tflite::write_model(build.model)}}, console);
  console.summary(describe({.model = model, .tflm = &build}, console) + written);
}

}  // namespace

void convert(const Request& request, Console& console) {
  const bool to_onnx = ending_of(request.output) == ".onnx";
  if (!to_onnx && ending_of(request.output) != ".tflite") {
    throw error("bad-option", "the output's name does not say which format to write")
        .in(request.output.string())
        .help("end it in .tflite or .onnx; `firn freeze` writes .pb");
  }
  if (request.external_data && !to_onnx) {
    throw error("bad-option", "--external-data is for ONNX").in(request.output.string()).help("drop the option");
  }
  (to_onnx ? convert_to_onnx : convert_to_tflite)(prepare_within_budgets(request, console), request, console);
}

}  // namespace firn::cli::commands
