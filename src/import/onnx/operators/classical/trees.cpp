// The three operators for tree ensembles, as skl2onnx, XGBoost's and LightGBM's converters write them.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "formats/onnx/tensors.h"
#include "import/onnx/operators/classical/forest.h"
#include "import/onnx/operators/classical/scores.h"

namespace firn::onnx_import {
namespace {

/// Thresholds must not be rounded to the nearest float, or a feature that equals it could take the other branch.
std::vector<double> exact_numbers(const Site& n, const std::string& name) {
  const onnx::AttributeProto& given = n.attribute(n.has_attribute(name) ? name : name + "_as_tensor");
  return given.has_t() ? onnx::to_doubles(given.t())
                       : std::vector<double>(given.floats().begin(), given.floats().end());
}

template <typename List>
List with_length(std::string_view name, List list, size_t length) {
  if (list.size() != length) throw invalid("{} has {} entries, but needs {}", name, list.size(), length);
  return list;
}

Ints integer_column(const Site& n, const std::string& name, size_t length) {
  return with_length(name, n.integers(name), length);
}

std::vector<double> number_column(const Site& n, const std::string& name, size_t length) {
  return with_length(name, exact_numbers(n, name), length);
}

Ints missing_column(const Site& n, size_t length) {
  const std::string name = "nodes_missing_value_tracks_true";
  return with_length(name, n.integers(name, Ints(length, 0)), length);
}

ListedTrees::Test test_named(const std::string& mode) {
  static constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* found = std::ranges::find(kModes, mode);
  if (found == std::end(kModes)) throw invalid("\"{}\" is not a mode of a tree's node", mode);
  return static_cast<ListedTrees::Test>(found - std::begin(kModes));
}

/// In the older operators, a node has a number within its tree. The attributes of the votes start with `voter`.
ListedTrees trees_by_numbers(const Site& n, const std::string& voter) {
  const std::vector<std::string> modes = n.texts("nodes_modes");
  const auto column = [&](const char* name) { return integer_column(n, name, modes.size()); };
  const Ints tree_ids = column("nodes_treeids");
  const Ints node_ids = column("nodes_nodeids");
  ListedTrees trees;
  std::map<std::pair<int64_t, int64_t>, int64_t> links;
  std::set<int64_t> begun;
  for (size_t i = 0; i < modes.size(); ++i) {
    const int64_t link = modes[i] == "LEAF" ? ~std::ssize(trees.leaves) : std::ssize(trees.branches);
    link < 0 ? trees.leaves.resize(~link + 1) : trees.branches.resize(link + 1);
    if (!links.emplace(std::pair(tree_ids[i], node_ids[i]), link).second) {
      throw invalid("tree {} has two nodes {}", tree_ids[i], node_ids[i]);
    }
    if (begun.insert(tree_ids[i]).second) trees.roots.push_back(link);
  }
  const auto link_to = [&](int64_t tree, int64_t node) {
    const auto found = links.find({tree, node});
    if (found == links.end()) throw invalid("tree {} has no node {}", tree, node);
    return found->second;
  };
  const Ints features = column("nodes_featureids");
  const Ints passed = column("nodes_truenodeids");
  const Ints failed = column("nodes_falsenodeids");
  const Ints missing = missing_column(n, modes.size());
  const std::vector<double> values = number_column(n, "nodes_values", modes.size());
  for (size_t i = 0, next = 0; i < modes.size(); ++i) {
    if (modes[i] == "LEAF") continue;
    trees.branches[next++] = {
        test_named(modes[i]),           features[i], {values[i]}, missing[i] != 0, link_to(tree_ids[i], passed[i]),
        link_to(tree_ids[i], failed[i])};
  }
  const Ints targets = n.integers(voter + "_ids");
  const Ints vote_trees = integer_column(n, voter + "_treeids", targets.size());
  const Ints vote_nodes = integer_column(n, voter + "_nodeids", targets.size());
  const std::vector<double> weights = number_column(n, voter + "_weights", targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    // Old converters gave weights to branches too, which runtimes pass over.
    const int64_t link = link_to(vote_trees[i], vote_nodes[i]);
    if (link < 0) trees.leaves[~link].push_back({targets[i], static_cast<float>(weights[i])});
  }
  return trees;
}

/// TreeEnsemble lists branches and leaves apart.
ListedTrees trees_by_indices(const Site& n) {
  const std::vector<double> modes = exact_numbers(n, "nodes_modes");
  const auto links = [&](const std::string& side) {
    Ints indices = integer_column(n, "nodes_" + side + "nodeids", modes.size());
    const Ints are_leaves = integer_column(n, "nodes_" + side + "leafs", modes.size());
    for (size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < 0) throw invalid("a link leads to no node");
      if (are_leaves[i] != 0) indices[i] = ~indices[i];
    }
    return indices;
  };
  const Ints passed = links("true");
  const Ints failed = links("false");
  const Ints features = integer_column(n, "nodes_featureids", modes.size());
  const Ints missing = missing_column(n, modes.size());
  const std::vector<double> splits = number_column(n, "nodes_splits", modes.size());
  const std::vector<double> members = exact_numbers(n, "membership_values");
  auto member = members.begin();
  ListedTrees trees{n.integers("tree_roots")};
  for (size_t i = 0; i < modes.size(); ++i) {
    if (!(modes[i] >= 0 && modes[i] <= static_cast<int>(ListedTrees::Test::member))) {
      throw invalid("{} is not a mode of a tree's node", modes[i]);
    }
    const auto test = static_cast<ListedTrees::Test>(static_cast<int>(modes[i]));
    std::vector<double> values{splits[i]};
    if (test == ListedTrees::Test::member) {
      const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
      values = member == end ? std::vector<double>{NAN} : std::vector<double>(member, end);
      member = end == members.end() ? end : end + 1;
    }
    trees.branches.push_back({test, features[i], values, missing[i] != 0, passed[i], failed[i]});
  }
  const Ints targets = n.integers("leaf_targetids");
  const std::vector<double> weights = number_column(n, "leaf_weights", targets.size());
  for (size_t i = 0; i < targets.size(); ++i) trees.leaves.push_back({{targets[i], static_cast<float>(weights[i])}});
  return trees;
}

/// [samples, targets], before the transform.
Value tree_scores(Site& n, const ListedTrees& trees, int64_t targets, std::string_view aggregate,
                  const std::vector<double>& bases) {
  using enum ops::Forest::Combination;
  const auto combination = aggregate == "MIN" ? min : aggregate == "MAX" ? max : sum;
  const ops::TreeEnsemble op{std::make_shared<const ops::Forest>(make_forest(trees, targets, combination))};
  Value scores = n.b.add(op, {sample_rows(n)});
  if (aggregate == "AVERAGE") scores = ops::div(n.b, scores, static_cast<double>(trees.roots.size()));
  if (std::ranges::count(bases, 0.0) == std::ssize(bases)) return scores;
  const std::vector<double> each = with_length("base_values", bases, targets);
  return ops::add(n.b, scores, n.b.constant(Tensor::from_floats({targets}, {each.begin(), each.end()})));
}

Items import_tree_regressor(Site& n) {
  const std::string_view aggregate = n.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  const Value scores = tree_scores(n, trees_by_numbers(n, "target"), n.integer("n_targets", 1), aggregate,
                                   exact_numbers(n, "base_values"));
  return {as_float32(transformed_scores(n, transform_of(n), scores))};
}

/// With two classes, the trees may give the second's score alone. Then, as in ONNX Runtime, it is taken for a
/// probability unless a weight is negative.
Items two_classes_from_one_score(Site& n, ListedTrees trees, const Item& labels, std::vector<double> bases) {
  bool is_probability = true;
  for (std::vector<ListedTrees::Vote>& leaf : trees.leaves) {
    for (ListedTrees::Vote& vote : leaf) {
      vote.target = 0;
      is_probability = is_probability && vote.weight >= 0;
    }
  }
  if (bases.size() == 2 && bases[0] == bases[1]) bases.pop_back();
  const Value score = tree_scores(n, trees, 1, "SUM", bases);
  const Value is_second =
      ops::binary(n.b, ops::Binary::Kind::greater, ops::squeeze(n.b, score, {1}), is_probability ? 0.5 : 0.0);
  return {labels_at(n, labels, ops::cast(n.b, is_second, DType::i32)),
          as_float32(both_scores(n, score, is_probability))};
}

Items import_tree_classifier(Site& n) {
  const Item labels = class_labels(n, "classlabels_int64s");
  const ListedTrees trees = trees_by_numbers(n, "class");
  const std::vector<double> bases = exact_numbers(n, "base_values");
  const Ints voted = n.integers("class_ids");
  if (labels.value.size(0) == 2 && std::set(voted.begin(), voted.end()).size() == 1) {
    return two_classes_from_one_score(n, trees, labels, bases);
  }
  const Value scores = tree_scores(n, trees, labels.value.size(0), "SUM", bases);
  const Item label = labels_at(n, labels, ops::arg_reduce(n.b, true, scores, 1, false));
  return {label, as_float32(transformed_scores(n, transform_of(n), scores))};
}

Value import_tree_ensemble(Site& n) {
  const auto named = [&](std::string_view attribute, int64_t fallback, const std::vector<std::string_view>& names) {
    const int64_t number = n.integer(attribute, fallback);
    if (number < 0 || number >= std::ssize(names)) throw invalid("{} is {}", attribute, number);
    return names[number];
  };
  const std::string_view aggregate = named("aggregate_function", 1, {"AVERAGE", "SUM", "MIN", "MAX"});
  const Value scores = tree_scores(n, trees_by_indices(n), n.integer("n_targets", 1), aggregate, {});
  return transformed_scores(n, named("post_transform", 0, {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}),
                            scores);
}

#define FIRN_TREE_ATTRIBUTES                                                                              \
  "base_values:floats base_values_as_tensor:tensor@3- nodes_falsenodeids:ints nodes_featureids:ints "     \
  "nodes_hitrates:floats~ nodes_hitrates_as_tensor:tensor~@3- nodes_missing_value_tracks_true:ints "      \
  "nodes_modes:strings nodes_nodeids:ints nodes_treeids:ints nodes_truenodeids:ints nodes_values:floats " \
  "nodes_values_as_tensor:tensor@3- post_transform:string"

constexpr OperatorRow kTreeRows[] = {
    {"TreeEnsemble", 5, "X:F",
     "aggregate_function:int leaf_targetids:ints! leaf_weights:tensor! membership_values:tensor n_targets:int "
     "nodes_falseleafs:ints! nodes_falsenodeids:ints! nodes_featureids:ints! nodes_hitrates:tensor~ "
     "nodes_missing_value_tracks_true:ints nodes_modes:tensor! nodes_splits:tensor! nodes_trueleafs:ints! "
     "nodes_truenodeids:ints! post_transform:int tree_roots:ints!",
     import_tree_ensemble, kTransformLimits},
    {"TreeEnsembleClassifier", 1, "X:N",
     FIRN_TREE_ATTRIBUTES " class_ids:ints class_nodeids:ints class_treeids:ints class_weights:floats "
                          "class_weights_as_tensor:tensor@3- classlabels_int64s:ints classlabels_strings:strings",
     import_tree_classifier, kTransformLimits, 2},
    {"TreeEnsembleRegressor", 1, "X:N",
     FIRN_TREE_ATTRIBUTES " aggregate_function:string n_targets:int target_ids:ints target_nodeids:ints "
                          "target_treeids:ints target_weights:floats target_weights_as_tensor:tensor@3-",
     import_tree_regressor, kTransformLimits},
};

#undef FIRN_TREE_ATTRIBUTES

}  // namespace

OperatorRows tree_operators() { return kTreeRows; }

}  // namespace firn::onnx_import
