// The command `freeze`.
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/output.h"
#include "import/onnx/freeze.h"
#include "import/tensorflow/freeze.h"
#include "support/text.h"

namespace firn::cli::commands {
namespace {

using pipeline::Format;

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

void require_freezable(const Request& request, Format format) {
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
  if (request.load.channels_last_io) {
    throw error("bad-option", "freeze keeps the layout of inputs and outputs")
        .help("use `firn convert` for --io-layout");
  }
}

}  // namespace

void freeze(const Request& request, Console& console) {
  const Path& path = request.model;
  const Format format = pipeline::detect_format(path);
  require_freezable(request, format);
  const ImportOptions options = pipeline::import_options(request.model, with_undefined_ops(request), console);
  console.stage("freezing");
  std::vector<OutputFile> files;
  std::string summary;
  if (format == Format::onnx) {
    const Deadline deadline = reading_deadline(request, console);
    FrozenOnnx frozen = freeze_onnx(path, options, console.diagnostics);
    summary =
        nodes_line("before", frozen.operators_before, console) + nodes_line("after", frozen.operators_after, console);
    files.push_back({request.output, std::move(frozen.bytes)});
  } else {
    const Deadline deadline = reading_deadline(request, console);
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

}  // namespace firn::cli::commands
