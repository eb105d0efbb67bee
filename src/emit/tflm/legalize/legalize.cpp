#include "emit/tflm/legalize/legalize.h"

#include "emit/tflm/builtin_for.h"
#include "emit/tflm/legalize/rules.h"
#include "ir/loop.h"
#include "ir/rewrite.h"

namespace firn::tflm {

Graph legalize(const Graph& graph, Diagnostics& diagnostics) {
  constexpr int kMostRounds = 32;
  Graph current = graph;
  for (int round = 0; round < kMostRounds; ++round) {
    bool changed = false;
    current = rewrite(current, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
      if (node.outputs.size() != 1 || node.inputs.empty() || node.op.as<Loop>() != nullptr) return std::nullopt;
      const std::optional<tflite::Builtin> builtin = builtin_for(node);
      const Site site{rewriter.builder(), node, rewriter[node.inputs],
                      builtin ? tflite::find_kernel(*builtin) : nullptr, diagnostics};
      for (const auto rule : {mend_types, mend_functions, mend_ranks, mend_windows, mend_weights}) {
        if (const Value replacement = rule(site)) {
          changed = true;
          return Values{replacement};
        }
      }
      return std::nullopt;
    });
    if (!changed) return current;
  }
  throw internal_error("lowering for TFLM does not come to an end");
}

}  // namespace firn::tflm
