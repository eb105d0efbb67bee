// Functions of one element.
#pragma once

#include <limits>

#include "ir/op.h"

namespace firn::ops {

/// On quantized tensors only the kinds that TFLM has an integer kernel for; a Lookup serves for the others.
struct Unary {
  static constexpr std::string_view kName = "unary";

  enum class Kind : uint8_t {
    abs,
    neg,
    sign,
    floor,
    ceil,
    round,  // ties to even
    sqrt,
    rsqrt,
    exp,
    log,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    erf,
    tanh,
    sigmoid,
    softplus,
    elu,  // with alpha 1
    leaky_relu,
    hard_swish,
    gelu,
    gelu_tanh,
    logical_not,
  };

  Kind kind = Kind::abs;
  float alpha = 0;  // the slope of leaky_relu

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const { return true; }
};

std::string_view to_string(Unary::Kind kind);

/// Limits to real bounds, which may be infinite. If quantized, it rescales as TFLM's RELU does, then limits.
struct Clamp {
  static constexpr std::string_view kName = "clamp";
  static constexpr Traits kTraits{.reach = Reach::element};

  float low = 0;
  float high = std::numeric_limits<float>::infinity();

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const { return true; }
};

/// (x int8, table [256]) -> table[x + 128], with the table's element type. The table is a constant.
struct Lookup {
  static constexpr std::string_view kName = "lookup";
  static constexpr Traits kTraits{.reach = Reach::element};

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
