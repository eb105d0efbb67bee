// Reads Keras 2 and 3 models from .h5 and .keras files.
#pragma once

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// `path` is an HDF5 file, a .keras archive, or a folder with the files of one. Nothing in it is executed.
Graph import_keras(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
