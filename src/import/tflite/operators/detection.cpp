// Non-maximum suppression, and the custom operator that ends the detectors of TensorFlow's Object Detection API.
#include <algorithm>
#include <cmath>

#include "custom/flex_options.h"
#include "import/tflite/call.h"
#include "ops/detection/postprocess.h"
#include "ops/detection/suppression.h"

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

/// Unlike TensorFlow, LiteRT always pads, suppresses at an overlap that equals the limit, and keeps the limit when
/// soft.
Values import_suppression(Call& call) {
  const auto number = [&](size_t input, std::string_view what) {
    const Tensor* given = call.in(input).constant();
    if (given == nullptr || given->count() != 1)
      throw unsupported_form(fmt::format("{} that is no constant number", what));
    return given->to_floats()[0];
  };
  const Value boxes = call.in(0, 2);
  const Value scores = call.in(1, 1);
  const bool gives_scores = call.op.code == Builtin::NON_MAX_SUPPRESSION_V5;
  const int64_t most = call.integer(2, "the most boxes");
  const ops::NonMaxSuppression op{.per_class = std::clamp<int64_t>(most, 0, scores.size(0)),
                                  .rows = most,
                                  .overlap_limit = std::nextafter(number(3, "a limit of overlap"), -INFINITY),
                                  .score_floor = number(4, "a threshold of scores"),
                                  .sigma = gives_scores ? number(5, "a sigma") : 0};
  Builder& b = call.b;
  const Values found = b.add_many(op, {ops::unsqueeze(b, boxes, {0, 1}), ops::unsqueeze(b, scores, {0, 1})});
  const Value indices = ops::take(b, found[0], 1, 2);
  const Value count = ops::reshape(b, found[2], {});
  return gives_scores ? Values{indices, found[1], count} : Values{indices, count};
}

}  // namespace

void add_detection(Handlers& handlers) {
  handlers[std::string(ops::DetectionPostProcess::kTfliteName)] = import_detection;
  handlers[Builtin::NON_MAX_SUPPRESSION_V4] = import_suppression;
  handlers[Builtin::NON_MAX_SUPPRESSION_V5] = import_suppression;
}

}  // namespace firn::tflite
