#include "formats/tflite/tflm_kernels.h"

#include <algorithm>

namespace firn::tflite {

std::span<const BuiltinKernel> builtin_kernels() {
  using enum Builtin;
  constexpr TypeSet kF = type_bit(TensorType::float32);
  constexpr TypeSet k8 = type_bit(TensorType::int8);
  constexpr TypeSet kU8 = type_bit(TensorType::uint8);
  constexpr TypeSet k16 = type_bit(TensorType::int16);
  constexpr TypeSet k32 = type_bit(TensorType::int32);
  constexpr TypeSet kU32 = type_bit(TensorType::uint32);
  constexpr TypeSet k64 = type_bit(TensorType::int64);
  constexpr TypeSet kBool = type_bit(TensorType::boolean);
  constexpr TypeSet kAny = ~TypeSet{0};
  static constexpr BuiltinKernel kKernels[] = {
      {ABS, "AddAbs", kF | k8 | k16},
      {ADD, "AddAdd", kF | k8 | k16 | k32},
      {ADD_N, "AddAddN", kF | k8},
      {ARG_MAX, "AddArgMax", kF | k8},
      {ARG_MIN, "AddArgMin", kF | k8},
      {ASSIGN_VARIABLE, "AddAssignVariable", kAny},
      {AVERAGE_POOL_2D, "AddAveragePool2D", kF | k8 | k16},
      {BATCH_MATMUL, "AddBatchMatMul", kF | k8 | k16, 5},
      {BATCH_TO_SPACE_ND, "AddBatchToSpaceNd", kF | k8, 4},
      {BROADCAST_ARGS, "AddBroadcastArgs", k32 | k64},
      {BROADCAST_TO, "AddBroadcastTo", kAny, 5},
      {CALL_ONCE, "AddCallOnce", kAny},
      {CAST, "AddCast", kF | k8 | k16 | k32 | kU32 | kBool},
      {CEIL, "AddCeil", kF},
      {CONCATENATION, "AddConcatenation", kF | k8 | k16 | k32 | k64 | kBool},
      {CONV_2D, "AddConv2D", kF | k8 | k16},
      {COS, "AddCos", kF},
      {CUMSUM, "AddCumSum", kF | k8},
      {DEPTH_TO_SPACE, "AddDepthToSpace", kF | k8},
      {DEPTHWISE_CONV_2D, "AddDepthwiseConv2D", kF | k8 | k16},
      {DEQUANTIZE, "AddDequantize", k8 | kU8 | k16},
      {DIV, "AddDiv", kF | k8 | k32, 5},
      {DYNAMIC_UPDATE_SLICE, "AddDynamicUpdateSlice", kF | k8 | k16 | k32},
      {ELU, "AddElu", kF | k8},
      {EMBEDDING_LOOKUP, "AddEmbeddingLookup", kF | k8, kMaxRank, 1},
      {EQUAL, "AddEqual", kF | k8 | k32 | k64 | kBool, 4},
      {EXP, "AddExp", kF},
      {EXPAND_DIMS, "AddExpandDims", kF | k8 | k16},
      {FILL, "AddFill", kF | k8 | k32, kMaxRank, 1},
      {FLOOR, "AddFloor", kF},
      {FLOOR_DIV, "AddFloorDiv", kF, 4},
      {FLOOR_MOD, "AddFloorMod", kF, 4},
      {FULLY_CONNECTED, "AddFullyConnected", kF | k8 | k16},
      {GATHER, "AddGather", kF | k8},
      {GATHER_ND, "AddGatherNd", kF | k8},
      {GREATER, "AddGreater", kF | k8 | k32 | k64, 4},
      {GREATER_EQUAL, "AddGreaterEqual", kF | k8 | k32 | k64, 4},
      {HARD_SWISH, "AddHardSwish", kF | k8},
      {IF, "AddIf", kAny},
      {L2_NORMALIZATION, "AddL2Normalization", kF | k8, 4},
      {L2_POOL_2D, "AddL2Pool2D", kF},
      {LEAKY_RELU, "AddLeakyRelu", kF | k8 | k16},
      {LESS, "AddLess", kF | k8 | k32 | k64, 4},
      {LESS_EQUAL, "AddLessEqual", kF | k8 | k32 | k64, 4},
      {LOG, "AddLog", kF},
      {LOG_SOFTMAX, "AddLogSoftmax", kF | k8},
      {LOGICAL_AND, "AddLogicalAnd", kBool, 4},
      {LOGICAL_NOT, "AddLogicalNot", kBool},
      {LOGICAL_OR, "AddLogicalOr", kBool, 4},
      {LOGISTIC, "AddLogistic", kF | k8 | k16},
      {MAX_POOL_2D, "AddMaxPool2D", kF | k8 | k16},
      {MAXIMUM, "AddMaximum", kF | k8 | k16 | k32 | k64, 5},
      {MEAN, "AddMean", kF | k8 | k16, 5},
      {MINIMUM, "AddMinimum", kF | k8 | k16 | k32 | k64, 5},
      {MIRROR_PAD, "AddMirrorPad", kF | k8, 5},
      {MUL, "AddMul", kF | k8 | k16 | k32},
      {NEG, "AddNeg", kF},
      {NOT_EQUAL, "AddNotEqual", kF | k8 | k32 | k64 | kBool, 4},
      {PACK, "AddPack", kF | k8 | k16 | k32 | k64},
      {PAD, "AddPad", kF | k8 | k16 | k32, 5},
      {PADV2, "AddPadV2", kF | k8 | k16 | k32, 5},
      {PRELU, "AddPrelu", kF | k8 | k16, 4},
      {QUANTIZE, "AddQuantize", kF | k8 | kU8 | k16 | k32},
      {READ_VARIABLE, "AddReadVariable", kAny},
      {REDUCE_ALL, "AddReduceAll", kBool, 5},
      {REDUCE_MAX, "AddReduceMax", kF | k8, 5},
      {REDUCE_MIN, "AddReduceMin", kF | k8, 5},
      {RELU, "AddRelu", kF | k8 | k16},
      {RELU6, "AddRelu6", kF | k8 | k16},
      {RESHAPE, "AddReshape", kAny},
      {RESIZE_BILINEAR, "AddResizeBilinear", kF | k8, 4},
      {RESIZE_NEAREST_NEIGHBOR, "AddResizeNearestNeighbor", kF | k8 | k16, 4},
      {REVERSE_V2, "AddReverseV2", kF | k8 | kU8 | k16 | k32 | kBool},
      {ROUND, "AddRound", kF},
      {RSQRT, "AddRsqrt", kF | k8 | k16},
      {SELECT_V2, "AddSelectV2", kF | k8 | k16, 5, 1},
      {SHAPE, "AddShape", kAny},
      {SIN, "AddSin", kF},
      {SLICE, "AddSlice", kF | k8 | k16 | k32 | kBool, 5},
      {SOFTMAX, "AddSoftmax", kF | k8 | k16},
      {SPACE_TO_BATCH_ND, "AddSpaceToBatchNd", kF | k8, 4},
      {SPACE_TO_DEPTH, "AddSpaceToDepth", kF | k8},
      {SPLIT, "AddSplit", kF | k8 | k16 | k32, kMaxRank, 1},
      {SPLIT_V, "AddSplitV", kF | k8 | k16 | k32},
      {SQRT, "AddSqrt", kF},
      {SQUARE, "AddSquare", kF},
      {SQUARED_DIFFERENCE, "AddSquaredDifference", kF | k8 | k16 | k32, 4},
      {SQUEEZE, "AddSqueeze", kAny},
      {STRIDED_SLICE, "AddStridedSlice", kF | k8 | k16 | k32 | kBool, 4},
      {SUB, "AddSub", kF | k8 | k16 | k32},
      {SUM, "AddSum", kF | k8 | k16, 5},
      {SVDF, "AddSvdf", kF | k8},
      {TANH, "AddTanh", kF | k8 | k16},
      {TRANSPOSE, "AddTranspose", kF | k8 | k16, 5},
      {TRANSPOSE_CONV, "AddTransposeConv", kF | k8 | k16, kMaxRank, 2},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, "AddUnidirectionalSequenceLSTM", kF | k8 | k16},
      {UNPACK, "AddUnpack", kF | k8 | k16 | k32},
      {VAR_HANDLE, "AddVarHandle", kAny},
      {WHILE, "AddWhile", kAny},
      {ZEROS_LIKE, "AddZerosLike", kF | k8 | k32 | k64},
  };
  return kKernels;
}

