#include "emit/tflm/detection.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "custom/flex_options.h"

namespace firn::tflm {

std::string detection_options(const ops::DetectionPostProcess& op) {
  if (!op.regular && op.classes_per_box > 1) {
    throw error("tflm-operator", "with max_classes_per_detection over 1, TFLM's kernel writes past its outputs");
  }
  flexbuffers::Builder out;
  out.Map([&] {
    out.Int("num_classes", op.classes);
    out.Int("max_detections", op.most);
    out.Bool("use_regular_nms", op.regular);
    out.Int("detections_per_class", op.per_class);
    out.Int("max_classes_per_detection", op.classes_per_box);
    out.Float("nms_score_threshold", op.least_score);
    out.Float("nms_iou_threshold", op.overlap_limit);
    size_t axis = 0;
    for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"}) out.Float(name, op.scales[axis++]);
  });
  out.Finish();
  return {out.GetBuffer().begin(), out.GetBuffer().end()};
}

KernelMemory detection_memory(const tflite::Subgraph& graph, const tflite::Operator& op) {
  const custom::NamedAttributes options = custom::decode_options(op.custom_options.value_or(""));
  const auto most = static_cast<int64_t>(options.at("max_detections").numbers.at(0));
  const auto classes = static_cast<int64_t>(options.at("num_classes").numbers.at(0));
  const Shape& scores = graph.tensors[op.inputs[1]].shape;
  const int64_t boxes = scores[1];
  const int64_t column = 4 * boxes;  // a float or an int for each box
  return {.state = 112,
          .scratch = {boxes, 4 * column, scores[2] * column, column, column, most * column, most * column, column,
                      most * column, std::max(classes, most) * column, std::min(boxes, most) * column}};
}

}  // namespace firn::tflm
