// The custom operator that ends the detectors of TensorFlow's Object Detection API.
#include "custom/flex_options.h"
#include "import/tflite/call.h"
#include "ops/detection/postprocess.h"

namespace firn::tflite {
namespace {

Values import_detection(Call& call) {
  call.use_floats();
  const custom::NamedAttributes options = custom::decode_options(call.op.custom_options.value_or(""));
  const auto number = [&](const std::string& name, std::optional<double> fallback = std::nullopt) {
    const auto found = options.find(name);
    if (found != options.end() && found->second.numbers.size() == 1) return found->second.numbers[0];
    if (!fallback) throw malformed("the option {} is missing", name);
    return *fallback;
  };
  const auto real = [&](const std::string& name) { return static_cast<float>(number(name)); };
  const ops::DetectionPostProcess op{.classes = saturate_to_int64(number("num_classes")),
                                     .most = saturate_to_int64(number("max_detections")),
                                     .regular = number("use_regular_nms", 0) != 0,
                                     .per_class = saturate_to_int64(number("detections_per_class", 100)),
                                     .classes_per_box = saturate_to_int64(number("max_classes_per_detection", 1)),
                                     .least_score = real("nms_score_threshold"),
                                     .overlap_limit = real("nms_iou_threshold"),
                                     .scales = {real("y_scale"), real("x_scale"), real("h_scale"), real("w_scale")}};
  return call.b.add_many(op, call.all());
}

}  // namespace

void add_detection(Handlers& handlers) {
  handlers[std::string(ops::DetectionPostProcess::kTfliteName)] = import_detection;
}

}  // namespace firn::tflite
