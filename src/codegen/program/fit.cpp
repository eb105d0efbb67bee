#include "codegen/program/fit.h"

#include "codegen/program/fuse.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace firn::codegen {

Graph fit_to_kernels(const Graph& graph, const Context& context) {
  Context cheapest = context;
  cheapest.choose = nullptr;
  const auto has_kernel = [&](const Node& node) { return select_kernel(node, cheapest).has_value(); };
  return fuse_rows(passes::shrink_loops(expand_composites(graph, has_kernel)), cheapest);
}

}  // namespace firn::codegen
