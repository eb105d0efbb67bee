// Operators that move elements without changing them. All tensors involved have one element type.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// The same bytes in another shape. Like Transpose and Slice, it keeps quantization by axis, and a float
/// constant's grid, wherever that axis survives.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  static constexpr Traits kTraits{Grid::picked};

  Shape shape;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Axis i of the result is axis permutation[i] of the input.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  static constexpr Traits kTraits{Grid::picked};

  Axes permutation;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Along each axis, `sizes` elements from index `starts`, `steps` apart. A step may be negative.
struct Slice {
  static constexpr std::string_view kName = "slice";

  Shape starts;
  Shape sizes;
  Shape steps;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Joins any number of tensors along an axis.
struct Concat {
  static constexpr std::string_view kName = "concat";

  int64_t axis = 0;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const { return {Grid::picked, Reach::axes, axis_bit(axis)}; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Adds cells, never a negative number, at both ends of each axis.
struct Pad {
  static constexpr std::string_view kName = "pad";

  enum class Mode : uint8_t {
    constant,
    reflect,    // c b | a b c | b a
    symmetric,  // b a | a b c | c b
  };

  Shape before;
  Shape after;
  Mode mode = Mode::constant;
  float value = 0;  // real, for Mode::constant

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Repeats along the axes of size 1, and along new leading ones.
struct Broadcast {
  static constexpr std::string_view kName = "broadcast";
  static constexpr Traits kTraits{Grid::picked, Reach::axes};

  Shape shape;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// (data, int32 or int64 indices): the indices' shape replaces `axis`. An index outside [0, size) is an error.
struct Gather {
  static constexpr std::string_view kName = "gather";
  static constexpr Traits kTraits{Grid::picked};

  int64_t axis = 0;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
