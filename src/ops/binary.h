// Elementwise functions of several tensors, which broadcast as in NumPy and have one dtype.
#pragma once

#include "ir/op.h"
#include "ops/activation.h"

namespace firn::ops {

/// Quantized max and min need one scale and zero point throughout; other arithmetic rescales.
struct Binary {
  static constexpr std::string_view kName = "binary";

  enum class Kind : uint8_t {
    add,
    sub,
    mul,
    div,  // plain integers truncate
    floor_div,
    floor_mod,
    pow,
    atan2,
    max,
    min,
    squared_difference,
    prelu,  // a >= 0 ? a : a * b
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,
  };

  Kind kind = Kind::add;
  Activation activation = Activation::none;  // for add, sub, mul and div

  /// Whether the result is boolean.
  [[nodiscard]] bool is_predicate() const { return kind >= Kind::equal; }

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] auto parts() const { return std::tuple(kind <= Kind::div ? &Binary::activation : nullptr); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const;
};

std::string_view to_string(Binary::Kind kind);

/// (condition, a, b) -> condition ? a : b.
struct Select {
  static constexpr std::string_view kName = "select";
  static constexpr Traits kTraits{Grid::picked, Reach::broadcast};

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

}  // namespace firn::ops
