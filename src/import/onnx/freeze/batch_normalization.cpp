// layer -> [Add of a constant | Unsqueeze | Reshape]... -> BatchNormalization   becomes   layer -> [...]...
// with the factors in the layer's weights and the additions, and the shifts in the layer's bias.
#include <algorithm>

#include "import/onnx/freeze/steps.h"

namespace firn::onnx_import {
namespace {

class NormalizationFolder {
 public:
  NormalizationFolder(GraphProto& graph, Scope& scope)
      : graph_(graph), scope_(scope), b_(scope.builder()), names_(graph), reads_(count_reads(graph)) {
    for (const TensorProto& initializer : graph.initializer()) {
      if (initializer.data_type() == TensorProto::FLOAT) weights_.insert(initializer.name());
    }
  }

  void run() {
    for (NodeProto& node : *graph_.mutable_node()) {
      if (is_operator(node, "BatchNormalization") && fold(node)) node = identity_node(node.input(0), node.output(0));
      if (node.output_size() == 1) producers_[node.output(0)] = &node;
    }
  }

 private:
  /// Input `index` if that is a float32 initializer, else no value.
  Value weight(const NodeProto& node, int index) {
    return index < node.input_size() && weights_.contains(node.input(index)) ? scope_.find(node.input(index)).value
                                                                             : Value();
  }

  /// Other nodes may share the old tensor, so the new one gets a name of its own.
  void set_weight(NodeProto& node, int index, Value value) {
    while (node.input_size() <= index) node.add_input();
    const std::string name =
        names_.fresh((node.input(index).empty() ? node.output(0) + "_bias" : node.input(index)) + "_folded");
    *graph_.add_initializer() = onnx::to_proto(name, *value.constant());
    node.set_input(index, name);
    weights_.insert(name);
    scope_.bind(name, {value, TensorProto::FLOAT});
  }

  /// The node that computes `name`, if nothing else reads that and its batch and channels are those of `normalized`.
  NodeProto* sole_source(const std::string& name, const Shape& normalized) {
    const Value value = scope_.find(name).value;
    const auto producer = producers_.find(name);
    const bool same_channels =
        value && value.rank() >= 2 && value.size(0) == normalized[0] && value.size(1) == normalized[1];
    return same_channels && producer != producers_.end() && reads_[name] == 1 ? producer->second : nullptr;
  }

  bool is_foldable_layer(const NodeProto& node) {
    if (!weight(node, 1) || (node.input_size() > 2 && !node.input(2).empty() && !weight(node, 2))) return false;
    if (is_operator(node, "MatMul")) return weight(node, 1).rank() == 2 && scope_.find(node.input(0)).value.rank() == 2;
    return is_operator(node, "Conv") || is_operator(node, "ConvTranspose") || is_operator(node, "Gemm");
  }

  bool fold(const NodeProto& norm) {
    if (norm.output_size() != 1 || !scope_.find(norm.output(0)).value) return false;
    for (int i = 1; i <= 4; ++i) {
      if (!weight(norm, i) || weight(norm, i).rank() != 1) return false;
    }
    const Shape shape = scope_.find(norm.output(0)).value.shape();
    if (shape.size() < 2 || element_count(shape) == 0) return false;
    std::vector<NodeProto*> additions;
    NodeProto* layer = sole_source(norm.input(0), shape);
    while (layer != nullptr && !is_foldable_layer(*layer)) {
      const bool adds = is_operator(*layer, "Add") && layer->attribute().empty() && weight(*layer, 1) &&
                        scope_.find(layer->input(0)).value.rank() == scope_.find(layer->output(0)).value.rank();
      if (!adds && !is_operator(*layer, "Identity") && !is_operator(*layer, "Unsqueeze") &&
          !is_operator(*layer, "Reshape"))
        return false;
      if (adds) additions.push_back(layer);
      layer = sole_source(layer->input(0), shape);
    }
    if (layer == nullptr) return false;

    const AttributeProto* epsilon = find_attribute(norm, "epsilon");
    const Value variance = ops::add(b_, weight(norm, 4), epsilon != nullptr ? epsilon->f() : 1e-5F);
    const Value factor = ops::div(b_, weight(norm, 1), ops::unary(b_, ops::Unary::Kind::sqrt, variance));
    for (NodeProto* addition : additions) {
      const int64_t rank = scope_.find(addition->output(0)).value.rank();
      set_weight(*addition, 1, ops::mul(b_, weight(*addition, 1), along_axis(b_, factor, 1, rank)));
    }
    set_weight(*layer, 1, scaled_weights(*layer, factor));
    set_weight(*layer, 2,
               shifted_bias(*layer, factor, ops::sub(b_, weight(norm, 2), ops::mul(b_, weight(norm, 3), factor))));
    if (is_operator(*layer, "MatMul")) layer->set_op_type("Gemm");
    erase_where(*layer->mutable_attribute(), [](const AttributeProto& old) { return old.name() == "beta"; });
    return true;
  }

  Value scaled_weights(const NodeProto& layer, Value factor) {
    const Value weights = weight(layer, 1);
    if (is_operator(layer, "ConvTranspose")) {
      // [C, O / groups, ...] seen as [groups, C / groups, O / groups, taps]
      const int64_t each = weights.size(1);
      const int64_t groups = factor.size(0) / each;
      const Value grouped = ops::reshape(b_, weights, {groups, weights.size(0) / groups, each, -1});
      return ops::reshape(b_, ops::mul(b_, grouped, ops::reshape(b_, factor, {groups, 1, each, 1})), weights.shape());
    }
    const AttributeProto* transposed = find_attribute(layer, "transB");
    const bool outputs_first = is_operator(layer, "Conv") || (transposed != nullptr && transposed->i() != 0);
    return ops::mul(b_, weights, along_axis(b_, factor, outputs_first ? 0 : 1, weights.rank()));
  }

  Value shifted_bias(const NodeProto& layer, Value factor, Value shift) {
    if (!weight(layer, 2)) return shift;
    const AttributeProto* beta = find_attribute(layer, "beta");
    return ops::add(b_, ops::mul(b_, ops::mul(b_, weight(layer, 2), beta != nullptr ? beta->f() : 1), factor), shift);
  }

  GraphProto& graph_;
  Scope& scope_;
  Builder& b_;
  NamePool names_;
  std::map<std::string, int64_t> reads_;
  std::map<std::string, NodeProto*> producers_;
  Names weights_;
};

}  // namespace

void fold_batch_normalization(GraphProto& graph, Scope& scope) { NormalizationFolder(graph, scope).run(); }

}  // namespace firn::onnx_import
