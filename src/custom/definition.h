// A custom operator as its TOML file defines it. docs/custom-operators.md describes the format.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/type.h"
#include "support/file.h"

namespace firn::custom {

using firn::to_string;

enum class AttributeType : uint8_t { integer, real, flag, text, integers, reals };

/// As a definition spells it: "int", "floats".
std::string_view to_string(AttributeType type);

struct AttributeValue {
  AttributeType type = AttributeType::integer;
  std::vector<double> numbers;  // one, unless it is a list or text
  std::string text;

  [[nodiscard]] bool is_list() const { return type == AttributeType::integers || type == AttributeType::reals; }
  [[nodiscard]] bool is_real() const { return type == AttributeType::real || type == AttributeType::reals; }
  bool operator==(const AttributeValue&) const = default;
};

struct AttributeSpec {
  std::string name;
  AttributeType type = AttributeType::integer;
  std::optional<AttributeValue> fallback;
  std::optional<double> least;
  std::optional<double> greatest;

  /// `given` as this attribute's type. Throws if it is of another kind, or out of range.
  [[nodiscard]] AttributeValue accept(AttributeValue given) const;
};

/// Either that of an input, or an expression for each axis.
struct ShapeRule {
  std::optional<size_t> same_as;
  std::vector<std::string> sizes;
};

/// Either that of an input, or a fixed one, or else from calibration.
struct QuantRule {
  std::optional<size_t> same_as;
  Quant fixed;

  [[nodiscard]] bool is_calibrated() const { return !same_as && fixed.empty(); }
};

struct TensorSpec {
  std::string name;
  std::optional<DType> dtype;  // empty for "T", which selects the kernel
  std::optional<int64_t> rank;
  bool channels_last = false;
  std::optional<ShapeRule> shape;  // every output has one; of an input, it is a requirement
  QuantRule quant;                 // of an output of type T
};

struct KernelSpec {
  DType dtype = DType::f32;
  std::string function;
};

/// The C file of a definition.
struct KernelSource {
  Path path;
  std::string text;             // without its #include of firn_op.h, and followed by an #undef of each macro
  std::set<std::string> names;  // what it defines at file scope
};

class HostLibrary;

struct Definition {
  Path file;
  std::string name;
  int64_t version = 1;
  std::string onnx_domain;  // empty for any
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<AttributeSpec> attributes;
  std::vector<KernelSpec> kernels;
  KernelSource source;
  std::shared_ptr<HostLibrary> host;

  /// The one for T = `dtype`, or null.
  [[nodiscard]] const KernelSpec* kernel_for(DType dtype) const;
  /// The first input of type T; there always is one.
  [[nodiscard]] size_t selecting_input() const;
};

/// Reads and checks a definition and its C file. Compiles nothing.
Definition read_definition(const Path& file);

}  // namespace firn::custom
