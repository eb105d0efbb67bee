// Ring buffers, in which a streaming graph keeps rows between invocations. Only C has them.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// A ring is a State of int32: the position of its oldest byte, then `lanes` lanes of `lane_bytes` each. There is
/// a lane for each index of the axes before the one that slides.
struct Ring {
  int64_t lanes = 1;
  int64_t lane_bytes = 1;

  [[nodiscard]] Type type() const { return {DType::i32, {1 + (lanes * lane_bytes + 3) / 4}}; }
};

/// (ring, rows) -> the ring with `rows` in place of its oldest ones. Nothing else reads the old ring, so the C
/// changes it where it is.
struct RingPush {
  static constexpr std::string_view kName = "ring_push";

  Ring ring;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// (ring) -> `rows`, from `offset` bytes after the oldest one of each lane.
struct RingRead {
  static constexpr std::string_view kName = "ring_read";

  Ring ring;
  int64_t offset = 0;
  Type rows;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
