// An exported program as one list of operations: the blocks of no_grad(), autocast() and cond() are laid out in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/type.h"
#include "support/diagnostics.h"

namespace firn::pytorch {

/// By their numbers in the file.
enum class ScalarType : uint8_t {
  unknown,
  u8,
  i8,
  i16,
  i32,
  i64,
  f16,
  f32,
  f64,
  complex32,
  complex64,
  complex128,
  boolean,
  bfloat16,
};

/// Floats of any width are float32, and so are the parts of a complex number. Throws for a type that firn lacks.
DType dtype_of(ScalarType type);

struct Argument {
  /// A size that is computed from others is a `tensor` too, of no axes.
  enum class Kind : uint8_t { none, flag, integer, real, text, tensor, list, other };

  Kind kind = Kind::none;
  std::string parameter;
  double number = 0;
  std::string text;  // or the name of a tensor
  std::vector<Argument> items;

  [[nodiscard]] bool is_none() const { return kind == Kind::none; }
  [[nodiscard]] bool is_tensor() const { return kind == Kind::tensor; }
  /// The tensors that it is or holds.
  [[nodiscard]] std::vector<std::string> tensor_names() const;
};

struct Operation {
  std::string name;                  // "add" for aten.add_.Tensor; with its library if that is not aten
  bool in_place = false;             // the result replaces the first argument
  bool copies = false;               // as view_copy does, where view would share its memory
  std::vector<Argument> arguments;   // without those that have their default
  std::vector<std::string> results;  // "" for one that is no tensor
  Origin origin;

  /// The name of the first argument, or "" if that is no tensor.
  [[nodiscard]] std::string subject() const;
};

/// What PyTorch knew of a tensor.
struct TensorFacts {
  ScalarType type = ScalarType::unknown;
  Shape shape;                       // with kUnknownSize for a symbolic size
  std::vector<std::string> symbols;  // for each axis, the name of its size if that is a plain symbol
  bool is_contiguous = true;
  int64_t offset = 0;  // in its memory

  [[nodiscard]] bool is_complex() const { return type >= ScalarType::complex32 && type <= ScalarType::complex128; }
};

/// A parameter, buffer or constant.
struct StoredTensor {
  std::string name;
  std::string key;   // in the module's state
  std::string next;  // the tensor that a program without in-place operations leaves in the buffer
};

struct SizeRange {
  int64_t least = 0;
  int64_t most = INT64_MAX;
};

struct Program {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<StoredTensor> stored;
  std::vector<Operation> operations;
  std::map<std::string, TensorFacts> tensors;
  std::map<std::string, SizeRange> ranges;  // by symbol

  [[nodiscard]] const TensorFacts& facts(const std::string& name) const;
};

/// Where a stored tensor's numbers are.
struct Storage {
  std::string file;
  bool is_pickled = false;
  ScalarType type = ScalarType::unknown;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

Program parse_program(std::string_view json);
/// By StoredTensor::key.
std::map<std::string, Storage> parse_storages(std::string_view json);

Diagnostic damaged_program(std::string_view detail);

}  // namespace firn::pytorch
