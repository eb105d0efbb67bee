// The activations and other functions of one float element that are made of several operators.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// Each keeps its relative precision near 0, in every writer. In an int8 model it becomes a table.
struct Function {
  static constexpr std::string_view kName = "function";
  static constexpr Traits kTraits{Grid::none, Reach::element};

  enum class Kind : uint8_t {
    log1p,
    expm1,
    sinh,
    cosh,
    asinh,
    acosh,
    atanh,
    erfc,
    softsign,
    mish,
    selu,  // scale * (x > 0 ? x : alpha * expm1(x))
    celu,  // x > 0 ? x : alpha * expm1(x / alpha)
  };

  Kind kind = Kind::log1p;
  float alpha = 1.6732632F;
  float scale = 1.050701F;

  [[nodiscard]] std::string attributes() const;
  Value expand(Builder& b, const Values& inputs) const;
};

Value function(Builder& b, Function::Kind kind, Value x);
Value elu(Builder& b, Value x, float alpha);
Value leaky_relu(Builder& b, Value x, float slope);
/// x * sigmoid(alpha * x). Its parts have int16 forms, so it is no Function.
Value swish(Builder& b, Value x, float alpha = 1);
/// x where it is over the threshold, else 0.
Value thresholded_relu(Builder& b, Value x, float threshold);

/// The sum of coefficients[k] * u^k.
Value polynomial(Builder& b, Value u, std::span<const double> coefficients);

}  // namespace firn::ops
