#include "codegen/program/fit.h"

#include <algorithm>

#include "codegen/program/fuse.h"
#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/convert.h"
#include "passes/passes.h"

namespace firn::codegen {

Graph fit_to_kernels(const Graph& graph, const Context& context) {
  Context cheapest = context;
  cheapest.choose = nullptr;
  const auto has_kernel = [&](const Node& node) { return select_kernel(node, cheapest).has_value(); };
  constexpr int64_t kMostSteps = 6;  // which fill the tiles of any target
  return fuse_rows(passes::shrink_loops(expand_composites(graph, has_kernel), kMostSteps), cheapest);
}

bool rounds_floats(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    if (const Loop* loop = node->op.as<Loop>()) return rounds_floats(loop->body);
    const auto is_rounded = [node](Value output) {
      return output.type().is_quantized() || (!output.type().is_float() && node->op.as<ops::Cast>() != nullptr);
    };
    // A composite may compute in floats between integers.
    const bool has_floats = node->op.is_composite() ||
                            std::ranges::any_of(node->inputs, [](Value input) { return input.type().is_float(); });
    return has_floats && std::ranges::any_of(node->outputs, is_rounded);
  });
}

}  // namespace firn::codegen
