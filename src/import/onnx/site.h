// What an operator's import function sees: one node, with its inputs in the IR and its attributes checked.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ops/build.h"

namespace firn::onnx {
class AttributeProto;
class NodeProto;
}  // namespace firn::onnx

namespace firn::onnx_import {

class Importer;
class Scope;

/// What an ONNX name stands for: a tensor or a sequence of them. It is neither after an error.
struct Item {
  Value value;
  /// ONNX's own element type, such as float16, which the IR may hold in a wider one. 0 in a result means that of
  /// the inputs.
  int32_t data_type = 0;
  std::optional<Values> sequence;

  [[nodiscard]] bool is_known() const { return value || sequence; }
};
using Items = std::vector<Item>;
using Ints = std::vector<int64_t>;

Items items_of(const Values& values);
Item sequence_item(Values tensors, int32_t data_type);

/// The error for a node that breaks ONNX's rules.
template <typename... Args>
Diagnostic invalid(fmt::format_string<Args...> format, Args&&... args) {
  return error("bad-node", format, std::forward<Args>(args)...).help("this is not valid ONNX; export the model again");
}

/// The error for a valid node that firn cannot compile; `what` is a phrase such as "3-D transposed convolution".
Diagnostic unsupported(std::string_view what, std::string advice);

struct Site {
  Builder& b;
  const onnx::NodeProto& node;
  int64_t opset = 0;  // of the node's domain
  Items items;        // the inputs; one that is left out is not known
  Importer& importer;
  Scope& scope;
  /// The value that a stored 0 stands for. It is not 0 where an operator moves quantized data as real numbers.
  float stored_zero = 0;
  /// What the accessors below were asked for.
  mutable std::set<std::string, std::less<>> asked_attributes = {};
  mutable std::set<size_t> asked_inputs = {};

  // Inputs.

  [[nodiscard]] bool has(size_t index) const;
  /// No value if the input is left out.
  [[nodiscard]] Value operator[](size_t index) const;
  [[nodiscard]] Values inputs() const;
  /// The input, which must have rank `least` to `most`.
  [[nodiscard]] Value ranked(size_t index, int64_t least, int64_t most) const;
  /// The data of an input that must be known at compile time; `what` names it in the error.
  [[nodiscard]] const Tensor& constant(size_t index, std::string_view what) const;
  /// The same for an input that must hold one number.
  [[nodiscard]] int64_t constant_int(size_t index, std::string_view what) const;
  [[nodiscard]] float constant_float(size_t index, std::string_view what) const;
  /// For a list that was an attribute in older opsets, and is input `index` now.
  [[nodiscard]] std::optional<Ints> list(size_t index, std::string_view name) const;

  // Attributes.

  /// An empty one if the node lacks it.
  [[nodiscard]] const onnx::AttributeProto& attribute(std::string_view name) const;
  [[nodiscard]] bool has_attribute(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t fallback = 0) const;
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  [[nodiscard]] float real(std::string_view name, float fallback) const;
  [[nodiscard]] std::optional<float> optional_real(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  /// One of `choices`, the first by default.
  [[nodiscard]] std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] Ints integers(std::string_view name, Ints fallback = {}) const;
  [[nodiscard]] std::vector<float> reals(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] Item tensor(std::string_view name) const;
  /// The attribute "axis" of the first input, made positive.
  [[nodiscard]] int64_t axis(int64_t fallback) const;

  // Outputs.

  [[nodiscard]] size_t output_count() const;
  /// Whether anything reads that output.
  [[nodiscard]] bool wants(size_t index) const;
};

/// The IR's type for one of ONNX's `data_type` numbers. For strings, see Importer::strings().
DType dtype_for(int64_t data_type);
/// `axes` made positive. Throws if one is out of range or repeated.
Axes checked_axes(const Ints& axes, int64_t rank);
/// first, first + 1, ..., end - 1.
Ints counting(int64_t first, int64_t end);
/// The product of the sizes from axis `first` up to `end`.
int64_t size_between(const Shape& shape, int64_t first, int64_t end);
/// The vector `x`, shaped to broadcast along `axis` of a tensor of rank `rank`.
Value along_axis(Builder& b, Value x, int64_t axis, int64_t rank);

}  // namespace firn::onnx_import
