// What the pipeline made, as text for a terminal, as JSON and as a web page.
#pragma once

#include <string>

#include "pipeline/benchmark.h"
#include "pipeline/compile.h"

namespace firn::report {

/// A model, and what was made of it; null for what was not. A report holds no date and no path, so the same input
/// gives the same report.
struct View {
  const pipeline::Model& model;
  const pipeline::Build* build = nullptr;
  const pipeline::TflmBuild* tflm = nullptr;
  const pipeline::Benchmark* benchmark = nullptr;  // of `build`

  /// The graph that is nearest to what runs on the device.
  [[nodiscard]] const Graph& graph() const {
    if (build != nullptr) return build->graph;
    return tflm != nullptr ? tflm->graph : model.graph;
  }
};

/// A few lines: inputs, outputs, operators, memory and quantization error, as far as they are known.
std::string summary_text(const View& view, bool colour);
/// A line for each layer of the generated code, or without that, for each node.
std::string layer_table(const View& view, bool colour);
/// A line in the style of the summary.
std::string summary_line(std::string_view label, std::string_view text, bool colour);

/// docs/commands.md lists the fields.
std::string to_json(const View& view);
/// One page that needs no other file.
std::string to_html(const View& view);

}  // namespace firn::report
