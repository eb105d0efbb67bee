// What stock TensorFlow Lite Micro (TFLM) has kernels for, and what a model needs of them.
#pragma once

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

struct BuiltinKernel {
  Builtin code;
  std::string_view method;  // of MicroMutableOpResolver: "AddConv2D"
  TypeSet types;            // of its data input
  int64_t max_rank = kMaxRank;
  size_t data_input = 0;

  [[nodiscard]] bool takes(TensorType type) const { return (types & type_bit(type)) != 0; }
};

/// An operator that TFLM ships under a custom name.
struct CustomKernel {
  std::string_view name;
  std::string_view method;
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

/// What would fail on TFLM, or give wrong numbers there, as errors. Custom operators are not judged.
std::vector<Diagnostic> tflm_problems(const Model& model);

}  // namespace firn::tflite
