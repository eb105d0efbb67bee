// Writes a graph as an ONNX model. Quantized operators take the QDQ form, in which runtimes round in their own way.
#pragma once

#include <vector>

#include "ir/graph.h"
#include "support/file.h"

namespace firn {

/// The model at `path` and, with `external_data`, its weights in a second file beside it; for write_files().
/// Each state becomes one more input, which defaults to its initial value, and one more output.
/// Throws a Diagnostic if the graph has int16 activations or a custom operator.
std::vector<OutputFile> emit_onnx(const Graph& graph, const Path& path, bool external_data = false);

}  // namespace firn
