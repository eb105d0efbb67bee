#include "formats/tflite/tflm_kernels.h"

#include <algorithm>

namespace firn::tflite {
namespace {

constexpr TypeSet kF = type_bit(TensorType::float32);
constexpr TypeSet k4 = type_bit(TensorType::int4);
constexpr TypeSet k8 = type_bit(TensorType::int8);
constexpr TypeSet kU8 = type_bit(TensorType::uint8);
constexpr TypeSet k16 = type_bit(TensorType::int16);
constexpr TypeSet k32 = type_bit(TensorType::int32);
constexpr TypeSet kU32 = type_bit(TensorType::uint32);
constexpr TypeSet k64 = type_bit(TensorType::int64);
constexpr TypeSet kU64 = type_bit(TensorType::uint64);
constexpr TypeSet kBool = type_bit(TensorType::boolean);
/// Those that TFLM can allocate.
constexpr TypeSet kSized = ~(type_bit(TensorType::string) | type_bit(TensorType::variant));

constexpr OperandRule typed(std::string_view name, TypeSet types) {
  return {name, {types, types, types, types, types}};
}
constexpr OperandRule fixed(std::string_view name, TypeSet types) {
  return typed(name, types).with(OperandRule::kConstant);
}
constexpr OperandRule data(TypeSet types) { return typed("input", types).with(OperandRule::kIsData); }
constexpr OperandRule image(TypeSet types) { return data(types).rank(4); }
constexpr OperandRule vector_of(TypeSet types) { return typed("operand", types).rank(1); }

constexpr OperandRule kAlike{"operand"};
constexpr OperandRule kImage = kAlike.rank(4);
constexpr OperandRule kTruth = typed("truth value", kBool);
constexpr OperandRule kAxis = typed("axis", k32);
constexpr OperandRule kIndices = typed("indices", k32);
constexpr OperandRule kStart = typed("start", k32 | k64).rank(1);
constexpr OperandRule kBlock = typed("block shape", k32);
constexpr OperandRule kPaddings = typed("paddings", k32);
constexpr OperandRule kHandle = typed("variable", type_bit(TensorType::resource));
constexpr OperandRule kAnything = typed("operand", kSized).with(OperandRule::kOptional).with(OperandRule::kRepeated);
constexpr OperandRule kWeights{"weights", {kF, k8, k8}};
constexpr OperandRule kFilter{"weights", {kF, k8 | k4, k8}};
constexpr OperandRule kBias = OperandRule{"bias", {kF, k32, k32 | k64}}.with(OperandRule::kOptional);
constexpr OperandRule kWideBias = OperandRule{"bias", {kF, k32, k64}}.with(OperandRule::kOptional);

}  // namespace

size_t BuiltinKernel::data_input() const {
  const auto is_data = [](const OperandRule& rule) { return rule.has(OperandRule::kIsData); };
  return (std::ranges::find_if(inputs, is_data) - inputs.begin()) % inputs.size();
}

bool BuiltinKernel::takes(TensorType type) const {
  return (inputs[data_input()].types.on_others & type_bit(type)) != 0;
}

int64_t BuiltinKernel::max_rank() const { return std::min<int64_t>(older_rank, inputs[data_input()].most_rank); }

std::span<const BuiltinKernel> builtin_kernels() {
  using enum Builtin;
  using enum Demand;
  using enum OperandRule::Flag;
  static constexpr BuiltinKernel kKernels[] = {
      {ABS, "AddAbs", {data(kF | k8 | k16)}, {kAlike}, {scales, symmetric_int16}},
      {ADD,
       "AddAdd",
       {data(kF | k8 | k16 | k32), kAlike},
       {kAlike},
       {scales, unscaled_int32, scaled_down, no_int32_activation}},
      {ADD_N, "AddAddN", {data(kF | k8), kAlike.with(kRepeated)}, {kAlike}, {scales, equal_shapes, scaled_down}},
      {ARG_MAX, "AddArgMax", {data(kF | k8), kAxis}, {typed("result", k32)}},
      {ARG_MIN, "AddArgMin", {data(kF | k8), kAxis}, {typed("result", k32)}},
      {ASSIGN_VARIABLE, "AddAssignVariable", {kHandle, data(kSized)}, {}},
      {AVERAGE_POOL_2D, "AddAveragePool2D", {image(kF | k8 | k16)}, {kImage}, {nearly_one_grid}},
      {BATCH_MATMUL,
       "AddBatchMatMul",
       {data(kF | k8 | k16).ranks(2, 5), kAlike.ranks(2, 5)},
       {kAlike.ranks(2, 5)},
       {scales, symmetric_int16, one_scale}},
      {BATCH_TO_SPACE_ND,
       "AddBatchToSpaceNd",
       {data(kF | k8).ranks(3, 4), kBlock, kPaddings},
       {kAlike.ranks(3, 4)},
       {one_grid}},
      {BROADCAST_ARGS, "AddBroadcastArgs", {data(k32 | k64).rank(1), kAlike.rank(1)}, {kAlike.rank(1)}},
      {BROADCAST_TO,
       "AddBroadcastTo",
       {data(kSized).ranks(0, 5), fixed("shape", k32 | k64).rank(1)},
       {kAlike.ranks(0, 5)},
       {one_grid}},
      {CALL_ONCE, "AddCallOnce", {}, {}},
      {CAST, "AddCast", {data(kF | k8 | k16 | k32 | kU32 | kBool)}, {typed("result", kF | k8 | k16 | k32 | kU32)}},
      {CEIL, "AddCeil", {data(kF)}, {kAlike}},
      {CONCATENATION,
       "AddConcatenation",
       {data(kF | k8 | k16 | k32 | k64 | kBool), kAlike.with(kOptional).with(kRepeated)},
       {kAlike},
       {exactly_one_grid, symmetric_int16, no_activation, ten_inputs}},
      {CONV_2D, "AddConv2D", {image(kF | k8 | k16), kFilter.rank(4), kBias}, {kImage}, {scales, symmetric_weights}},
      {COS, "AddCos", {data(kF)}, {kAlike}},
      {CUMSUM, "AddCumSum", {data(kF | k8).ranks(1, 6), kAxis}, {kAlike}, {scales, scaled_down}},
      {DEPTH_TO_SPACE, "AddDepthToSpace", {image(kF | k8)}, {kImage}, {one_grid}},
      {DEPTHWISE_CONV_2D,
       "AddDepthwiseConv2D",
       {image(kF | k8 | k16), kFilter.rank(4), kWideBias},
       {kImage},
       {scales, symmetric_weights, depth_multiplier}},
      {DEQUANTIZE, "AddDequantize", {data(k8 | kU8 | k16)}, {typed("result", kF)}, {scales, one_scale}},
      {DIV, "AddDiv", {data(kF | k8 | k32), kAlike}, {kAlike}, {scales, unscaled_int32}, 5},
      {DYNAMIC_UPDATE_SLICE,
       "AddDynamicUpdateSlice",
       {data(kF | k8 | k16 | k32), kAlike, kStart},
       {kAlike},
       {one_grid}},
      {ELU, "AddElu", {data(kF | k8)}, {kAlike}, {scales}},
      {EMBEDDING_LOOKUP,
       "AddEmbeddingLookup",
       {kIndices.rank(1), data(kF | k8).ranks(2, 6)},
       {OperandRule{"result", {kF, kF | k8}}},
       {one_grid, one_scale, symmetric_weights}},
      {EQUAL, "AddEqual", {data(kF | k8 | k32 | k64 | kBool), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {EXP, "AddExp", {data(kF)}, {kAlike}},
      {EXPAND_DIMS, "AddExpandDims", {data(kF | k8 | k16), kAxis.with(kConstant).ranks(0, 1)}, {kAlike}, {one_grid}},
      {FILL,
       "AddFill",
       {fixed("shape", k8 | k16 | k32 | k64).rank(1), data(kF | k8 | k32).rank(0)},
       {kAlike},
       {one_grid}},
      {FLOOR, "AddFloor", {data(kF)}, {kAlike}},
      {FLOOR_DIV, "AddFloorDiv", {data(kF), kAlike}, {kAlike}, {}, 4},
      {FLOOR_MOD, "AddFloorMod", {data(kF), kAlike}, {kAlike}, {}, 4},
      {FULLY_CONNECTED,
       "AddFullyConnected",
       {data(kF | k8 | k16), kFilter.ranks(2, 6), kBias},
       {kAlike},
       {scales, symmetric_weights, dense_layout}},
      {GATHER, "AddGather", {data(kF | k8), kIndices}, {kAlike}, {one_grid}},
      {GATHER_ND,
       "AddGatherNd",
       {data(kF | k8).ranks(1, 6), kIndices.ranks(1, 6)},
       {kAlike},
       {one_grid, five_coordinates}},
      {GREATER, "AddGreater", {data(kF | k8 | k32 | k64), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {GREATER_EQUAL, "AddGreaterEqual", {data(kF | k8 | k32 | k64), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {HARD_SWISH, "AddHardSwish", {data(kF | k8)}, {kAlike}, {scales, scaled_down}},
      {IF, "AddIf", {kTruth, kAnything}, {kAnything}, {matching_subgraphs}},
      {L2_NORMALIZATION, "AddL2Normalization", {data(kF | k8).ranks(1, 4)}, {kAlike}, {fixed_result, no_activation}},
      {L2_POOL_2D, "AddL2Pool2D", {image(kF)}, {kImage}},
      {LEAKY_RELU, "AddLeakyRelu", {data(kF | k8 | k16)}, {kAlike}, {scales}},
      {LESS, "AddLess", {data(kF | k8 | k32 | k64), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {LESS_EQUAL, "AddLessEqual", {data(kF | k8 | k32 | k64), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {LOG, "AddLog", {data(kF)}, {kAlike}},
      {LOG_SOFTMAX, "AddLogSoftmax", {data(kF | k8).ranks(1, 6)}, {kAlike}, {scales, fixed_result}},
      {LOGICAL_AND, "AddLogicalAnd", {data(kBool), kAlike}, {kAlike}, {}, 4},
      {LOGICAL_NOT, "AddLogicalNot", {data(kBool)}, {kAlike}},
      {LOGICAL_OR, "AddLogicalOr", {data(kBool), kAlike}, {kAlike}, {}, 4},
      {LOGISTIC, "AddLogistic", {data(kF | k8 | k16)}, {kAlike}, {scales, symmetric_int16, fixed_result}},
      {MAX_POOL_2D, "AddMaxPool2D", {image(kF | k8 | k16)}, {kImage}, {nearly_one_grid}},
      {MAXIMUM, "AddMaximum", {data(kF | k8 | k16 | k32 | k64), kAlike}, {kAlike}, {one_grid}, 5},
      {MEAN, "AddMean", {data(kF | k8 | k16), kAxis}, {kAlike}, {scales, four_axes}, 5},
      {MINIMUM, "AddMinimum", {data(kF | k8 | k16 | k32 | k64), kAlike}, {kAlike}, {one_grid}, 5},
      {MIRROR_PAD, "AddMirrorPad", {data(kF | k8), typed("paddings", k32 | k64).rank(2)}, {kAlike}, {one_grid}, 5},
      {MUL, "AddMul", {data(kF | k8 | k16 | k32), kAlike}, {kAlike}, {scales, symmetric_int16}},
      {NEG, "AddNeg", {data(kF)}, {kAlike}},
      {NOT_EQUAL, "AddNotEqual", {data(kF | k8 | k32 | k64 | kBool), kAlike}, {kTruth}, {scales, small_scales}, 4},
      {PACK,
       "AddPack",
       {data(kF | k8 | k16 | k32 | k64), kAlike.with(kOptional).with(kRepeated)},
       {kAlike},
       {one_grid, counted_parts}},
      {PAD,
       "AddPad",
       {data(kF | k8 | k16 | k32).ranks(0, 5), kPaddings.with(kConstant), kAlike.with(kOptional)},
       {kAlike},
       {exactly_one_grid, symmetric_int16}},
      {PADV2,
       "AddPadV2",
       {data(kF | k8 | k16 | k32).ranks(0, 5), kPaddings.with(kConstant), kAlike.with(kOptional)},
       {kAlike},
       {exactly_one_grid, symmetric_int16}},
      {PRELU,
       "AddPrelu",
       {data(kF | k8 | k16), OperandRule{"slope", {kF, k8, k8}}},
       {kAlike},
       {scales, one_scale, four_axes},
       4},
      {QUANTIZE,
       "AddQuantize",
       {data(kF | k8 | k16 | k32 | kU8)},
       {OperandRule{"result", {k8 | k16, k8 | kU8 | k16 | k32, k8 | k16 | k32, k8 | k16, k8}}},
       {scales, one_scale}},
      {READ_VARIABLE, "AddReadVariable", {kHandle}, {typed("result", kSized)}},
      {REDUCE_ALL, "AddReduceAll", {data(kBool), kAxis}, {kAlike}, {}, 5},
      {REDUCE_MAX, "AddReduceMax", {data(kF | k8), kAxis}, {kAlike}, {exactly_one_grid}, 5},
      {REDUCE_MIN, "AddReduceMin", {data(kF | k8), kAxis}, {kAlike}, {exactly_one_grid}, 5},
      {RELU, "AddRelu", {data(kF | k8 | k16)}, {kAlike}, {scales, symmetric_int16}},
      {RELU6, "AddRelu6", {data(kF | k8 | k16)}, {kAlike}, {scales, one_grid, six_in_range}},
      {RESHAPE, "AddReshape", {data(kSized), typed("shape", kSized).with(kOptional)}, {kAlike}, {one_grid}},
      {RESIZE_BILINEAR,
       "AddResizeBilinear",
       {image(kF | k8), fixed("size", k32).rank(1)},
       {kImage},
       {one_grid, one_alignment}},
      {RESIZE_NEAREST_NEIGHBOR,
       "AddResizeNearestNeighbor",
       {image(kF | k8 | k16), fixed("size", k32).rank(1)},
       {kImage},
       {one_grid}},
      {REVERSE_V2,
       "AddReverseV2",
       {data(kF | k8 | k16 | k32 | kU8 | k64 | kBool), kAxis.rank(1)},
       {kAlike},
       {one_grid, adjacent_axes}},
      {ROUND, "AddRound", {data(kF)}, {kAlike}},
      {RSQRT, "AddRsqrt", {data(kF | k8)}, {kAlike}, {scales}},
      {SELECT_V2, "AddSelectV2", {kTruth, data(kF | k8 | k16), kAlike}, {kAlike}, {one_grid}, 5},
      {SHAPE, "AddShape", {data(kSized)}, {typed("result", k32)}},
      {SIN, "AddSin", {data(kF)}, {kAlike}},
      {SLICE,
       "AddSlice",
       {data(kF | k8 | k16 | k32 | kBool).ranks(0, 5), kStart, typed("size", k32 | k64).rank(1)},
       {kAlike},
       {one_grid, declared_size}},
      {SOFTMAX,
       "AddSoftmax",
       {data(kF | k8 | k16).ranks(1, 6)},
       {OperandRule{"result", {kF, k8 | k16, k16}}},
       {scales, fixed_result}},
      {SPACE_TO_BATCH_ND,
       "AddSpaceToBatchNd",
       {data(kF | k8).ranks(3, 4), kBlock, kPaddings},
       {kAlike.ranks(3, 4)},
       {one_grid, zero_is_zero}},
      {SPACE_TO_DEPTH, "AddSpaceToDepth", {image(kF | k8)}, {kImage}, {one_grid}},
      {SPLIT, "AddSplit", {kAxis.with(kConstant), data(kF | k8 | k16 | k32)}, {kAlike.with(kRepeated)}, {one_grid}},
      {SPLIT_V,
       "AddSplitV",
       {data(kF | k8 | k16 | k32), typed("sizes", kSized), kAxis.with(kConstant)},
       {kAlike.with(kRepeated)},
       {one_grid}},
      {SQRT, "AddSqrt", {data(kF)}, {kAlike}},
      {SQUARE, "AddSquare", {data(kF)}, {kAlike}},
      {SQUARED_DIFFERENCE,
       "AddSquaredDifference",
       {data(kF | k8 | k16 | k32), kAlike},
       {kAlike},
       {scales, symmetric_int16},
       4},
      {SQUEEZE, "AddSqueeze", {data(kSized)}, {kAlike}, {one_grid}},
      {STRIDED_SLICE,
       "AddStridedSlice",
       {data(kF | k8 | k16 | k32 | kBool).ranks(0, 4), fixed("start", k32), fixed("end", k32), fixed("strides", k32)},
       {kAlike},
       {one_grid, plain_bounds}},
      {SUB, "AddSub", {data(kF | k8 | k16 | k32), kAlike}, {kAlike}, {scales, unscaled_int32, scaled_down}},
      {SUM, "AddSum", {data(kF | k8 | k16), kAxis}, {kAlike}, {scales}, 5},
      {SVDF,
       "AddSvdf",
       {data(kF | k8).rank(2), kWeights.rank(2), OperandRule{"time weights", {kF, k8 | k16}}.rank(2),
        OperandRule{"bias", {kF, k32}}.rank(1), OperandRule{"memory", {kF, k8 | k16}}.rank(2).with(kVariable)},
       {kAlike.rank(2)},
       {scales, svdf_scales}},
      {TANH, "AddTanh", {data(kF | k8 | k16)}, {kAlike}, {scales, symmetric_int16, fixed_result}},
      {TRANSPOSE,
       "AddTranspose",
       {data(kF | k8 | k16).ranks(0, 5), fixed("permutation", k32).rank(1)},
       {kAlike},
       {one_grid, axes_from_zero}},
      {TRANSPOSE_CONV,
       "AddTransposeConv",
       {typed("shape", kSized).with(kOptional), kWeights.rank(4), image(kF | k8 | k16),
        OperandRule{"bias", {kF, k32, k16 | k64}}.with(kOptional)},
       {kImage},
       {scales, symmetric_weights}},
      {UNIDIRECTIONAL_SEQUENCE_LSTM,
       "AddUnidirectionalSequenceLSTM",
       {data(kF | k8 | k16).rank(3), kAnything},
       {kAlike.rank(3)},
       {plain_lstm, scales, one_scale}},
      {UNPACK, "AddUnpack", {data(kF | k8 | k16 | k32)}, {kAlike.with(kRepeated)}, {one_grid, counted_parts}},
      {VAR_HANDLE, "AddVarHandle", {}, {kHandle}},
      {WHILE, "AddWhile", {kAnything}, {kAnything}, {matching_subgraphs}},
      {ZEROS_LIKE, "AddZerosLike", {data(kF | k8 | k32 | k64)}, {kAlike}},
  };
  return kKernels;
}

std::span<const CustomKernel> custom_kernels() {
  constexpr OperandRule kSamples = data(k16).ranks(1, 6);
  constexpr OperandRule kScaleBits = typed("scale", k32).rank(0);
  constexpr OperandRule kTable = vector_of(k16);
  constexpr OperandRule kPowers = vector_of(kU32);
  static constexpr CustomKernel kKernels[] = {
      {"CIRCULAR_BUFFER", "AddCircularBuffer", {image(k8)}, {kImage}},
      {"TFLite_Detection_PostProcess",
       "AddDetectionPostprocess",
       {data(kF).rank(3), typed("scores", kF).rank(3), typed("anchors", kF).rank(2)},
       {typed("result", kF).with(OperandRule::kRepeated)}},
      {"TFLM_DECODE", "AddDecode"},
      {"ethos-u", "AddEthosU"},
      {"SignalDelay", "AddDelay", {kSamples}, {kAlike}},
      {"SignalEnergy", "AddEnergy", {kSamples.rank(1)}, {kPowers}},
      {"SignalFftAutoScale", "AddFftAutoScale", {kSamples.rank(1)}, {kAlike.rank(1), kScaleBits}},
      {"SignalFilterBank", "AddFilterBank", {kPowers, kTable, kTable, kTable, kTable, kTable}, {vector_of(kU64)}},
      {"SignalFilterBankLog", "AddFilterBankLog", {kPowers}, {vector_of(k16)}},
      {"SignalFilterBankSpectralSubtraction", "AddFilterBankSpectralSubtraction", {kPowers}, {kPowers, kPowers}},
      {"SignalFilterBankSquareRoot", "AddFilterBankSquareRoot", {vector_of(kU64), kScaleBits}, {kPowers}},
      {"SignalFramer", "AddFramer", {kSamples}, {kAlike, kTruth.rank(0)}},
      {"SignalIrfft", "AddIrfft", {data(kF | k16 | k32).ranks(1, 6)}, {kAlike}},
      {"SignalOverlapAdd", "AddOverlapAdd", {data(kF | k16).ranks(2, 6)}, {kAlike}},
      {"SignalPCAN", "AddPCAN", {kPowers, kPowers, kTable}, {kPowers}},
      {"SignalRfft", "AddRfft", {data(kF | k16 | k32).ranks(1, 6)}, {kAlike}},
      {"SignalStacker", "AddStacker", {kSamples.rank(1)}, {kAlike.rank(1), kTruth.rank(0)}},
      {"SignalWindow", "AddWindow", {kSamples, kTable}, {kAlike}},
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
