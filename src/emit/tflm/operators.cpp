#include "emit/tflm/operators.h"

#include <algorithm>
#include <limits>

#include "custom/flex_options.h"
#include "emit/tflm/builtin_for.h"
#include "emit/tflm/detection.h"
#include "emit/tflm/legalize/rules.h"
#include "ops/build.h"
#include "ops/classical/support_vectors.h"
#include "ops/classical/trees.h"
#include "ops/detection/suppression.h"
#include "ops/fused_recurrent.h"

namespace firn::tflm {
namespace {

int32_t narrow(int64_t number) { return static_cast<int32_t>(number); }

int32_t activation_code(ops::Activation activation) {
  static constexpr int32_t kCodes[] = {tflite::kNoActivation, tflite::kRelu, tflite::kRelu6, tflite::kRelu1};
  return kCodes[static_cast<size_t>(activation)];
}

Diagnostic lacked_operator(const Node& node) {
  const auto lacks = [](std::string_view what) { return error("tflm-operator", "TFLM has no operator for {}", what); };
  constexpr std::string_view kOnlyTheC = "use the standalone C from `firn compile`, which runs the whole model";
  if (node.op.as<ops::TreeEnsemble>() != nullptr) return lacks("trees").help(std::string(kOnlyTheC));
  if (node.op.as<ops::ClassProbabilities>() != nullptr)
    return lacks("an SVM's probabilities").help(std::string(kOnlyTheC));
  if (node.op.as<ops::NonMaxSuppression>() != nullptr) {
    return lacks("non-max suppression").help(fmt::format("{}, or cut it before this node with --outputs", kOnlyTheC));
  }
  return lacks(fmt::format("{} {} on {}", node.op.name(), node.op.attributes(),
                           node.inputs.empty() ? "nothing" : to_string(node.inputs[0].dtype())));
}

class OperatorWriter {
 public:
  OperatorWriter(ModelBuilder& out, const Node& node, const Operands& operands)
      : out_(out), node_(node), operands_(operands) {}

  void write() {
    if (node_.op.as<ops::Lookup>() != nullptr) return write_lookup();
    if (const auto* call = node_.op.as<custom::Call>()) return write_custom(*call);
    if (const auto* detection = node_.op.as<ops::DetectionPostProcess>()) return write_detection(*detection);
    const std::optional<tflite::Builtin> code = builtin_for(node_);
    if (!code) throw lacked_operator(node_);
    code_ = *code;
    if (!write_any_of<ops::ArgReduce, ops::Binary, ops::Broadcast, ops::Cast, ops::Concat, ops::Conv, ops::CumSum,
                      ops::Dense, ops::DepthwiseConv, ops::Gather, ops::IntegerLstm, ops::IntegerSvdf, ops::MatMul,
                      ops::Pad, ops::Pool, ops::Reduce, ops::Reshape, ops::Resize, ops::Slice, ops::Softmax,
                      ops::Transpose, ops::TransposeConv, ops::Unary>()) {
      add(inputs());
    }
  }

 private:
  template <typename... Ops>
  bool write_any_of() {
    return ((node_.op.as<Ops>() != nullptr && (write(*node_.op.as<Ops>()), true)) || ...);
  }

  [[nodiscard]] int32_t in(size_t i) const { return operands_.tensor_of(node_.inputs[i]); }
  [[nodiscard]] const Type& input_type() const { return node_.inputs[0].type(); }
  [[nodiscard]] TensorIndices inputs() const {
    TensorIndices indices;
    for (const Value input : node_.inputs) indices.push_back(operands_.tensor_of(input));
    return indices;
  }
  void add(TensorIndices inputs, const tflite::Options& options = {}) {
    out_.add(code_, std::move(inputs), operands_.outputs, options);
  }
  /// A step on the way to the node's result.
  int32_t step(tflite::Builtin code, TensorIndices inputs, const Element& element) {
    const int32_t result = out_.tensor(input_type().with_element(element));
    out_.add(code, std::move(inputs), {result});
    return result;
  }

  int32_t weights() {
    const Tensor& stored = *node_.inputs[1].constant();
    if (has_int4_weights(node_) && code_ != tflite::Builtin::TRANSPOSE_CONV) return out_.int4_constant(stored);
    if (!has_integers_as_weights(node_)) return in(1);
    const int32_t floats = out_.tensor(stored.type());
    const Tensor integers = Tensor::from_ints({DType::i8, stored.shape()}, stored.to_ints());
    out_.add(tflite::Builtin::CAST, {out_.constant(integers)}, {floats});
    return floats;
  }

