#include "ops/detection/suppression.h"

#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/detail/checks.h"
#include "ops/detection/boxes.h"
#include "ops/float_math.h"

namespace firn::ops {
namespace {

Box box_from(const float* v, bool centred) {
  if (centred) return {v[0] - v[2] / 2, v[1] - v[3] / 2, v[0] + v[2] / 2, v[1] + v[3] / 2};
  return {std::min(v[0], v[2]), std::min(v[1], v[3]), std::max(v[0], v[2]), std::max(v[1], v[3])};
}

std::vector<Pick> suppress_softly(const NonMaxSuppression& op, std::vector<Pick> candidates,
                                  const std::function<Box(int32_t)>& box_at) {
  std::vector<Pick> kept;
  while (!candidates.empty() && std::ssize(kept) < op.per_class) {
    const auto best = std::ranges::max_element(candidates, {}, &Pick::score);
    kept.push_back(*best);
    candidates.erase(best);
    const auto drops_out = [&](Pick& other) {
      const float shared = overlap(box_at(kept.back().box), box_at(other.box));
      other.score *= float_math::exp(-0.5F / op.sigma * shared * shared);
      return shared > op.overlap_limit || other.score <= op.score_floor;
    };
    std::vector<Pick> left;
    for (Pick other : candidates) {
      if (!drops_out(other)) left.push_back(other);
    }
    candidates = std::move(left);
  }
  return kept;
}

}  // namespace

std::string NonMaxSuppression::attributes() const {
  return fmt::format("per_class={} rows={} overlap={} floor={} sigma={} filler={}{}{}{}", per_class, rows,
                     overlap_limit, score_floor, sigma, filler, ranks_all ? " ranks_all" : "",
                     centred ? " centred" : "", open_ended ? " open_ended" : "");
}

std::vector<Type> NonMaxSuppression::infer(Types inputs) const {
  expect_inputs(kName, inputs, 2);
  for (const Type& input : inputs) expect_real(kName, input, {});
  expect_rank(kName, "boxes", inputs[0], 4);
  expect_rank(kName, "scores", inputs[1], 3);
  expect_not_empty(kName, "scores", inputs[1]);
  const Shape& scores = inputs[1].shape;
  if (inputs[0].shape != Shape{scores[0], inputs[0].shape[1] == 1 ? 1 : scores[1], scores[2], 4}) {
    throw error("bad-shape", "boxes of shape {} do not fit scores of shape {}", to_string(inputs[0].shape),
                to_string(scores));
  }
  if (per_class < 1 || per_class > scores[2] || rows < (ranks_all ? 1 : scores[0] * scores[1] * per_class)) {
    throw error("bad-node", "the suppression may keep no box").help("export the model with a positive limit on boxes");
  }
  return {{DType::i32, {rows, 3}}, {DType::f32, {rows}}, {DType::i32, {1}}};
}

void NonMaxSuppression::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  const auto classes = static_cast<int32_t>(inputs[1].shape()[1]);
  const int64_t size = inputs[1].shape()[2];
  std::vector<Pick> found;
  // A pick's label counts the classes of all images.
  for (int32_t label = 0; label < inputs[1].count() / size; ++label) {
    const float* boxes = &inputs[0].data<float>()[(inputs[0].shape()[1] == 1 ? label / classes : label) * size * 4];
    const auto box_at = [&](int32_t index) { return box_from(boxes + 4 * index, centred); };
    std::vector<Pick> picks;
    for (int32_t index = 0; index < size; ++index) {
      const float score = inputs[1].data<float>()[label * size + index];
      if (!std::isnan(score) && !(score <= score_floor)) picks.push_back({score, index, label});
    }
    picks = sigma > 0 ? suppress_softly(*this, picks, box_at) : suppress(picks, box_at, overlap_limit, per_class);
    found.insert(found.end(), picks.begin(), picks.end());
  }
  if (ranks_all) keep_best(found, rows);
  const std::span<int32_t> table = outputs[0].mutable_data<int32_t>();
  std::ranges::fill(table, filler);
  for (size_t row = 0; row < found.size(); ++row) {
    const Pick& pick = found[row];
    std::ranges::copy(std::array{pick.label / classes, pick.label % classes, pick.box}, &table[3 * row]);
    outputs[1].mutable_data<float>()[row] = pick.score;
  }
  outputs[2].mutable_data<int32_t>()[0] = static_cast<int32_t>(found.size());
}

int64_t NonMaxSuppression::macs(Types inputs, Types) const { return inputs[1].count() * per_class; }

Detections detect(Builder& b, const NonMaxSuppression& op, Value boxes, Value scores, Value labels) {
  const Values found = b.add_many(op, {unsqueeze(b, boxes, {0}), unsqueeze(b, scores, {0})});
  const Value in_use = binary(b, Binary::Kind::less, positions_along(b, {op.rows}, 0, DType::i32), found[2]);
  const Value classes = take(b, found[0], 1, 1);
  const Value indices = take(b, found[0], 1, 2);
  const Value places = boxes.size(0) == 1 ? indices : add(b, mul(b, classes, boxes.size(1)), indices);
  const Value corners = gather(b, merge_leading(b, boxes, 2), places, 0);
  const Value zero = scalar_like(b, corners, 0);
  return {select(b, unsqueeze(b, in_use, {1}), corners, zero),
          labels ? select(b, in_use, gather(b, labels, indices, 0), zero) : cast(b, classes, DType::f32), found[1],
          found[2]};
}

}  // namespace firn::ops
