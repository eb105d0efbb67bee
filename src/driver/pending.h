// TEMPORARY: importers whose headers may not exist yet.
#pragma once

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {
Graph import_onnx(const Path&, const ImportOptions&, Diagnostics&);
Graph import_tflite(const Path&, const ImportOptions&, Diagnostics&);
Graph import_tensorflow(const Path&, const ImportOptions&, Diagnostics&);
}  // namespace firn