  /// The kernels check that the bias has the scale which the IR takes for granted.
  int32_t bias(size_t index = 2, size_t weights = 1, size_t data = 0) {
    const Tensor& bias = *node_.inputs[index].constant();
    if (bias.type().is_float()) return in(index);
    Quant quant{node_.inputs[weights].quant().scales};
    quant.zero_points.resize(quant.scales.size());
    for (float& scale : quant.scales)
      scale = std::max(scale * node_.inputs[data].quant().scale(), std::numeric_limits<float>::min());
    return out_.constant(bias.viewed_as({bias.dtype(), bias.shape(), quant}));
  }

  [[nodiscard]] tflite::Options window_options(const ops::Window& window, ops::Activation activation) const {
    const std::optional<int32_t> padding = padding_mode(node_);
    if (!padding) throw internal_error("padding is left that TFLM lacks");
    return {.activation = activation_code(activation),
            .padding = *padding,
            .stride_x = narrow(window.x.stride),
            .stride_y = narrow(window.y.stride),
            .dilation_x = narrow(window.x.dilation),
            .dilation_y = narrow(window.y.dilation),
            .size_x = narrow(window.x.size),
            .size_y = narrow(window.y.size)};
  }

  void write(const ops::Conv& op) { add({in(0), weights(), bias()}, window_options(op.window, op.activation)); }

  void write(const ops::DepthwiseConv& op) {
    tflite::Options options = window_options(op.window, op.activation);
    options.depth_multiplier = narrow(node_.output().size(3) / node_.inputs[0].size(3));
    add({in(0), weights(), bias()}, options);
  }

  void write(const ops::TransposeConv& op) {
    add({out_.int32_list(node_.output().shape()), weights(), in(0), bias()}, window_options(op.window, op.activation));
  }

  void write(const ops::Pool& op) { add(inputs(), window_options(op.window, op.activation)); }

  void write(const ops::Dense& op) {
    add({in(0), weights(), bias()},
        {.activation = activation_code(op.activation), .keep_axes = input_type().rank() != 2});
  }

  void write(const ops::IntegerLstm& op) {
    using Lstm = ops::IntegerLstm;
    TensorIndices operands;
    for (size_t i = 0; i < Lstm::kBiases; ++i) operands.push_back(in(i));
    operands.resize(12, tflite::kNoTensor);  // no peepholes
    for (size_t gate = 0; gate < Lstm::kGates; ++gate)
      operands.push_back(bias(Lstm::kBiases + gate, Lstm::kInputWeights + gate));
    operands.resize(18, tflite::kNoTensor);  // no projection
    operands.insert(operands.end(), {in(Lstm::kHidden), in(Lstm::kCell)});
    operands.resize(24, tflite::kNoTensor);  // no normalization
    add(operands, {.activation = tflite::kTanh, .time_major = op.time_major, .cell_clip = op.cell_clip});
    // LiteRT takes the hidden state's scale from the last of five empty tensors.
    TensorIndices intermediates(4, out_.tensor({DType::f32, {0}}));
    intermediates.push_back(out_.tensor(node_.inputs[Lstm::kHidden].type().with_shape({0})));
    out_.subgraph().operators.back().intermediates = intermediates;
  }

  /// Only LiteRT reads the activation, and insists on this one.
  void write(const ops::IntegerSvdf& op) {
    constexpr size_t kMemory = ops::IntegerSvdf::kMemory;
    add({in(0), in(1), in(2), bias(3, 2, kMemory), in(kMemory)},
        {.activation = tflite::kRelu, .filters_per_unit = narrow(op.rank)});
  }

  void write(const ops::MatMul& op) { add(inputs(), {.transpose_b = op.transpose_b}); }
  void write(const ops::Unary& op) { add(inputs(), {.alpha = op.alpha}); }
  void write(const ops::Softmax& op) { add(inputs(), {.beta = op.beta}); }
  void write(const ops::Concat& op) { add(inputs(), {.axis = narrow(op.axis)}); }
  void write(const ops::Gather& op) { add(inputs(), {.axis = narrow(op.axis)}); }
  void write(const ops::Reduce& op) { add({in(0), out_.int32_list(op.axes)}, {.keep_axes = 1}); }
  void write(const ops::Transpose& op) { add({in(0), out_.int32_list(op.permutation)}); }
  void write(const ops::Broadcast& op) { add({in(0), out_.int32_list(op.shape)}); }
  void write(const ops::Reshape& /*op*/) { out_.add_reshape(in(0), operands_.outputs[0]); }

