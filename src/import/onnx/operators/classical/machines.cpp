// Linear models and support vector machines. Those with a linear kernel become one dense layer.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/onnx/operators/classical/scores.h"
#include "ops/classical/support_vectors.h"

namespace firn::onnx_import {
namespace {

Value float_table(Site& n, std::string_view name, const Shape& shape) {
  const std::vector<float> values = n.reals(name);
  if (std::ssize(values) != element_count(shape) || values.empty()) {
    throw invalid("{} has {} values, but the input and the other attributes need {}", name, values.size(),
                  to_string(shape));
  }
  return n.b.constant(Tensor::from_floats(shape, values));
}

/// [samples, outputs], before the transform.
Value linear_scores(Site& n, int64_t outputs, std::string_view offsets) {
  const Value x = sample_rows(n);
  const Value weights = float_table(n, "coefficients", {outputs, x.size(1)});
  return ops::dense(n.b, x, weights, one_or_each(n, offsets, outputs, 0));
}

Items linear_classes(Site& n, const Item& labels, std::string_view offsets) {
  const int64_t classes = labels.value.size(0);
  const bool has_one_score = classes == 2 && std::ssize(n.reals("coefficients")) == n[0].size(-1);
  const Value scores = linear_scores(n, has_one_score ? 1 : classes, offsets);
  if (!has_one_score) {
    const Item label = labels_at(n, labels, ops::arg_reduce(n.b, true, scores, 1, false));
    return {label, as_float32(transformed_scores(n, transform_of(n), scores))};
  }
  const Value is_second = ops::binary(n.b, ops::Binary::Kind::greater, ops::squeeze(n.b, scores, {1}), 0.0);
  return {labels_at(n, labels, ops::cast(n.b, is_second, DType::i32)), as_float32(both_scores(n, scores, true))};
}

Items import_linear_regressor(Site& n) {
  return {as_float32(transformed_scores(n, transform_of(n), linear_scores(n, n.integer("targets", 1), "intercepts")))};
}

/// [pairs, features]: the sums of the vectors that each pair of classes weighs.
Value summed_vectors(Builder& b, const Shape& counts, const Tensor& vectors, const Tensor& coefficients) {
  const int64_t features = vectors.shape()[1];
  std::vector<int64_t> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  std::vector<float> weights;
  const int64_t rows = coefficients.shape()[0];
  validate({DType::f32, {rows, rows + 1, features}});
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i + 1; j <= rows; ++j) {
      std::vector<double> sums(features);
      for (const auto& [own, row] : {std::pair{i, j - 1}, {j, i}}) {
        for (int64_t v = starts[own]; own < std::ssize(counts) && v < starts[own + 1]; ++v) {
          const double weight = coefficients.data<float>()[row * starts.back() + v];
          for (int64_t k = 0; k < features; ++k) sums[k] += weight * vectors.data<float>()[v * features + k];
        }
      }
      weights.insert(weights.end(), sums.begin(), sums.end());
    }
  }
  return b.constant(Tensor::from_floats({rows * (rows + 1) / 2, features}, weights));
}

/// [samples, pairs], for `counts` vectors of each class.
Value pair_decisions(Site& n, const Shape& counts) {
  constexpr float kHighestDegree = 32;
  const Value x = sample_rows(n);
  int64_t total = 0;
  for (const int64_t count : counts) total += element_count({count});
  const int64_t rows = std::max<int64_t>(std::ssize(counts) - 1, 1);
  const Value vectors = float_table(n, "support_vectors", {total, x.size(1)});
  const Value coefficients = float_table(n, "coefficients", {rows, total});
  const Value offsets = float_table(n, "rho", {rows * (rows + 1) / 2});
  const std::vector<float> given = n.reals("kernel_params");
  const std::string_view kernel = n.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kernel == "LINEAR") {
    return ops::dense(n.b, x, summed_vectors(n.b, counts, *vectors.constant(), *coefficients.constant()), offsets);
  }
  if (given.size() != 3) throw invalid("kernel_params needs gamma, coef0 and the degree");
  using enum ops::SupportVectors::Kernel;
  ops::SupportVectors op{counts, kernel == "RBF" ? rbf : kernel == "POLY" ? polynomial : sigmoid, given[0], given[1]};
  if (op.kernel == polynomial) {
    if (!(given[2] >= 1 && given[2] <= kHighestDegree) || given[2] != std::floor(given[2])) {
      throw unsupported(fmt::format("a polynomial kernel of degree {}", given[2]), "train with a degree from 1 to 32");
    }
    op.degree = static_cast<int64_t>(given[2]);
  }
  return n.b.add(op, {x, vectors, coefficients, offsets});
}

Items import_svm_classifier(Site& n) {
  const Item labels = class_labels(n, "classlabels_ints");
  const int64_t classes = labels.value.size(0);
  const Shape counts = n.integers("vectors_per_class");
  if (std::ranges::count(counts, 0) == std::ssize(counts)) return linear_classes(n, labels, "rho");
  if (classes < 2 || std::ssize(counts) != classes)
    throw invalid("each of two or more classes needs a count of vectors");
  const Value decisions = pair_decisions(n, counts);
  const Item label = labels_at(n, labels, ops::most_voted(n.b, decisions, classes));
  Value scores = decisions;
  if (!n.reals("prob_a").empty() || !n.reals("prob_b").empty()) {
    const Shape pairs{decisions.size(1)};
    scores = n.b.add(ops::ClassProbabilities{classes},
                     {decisions, float_table(n, "prob_a", pairs), float_table(n, "prob_b", pairs)});
  } else if (classes == 2) {
    return {label, as_float32(both_scores(n, decisions, false))};
  }
  return {label, as_float32(transformed_scores(n, transform_of(n), scores))};
}

Items import_svm_regressor(Site& n) {
  const int64_t count = n.integer("n_supports");
  Value y = count > 0 ? pair_decisions(n, {count}) : linear_scores(n, 1, "rho");
  if (n.flag("one_class")) {
    const Value is_inside = ops::binary(n.b, ops::Binary::Kind::greater, y, 0.0);
    y = ops::select(n.b, is_inside, ops::scalar_like(n.b, y, 1), ops::scalar_like(n.b, y, -1));
  }
  return {as_float32(transformed_scores(n, transform_of(n), y))};
}

#define FIRN_SVM_ATTRIBUTES                                                                         \
  "coefficients:floats kernel_params:floats~ kernel_type:string~ post_transform:string rho:floats " \
  "support_vectors:floats~"

constexpr OperatorRow kMachineRows[] = {
    {"LinearClassifier", 1, "X:N",
     "classlabels_ints:ints classlabels_strings:strings coefficients:floats! intercepts:floats multi_class:int~ "
     "post_transform:string",
     [](Site& n) { return linear_classes(n, class_labels(n, "classlabels_ints"), "intercepts"); }, kTransformLimits, 2},
    {"LinearRegressor", 1, "X:N", "coefficients:floats intercepts:floats post_transform:string targets:int",
     import_linear_regressor, kTransformLimits},
    {"SVMClassifier", 1, "X:N",
     FIRN_SVM_ATTRIBUTES
     " classlabels_ints:ints classlabels_strings:strings prob_a:floats prob_b:floats vectors_per_class:ints",
     import_svm_classifier, kTransformLimits, 2},
    {"SVMRegressor", 1, "X:N", FIRN_SVM_ATTRIBUTES " n_supports:int one_class:int", import_svm_regressor,
     kTransformLimits},
};

#undef FIRN_SVM_ATTRIBUTES

}  // namespace

OperatorRows machine_operators() { return kMachineRows; }

}  // namespace firn::onnx_import
