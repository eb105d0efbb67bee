// The rules of TFLM's kernels beyond types and ranks, and the check of a whole model against them.
#include <algorithm>
#include <cmath>

#include "formats/tflite/tflm_kernels.h"

namespace firn::tflite {
namespace {

/// Judges one operator. The first broken rule is thrown.
class KernelRules {
 public:
  KernelRules(const Model& model, const Subgraph& graph, const Operator& op) : model_(model), graph_(graph), op_(op) {}

  void check() const {
    const BuiltinKernel* kernel = find_kernel(op_.code);
    if (kernel == nullptr) throw error("tflm-operator", "TFLM has no {} operator", op_.kind());
    if (op_.custom_options) throw error("tflm-options", "TFLM refuses a builtin operator with custom options");
    for (const int32_t index : op_.inputs) {
      if (index != kNoTensor) check_tensor(graph_.tensors[index], *kernel);
    }
    for (const int32_t index : op_.outputs) check_tensor(graph_.tensors[index], *kernel);
    if (!op_.has_input(kernel->data_input) || op_.outputs.empty()) return;
    const TensorInfo& data = input(kernel->data_input);
    if (!kernel->takes(data.type)) {
      throw error("tflm-type", "TFLM's {} does not take {}", op_.kind(), to_string(data.type));
    }
    check_options();
    check_operands(data);
    if (!data.quant.empty() && data.type != TensorType::float32) check_quantization(data);
  }

 private:
  [[nodiscard]] const TensorInfo& input(size_t i) const {
    if (!op_.has_input(i)) throw error("tflm-operands", "TFLM's {} needs input {}", op_.kind(), i);
    return graph_.tensors[op_.inputs[i]];
  }
  [[nodiscard]] const TensorInfo& output() const { return graph_.tensors[op_.outputs[0]]; }
  [[nodiscard]] bool is_any_of(std::initializer_list<Builtin> codes) const {
    return std::ranges::find(codes, op_.code) != codes.end();
  }

  void check_tensor(const TensorInfo& tensor, const BuiltinKernel& kernel) const {
    if (tensor.rank() > kernel.max_rank) {
      throw error("tflm-rank", "TFLM's {} takes at most {} axes, not {}", op_.kind(), kernel.max_rank, tensor.rank());
    }
    if (tensor.sparsity || tensor.is_blockwise || tensor.is_external) {
      throw error("tflm-weights", "TFLM would misread \"{}\", which is {}", tensor.name,
                  tensor.is_external ? "stored after the FlatBuffer" : "sparse or quantized by blocks");
    }
  }

  void check_options() const {
    using enum Builtin;
    const Options& options = op_.options;
    const bool is_recurrent = is_any_of({UNIDIRECTIONAL_SEQUENCE_LSTM, SVDF});
    if ((options.activation > kRelu6 && !is_recurrent) ||
        (op_.code == CONCATENATION && options.activation != kNoActivation)) {
      throw error("tflm-options", "TFLM's {} does not apply this fused activation", op_.kind());
    }
    if (options.ellipsis_mask != 0 || options.new_axis_mask != 0) {
      throw error("tflm-options", "TFLM's STRIDED_SLICE ignores ellipses and new axes");
    }
    if (op_.code == CONCATENATION && op_.inputs.size() > kMaxConcatInputs) {
      throw error("tflm-operands", "TFLM joins at most {} tensors, not {}", kMaxConcatInputs, op_.inputs.size());
    }
  }

  void require_constant_int32(size_t i, std::string_view what) const {
    if (!model_.is_constant(input(i)) || input(i).type != TensorType::int32) {
      throw error("tflm-operands", "TFLM's {} needs its {} as an int32 constant", op_.kind(), what);
    }
  }

  void check_operands(const TensorInfo& data) const {
    using enum Builtin;
    if (is_any_of({CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV, FULLY_CONNECTED, BATCH_MATMUL, SVDF,
                   UNIDIRECTIONAL_SEQUENCE_LSTM})) {
      const TensorInfo& weights = input(op_.code == UNIDIRECTIONAL_SEQUENCE_LSTM ? 2 : 1);
      if ((data.type == TensorType::float32) != (weights.type == TensorType::float32)) {
        throw error("hybrid-quantization", "TFLM cannot run {} weights with {} activations", to_string(weights.type),
                    to_string(data.type));
      }
    }
    if (is_any_of({PAD, PADV2})) require_constant_int32(1, "paddings");
    if (is_any_of({RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR})) require_constant_int32(1, "size");
    if (op_.code == TRANSPOSE) require_constant_int32(1, "permutation");
    if (op_.code == SPLIT) require_constant_int32(0, "axis");
    if (op_.code == STRIDED_SLICE) {
      for (const size_t i : {1, 2, 3}) require_constant_int32(i, "bounds");
    }
    if (is_any_of({GATHER, GATHER_ND, ARG_MAX, ARG_MIN, MEAN, SUM}) && input(1).type != TensorType::int32) {
      throw error("tflm-type", "TFLM's {} takes int32 indices, not {}", op_.kind(), to_string(input(1).type));
    }
    if (!gives(data.type, output().type)) {
      throw error("tflm-type", "TFLM's {} does not give {} from {}", op_.kind(), to_string(output().type),
                  to_string(data.type));
    }
    if (op_.code == UNIDIRECTIONAL_SEQUENCE_LSTM) check_lstm();
  }

