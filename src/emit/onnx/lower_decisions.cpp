// Tree ensembles, the probabilities of support vector machines, and non-maximum suppression.
#include <cmath>
#include <map>

#include "emit/onnx/lower.h"
#include "ops/classical/support_vectors.h"
#include "ops/classical/trees.h"
#include "ops/detection/suppression.h"
#include "support/limits.h"

namespace firn::onnx {
namespace {

/// Spells out what the trees share, but for the subtree that a chain of tests leads to: ONNX Runtime takes that once.
class TreeLister {
 public:
  explicit TreeLister(const ops::Forest& forest) : forest_(forest) {
    for (size_t tree = 0; tree < forest.roots.size(); ++tree) list_tree(static_cast<int64_t>(tree));
  }

  [[nodiscard]] std::vector<AttributeProto> attributes() const {
    static constexpr const char* kAggregates[] = {"SUM", "MIN", "MAX"};
    std::vector<AttributeProto> all{
        int_attribute("n_targets", forest_.targets),
        text_attribute("aggregate_function", kAggregates[static_cast<int>(forest_.combination)]),
        texts_attribute("nodes_modes", modes_), floats_attribute("nodes_values", thresholds_),
        floats_attribute("target_weights", weights_)};
    for (const auto& [name, column] : columns_) all.push_back(ints_attribute(name, column));
    return all;
  }

 private:
  struct Pending {
    int32_t link;
    std::vector<size_t> passed_from;  // rows
  };

  void list_tree(int64_t tree) {
    const size_t first = modes_.size();
    for (std::vector<Pending> pending{{forest_.roots[tree]}}; !pending.empty();) {
      const size_t row = modes_.size();
      if (row > 16 * limits::kNodes) throw error("limit", "the trees have too many nodes for an ONNX file");
      const Pending next = std::move(pending.back());
      pending.pop_back();
      const auto id = static_cast<int64_t>(row - first);
      for (const size_t from : next.passed_from) columns_["nodes_truenodeids"][from] = id;
      const ops::Forest::Branch branch = next.link >= 0 ? forest_.branches[next.link] : ops::Forest::Branch{};
      modes_.emplace_back(next.link < 0 ? "LEAF" : branch.tests_equality ? "BRANCH_EQ" : "BRANCH_LEQ");
      thresholds_.push_back(branch.threshold);
      append({{"nodes_treeids", tree},
              {"nodes_nodeids", id},
              {"nodes_featureids", branch.feature},
              {"nodes_missing_value_tracks_true", branch.missing_passes ? 1 : 0},
              {"nodes_truenodeids", 0},
              {"nodes_falsenodeids", next.link < 0 ? 0 : id + 1}});
      if (next.link < 0) {
        list_votes(tree, id, forest_.leaves[~next.link]);
        continue;
      }
      const bool continues_chain = next.passed_from.empty() && !pending.empty() && pending.back().link == branch.passed;
      if (!continues_chain) pending.push_back({branch.passed});
      pending.back().passed_from.push_back(row);
      pending.push_back({branch.failed});
    }
  }

  void list_votes(int64_t tree, int64_t node, const ops::Forest::Leaf& leaf) {
    for (int64_t i = 0; i < std::ssize(leaf.votes); ++i) {
      if (std::isinf(leaf.votes[i])) continue;
      append({{"target_treeids", tree}, {"target_nodeids", node}, {"target_ids", leaf.first_target + i}});
      weights_.push_back(leaf.votes[i]);
    }
  }

  void append(std::initializer_list<std::pair<const char*, int64_t>> cells) {
    for (const auto& [name, value] : cells) columns_[name].push_back(value);
  }