std::span<const CustomKernel> custom_kernels() {
  static constexpr CustomKernel kKernels[] = {
      {"CIRCULAR_BUFFER", "AddCircularBuffer"},
      {"TFLite_Detection_PostProcess", "AddDetectionPostprocess"},
      {"TFLM_DECODE", "AddDecode"},
      {"ethos-u", "AddEthosU"},
      {"SignalDelay", "AddDelay"},
      {"SignalEnergy", "AddEnergy"},
      {"SignalFftAutoScale", "AddFftAutoScale"},
      {"SignalFilterBank", "AddFilterBank"},
      {"SignalFilterBankLog", "AddFilterBankLog"},
      {"SignalFilterBankSpectralSubtraction", "AddFilterBankSpectralSubtraction"},
      {"SignalFilterBankSquareRoot", "AddFilterBankSquareRoot"},
      {"SignalFramer", "AddFramer"},
      {"SignalIrfft", "AddIrfft"},
      {"SignalOverlapAdd", "AddOverlapAdd"},
      {"SignalPCAN", "AddPCAN"},
      {"SignalRfft", "AddRfft"},
      {"SignalStacker", "AddStacker"},
      {"SignalWindow", "AddWindow"},
  };
  return kKernels;
}

const BuiltinKernel* find_kernel(Builtin code) {
  const auto found = std::ranges::find(builtin_kernels(), code, &BuiltinKernel::code);
  return found != builtin_kernels().end() ? &*found : nullptr;
}

const CustomKernel* find_custom_kernel(std::string_view name) {
  const auto found = std::ranges::find(custom_kernels(), name, &CustomKernel::name);
  return found != custom_kernels().end() ? &*found : nullptr;
}

std::vector<NeededOperator> needed_operators(const Model& model) {
  std::map<std::pair<std::string, Builtin>, NeededOperator> by_name;
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) {
      NeededOperator needed{op.code, op.kind(), {}, op.origin};
      if (const BuiltinKernel* kernel = find_kernel(op.code)) needed.method = kernel->method;
      if (const CustomKernel* kernel = find_custom_kernel(needed.name)) needed.method = kernel->method;
      by_name.try_emplace({op.kind(), op.code}, std::move(needed));
    }
  }
  std::vector<NeededOperator> result;
  result.reserve(by_name.size());
  for (auto& entry : by_name) result.push_back(std::move(entry.second));
  return result;
}

}  // namespace firn::tflite