  [[nodiscard]] bool gives(TensorType from, TensorType to) const {
    using enum TensorType;
    if (is_any_of({Builtin::ARG_MAX, Builtin::ARG_MIN})) return to == int32;
    if (op_.code == Builtin::CAST) return to == float32 || to == int8 || to == int16 || to == int32 || to == uint32;
    if (op_.code != Builtin::QUANTIZE) return true;
    if (from == uint8) return to == int8;
    return to == int8 || to == int16 || (to == uint8 && from == int8) ||
           (to == int32 && (from == int8 || from == int16));
  }

  void check_lstm() const {
    for (size_t i = 0; i < 24; ++i) {
      const bool is_plain = i < 9 || (i >= 12 && i < 16) || i == 18 || i == 19;
      if (op_.inputs.size() != 24 || op_.has_input(i) != is_plain) {
        throw error("tflm-operands",
                    "TFLM's LSTM needs all four gates, and has no peepholes, projection or normalization");
      }
    }
  }

  void require_result(float scale, int32_t zero_point) const {
    const Quant& quant = output().quant;
    if (quant.empty() || std::abs(quant.scale() - scale) > 1e-3F * scale || quant.zero_point() != zero_point) {
      throw error("tflm-quantization", "TFLM's {} gives scale {} and zero point {}, but the file declares others",
                  op_.kind(), scale, zero_point);
    }
  }

  /// The kernel shifts its operands left, and can only scale their sum down again.
  void check_sum(const TensorInfo& data) const {
    if (data.type == TensorType::int32 || input(1).quant.empty() || output().quant.empty()) return;
    const float headroom = data.type == TensorType::int16 ? 0x1p14F : 0x1p19F;
    if (std::max(data.quant.scale(), input(1).quant.scale()) >= headroom * output().quant.scale()) {
      throw error("tflm-quantization", "TFLM's {} aborts where the result's scale is so much finer than an operand's",
                  op_.kind());
    }
  }

  void check_quantization(const TensorInfo& data) const {
    using enum Builtin;
    const bool is_int8 = data.type == TensorType::int8;
    if (is_any_of({AVERAGE_POOL_2D, MAX_POOL_2D, PAD, PADV2, MIRROR_PAD, RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR,
                   SLICE, STRIDED_SLICE, SPLIT, SPLIT_V, UNPACK, GATHER, TRANSPOSE, REDUCE_MAX, REDUCE_MIN, RELU6})) {
      require_result(data.quant.scale(), data.quant.zero_point());
    }
    if (is_any_of({CONCATENATION, PACK, MAXIMUM, MINIMUM})) {
      for (size_t i = 0; i < op_.inputs.size(); ++i) {
        if (!input(i).quant.empty()) require_result(input(i).quant.scale(), input(i).quant.zero_point());
      }
    }
    if (is_int8 && output().type == TensorType::int8) {
      if (is_any_of({SOFTMAX, LOGISTIC})) require_result(1.0F / 256, -128);
      if (is_any_of({TANH, L2_NORMALIZATION})) require_result(1.0F / 128, 0);
      if (op_.code == LOG_SOFTMAX) require_result(1.0F / 16, 127);
    }
    if (is_any_of({EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL}) && is_int8 && data.quant.scale() >= 1) {
      throw error("tflm-quantization", "TFLM's {} aborts on an int8 scale of 1 or more", op_.kind());
    }
    if (is_any_of({ADD, SUB})) check_sum(data);
    if (is_any_of({QUANTIZE, DEQUANTIZE}) && (data.quant.per_axis() || output().quant.per_axis())) {
      throw error("tflm-quantization", "TFLM's {} takes one scale for the whole tensor", op_.kind());
    }
  }

  const Model& model_;
  const Subgraph& graph_;
  const Operator& op_;
};

}  // namespace

std::vector<Diagnostic> tflm_problems(const Model& model) {
  std::vector<Diagnostic> problems;
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) {
      try {
        if (op.code != Builtin::CUSTOM) KernelRules(model, graph, op).check();
      } catch (Diagnostic& problem) {
        problems.push_back(problem.at(op.origin));
      }
    }
  }
  return problems;
}

}  // namespace firn::tflite
