// The sizes are those of tflite-micro 90b983c and CMSIS-NN 99f736a, compiled for Cortex-M.
#include "emit/tflm/memory/kernel_memory.h"

#include <algorithm>

#include "custom/tflm_adapter.h"
#include "emit/tflm/detection.h"
#include "formats/tflite/tflm_kernels.h"
#include "plan/allocator.h"

namespace firn::tflm {
namespace {

struct StructSizes {
  tflite::Builtin code;
  int64_t options = 0;
  int64_t state = 0;
  int64_t cmsis_state = 0;  // if it differs
};

StructSizes struct_sizes(tflite::Builtin code) {
  using enum tflite::Builtin;
  static constexpr StructSizes kSizes[] = {
      {ABS, 0, 24},
      {ADD, 2, 60},
      {ARG_MAX, 1},
      {ARG_MIN, 1},
      {AVERAGE_POOL_2D, 40, 32, 36},
      {BATCH_MATMUL, 3, 16, 36},
      {CALL_ONCE, 4, 8},
      {CONCATENATION, 8, 24},
      {CONV_2D, 28, 56, 60},
      {CUMSUM, 2, 36},
      {DEPTHWISE_CONV_2D, 28, 56, 60},
      {DEQUANTIZE, 0, 32},
      {DIV, 1, 28},
      {ELU, 0, 256},
      {EQUAL, 0, 32},
      {FULLY_CONNECTED, 5, 48, 72},
      {GATHER, 8},
      {GREATER, 0, 32},
      {GREATER_EQUAL, 0, 32},
      {HARD_SWISH, 0, 20},
      {L2_NORMALIZATION, 1, 4},
      {LEAKY_RELU, 4, 24},
      {LESS, 0, 32},
      {LESS_EQUAL, 0, 32},
      {LOG_SOFTMAX, 0, 28},
      {LOGISTIC, 0, 16},
      {MAX_POOL_2D, 40, 32, 36},
      {MEAN, 1, 44},
      {MIRROR_PAD, 1, 20},
      {MUL, 1, 36},
      {NOT_EQUAL, 0, 32},
      {PAD, 0, 56},
      {PADV2, 0, 56},
      {PRELU, 0, 28},
      {QUANTIZE, 0, 32},
      {REDUCE_MAX, 1, 44},
      {REDUCE_MIN, 1, 44},
      {RELU, 0, 28},
      {RELU6, 0, 8},
      {RESHAPE, 36},
      {RESIZE_BILINEAR, 2},
      {RESIZE_NEAREST_NEIGHBOR, 2},
      {RSQRT, 0, 24},
      {SELECT_V2, 0, 1},
      {SOFTMAX, 4, 56, 64},
      {SQUARED_DIFFERENCE, 0, 108},
      {STRIDED_SLICE, 24, 84},
      {SUB, 2, 52},
      {SUM, 1, 44},
      {SVDF, 8, 36, 44},
      {TANH, 0, 16},
      {TRANSPOSE_CONV, 16, 72, 76},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, 16, 688, 908},
      {VAR_HANDLE, 8, 4},
      {WHILE, 8, 8},
  };
  const auto* found = std::ranges::find(kSizes, code, &StructSizes::code);
  return found != std::end(kSizes) ? *found : StructSizes{code};
}

class MemoryModel {
 public:
  MemoryModel(const tflite::Subgraph& graph, const tflite::Operator& op, KernelSet kernels)
      : graph_(graph), op_(op), kernels_(kernels) {}

  KernelMemory measure() {
    const StructSizes sizes = struct_sizes(op_.code);
    memory_ = {sizes.options, std::max(sizes.state, uses_cmsis() ? sizes.cmsis_state : 0)};
    add_buffers();
    // The reference kernels unpack all the weights at every call.
    if (has_int4_weights() && !uses_cmsis()) memory_.scratch.push_back(element_count(in(1).shape));
    std::erase(memory_.scratch, 0);
    return memory_;
  }

