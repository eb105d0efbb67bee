// The commands that write a model: compile and convert.
#include "driver/commands.h"
#include "driver/output.h"
#include "driver/pipeline.h"
#include "emit/onnx/emit_onnx.h"
#include "emit/tflm/emit_tflm.h"

namespace firn::driver {
namespace {

/// Adds NAME.tflite and tflm/ to `files`, or warns that TFLM cannot run the model.
void add_tflm_files(report::Report& model, const Graph& graph, const Path& folder, std::vector<OutputFile>& files,
                    Console& console) {
  console.stage("lowering for TFLM");
  const Path file_path = folder / (model.name + ".tflite");
  const auto lower = [&](Diagnostics& diagnostics) {
    const tflite::Model lowered = tflm::lower(graph, diagnostics);
    for (OutputFile& file : tflm::bundle(graph, lowered, model.name))
      files.push_back({folder / "tflm" / file.path, std::move(file.bytes)});
    model.tflm_arena_bytes = tflm::arena_sizes(lowered).reference;
    files.push_back({file_path, tflite::write_model(lowered)});
  };
  Diagnostic consolation = warning("no-tflm", "TFLM cannot run this model, so only the standalone C is written");
  std::error_code ignored;
  if (std::filesystem::exists(file_path, ignored)) {
    consolation.note(
        fmt::format("{} and tflm/ are left from an earlier run, and are not this model", file_path.string()));
  }
  attempt_optional(lower, std::move(consolation), console);
}

}  // namespace

void compile(const Request& request, Console& console) {
  report::Report model = prepare(request, CustomOps::must_be_defined, console);
  const Graph prepared = model.graph;
  model.graph = graph_for_c(prepared, request.code, console);
  model.code = generate_c(model.graph, model.name, request.code, console);

  const Path& folder = request.output;
  std::vector<OutputFile> files = {{folder / (model.name + ".h"), model.code->program.header}};
  files.push_back({folder / (model.name + ".c"), std::move(model.code->program.source)});  // the report needs no text
  add_tflm_files(model, graph_for_tflm(prepared, request.code, console), folder, files, console);
  const std::string json = report::to_json(model);
  files.push_back({folder / "report.json", json});
  files.push_back({folder / "report.html", report::to_html(model)});

  const std::string written = write_outputs(files, console);
  if (request.json) {
    console.result(json);
  } else {
    console.summary(describe(model, console) + written);
  }
}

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
  report::Report model = prepare(request, CustomOps::must_be_defined, console);
  std::vector<OutputFile> files;
  if (to_onnx) {
    files = emit_onnx(model.graph, request.output, request.external_data);
    if (!model.graph.states().empty()) {
      console.diagnostics.add(warning("state-as-io", "ONNX has no state, so each state becomes an input and an output")
                                  .help("feed each output NAME_next to the input NAME of the next call"));
    }
  } else {
    model.graph = graph_for_tflm(model.graph, request.code, console);
    console.stage("lowering for TFLM");
    files = {{request.output, tflite::write_model(tflm::lower(model.graph, console.diagnostics))}};
  }
  const std::string written = write_outputs(files, console);
  console.summary(describe(model, console) + written);
}

}  // namespace firn::driver
