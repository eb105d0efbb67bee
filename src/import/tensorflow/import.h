// Reads a TensorFlow model: a GraphDef, a .meta file, a checkpoint or a SavedModel.
#pragma once

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// Freezes the model and converts it. Throws a Diagnostic, or adds errors to `diagnostics` and throws
/// AlreadyReported.
Graph import_tensorflow(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
