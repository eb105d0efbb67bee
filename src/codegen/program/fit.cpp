#include "codegen/program/fit.h"

#include "ir/rewrite.h"

namespace firn::codegen {

Graph fit_to_kernels(const Graph& graph, const Context& context) {
  return expand_composites(graph, [&](const Node& node) { return select_kernel(node, context).has_value(); });
}

}  // namespace firn::codegen
