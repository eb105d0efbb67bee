// The commands that write a model: compile, convert and freeze.
#include <algorithm>

#include "driver/commands.h"
#include "driver/output.h"
#include "driver/pending.h"
#include "driver/pipeline.h"
#include "emit/onnx/emit_onnx.h"
#include "emit/tflm/emit_tflm.h"
#include "import/onnx/freeze.h"
#include "import/tensorflow/freeze.h"
#include "support/text.h"

namespace firn::driver {
namespace {

/// Adds NAME.tflite and tflm/ to `files`, or warns that TFLM cannot run the model.
void add_tflm_files(report::Report& model, const Graph& graph, const Path& folder, std::vector<OutputFile>& files,
                    Console& console) {
  console.stage("lowering for TFLM");
  const auto lower = [&](Diagnostics& diagnostics) {
    const tflite::Model lowered = tflm::lower(graph, diagnostics);
    for (OutputFile& file : tflm::bundle(graph, lowered, model.name))
      files.push_back({folder / "tflm" / file.path, std::move(file.bytes)});
    model.tflm_arena_bytes = tflm::arena_sizes(lowered).reference;
    files.push_back({folder / (model.name + ".tflite"), tflite::write_model(lowered)});
  };
  attempt_optional(lower, warning("no-tflm", "TFLM cannot run this model, so only the standalone C is written"),
                   console);
}

/// As in "12 nodes: 5 Const, 2 Conv2D, ...", the commonest operators first.
std::string nodes_line(std::string_view label, const std::map<std::string, int64_t>& counts, const Console& console) {
  constexpr size_t kMostKinds = 12;
  std::vector<std::pair<std::string, int64_t>> kinds(counts.begin(), counts.end());
  std::ranges::stable_sort(kinds, std::greater(), &std::pair<std::string, int64_t>::second);
  int64_t total = 0;
  std::vector<std::string> listed;
  for (const auto& [kind, count] : kinds) {
    total += count;
    if (listed.size() < kMostKinds || console.verbosity == Verbosity::verbose) {
      listed.push_back(fmt::format("{} {}", with_commas(count), printable(kind)));
    }
  }
  if (listed.size() < kinds.size()) listed.push_back(fmt::format("and {} more kinds", kinds.size() - listed.size()));
  return report::summary_line(label, fmt::format("{} nodes: {}", with_commas(total), join(listed)), console.colour());
}

std::string ending_of(const Path& path) { return to_lower(path.extension().string()); }

}  // namespace

void compile(const Request& request, Console& console) {
  report::Report model = prepare(request, CustomOps::must_be_defined, console);
  const Graph prepared = model.graph;
  model.graph = graph_for_c(prepared, request.code, console);
  model.code = generate_c(model.graph, model.name, request.code, console);

  const Path& folder = request.output;
  std::vector<OutputFile> files = {{folder / (model.name + ".h"), model.code->program.header},
                                   {folder / (model.name + ".c"), model.code->program.source}};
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

void freeze(const Request& request, Console& console) {
  const Path& path = request.model.path;
  const Format format = detect_format(path);
  if (format != Format::onnx && format != Format::tensorflow) {
    throw error("bad-option", "freeze takes ONNX and TensorFlow graphs, but this model's format is {}",
                to_string(format))
        .help("use `firn convert`, which writes a frozen .tflite or .onnx from any model");
  }
  const std::string_view ending = format == Format::onnx ? ".onnx" : ".pb";
  const std::string given = ending_of(request.output);
  if (given != ending && (given == ".onnx" || given == ".pb" || given == ".tflite")) {
    throw error("bad-option", "freeze keeps the model's format, so it cannot write {}", given)
        .help(fmt::format("end the output's name in {}, or use `firn convert`", ending));
  }
  if (request.model.channels_last_io) {
    throw error("bad-option", "freeze keeps the layout of inputs and outputs")
        .help("use `firn convert` for --io-layout");
  }
  const ImportOptions options = import_options(request.model, CustomOps::may_be_undefined, console.diagnostics);
  console.stage("freezing");
  std::vector<OutputFile> files;
  std::string summary;
  if (format == Format::onnx) {
    FrozenOnnx frozen = freeze_onnx(path, options, console.diagnostics);
    summary =
        nodes_line("before", frozen.operators_before, console) + nodes_line("after", frozen.operators_after, console);
    files.push_back({request.output, std::move(frozen.bytes)});
  } else {
    FrozenTensorflow frozen = freeze_tensorflow(path, options, console.diagnostics);
    summary =
        nodes_line("before", frozen.operators_before, console) + nodes_line("after", frozen.operators_after, console) +
        report::summary_line("variables", fmt::format("{} -> 0", with_commas(frozen.variables_before)),
                             console.colour()) +
        report::summary_line(
            "bytes", fmt::format("{} -> {}", with_commas(frozen.bytes_before), with_commas(std::ssize(frozen.bytes))),
            console.colour());
    files.push_back({request.output, std::move(frozen.bytes)});
  }
  console.summary(summary + write_outputs(files, console));
}

}  // namespace firn::driver
