// Reads a .tflite file into the IR.
#pragma once

#include "formats/tflite/model.h"
#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// The graph computes what TFLM's reference kernels compute for the file, wherever TFLM can run it.
/// With ImportOptions::allow_undefined_custom_ops, any operator that firn cannot compile becomes an opaque node,
/// and what would fail on TFLM is added as warnings.
Graph import_tflite(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

/// The same for a model in memory, whose indices are in range.
Graph import_tflite(const tflite::Model& model, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
