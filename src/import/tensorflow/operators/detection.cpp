// Non-maximum suppression, in all its versions.
#include <algorithm>
#include <cmath>

#include "import/tensorflow/operators/rules.h"
#include "ops/detection/suppression.h"

namespace firn::tensorflow {
namespace {

/// Each version adds an input or an output to the one before.
Results suppression(const Call& c) {
  if (c.in(0).rank() != 2 || c.in(1).rank() != 1)
    throw invalid_node("the boxes must be a matrix, and the scores a vector");
  const auto number = [&](size_t input, std::string_view what, float otherwise) {
    return input < c.inputs.size() ? c.real(input, what) : otherwise;
  };
  const int64_t most = c.integer(2, "the most boxes");
  const int64_t per_class = std::clamp<int64_t>(most, 0, c.in(1).size(0));
  const bool padded = c.attributes().flag("pad_to_max_output_size");
  const float sigma = number(5, "sigma", 0);
  const float limit = number(3, "the overlap's threshold", c.attributes().real("iou_threshold", 0.5F));
  const ops::NonMaxSuppression op{.per_class = per_class,
                                  .rows = padded ? most : per_class,
                                  .overlap_limit = sigma > 0 ? INFINITY : limit,
                                  .score_floor = number(4, "the score's threshold", -INFINITY),
                                  .sigma = sigma,
                                  .open_ended = !padded};
  const Values found = c.b.add_many(op, {ops::unsqueeze(c.b, c.in(0), {0, 1}), ops::unsqueeze(c.b, c.in(1), {0, 1})});
  const Value indices = ops::take(c.b, found[0], 1, 2);
  const Value count = ops::reshape(c.b, found[2], {});
  if (c.node.op == "NonMaxSuppressionV5") return Values{indices, found[1], count};
  return Values{indices, count};
}

/// Boxes are [images, N, 1 or classes, 4], and scores [images, N, classes].
Results combined_suppression(const Call& c) {
  if (c.in(0).rank() != 4 || c.in(1).rank() != 3 || c.in(0).size(0) != c.in(1).size(0) || c.in(0).size(0) == 0) {
    throw invalid_node("the boxes must have rank 4 and the scores rank 3, for the same images");
  }
  const int64_t per_class = std::clamp<int64_t>(c.integer(2, "the most boxes of a class"), 0, INT32_MAX);
  int64_t rows = c.integer(3, "the most boxes");
  if (c.attributes().flag("pad_per_class")) rows = std::min(rows, per_class * c.in(1).size(2));
  const ops::NonMaxSuppression op{.per_class = std::min({per_class, rows, c.in(1).size(1)}),
                                  .rows = rows,
                                  .ranks_all = true,
                                  .overlap_limit = c.real(4, "the overlap's threshold"),
                                  .score_floor = c.real(5, "the score's threshold")};
  const bool clips = c.attributes().flag("clip_boxes", true);
  std::vector<Values> columns(4);
  for (int64_t image = 0; image < c.in(0).size(0); ++image) {
    const auto by_class = [&](size_t input) {
      return ops::move_axis(c.b, ops::take(c.b, c.in(input), 0, image), 1, 0);
    };
    const Value boxes = by_class(0);
    const ops::Detections found = ops::detect(c.b, op, boxes, by_class(1));
    columns[0].push_back(clips ? ops::clamp(c.b, found.boxes, 0, 1) : found.boxes);
    columns[1].push_back(found.scores);
    columns[2].push_back(found.classes);
    columns[3].push_back(ops::reshape(c.b, found.count, {}));
  }
  Values results;
  for (const Values& column : columns) results.push_back(ops::stack(c.b, column, 0));
  return results;
}

}  // namespace

RuleTable detection_rules() {
  return {
      {"CombinedNonMaxSuppression", combined_suppression},
      {"NonMaxSuppression", suppression},
      {"NonMaxSuppressionV2", suppression},
      {"NonMaxSuppressionV3", suppression},
      {"NonMaxSuppressionV4", suppression},
      {"NonMaxSuppressionV5", suppression},
  };
}

}  // namespace firn::tensorflow
