// Reads the .pt2 archives of torch.export.save. Nothing in them is executed or unpickled.
#pragma once

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// Throws AlreadyReported after adding its errors to `diagnostics`.
Graph import_pytorch(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
