#include "ops/detection/postprocess.h"

#include <algorithm>
#include <cmath>

#include "ops/build.h"
#include "ops/detail/checks.h"
#include "ops/detection/boxes.h"
#include "ops/detection/suppression.h"

namespace firn::ops {
namespace {

/// In double, as TFLM does.
Box decoded_box(const float* offset, const float* anchor, const std::array<float, 4>& scales) {
  Box box{};
  for (size_t axis = 0; axis < 2; ++axis) {
    const double size = anchor[axis + 2];
    const auto centre = static_cast<float>(double{offset[axis]} / scales[axis] * size + anchor[axis]);
    const auto half = static_cast<float>(0.5 * std::exp(double{offset[axis + 2]} / scales[axis + 2]) * size);
    box[axis] = centre - half;
    box[axis + 2] = centre + half;
  }
  return box;
}

/// The best `most` classes of one box.
std::vector<Pick> best_classes(const float* scores, int64_t classes, int32_t box, int64_t most) {
  std::vector<Pick> picks;
  for (int32_t label = 0; label < classes; ++label) {
    if (!std::isnan(scores[label])) picks.push_back({scores[label], box, label});
  }
  keep_best(picks, most);
  return picks;
}

}  // namespace

std::string DetectionPostProcess::attributes() const {
  return fmt::format("classes={} most={} {}={} classes_per_box={} least_score={} overlap={} scales={},{},{},{}",
                     classes, most, regular ? "regular" : "fast", per_class, classes_per_box, least_score,
                     overlap_limit, scales[0], scales[1], scales[2], scales[3]);
}

std::vector<Type> DetectionPostProcess::infer(Types inputs) const {
  expect_inputs(kName, inputs, 3);
  for (const Type& input : inputs.first(2)) {
    expect_real(kName, input, {DType::i8, DType::u8, DType::i16});
    expect_rank(kName, "offsets and scores", input, 3);
  }
  expect_real(kName, inputs[2], {});
  expect_not_empty(kName, "anchors", inputs[2]);
  const Shape& offsets = inputs[0].shape;
  const Shape& scores = inputs[1].shape;
  if (offsets[0] != 1 || offsets[2] < 4 || inputs[2].shape != Shape{offsets[1], 4} || scores[0] != 1 ||
      scores[1] != offsets[1] || classes < 1 || (scores[2] != classes && scores[2] - 1 != classes)) {
    throw error("bad-shape", "offsets {}, scores {} and anchors {} do not fit one image and {} classes",
                to_string(offsets), to_string(scores), to_string(inputs[2].shape), classes);
  }
  if (most < 1 || classes_per_box < 1 || (regular && per_class < 1) || !(overlap_limit > 0 && overlap_limit <= 1) ||
      std::ranges::count(scales, 0.0F) > 0) {
    throw error("bad-node", "the limits must be positive, the overlap at most 1 and no scale 0: {}", attributes());
  }
  const int64_t count = element_count({most, classes_per_box});
  return {{DType::f32, {1, count, 4}}, {DType::f32, {1, count}}, {DType::f32, {1, count}}, {DType::f32, {1}}};
}

void DetectionPostProcess::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  const Tensor offsets = converted(inputs[0], {});
  const Tensor scores = converted(inputs[1], {});
  const auto box_at = [&](int32_t box) {
    return decoded_box(&offsets.data<float>()[box * offsets.shape()[2]], &inputs[2].data<float>()[4 * box], scales);
  };
  const auto scores_of = [&](int32_t box) { return &scores.data<float>()[(box + 1) * scores.shape()[2] - classes]; };
  std::vector<Pick> found;
  for (int32_t label = 0; label < (regular ? classes : 1); ++label) {
    std::vector<Pick> picks;
    for (int32_t box = 0; box < scores.shape()[1]; ++box) {
      const float* row = scores_of(box);
      const float score = regular ? row[label] : *std::max_element(row, row + classes);
      if (score >= least_score) picks.push_back({score, box, label});
    }
    picks = suppress(picks, box_at, overlap_limit, regular ? per_class : most);
    found.insert(found.end(), picks.begin(), picks.end());
  }
  keep_best(found, most);
  for (size_t i = 0; i < found.size(); ++i) {
    const int32_t box = found[i].box;
    size_t row = regular ? i : i * classes_per_box;
    for (const Pick& pick :
         regular ? std::vector{found[i]} : best_classes(scores_of(box), classes, box, classes_per_box)) {
      std::ranges::copy(box_at(box), &outputs[0].mutable_data<float>()[4 * row]);
      outputs[1].mutable_data<float>()[row] = static_cast<float>(pick.label);
      outputs[2].mutable_data<float>()[row++] = pick.score;
    }
  }
  outputs[3].mutable_data<float>()[0] = static_cast<float>(found.size());
}

int64_t DetectionPostProcess::macs(Types inputs, Types) const {
  const int64_t boxes = inputs[1].shape[1];
  return boxes * (regular ? classes * std::min(per_class, boxes) : std::min(most, boxes));
}

Values spell_out(Builder& b, const DetectionPostProcess& op, const Values& inputs) {
  const Value scales = b.constant(Tensor::from_floats({4}, {op.scales.begin(), op.scales.end()}));
  const Values offsets = split(b, div(b, slice(b, inputs[0], 2, 0, 4), scales), 2, {2, 2});
  const Values anchors = split(b, inputs[2], 1, {2, 2});
  const Value centres = add(b, mul(b, offsets[0], anchors[1]), anchors[0]);
  const Value halves = mul(b, unary(b, Unary::Kind::exp, offsets[1]), mul(b, anchors[1], 0.5));
  const Value lows = sub(b, centres, halves);
  const Value boxes = concat(b, {lows, add(b, centres, halves)}, 2);

  Value scores = transpose(b, slice(b, take(b, inputs[1], 0, 0), 1, -op.classes, op.classes + 1), {1, 0});
  Value labels;
  if (!op.regular) {
    labels = cast(b, arg_reduce(b, true, scores, 0, false), DType::f32);
    scores = reduce(b, Reduce::Kind::max, scores, {0}, true);
  }
  const NonMaxSuppression suppression{.per_class = std::min(op.regular ? op.per_class : op.most, scores.size(1)),
                                      .rows = op.most,
                                      .ranks_all = true,
                                      .overlap_limit = op.overlap_limit,
                                      .score_floor = std::nextafter(op.least_score, -INFINITY)};
  const Detections found = detect(b, suppression, boxes, scores, labels);
  return {unsqueeze(b, found.boxes, {0}), unsqueeze(b, found.classes, {0}), unsqueeze(b, found.scores, {0}),
          cast(b, found.count, DType::f32)};
}

}  // namespace firn::ops
