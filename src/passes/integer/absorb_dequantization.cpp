// detection_postprocess(convert(offsets), convert(scores), anchors) -> detection_postprocess(offsets, scores, anchors)
//
// The C kernel reads few of those values, and their float copies would be the largest tensors of many detectors.
#include "ir/rewrite.h"
#include "ops/convert.h"
#include "ops/detection/postprocess.h"
#include "passes/rewrites.h"

namespace firn::passes {

Graph absorb_dequantization(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    if (node.op.as<ops::DetectionPostProcess>() == nullptr) return std::nullopt;
    Values inputs = rewriter[node.inputs];
    for (Value& input : std::span(inputs).first(2)) {
      if (input.made_by<ops::Convert>() == nullptr) continue;
      const Value stored = input.producer()->inputs[0];
      if (size_of(stored.dtype()) <= 2 && !stored.quant().per_axis()) input = stored;
    }
    return rewriter.builder().add_many(node.op, inputs);
  });
}

}  // namespace firn::passes
