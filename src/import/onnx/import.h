// The ONNX front end.
#pragma once

#include <string>

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// Reads, validates and imports a model for inference. Adds every problem that it finds to `diagnostics`, and then
/// throws AlreadyReported if any is an error.
Graph import_onnx(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

/// The operators that import_onnx takes, as the Markdown list and table of docs/onnx.md.
std::string onnx_operator_table();

}  // namespace firn
