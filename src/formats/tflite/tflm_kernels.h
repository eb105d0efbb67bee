// What stock TensorFlow Lite Micro (TFLM) has kernels for, and what a model needs of them.
#pragma once

#include <array>
#include <span>

#include "formats/tflite/model.h"

namespace firn::tflite {

/// A set of TensorTypes.
using TypeSet = uint32_t;
constexpr TypeSet type_bit(TensorType type) {
  return static_cast<int>(type) < 32 ? TypeSet{1} << static_cast<int>(type) : 0;
}

/// TFLM's limit on the rank of any tensor.
inline constexpr int64_t kMaxRank = 6;
inline constexpr size_t kMaxConcatInputs = 10;
inline constexpr size_t kMaxMeanAxes = 4;

/// The metadata that holds an offline memory plan: a version, two counts, and then an offset for each tensor.
inline constexpr std::string_view kPlanMetadata = "OfflineMemoryAllocation";
inline constexpr size_t kPlanHeaderWords = 3;

/// The types that an operand may have, for each type of the kernel's data. An empty set stands for the data's type.
struct TypeRule {
  TypeSet on_float = 0;
  TypeSet on_int8 = 0;
  TypeSet on_int16 = 0;
  TypeSet on_int32 = 0;
  TypeSet on_others = 0;

  bool operator==(const TypeRule&) const = default;
};

/// What a kernel needs of one input or result.
struct OperandRule {
  enum Flag : uint8_t { kIsData = 1, kConstant = 2, kOptional = 4, kRepeated = 8, kVariable = 16 };

  std::string_view name;  // empty after the last operand
  TypeRule types;
  int8_t least_rank = 0;
  int8_t most_rank = kMaxRank;
  uint8_t flags = 0;

  [[nodiscard]] constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] constexpr OperandRule with(Flag flag) const {
    return {name, types, least_rank, most_rank, static_cast<uint8_t>(flags | flag)};
  }
  [[nodiscard]] constexpr OperandRule ranks(int8_t least, int8_t most) const {
    return {name, types, least, most, flags};
  }
  [[nodiscard]] constexpr OperandRule rank(int8_t only) const { return ranks(only, only); }
};

using InputRules = std::array<OperandRule, 6>;
using ResultRules = std::array<OperandRule, 2>;

/// What a kernel needs beyond the types, ranks and constancy of its operands. tflm_demands.cpp checks each.
enum class Demand : uint8_t {
  none,
  // Of quantization.
  scales,            // 8-bit and 16-bit operands have them
  symmetric_int16,   // zero points of 0
  unscaled_int32,    // no scale on int32
  one_scale,         // for the whole tensor
  one_grid,          // it copies integers, so operands and results must mean the same by them
  exactly_one_grid,  // and it checks that
  nearly_one_grid,   // and it checks that, within 1e-6
  fixed_result,      // it gives a grid of its own
  small_scales,      // under 1
  scaled_down,       // its last multiplier is under 1
  six_in_range,
  zero_is_zero,  // it pads with a stored 0
  // Of weights.
  symmetric_weights,
  dense_layout,
  depth_multiplier,
  plain_lstm,
  svdf_scales,
  // Of options and operands' values.
  no_activation,
  no_int32_activation,
  ten_inputs,
  equal_shapes,
  counted_parts,
  plain_bounds,
  declared_size,
  four_axes,
  adjacent_axes,
  axes_from_zero,
  five_coordinates,
  one_alignment,
  matching_subgraphs,
};

struct BuiltinKernel {
  Builtin code;
  std::string_view method;  // of MicroMutableOpResolver: "AddConv2D"
  InputRules inputs;
  ResultRules results;
  std::array<Demand, 4> demands = {};
  int64_t older_rank = kMaxRank;  // the most that earlier versions of the kernel take

  /// The position of the input whose type selects the arithmetic.
  [[nodiscard]] size_t data_input() const;
  [[nodiscard]] bool takes(TensorType type) const;
  /// The most axes that firn gives it.
  [[nodiscard]] int64_t max_rank() const;
};

/// An operator that TFLM ships under a custom name. One that lists no inputs is not judged.
struct CustomKernel {
  std::string_view name;
  std::string_view method;
  InputRules inputs = {};
  ResultRules results = {};
};

std::span<const BuiltinKernel> builtin_kernels();
std::span<const CustomKernel> custom_kernels();
/// Null if TFLM has none.
const BuiltinKernel* find_kernel(Builtin code);
const CustomKernel* find_custom_kernel(std::string_view name);

/// One entry that a model needs in its resolver.
struct NeededOperator {
  Builtin code = Builtin::CUSTOM;
  std::string name;         // the builtin's, or the custom one
  std::string_view method;  // empty for the user's own operators and for builtins that TFLM lacks
  Origin first_use;
};

/// Those of all subgraphs, each once, sorted by name.
std::vector<NeededOperator> needed_operators(const Model& model);

/// What would fail on TFLM, or give wrong numbers there, as errors. The user's own operators are not judged.
std::vector<Diagnostic> tflm_problems(const Model& model);

}  // namespace firn::tflite
