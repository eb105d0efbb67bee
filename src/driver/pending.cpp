// TEMPORARY: stands in for each stage until CMakeLists.txt finds its definition.
#include "driver/pending.h"

#include "emit/c/emit_c.h"
#include "emit/onnx/emit_onnx.h"
#include "passes/passes.h"
#include "quantize/quantize.h"

#define PENDING                                                \
  {                                                            \
    throw error("pending", "{} has not landed yet", __func__); \
  }

namespace firn {
#ifndef HAS_import_onnx
Graph import_onnx(const Path&, const ImportOptions&, Diagnostics&) PENDING;
#endif
#ifndef HAS_import_tflite
Graph import_tflite(const Path&, const ImportOptions&, Diagnostics&) PENDING;
#endif
#ifndef HAS_import_tensorflow
Graph import_tensorflow(const Path&, const ImportOptions&, Diagnostics&) PENDING;
#endif
#ifndef HAS_import_keras
Graph import_keras(const Path&, const ImportOptions&, Diagnostics&) PENDING;
#endif
#ifndef HAS_emit_onnx
std::vector<OutputFile> emit_onnx(const Graph&, const Path&, bool) PENDING;
#endif
#ifndef HAS_emit
c::Program c::emit(const Graph&, const Options&) PENDING;
#endif
#ifndef HAS_optimize
Graph passes::optimize(const Graph& graph, const Options&) { return graph; }
#endif
#ifndef HAS_optimize_integer
Graph passes::optimize_integer(const Graph& graph, const IntegerOptions&) { return graph; }
#endif
#ifndef HAS_integerize
Graph quantize::integerize(const Graph& graph, Diagnostics&) { return graph; }
#endif
#ifndef HAS_quantize
quantize::Result quantize::quantize(const Graph&, const data::Samples&, const Options&, Diagnostics&) PENDING;
#endif
#ifndef HAS_validate
quantize::Validation quantize::validate(const Graph&, const Graph&, const data::Samples&, const std::vector<int64_t>&,
                                        const Options&) PENDING;
#endif
}  // namespace firn