 private:
  [[nodiscard]] const tflite::TensorInfo& in(size_t i) const { return graph_.tensors[op_.inputs[i]]; }
  [[nodiscard]] const Shape& result() const { return graph_.tensors[op_.outputs[0]].shape; }
  [[nodiscard]] bool uses_cmsis() const { return kernels_ != KernelSet::reference; }
  [[nodiscard]] bool has_helium() const { return kernels_ == KernelSet::cmsis_helium; }
  [[nodiscard]] bool is_float() const { return in(1).type == tflite::TensorType::float32; }
  [[nodiscard]] bool is_int8(size_t i) const { return in(i).type == tflite::TensorType::int8; }
  [[nodiscard]] bool has_int4_weights() const { return op_.has_input(1) && in(1).type == tflite::TensorType::int4; }
  void add_multipliers() { memory_.tables.insert(memory_.tables.end(), 2, 4 * result().back()); }

  void add_buffers() {
    using enum tflite::Builtin;
    switch (op_.code) {
      case CONV_2D:
      case DEPTHWISE_CONV_2D:
        if (!uses_cmsis() || !is_float()) add_multipliers();
        if (uses_cmsis() && !is_float()) memory_.scratch = {op_.code == CONV_2D ? conv_scratch() : depthwise_scratch()};
        return;
      case TRANSPOSE_CONV:
        return add_transpose_conv();
      case FULLY_CONNECTED:
        return add_dense();
      case AVERAGE_POOL_2D:
        if (kernels_ == KernelSet::cmsis_dsp && !in(0).quant.empty()) memory_.scratch = {4 * result()[3]};
        return;
      case BATCH_MATMUL:
        if (!is_float()) memory_.tables = {28};
        if (has_helium() && is_int8(0)) memory_.scratch = {4 * result().back()};
        return;
      case MEAN:
      case SUM:
        if (!in(0).quant.empty()) memory_.scratch = {4 * element_count(result())};
        [[fallthrough]];
      case REDUCE_MAX:
      case REDUCE_MIN:
      case MIRROR_PAD:
        memory_.scratch.insert(memory_.scratch.end(), 2, 4 * in(0).rank());
        return;
      case GATHER:
        memory_.tables = {4 + 4 * std::ssize(result())};  // a copy of the result's shape
        return;
      case SOFTMAX:
        if (in(0).type == tflite::TensorType::int16) memory_.tables = {2 * int64_t{513}, 2 * int64_t{513}};
        return;
      case SVDF:
        memory_.scratch = {4 * result()[0] * in(1).shape[0], 4 * element_count(result())};
        if (has_helium()) memory_.tables = {4 * in(1).shape[0]};
        return;
      case UNIDIRECTIONAL_SEQUENCE_LSTM:
        memory_.scratch.assign(uses_cmsis() ? 3 : 4, tensor_bytes(in(19)));
        if (uses_cmsis()) memory_.tables.assign(8, tensor_bytes(in(12)));
        return;
      default:
        return;
    }
  }

  /// For rows of `depth` inputs: two of them widened to 16 bits, or with Helium four as they are.
  [[nodiscard]] int64_t column_scratch(int64_t depth) const { return 4 * plan::round_up(depth, has_helium() ? 16 : 4); }

  [[nodiscard]] int64_t conv_scratch() const {
    const Shape& filter = in(1).shape;
    const int64_t depth = filter[1] * filter[2] * in(0).shape[3];
    if (!is_int8(0)) return has_helium() ? 8 * plan::round_up(depth, 8) : 4 * depth;
    const bool is_pointwise = depth == filter[3] && op_.options.dilation_x == 1 && op_.options.dilation_y == 1;
    return is_pointwise ? 0 : column_scratch(depth);
  }