  const ops::Forest& forest_;
  std::map<std::string, std::vector<int64_t>> columns_;
  Names modes_;
  std::vector<float> thresholds_;
  std::vector<float> weights_;
};

/// A linear machine whose features are the decisions: each pair has one vector, which picks its own.
std::string write_probabilities(NodeWriter& out, const Node& node, const std::string& decisions, int64_t classes) {
  const int64_t pairs = node.inputs[0].size(1);
  std::vector<float> vectors(element_count({pairs, pairs}));
  std::vector<float> coefficients((classes - 1) * pairs);
  std::vector<int64_t> labels;
  std::vector<int64_t> counts;
  for (int64_t i = 0, pair = 0; i < classes; ++i) {
    labels.push_back(i);
    counts.push_back(classes - 1 - i);
    for (int64_t j = i + 1; j < classes; ++j, ++pair)
      vectors[pair * pairs + pair] = coefficients[(j - 1) * pairs + pair] = 1;
  }
  return out.add_classical(
      "SVMClassifier", decisions, 2,
      {ints_attribute("classlabels_ints", labels), ints_attribute("vectors_per_class", counts),
       floats_attribute("support_vectors", vectors), floats_attribute("coefficients", coefficients),
       floats_attribute("rho", std::vector<float>(pairs)), floats_attribute("kernel_params", {0, 0, 0}),
       floats_attribute("prob_a", node.inputs[1].constant()->to_floats()),
       floats_attribute("prob_b", node.inputs[2].constant()->to_floats())});
}

Names write_suppression(NodeWriter& out, const Node& node, const Names& inputs, const ops::NonMaxSuppression& op) {
  // ONNX's classes share their boxes, so classes with boxes of their own go as images.
  const Shape& shape = node.inputs[1].shape();
  const int64_t apart = node.inputs[0].size(1);
  const std::string scores = out.add("Reshape", {inputs[1], out.ints({-1, shape[1] / apart, shape[2]})});
  Names operands{out.add("Reshape", {inputs[0], out.ints({-1, shape[2], 4})}), scores, out.ints({op.per_class}),
                 out.scalar(op.overlap_limit)};
  if (!std::isnan(op.score_floor)) operands.push_back(out.scalar(op.score_floor));
  std::string rows = out.add("NonMaxSuppression", operands, {int_attribute("center_point_box", op.centred ? 1 : 0)});
  std::string best = out.add("GatherND", {scores, rows});
  if (apart > 1) {
    const auto column = [&](int64_t i) { return out.add("Gather", {rows, out.ints({i})}, {int_attribute("axis", 1)}); };
    const std::string label = column(0);
    const std::string classes = out.ints({apart});
    rows = out.add("Concat", {out.add("Div", {label, classes}), out.add("Mod", {label, classes}), column(2)},
                   {int_attribute("axis", 1)});
  }
  const std::string count = out.add("Min", {out.add("Shape", {best}), out.ints({op.rows})});
  if (op.ranks_all) {
    const Names top = out.add_many("TopK", {best, count}, 2);
    best = top[0];
    rows = out.add("Gather", {rows, top[1]});
  }
  const auto filled_up = [&](const std::string& x, const Type& type, double filler) {
    const std::string longer =
        out.add("Concat", {x, out.constant(Tensor::filled(type, filler))}, {int_attribute("axis", 0)});
    return out.add("Slice", {longer, out.ints({0}), out.ints({op.rows})});
  };
  return {filled_up(out.cast(rows, DType::i32), node.outputs[0].type(), op.filler),
          filled_up(best, node.outputs[1].type(), 0), out.cast(count, DType::i32)};
}

}  // namespace

Names lower_decisions(NodeWriter& out, const Node& node, const std::function<std::string(Value)>& name_of) {
  if (const auto* trees = node.op.as<ops::TreeEnsemble>()) {
    return {out.add_classical("TreeEnsembleRegressor", name_of(node.inputs[0]), 1,
                              TreeLister(*trees->forest).attributes())};
  }
  if (const auto* coupling = node.op.as<ops::ClassProbabilities>()) {
    return {write_probabilities(out, node, name_of(node.inputs[0]), coupling->classes)};
  }
  const auto* suppression = node.op.as<ops::NonMaxSuppression>();
  if (suppression == nullptr || suppression->sigma > 0) return {};
  return write_suppression(out, node, {name_of(node.inputs[0]), name_of(node.inputs[1])}, *suppression);
}

}  // namespace firn::onnx
