#include "emit/tflm/versions.h"

#include <algorithm>

#include "formats/tflite/tflm_kernels.h"

namespace firn::tflm {
namespace {

/// The versions that brought each feature; 1 where it was always there, or never.
struct VersionHistory {
  tflite::Builtin code;
  int32_t int8 = 1;
  int32_t int16 = 1;
  int32_t high_rank = 1;  // above 4
};

VersionHistory history_of(tflite::Builtin code) {
  using enum tflite::Builtin;
  static constexpr VersionHistory kHistories[] = {
      {ABS, 2, 3},
      {ADD, 2, 3},
      {ARG_MAX, 2},
      {ARG_MIN, 2},
      {AVERAGE_POOL_2D, 2, 3},
      {BATCH_MATMUL, 2, 3},
      {BROADCAST_TO, 3, 3},
      {CAST, 3},
      {CONCATENATION, 2, 3},
      {CONV_2D, 3, 4},
      {DEPTHWISE_CONV_2D, 3, 5},
      {DEQUANTIZE, 2, 3},
      {DIV, 1, 1, 2},
      {DYNAMIC_UPDATE_SLICE, 1, 4},
      {EQUAL, 2},
      {FULLY_CONNECTED, 4, 7},
      {GATHER, 2},
      {GREATER, 2},
      {GREATER_EQUAL, 2},
      {L2_NORMALIZATION, 2},
      {LEAKY_RELU, 1, 2},
      {LESS, 2},
      {LESS_EQUAL, 2},
      {LOG_SOFTMAX, 2},
      {LOGISTIC, 2, 3},
      {MAX_POOL_2D, 2, 3},
      {MAXIMUM, 2, 4, 3},
      {MEAN, 2, 3},
      {MINIMUM, 2, 4, 3},
      {MIRROR_PAD, 2},
      {MUL, 2, 4},
      {NOT_EQUAL, 2},
      {PAD, 2, 3, 4},
      {PADV2, 2, 3, 4},
      {QUANTIZE, 1, 2},
      {REDUCE_MAX, 2},
      {REDUCE_MIN, 2},
      {RELU, 2, 3},
      {RELU6, 2, 3},
      {RESIZE_BILINEAR, 2},
      {RESIZE_NEAREST_NEIGHBOR, 2, 4},
      {RSQRT, 2, 3},
      {SLICE, 2, 4, 5},
      {SOFTMAX, 2, 3},
      {SQUARED_DIFFERENCE, 2},
      {STRIDED_SLICE, 2},
      {SUB, 2, 5, 3},
      {SUM, 2},
      {SVDF, 3},
      {TANH, 2, 3},
      {TRANSPOSE, 2, 5, 4},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, 1, 5},
  };
  const auto* found = std::ranges::find(kHistories, code, &VersionHistory::code);
  return found != std::end(kHistories) ? *found : VersionHistory{code};
}

int32_t version_of_options(const tflite::Subgraph& graph, const tflite::Operator& op) {
  using enum tflite::Builtin;
  const tflite::Options& options = op.options;
  const auto input = [&](size_t i) -> const tflite::TensorInfo& { return graph.tensors[op.inputs[i]]; };
  switch (op.code) {
    case BROADCAST_TO:
      return 2;  // there never was a version 1
    case CONV_2D:
      if (input(1).type == tflite::TensorType::int4) return 7;
      return input(0).shape[3] != input(1).shape[3] ? 6 : 1;
    case DEPTHWISE_CONV_2D:
      if (input(1).type == tflite::TensorType::int4) return 7;
      return options.dilation_x != 1 || options.dilation_y != 1 ? 2 : 1;
    case FULLY_CONNECTED:
      if (input(1).type == tflite::TensorType::int4) return 10;
      return options.keep_axes != 0 ? 5 : 1;
    case RESIZE_BILINEAR:
      return options.half_pixel != 0 ? 3 : 1;
    case RESIZE_NEAREST_NEIGHBOR:
      return options.half_pixel != 0 || options.align_corners != 0 ? 3 : 1;
    case STRIDED_SLICE:
      return input(0).type == tflite::TensorType::boolean ? 3 : 1;
    case TRANSPOSE_CONV:
      return options.activation != tflite::kNoActivation ? 4 : 3;  // 3 brought the bias
    default:
      return 1;
  }
}

}  // namespace

int32_t operator_version(const tflite::Subgraph& graph, const tflite::Operator& op) {
  const tflite::BuiltinKernel* kernel = tflite::find_kernel(op.code);
  if (kernel == nullptr || !op.has_input(kernel->data_input())) return 1;
  const VersionHistory history = history_of(op.code);
  const tflite::TensorInfo& data =
      graph.tensors[op.code == tflite::Builtin::QUANTIZE ? op.outputs[0] : op.inputs[kernel->data_input()]];
  return std::max({version_of_options(graph, op), data.type == tflite::TensorType::int8 ? history.int8 : 1,
                   data.type == tflite::TensorType::int16 ? history.int16 : 1,
                   data.rank() > 4 ? history.high_rank : 1});
}

}  // namespace firn::tflm
