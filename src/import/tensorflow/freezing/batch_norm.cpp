// A fused batch normalization is first spelt out as x * scale + shift. Then, for any such arithmetic by channel:
//
//     (layer(x, w) + b) * s  ->  layer(x, w * s) + b * s          (x + b) + c  ->  x + (b + c)
#include <algorithm>
#include <cmath>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"

namespace firn::tensorflow {
namespace {

/// x * values or x + values, with one value for each channel.
struct ByChannel {
  Ref x;
  bool scales = false;
  std::vector<float> values;
  int64_t later_axes = 0;  // after the channels: 0 in NHWC, 2 in NCHW

  [[nodiscard]] bool lines_up(size_t channels, int64_t axes_after) const {
    return values.size() == channels && (channels == 1 || later_axes == axes_after);
  }
};

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

bool is_channels_first(const Operation& node) { return node.attributes.text("data_format").starts_with("NC"); }

class ChannelFolder {
 public:
  explicit ChannelFolder(Model& model)
      : graph_(model.graph), nodes_(model.nodes()), facts_(facts_about(model, Purpose::freeze)) {
    for (const NodeId id : nodes_) {
      for (const Ref input : graph_[id].inputs) note_read(input);
    }
    for (const Ref root : model.roots()) note_read(root);
  }

  void run() {
    for (const NodeId id : nodes_) {
      if (facts_->is_gated(id)) continue;
      if (is_batch_norm(graph_[id])) spell_out(id);
      fold(id);
    }
    for (const NodeId id : nodes_) avoid_grouped_bias(graph_[id]);
  }

 private:
  /// TensorFlow fuses a BiasAdd with the convolution before it, into a CPU kernel that fails if there are groups.
  void avoid_grouped_bias(Operation& node) const {
    if (node.op != "BiasAdd" || is_channels_first(node)) return;
    const Operation& layer = graph_[graph_.source_of(node.input(0))];
    if (layer.op != "Conv2D") return;
    const std::optional<Shape> image = shape_of(layer.input(0));
    const std::optional<Tensor> filter = float_constant(layer.input(1));
    if (!image || image->empty() || !filter || filter->rank() != 4 || filter->shape()[2] == image->back()) return;
    node = {node.name, "Add", node.inputs, typed(DataType::f32), node.controls};
  }

  void note_read(Ref ref) { readers_[ref.node] += ref.port == 0 ? 1 : kReadsOtherPort; }

  [[nodiscard]] std::optional<Tensor> float_constant(Ref ref) const {
    const Operation& node = graph_[ref];
    if (node.op != "Const" || node.output_type(0) != DataType::f32) return std::nullopt;
    return to_ir(node.attributes.tensor("value"));
  }

  [[nodiscard]] std::optional<Shape> shape_of(Ref ref) const {
    const Value value = (*facts_)[ref].value;
    return value ? std::optional(value.shape()) : std::nullopt;
  }

  Ref channel_constant(const std::string& name, const std::vector<float>& values, int64_t later_axes) {
    Shape shape(later_axes + 1, 1);
    shape.front() = std::ssize(values);
    return graph_.add_constant(name, to_raw(Tensor::from_floats(shape, values)));
  }

  void spell_out(NodeId id) {
    Operation& node = graph_[id];
    if (node.attributes.flag("is_training", true) || readers_[id] >= kReadsOtherPort ||
        node.output_type(0) != DataType::f32)
      return;
    std::vector<std::vector<float>> parameters;  // gamma, beta, mean, variance
    for (size_t input = 1; input <= 4; ++input) {
      const std::optional<Tensor> values = float_constant(node.input(input));
      if (!values || (input > 1 && values->count() != std::ssize(parameters.front()))) return;
      parameters.push_back(values->to_floats());
    }
    std::vector<float> scales;
    std::vector<float> shifts;
    for (size_t c = 0; c < parameters[0].size(); ++c) {
      const double scale =
          parameters[0][c] / std::sqrt(double{parameters[3][c]} + node.attributes.real("epsilon", 1e-4F));
      scales.push_back(static_cast<float>(scale));
      shifts.push_back(static_cast<float>(parameters[1][c] - parameters[2][c] * scale));
    }
    const int64_t later_axes = !is_channels_first(node) ? 0 : node.attributes.text("data_format") == "NCDHW" ? 3 : 2;
    const Ref scale = channel_constant(node.name + "/scale", scales, later_axes);
    const Ref scaled = graph_.add({node.name + "/mul", "Mul", {node.input(0), scale}, typed(DataType::f32)});
    note_read(scaled);
    node = {
        node.name, "Add", {scaled, channel_constant(node.name + "/shift", shifts, later_axes)}, typed(DataType::f32)};
    fold(scaled.node);
  }

