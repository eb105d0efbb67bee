#include "quantize/quantize.h"

namespace firn::quantize {

Graph integerize(const Graph& graph, Diagnostics&) { return graph; }

Result quantize(const Graph&, const data::Samples&, const Options&, Diagnostics&) {
  throw internal_error("calibration is not implemented yet");
}

Validation validate(const Graph&, const Graph&, const data::Samples&, const std::vector<int64_t>&, const Options&) {
  throw internal_error("validation is not implemented yet");
}

}  // namespace firn::quantize
