// The importer's table. To add an operator, add a row to its family's file in operators/.
#pragma once

#include <span>
#include <string_view>
#include <type_traits>

#include "import/onnx/site.h"

namespace firn::onnx_import {

/// A function from a Site to the node's results: a Value, or Items.
class Handler {
 public:
  template <typename Function>
  constexpr Handler(Function function) {
    if constexpr (std::is_convertible_v<Function, Value (*)(Site&)>) {
      one_ = function;
    } else {
      many_ = function;
    }
  }

  Items operator()(Site& site) const { return one_ != nullptr ? Items{{one_(site)}} : many_(site); }

 private:
  Value (*one_)(Site&) = nullptr;
  Items (*many_)(Site&) = nullptr;
};

/// One operator, in all its versions. Its inputs and attributes are lists of words
///
///     name:kind[marks][@first-last]     such as     min:N?@11-    kernel_shape:ints!    axes:ints@-12
///
/// The marks are ? for an optional input, * for any number of inputs, and ! for a required attribute. A node is refused
/// if it has an attribute or an optional input that its import did not read, unless ~ marks that as harmless: it
/// serves training or a type that firn lacks, or is read wherever it counts. After @ stand the opsets that have it.
/// An attribute's kind is int, float, string, their plurals, tensor, sparse or graph.
/// An input's kind is a letter:
///
///     F  float                     B  bool                      S  a sequence
///     N  a number                  I  int32 or int64            A  anything, left as it is
///     T  any element type          R  float, of any width       U  any element type
///     M  as T, for data that the operator only moves or selects, so that it stays quantized
///
/// A node's F, N, T and M inputs must have one type. Quantized data comes as plain integers unless it is M or A.
struct OperatorRow {
  std::string_view name;
  int64_t since = 1;  // the first opset that has it
  std::string_view inputs;
  std::string_view attributes;
  Handler import;
  std::string_view limits = {};  // for the manual
  int64_t most_outputs = 1;
};
using OperatorRows = std::span<const OperatorRow>;

inline constexpr int64_t kAnyNumber = 1 << 20;
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";
inline constexpr std::string_view kClassicalDomain = "ai.onnx.ml";
inline constexpr std::string_view kChannelsLastDomain = "qonnx.custom_op.channels_last";

OperatorRows attention_operators();
OperatorRows constant_operators();
OperatorRows control_operators();
OperatorRows convolution_operators();
OperatorRows detection_operators();
OperatorRows elementwise_operators();
OperatorRows indexing_operators();
OperatorRows matrix_operators();
OperatorRows movement_operators();
OperatorRows normalization_operators();
OperatorRows pooling_operators();
OperatorRows quantized_operators();
OperatorRows recurrent_operators();
OperatorRows reduction_operators();
OperatorRows resize_operators();
OperatorRows sequence_operators();
OperatorRows signal_operators();
OperatorRows microsoft_operators();
OperatorRows qonnx_operators();
OperatorRows channels_last_operators();
OperatorRows machine_operators();
OperatorRows preprocessing_operators();
OperatorRows tree_operators();

/// Null if there is no such row.
const OperatorRow* find_operator(std::string_view domain, std::string_view name);

/// The error for an operator without a row. It tells what is not ONNX from what firn lacks.
Diagnostic missing_operator(const std::string& domain, const std::string& name);

}  // namespace firn::onnx_import
