// The last operator of a single-shot detector: TensorFlow Lite's TFLite_Detection_PostProcess.
#pragma once

#include <array>

#include "ir/builder.h"

namespace firn::ops {

/// (offsets [1, N, 4 or more], scores [1, N, classes, or one more with the background first], anchors [N, 4])
/// -> (boxes [1, rows, 4], classes [1, rows], scores [1, rows], count [1]), all float, and 0 past the count.
/// Offsets and anchors are (y, x, height, width), and boxes (top, left, bottom, right). The first two inputs may be
/// quantized, which saves their float copies.
struct DetectionPostProcess {
  static constexpr std::string_view kName = "detection_postprocess";
  static constexpr std::string_view kTfliteName = "TFLite_Detection_PostProcess";
  static constexpr Traits kTraits{Grid::none};

  int64_t classes = 1;
  int64_t most = 1;  // detections
  /// Whether each class is suppressed alone, to `per_class` boxes. Else a box competes with its best score.
  bool regular = false;
  int64_t per_class = 100;
  int64_t classes_per_box = 1;  // the rows of a detection; unless regular, they hold its best classes
  float least_score = 0;
  float overlap_limit = 0.5F;
  std::array<float, 4> scales = {1, 1, 1, 1};  // by which the offsets are divided

  [[nodiscard]] int64_t rows() const { return most * classes_per_box; }

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  /// An overlap counts as one.
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
};

/// The same from float inputs by way of a NonMaxSuppression, with every box decoded. It needs one class per box.
Values spell_out(Builder& b, const DetectionPostProcess& op, const Values& inputs);

}  // namespace firn::ops
