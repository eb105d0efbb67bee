// The operators that firn converts. Each file of this folder has a table at its end.
#pragma once

#include <span>

#include "import/pytorch/call.h"

namespace firn::pytorch {

/// Whether the results have the first argument's memory.
enum class Sharing : uint8_t {
  none,
  same,  // the result is that tensor
  view,
  same_if_possible,
  view_if_possible,
};

enum class Complexes : uint8_t {
  refused,
  by_parts,  // the converter runs on the real and then on the imaginary part of the first argument
  whole,     // it reads Call::parts(), and gives a complex result as two values
};

struct OperatorKind {
  std::string_view names;  // separated by spaces; each stands for all its overloads, also in place
  /// May leave out results at the end, and need not give them their types.
  Values (*convert)(Call&);
  Sharing sharing = Sharing::none;
  Complexes complex = Complexes::refused;
};

/// Null if there is none.
const OperatorKind* find_operator(const Operation& operation);
/// Whether it only checks what tracing assumed.
bool is_assertion(const Operation& operation);

std::span<const OperatorKind> activation_operators();
std::span<const OperatorKind> arithmetic_operators();
std::span<const OperatorKind> convolution_operators();
std::span<const OperatorKind> creation_operators();
std::span<const OperatorKind> indexing_operators();
std::span<const OperatorKind> matrix_operators();
std::span<const OperatorKind> movement_operators();
std::span<const OperatorKind> normalization_operators();
std::span<const OperatorKind> pooling_operators();
std::span<const OperatorKind> quantization_operators();
std::span<const OperatorKind> recurrent_operators();
std::span<const OperatorKind> reduction_operators();
std::span<const OperatorKind> sampling_operators();
std::span<const OperatorKind> spectrum_operators();
std::span<const OperatorKind> view_operators();

using BinaryKind = ops::Binary::Kind;
using ReduceKind = ops::Reduce::Kind;
using UnaryKind = ops::Unary::Kind;

// For an operator that takes Complexes::whole.

bool has_complex_operand(Call& call);
/// Addition, subtraction, multiplication, division or a square, where there is such an operand.
Values complex_arithmetic(Call& call, BinaryKind kind);

}  // namespace firn::pytorch
