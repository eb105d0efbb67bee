// A .tflite file as plain data, and the functions that read and write it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"
#include "support/diagnostics.h"

namespace firn::tflite {

using firn::to_string;

enum class Builtin : int32_t {  // NOLINT(performance-enum-size): a file may hold any int32
#define FIRN_BUILTIN(name, number) name = (number),
#include "formats/tflite/builtins.inc"
#undef FIRN_BUILTIN
};

/// "CONV_2D", or "BUILTIN_173" for one that firn has no name for.
std::string to_string(Builtin code);
/// The names of all the builtin operators that firn knows of.
std::vector<std::string> builtin_names();

enum class TensorType : uint8_t {
  float32,
  float16,
  int32,
  uint8,
  int64,
  string,
  boolean,
  int16,
  complex64,
  int8,
  float64,
  complex128,
  uint64,
  resource,
  variant,
  uint32,
  uint16,
  int4,
  bfloat16,
};

std::string to_string(TensorType type);
TensorType tensor_type(DType dtype);
/// The IR's type with the same bytes, if there is one.
std::optional<DType> dtype_of(TensorType type);

/// One axis of a sparse tensor, or of its blocks.
struct SparseLevel {
  bool is_compressed = false;
  int32_t size = 0;               // unless compressed
  std::vector<int32_t> segments;  // for each entry of the level above, where its indices start; then their end
  std::vector<int32_t> indices;
};

struct Sparsity {
  std::vector<int32_t> order;       // of the axes in storage; those of a block come after the tensor's own
  std::vector<int32_t> block_axes;  // the tensor's axis for each axis of a block
  std::vector<SparseLevel> levels;  // in that order
};

struct TensorInfo {
  std::string name;
  TensorType type = TensorType::float32;
  Shape shape;
  Quant quant;        // as many zero points as scales, but otherwise unchecked
  size_t buffer = 0;  // a tensor whose buffer is not empty is a constant
  bool is_variable = false;
  Shape open_shape;                  // -1 where a size may change; empty if none may
  std::optional<Sparsity> sparsity;  // read, but never written
  bool is_blockwise = false;         // it has a scale for each block of values
  bool is_external = false;          // its bytes stand after the FlatBuffer

  [[nodiscard]] int64_t rank() const { return static_cast<int64_t>(shape.size()); }
};

inline constexpr int32_t kSamePadding = 0;
inline constexpr int32_t kValidPadding = 1;

/// The values of Options::activation.
inline constexpr int32_t kNoActivation = 0;
inline constexpr int32_t kRelu = 1;
inline constexpr int32_t kRelu1 = 2;
inline constexpr int32_t kRelu6 = 3;
inline constexpr int32_t kTanh = 4;

/// The options of all builtin operators; options.cpp says which operator has which. The defaults are the format's.
struct Options {
  int32_t activation = kNoActivation;
  // Windows.
  int32_t padding = kSamePadding;
  int32_t stride_x = 0;
  int32_t stride_y = 0;
  int32_t dilation_x = 1;
  int32_t dilation_y = 1;
  int32_t size_x = 0;
  int32_t size_y = 0;
  int32_t depth_multiplier = 0;
  int32_t bias_type = 0;  // a TensorType: what a 16-bit layer without a bias sums in
  // Axes and counts.
  int32_t axis = 0;
  int32_t parts = 0;
  int32_t block_size = 0;
  int32_t filters_per_unit = 0;  // SVDF's rank
  int32_t radius = 0;
  int32_t bits = 0;
  int32_t batch_axes = 0;
  int32_t keep_axes = 0;
  std::vector<int32_t> shape;
  std::vector<int32_t> axes;
  // STRIDED_SLICE.
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_mask = 0;
  int32_t end_is_offset = 0;
  // Flags.
  int32_t align_corners = 0;
  int32_t half_pixel = 0;
  int32_t transpose_a = 0;
  int32_t transpose_b = 0;
  int32_t exclusive = 0;
  int32_t reverse = 0;
  int32_t symmetric = 0;
  int32_t approximate = 0;
  int32_t narrow_range = 0;
  int32_t shuffled_weights = 0;
  int32_t power_of_two_scales = 1;
  int32_t time_major = 0;
  int32_t diagonal_weights = 0;
  int32_t result_type = 0;  // a TensorType
  // Numbers.
  float alpha = 0;
  float beta = 0;
  float bias = 0;
  float low = 0;
  float high = 0;
  float cell_clip = 0;
  float projection_clip = 0;
  // Control flow and variables.
  int32_t subgraph = 0;         // CALL_ONCE's; IF's first branch; WHILE's condition
  int32_t second_subgraph = 0;  // IF's other branch; WHILE's body
  std::string container;
  std::string variable;

  bool operator==(const Options&) const = default;
};

/// The index of an optional input that is left out.
inline constexpr int32_t kNoTensor = -1;

struct Operator {
  Builtin code = Builtin::CUSTOM;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  Options options;
  std::string custom_name;
  std::optional<std::string> custom_options;  // by convention a FlexBuffer map
  int32_t version = 1;
  std::vector<int32_t> intermediates;
  Origin origin;  // not stored in the file

  /// The builtin's name, or the custom one.
  [[nodiscard]] std::string kind() const { return code == Builtin::CUSTOM ? custom_name : to_string(code); }
  [[nodiscard]] bool has_input(size_t i) const { return i < inputs.size() && inputs[i] != kNoTensor; }
};

struct Subgraph {
  std::string name;
  std::vector<TensorInfo> tensors;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Operator> operators;
};

struct Model {
  std::vector<Subgraph> subgraphs;              // the first one runs
  std::vector<std::string> buffers = {""};      // the first is empty
  std::map<std::string, std::string> metadata;  // by name

  [[nodiscard]] std::string_view data(const TensorInfo& tensor) const { return buffers.at(tensor.buffer); }
  [[nodiscard]] bool is_constant(const TensorInfo& tensor) const { return !data(tensor).empty(); }
};

/// Whether `bytes` start like a .tflite file.
bool has_identifier(std::string_view bytes);

/// Verifies the FlatBuffer, and that each index of a tensor, buffer or subgraph is in range. Throws a Diagnostic.
Model read_model(std::string_view bytes);

/// The file's bytes, with each buffer aligned to 16.
std::string write_model(const Model& model);

}  // namespace firn::tflite