  [[nodiscard]] int64_t depthwise_scratch() const {
    constexpr int64_t kHeliumChannels = 124;
    const Shape& input = in(0).shape;
    const Shape& filter = in(1).shape;
    const int64_t taps = filter[1] * filter[2];
    if (!is_int8(0)) return 0;
    if (has_helium() && !has_int4_weights() && input[3] == 1 && filter[3] > 1)
      return column_scratch(taps) + taps * filter[3];
    if (input[3] != filter[3] || input[0] != 1 || op_.options.dilation_x != 1 || op_.options.dilation_y != 1) return 0;
    if (has_helium()) return 4 * kHeliumChannels * taps;
    return filter[1] == 3 && filter[2] == 3 && !has_int4_weights() ? 0 : 2 * input[3] * taps;
  }

  void add_transpose_conv() {
    add_multipliers();
    if (is_float()) return;
    const Shape& filter = in(1).shape;
    const int64_t stride_x = op_.options.stride_x;
    const int64_t stride_y = op_.options.stride_y;
    if (!uses_cmsis() || !is_int8(2)) {
      memory_.scratch = {(is_int8(2) ? 4 : 8) * element_count(result())};
    } else if (std::max(stride_x, stride_y) <= 2 && filter[3] > 16) {
      memory_.scratch = {column_scratch(filter[1] * filter[2] * filter[3]), element_count(filter)};
    } else {
      const int64_t width = (in(2).shape[2] - 1) * stride_x + std::max({filter[2], stride_x, stride_y});
      memory_.scratch = {4 * width * filter[0] * std::max(filter[1], stride_y), 1};
    }
  }

  void add_dense() {
    const bool is_per_channel = in(1).quant.per_axis();
    if (is_per_channel) add_multipliers();
    if (!uses_cmsis() || !is_int8(0) || has_int4_weights()) return;
    const bool runs_as_convolution = result().size() > 2 && in(1).shape[1] % 4 == 0;
    if (runs_as_convolution && !is_per_channel) memory_.scratch = {8 * result().back()};
    // The weights' sums. A build for size keeps them in scratch instead, which takes no more.
    if (!runs_as_convolution && has_helium()) memory_.tables.push_back(4 * result().back());
  }

  const tflite::Subgraph& graph_;
  const tflite::Operator& op_;
  KernelSet kernels_;
  KernelMemory memory_;
};

KernelMemory signal_memory(const tflite::Subgraph& graph, const tflite::Operator& op) {
  const tflite::TensorInfo& result = graph.tensors[op.outputs[0]];
  const std::string& name = op.custom_name;
  const int64_t size = result.shape.back();
  if (name == "SignalFilterBank") return {.state = 36, .tables = {8 * (size + 1)}};
  if (name == "SignalFilterBankSpectralSubtraction") return {.state = 44, .tables = {4 * size}};
  if (name != "SignalRfft" && name != "SignalIrfft") return {.state = 8};
  // The FFT's two structs, its twiddle factors and a work area.
  const int64_t length = name == "SignalRfft" ? size - 2 : size;
  const int64_t width = size_of(*tflite::dtype_of(result.type));
  KernelMemory memory{.state = 32, .tables = {284 + 2 * width * (length / 2 + length * 3 / 4)}};
  if (name == "SignalRfft") memory.scratch = {length * width};
  return memory;
}

}  // namespace

KernelMemory kernel_memory(const tflite::Subgraph& graph, const tflite::Operator& op, KernelSet kernels) {
  if (op.code != tflite::Builtin::CUSTOM) return MemoryModel(graph, op, kernels).measure();
  if (op.custom_name == ops::DetectionPostProcess::kTfliteName) return detection_memory(graph, op);
  if (op.custom_name.starts_with("Signal") && tflite::find_custom_kernel(op.custom_name) != nullptr)
    return signal_memory(graph, op);
  const std::vector<int64_t> sizes =
      custom::adapter_allocations(op.custom_options.value_or(""), op.inputs.size() + op.outputs.size());
  return {.state = sizes.front(), .tables = {sizes.begin() + 1, sizes.end()}};
}

int64_t tensor_bytes(const tflite::TensorInfo& tensor) {
  const std::optional<DType> dtype = tflite::dtype_of(tensor.type);
  return dtype ? element_count(tensor.shape) * size_of(*dtype) : 0;
}

}  // namespace firn::tflm
