#include <algorithm>
#include <cmath>

#include "import/onnx/importer.h"
#include "ops/detection/suppression.h"

namespace firn::onnx_import {
namespace {

Items import_suppression(Site& n) {
  const Value boxes = n.ranked(0, 3, 3);
  const Value scores = n.ranked(1, 3, 3);
  const int64_t most = n.has(2) ? n.constant_int(2, "the most boxes for a class") : 0;
  const int64_t per_class = std::clamp<int64_t>(most, 0, scores.size(2));
  const ops::NonMaxSuppression op{.per_class = per_class,
                                  .rows = scores.size(0) * scores.size(1) * per_class,
                                  .overlap_limit = n.has(3) ? n.constant_float(3, "the overlap's threshold") : 0,
                                  .score_floor = n.has(4) ? n.constant_float(4, "the score's threshold") : NAN,
                                  .centred = n.flag("center_point_box"),
                                  .filler = -1,
                                  .open_ended = true};
  // A frozen graph keeps its open sizes, so nothing may be folded from the fixed ones.
  if (n.importer.freezes()) return Items(1);
  return {{ops::cast(n.b, n.b.add(op, {ops::unsqueeze(n.b, boxes, {1}), scores}), DType::i64)}};
}

constexpr OperatorRow kDetectionRows[] = {
    {"NonMaxSuppression", 10, "boxes:F scores:F max_output_boxes_per_class:I? iou_threshold:R? score_threshold:R?",
     "center_point_box:int", import_suppression, "constant limits"},
};

}  // namespace

OperatorRows detection_operators() { return kDetectionRows; }

}  // namespace firn::onnx_import