  void write(const ops::Binary& op) {
    add(inputs(),
        {.activation = activation_code(op.activation), .power_of_two_scales = input_type().dtype != DType::i16});
  }

  void write(const ops::Resize& op) {
    add({in(0), out_.int32_list({op.height, op.width})},
        {.align_corners = op.align_corners, .half_pixel = op.half_pixel});
  }

  void write(const ops::CumSum& op) {
    add({in(0), out_.int32_constant({}, {op.axis})}, {.exclusive = op.exclusive, .reverse = op.reverse});
  }

  /// The kernel drops the axis.
  void write(const ops::ArgReduce& op) {
    Type dropped = node_.output().type();
    dropped.shape.erase(dropped.shape.begin() + op.axis);
    const int32_t indices = out_.tensor(dropped);
    out_.add(code_, {in(0), out_.int32_constant({}, {op.axis})}, {indices},
             {.result_type = static_cast<int32_t>(tflite::TensorType::int32)});
    out_.add_reshape(indices, operands_.outputs[0]);
  }

  void write(const ops::Slice& op) {
    if (code_ == tflite::Builtin::SLICE) return add({in(0), out_.int32_list(op.starts), out_.int32_list(op.sizes)});
    tflite::Options options;
    Shape stops;
    for (size_t axis = 0; axis < op.starts.size(); ++axis) {
      stops.push_back(op.starts[axis] + (op.sizes[axis] - 1) * op.steps[axis] + (op.steps[axis] > 0 ? 1 : -1));
      if (stops.back() < 0) options.end_mask |= 1 << axis;
    }
    add({in(0), out_.int32_list(op.starts), out_.int32_list(stops), out_.int32_list(op.steps)}, options);
  }

  void write(const ops::Pad& op) {
    Shape pairs;
    for (size_t axis = 0; axis < op.before.size(); ++axis) pairs.insert(pairs.end(), {op.before[axis], op.after[axis]});
    TensorIndices operands = {in(0), out_.int32_constant({input_type().rank(), 2}, pairs)};
    if (code_ == tflite::Builtin::PADV2) {
      Builder scratch;
      operands.push_back(out_.constant(*ops::scalar_like(scratch, node_.inputs[0], op.value).constant()));
    }
    add(operands, {.symmetric = op.mode == ops::Pad::Mode::symmetric});
  }

  /// ModelBuilder gives plain uint8 a scale of 1.
  void write(const ops::Cast& op) {
    using enum tflite::Builtin;
    if (input_type().dtype == DType::u8) code_ = DEQUANTIZE;
    if (op.to != DType::u8) return add(inputs());
    const int32_t centred = step(ADD, {in(0), out_.int32_constant({}, {-128})}, {DType::i32});
    out_.add(QUANTIZE, {step(CAST, {centred}, {DType::i8, Quant::uniform(1, -128)})}, operands_.outputs);
  }

  void write_lookup() {
    using enum tflite::Builtin;
    const int32_t rows = step(ADD, {step(CAST, {in(0)}, {DType::i32}), out_.int32_constant({}, {128})}, {DType::i32});
    out_.add(GATHER, {in(1), rows}, operands_.outputs);
  }

  void write_detection(const ops::DetectionPostProcess& detection) {
    const std::string options = detection_options(detection);
    tflite::Operator& op = out_.add(tflite::Builtin::CUSTOM, inputs(), operands_.outputs);
    op.custom_name = ops::DetectionPostProcess::kTfliteName;
    op.custom_options = options;
  }

  void write_custom(const custom::Call& call) {
    tflite::Operator& op = out_.add(tflite::Builtin::CUSTOM, inputs(), operands_.outputs);
    op.custom_name = call.definition->name;
    op.version = narrow(call.definition->version);
    op.custom_options = custom::encode_options(call);
  }

  ModelBuilder& out_;
  const Node& node_;
  const Operands& operands_;
  tflite::Builtin code_ = tflite::Builtin::CUSTOM;
};

}  // namespace

std::vector<size_t> variable_inputs(const Node& node) {
  if (node.op.as<ops::IntegerLstm>() != nullptr) return {ops::IntegerLstm::kHidden, ops::IntegerLstm::kCell};
  if (node.op.as<ops::IntegerSvdf>() != nullptr) return {ops::IntegerSvdf::kMemory};
  return {};
}

void write_operator(ModelBuilder& out, const Node& node, const Operands& operands) {
  OperatorWriter(out, node, operands).write();
}

}  // namespace firn::tflm
