// The arithmetic of one element, as a C expression.
#pragma once

#include "codegen/kernel.h"
#include "codegen/portable/generic/term.h"

namespace firn::codegen {

/// The header in this folder that a formula needs.
enum class Helpers : uint8_t { floats, fast_floats, integers, fixed_point };

struct Formula {
  std::string text;
  Helpers helpers = Helpers::integers;
  int64_t cycles = 2;         // on a core with an FPU
  int64_t library_bytes = 0;  // of the functions that it calls
  int64_t library_stack = 0;
  std::optional<std::pair<int64_t, int64_t>> bounds;  // if the text is an int32_t within them
  bool reads_sigmoids = false;                        // a variable of that name, which points to sigmoid_array()

  static Formula of(const Term& term);

  [[nodiscard]] int64_t cycles_on(const Context& context) const;
  [[nodiscard]] int64_t code_bytes() const { return library_bytes + 4 * std::min<int64_t>(cycles, 30); }
  /// With that of the routines that stand in for an FPU or for wide arithmetic.
  [[nodiscard]] int64_t stack_bytes() const { return library_stack + 48; }
  /// Adds what the text refers to, and returns the text.
  const std::string& in(Module& module) const;
};

/// For an elementwise node, from variables that hold its inputs: floats, or else int32_t. A Lookup's second one points
/// to its table. Nothing for other nodes, nor where only a table serves.
std::optional<Formula> element_formula(const Node& node, std::span<const Term> operands, const Context& context);
// Its parts, by the type of the first input.
std::optional<Formula> float_formula(const Node& node, std::span<const Term> operands, const Context& context);
std::optional<Formula> quantized_formula(const Node& node, std::span<const Term> operands);

/// Whether an integer is divided by what may be 0, for which the formula is undefined.
bool may_divide_by_zero(const Node& node);
/// Adds the table of int16 sigmoid and tanh, and returns its name.
std::string sigmoid_array(Module& module);
/// For the report: "add" or "tanh", where the operator's name would not tell one layer from another.
std::string function_name(const Op& op);

// Pieces of formulas. Each takes any expression, and gives one that may be used as an operand.

std::string rescaled_text(const std::string& value, ops::Multiplier m);
/// The mantissa and the shift that firn_rescale_long takes.
std::pair<int32_t, int32_t> long_multiplier(ops::Multiplier m);
/// A centred value as a stored one of `type`.
std::string stored_text(const std::string& value, const Type& type);
std::string limited_float_text(const std::string& value, std::pair<float, float> bounds);
/// `name` is a variable.
std::string centred_text(std::string_view name, const Type& type);
/// To and from the real value; the scale and the zero point are C expressions.
Formula quantize_formula(std::string_view name, DType to, const std::string& scale, const std::string& zero_point);
Formula dequantize_formula(std::string_view name, DType from, const std::string& scale, const std::string& zero_point);
/// "==" or "&&", say.
std::string_view predicate_operator(const Op& op);

/// Whether the node has an int64 input or result. No kernel takes those, except as a layer's bias.
bool touches_int64(const Node& node);

}  // namespace firn::codegen
