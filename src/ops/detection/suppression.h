// Non-maximum suppression, as ONNX and TensorFlow have it, with results of a fixed size.
#pragma once

#include <limits>

#include "ir/builder.h"

namespace firn::ops {

/// (boxes [images, 1 or classes, N, 4], scores [images, classes, N]) -> (int32 [rows, 3], scores [rows], int32 [1]).
/// A row holds an image, a class and a box, and the last result counts the rows in use. The others have the score 0.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "non_max_suppression";
  static constexpr Traits kTraits{Grid::none};

  int64_t per_class = 1;  // at most N
  int64_t rows = 1;
  /// Whether the best `rows` of all are kept, best first. Else all are, image by image and class by class.
  bool ranks_all = false;
  float overlap_limit = 0;
  float score_floor = std::numeric_limits<float>::quiet_NaN();  // which a score must exceed, unless it is NaN
  /// If positive, an overlap of u within the limit multiplies the score by exp(-u * u / (2 * sigma)).
  float sigma = 0;
  bool centred = false;  // a box is its centre and its sizes, not two opposite corners
  int32_t filler = 0;    // of the rows that are not in use
  /// Whether the source's result has only the rows in use, so that the model knows nothing of the others.
  bool open_ended = false;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  /// An overlap counts as one.
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// What was found in one image. All but the count are float, and 0 past the count.
struct Detections {
  Value boxes;    // [rows, 4]
  Value classes;  // [rows]
  Value scores;   // [rows]
  Value count;    // int32 [1]
};

/// Applies `op`, whose filler is 0, to boxes [1 or classes, N, 4] and scores [classes, N]. `labels` [N], if given,
/// are the classes to report for the boxes.
Detections detect(Builder& b, const NonMaxSuppression& op, Value boxes, Value scores, Value labels = {});

}  // namespace firn::ops
