// The arithmetic of one element, as a C expression that a generic kernel takes as a macro.
#pragma once

#include "codegen/kernel.h"
#include "ops/binary.h"
#include "ops/fixed_point.h"

namespace firn::codegen {

/// The header in kernels/portable/generic that a formula needs.
enum class Helpers : uint8_t { floats, integers, fixed_point };

struct Formula {
  std::string text;
  Helpers helpers = Helpers::integers;
  int64_t cycles = 2;         // on a core with an FPU
  int64_t library_bytes = 0;  // of the functions that it calls
  int64_t library_stack = 0;

  [[nodiscard]] int64_t cycles_on(const Context& context) const;
  /// A guess from the length of the text, most of which names inlined helpers.
  [[nodiscard]] int64_t code_bytes() const { return library_bytes + std::ssize(text); }
  /// With that of the routines that stand in for an FPU or for wide arithmetic.
  [[nodiscard]] int64_t stack_bytes() const { return library_stack + 48; }
  /// Adds what the text refers to, and returns the text.
  const std::string& in(Module& module) const;
};

/// For Unary, Clamp, Cast and Convert, in terms of `x`; nothing where a table serves instead.
std::optional<Formula> unary_formula(const Node& node);
/// In terms of `a` and `b`.
Formula binary_formula(const ops::Binary& op, const Type& a, const Type& b, const Type& result);

// Pieces of formulas. Each takes any expression, and gives one that may be used as an operand.

std::string rescaled_text(const std::string& value, ops::Multiplier m);
/// The mantissa and the shift that firn_rescale_long takes.
std::pair<int32_t, int32_t> long_multiplier(ops::Multiplier m);
/// A centred value as a stored one of `type`, within the stored `bounds`.
std::string stored_text(const std::string& value, const Type& type, std::pair<int32_t, int32_t> bounds);
std::string stored_text(const std::string& value, const Type& type);
std::string limited_float_text(const std::string& value, std::pair<float, float> bounds);
/// `name` is a variable.
std::string centred_text(std::string_view name, const Type& type);
/// To and from the real value; the scale and the zero point are C expressions.
Formula quantize_formula(std::string_view name, DType to, const std::string& scale, const std::string& zero_point);
Formula dequantize_formula(std::string_view name, DType from, const std::string& scale, const std::string& zero_point);

/// Whether the node has an int64 input or result. No kernel takes those, except as a layer's bias.
bool touches_int64(const Node& node);

}  // namespace firn::codegen