  [[nodiscard]] std::optional<ByChannel> by_channel(const Operation& node) const {
    if (!node.is({"BiasAdd", "Add", "AddV2", "Sub", "Mul", "RealDiv"})) return std::nullopt;
    const bool swapped = node.is({"Add", "AddV2", "Mul"}) && graph_[node.input(0)].op == "Const";
    const std::optional<Tensor> constant = float_constant(node.input(swapped ? 0 : 1));
    if (!constant || constant->count() == 0) return std::nullopt;
    const Shape& shape = constant->shape();
    const auto channels = std::ranges::find(shape, constant->count());
    if (channels == shape.end()) return std::nullopt;
    ByChannel result{node.input(swapped ? 1 : 0), node.is({"Mul", "RealDiv"}), constant->to_floats(),
                     shape.end() - channels - 1};
    const std::optional<Shape> x_shape = shape_of(result.x);
    if (node.op == "BiasAdd" && is_channels_first(node)) {
      if (!x_shape || x_shape->size() < 2) return std::nullopt;
      result.later_axes = std::ssize(*x_shape) - 2;
    }
    // A constant of a higher rank than x would change its shape.
    if (constant->rank() > (x_shape ? std::ssize(*x_shape) : result.later_axes + 1)) return std::nullopt;
    for (float& value : result.values) value = node.op == "Sub" ? -value : node.op == "RealDiv" ? 1 / value : value;
    return all_finite(result.values) ? std::optional(result) : std::nullopt;
  }

  [[nodiscard]] bool is_read_once(Ref ref) { return readers_[ref.node] == 1 && !facts_->is_gated(ref.node); }

  /// Whether the node moves elements but leaves each in its channel, the last axis.
  [[nodiscard]] bool keeps_channels(Ref ref) const {
    const Operation& node = graph_[ref];
    if (!node.is({"Squeeze", "Reshape", "ExpandDims", "BatchToSpaceND"})) return false;
    const std::optional<Shape> before = shape_of(node.input(0));
    const std::optional<Shape> after = shape_of(ref);
    if (!before || !after || before->empty() || after->empty() || before->back() != after->back()) return false;
    return node.op != "BatchToSpaceND" || shape_of(node.input(1)) < Shape{std::ssize(*after) - 1};
  }

  void set_shift(Operation& node, const ByChannel& shift) {
    const bool as_bias = node.op == "BiasAdd";
    const Ref values = channel_constant(node.name + "/bias", shift.values, as_bias ? 0 : shift.later_axes);
    node = {node.name, as_bias ? "BiasAdd" : "Add", {shift.x, values}, typed(DataType::f32)};
    if (as_bias && shift.later_axes > 0) node.attributes.set_text("data_format", "NCHW");
  }

  void fold(NodeId id) {
    const std::optional<ByChannel> step = by_channel(graph_[id]);
    if (step && (step->scales ? fold_scale(*step) : fold_shift(*step)))
      graph_[id].become_identity(step->x, DataType::f32);
  }

  bool fold_shift(const ByChannel& shift) {
    Ref at = shift.x;
    while (is_read_once(at) && graph_[at].op == "Identity") at = graph_[at].input(0);
    std::optional<ByChannel> earlier = is_read_once(at) ? by_channel(graph_[at]) : std::nullopt;
    if (!earlier || earlier->scales || !shift.lines_up(earlier->values.size(), earlier->later_axes)) {
      return false;
    }
    for (size_t c = 0; c < shift.values.size(); ++c) earlier->values[c] += shift.values[c];
    set_shift(graph_[at], *earlier);
    return true;
  }

  bool fold_scale(const ByChannel& scale) {
    std::vector<std::pair<NodeId, ByChannel>> shifts;
    Ref at = scale.x;
    while (is_read_once(at) && !is_layer(graph_[at])) {
      const std::optional<ByChannel> shift = by_channel(graph_[at]);
      if (shift && !shift->scales && scale.lines_up(shift->values.size(), shift->later_axes)) {
        shifts.emplace_back(at.node, *shift);
        at = shift->x;
      } else if (graph_[at].op == "Identity" || (scale.later_axes == 0 && keeps_channels(at))) {
        at = graph_[at].input(0);
      } else {
        return false;
      }
    }
    if (!is_read_once(at) || !scale_weights(graph_[at], scale)) return false;
    for (auto& [id, shift] : shifts) {
      for (size_t c = 0; c < scale.values.size(); ++c) shift.values[c] *= scale.values[c];
      set_shift(graph_[id], shift);
    }
    return true;
  }

  bool scale_weights(Operation& layer, const ByChannel& scale) {
    std::optional<Tensor> weights = float_constant(layer.input(1));
    if (!weights || weights->rank() != (layer.op == "MatMul" ? 2 : 4) || weights->count() == 0) return false;
    const Shape shape = weights->shape();
    // Where the output channels are not the last axis, they are the one before it.
    const bool before_last = layer.op == "Conv2DBackpropInput" || layer.attributes.flag("transpose_b");
    const int64_t run = before_last ? shape.back() : 1;
    const int64_t channels =
        layer.op == "DepthwiseConv2dNative" ? shape[2] * shape[3] : *(shape.end() - (before_last ? 2 : 1));
    if (!scale.lines_up(channels, is_channels_first(layer) ? 2 : 0)) return false;
    int64_t index = 0;
    for (float& weight : weights->mutable_data<float>()) weight *= scale.values[index++ / run % channels];
    layer.inputs[1] = graph_.add_constant(graph_[layer.input(1)].name, to_raw(*weights));
    return true;
  }

  static constexpr int64_t kReadsOtherPort = int64_t{1} << 32;

  Dataflow& graph_;
  std::vector<NodeId> nodes_;
  std::unique_ptr<Evaluator> facts_;
  std::map<NodeId, int64_t> readers_;
};

}  // namespace

void fold_batch_norms(Model& model) {
  ChannelFolder(model).run();
  bypass_identities(model);
}

}  // namespace firn::tensorflow
