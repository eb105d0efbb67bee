// The operators of domain ai.onnx.ml that skl2onnx writes for scalers, linear models and multi-layer perceptrons.
#include <cmath>

#include "formats/onnx/tensors.h"
#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

/// [samples, features] or [features], in float.
Value feature_input(Site& n) { return ops::cast(n.b, n.ranked(0, 1, 2), DType::f32); }

/// These operators give float32 whatever they are given.
Items as_float32(Value result) { return {{result, onnx::TensorProto::FLOAT}}; }

/// An attribute with one number, or one for each of `count` things.
Value one_or_each(Site& n, std::string_view name, int64_t count, float fallback) {
  const std::vector<float> values = n.reals(name);
  if (values.size() <= 1) return ops::filled(n.b, {}, values.empty() ? fallback : values.front());
  if (std::ssize(values) != count) throw invalid("{} has {} values, but needs 1 or {}", name, values.size(), count);
  return n.b.constant(Tensor::from_floats({count}, values));
}

Items import_scaler(Site& n) {
  const Value x = feature_input(n);
  const Value centred = ops::sub(n.b, x, one_or_each(n, "offset", x.size(-1), 0));
  return as_float32(ops::mul(n.b, centred, one_or_each(n, "scale", x.size(-1), 1)));
}

Value import_imputer(Site& n) {
  const Value x = n.ranked(0, 1, 2);
  if (!n.has_attribute("imputed_value_floats")) throw invalid("a float input needs imputed_value_floats");
  const float missing = n.real("replaced_value_float", 0);
  const Value is_missing = std::isnan(missing) ? ops::binary(n.b, ops::Binary::Kind::not_equal, x, x)
                                               : ops::binary(n.b, ops::Binary::Kind::equal, x, missing);
  return ops::select(n.b, is_missing, one_or_each(n, "imputed_value_floats", x.size(-1), 0), x);
}

Value import_binarizer(Site& n) {
  return ops::cast(n.b, ops::binary(n.b, ops::Binary::Kind::greater, n[0], n.real("threshold", 0)), DType::f32);
}

/// A row whose norm is zero stays as it is.
Items import_normalizer(Site& n) {
  Builder& b = n.b;
  const Value x = feature_input(n);
  const std::string_view kind = n.choice("norm", {"MAX", "L1", "L2"});
  const auto sum_of = [&](Value terms) { return ops::reduce(b, ops::Reduce::Kind::sum, terms, {-1}, true); };
  const Value norm = kind == "MAX"  ? ops::reduce(b, ops::Reduce::Kind::max, x, {-1}, true)
                     : kind == "L1" ? sum_of(ops::unary(b, ops::Unary::Kind::abs, x))
                                    : ops::unary(b, ops::Unary::Kind::sqrt, sum_of(ops::mul(b, x, x)));
  const Value is_zero = ops::binary(b, ops::Binary::Kind::equal, norm, 0.0);
  return as_float32(ops::div(b, x, ops::select(b, is_zero, ops::scalar_like(b, norm, 1), norm)));
}

/// x[..., indices], with the indices flattened. A vector gives one row.
Value import_feature_extractor(Site& n) {
  const Value x = n[0].rank() == 1 ? ops::unsqueeze(n.b, n[0], {0}) : n[0];
  const Value indices = ops::reshape(n.b, n[1], {n[1].type().count()});
  // Class labels are most often the class numbers themselves, and TFLM cannot gather integers.
  const bool counts = n[0].rank() == 1 && n[0].constant() != nullptr && n[0].dtype() != DType::f32 &&
                      n[0].constant()->to_ints() == counting(0, n[0].size(0));
  if (counts && is_found_index(indices)) return ops::unsqueeze(n.b, ops::cast(n.b, indices, x.dtype()), {0});
  return ops::gather(n.b, x, indices, -1);
}

/// [samples, outputs], before the transform.
Value linear_scores(Site& n, int64_t outputs) {
  const Value x = ops::reshape(n.b, feature_input(n), {-1, n[0].size(-1)});
  const std::vector<float> weights = n.reals("coefficients");
  if (outputs < 1 || std::ssize(weights) % outputs != 0 || std::ssize(weights) / outputs != x.size(1)) {
    throw invalid("{} coefficients do not fit {} features and {} outputs", weights.size(), x.size(1), outputs);
  }
  return ops::dense(n.b, x, n.b.constant(Tensor::from_floats({outputs, x.size(1)}, weights)),
                    one_or_each(n, "intercepts", outputs, 0));
}

Value transformed_scores(Site& n, Value scores) {
  const std::string_view kind = n.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
  if (kind == "NONE") return scores;
  // Runtimes disagree on what a transform does to a single score.
  if (kind == "SOFTMAX" && scores.size(1) > 1) return ops::softmax(n.b, scores, -1);
  if (kind == "LOGISTIC" && scores.size(1) > 1) return ops::unary(n.b, ops::Unary::Kind::sigmoid, scores);
  throw unsupported(fmt::format("the transform {} of {} scores", kind, scores.size(1)),
                    "export with options={\"raw_scores\": True}");
}

Items import_linear_regressor(Site& n) {
  return as_float32(transformed_scores(n, linear_scores(n, n.integer("targets", 1))));
}

Items import_linear_classifier(Site& n) {
  const Ints labels = n.integers("classlabels_ints");
  const int64_t classes = std::max(std::ssize(labels), std::ssize(n.texts("classlabels_strings")));
  const Value scores = linear_scores(n, classes);
  Items results{{}, as_float32(transformed_scores(n, scores)).front()};
  if (!n.wants(0)) return results;
  if (std::ssize(labels) != classes) {
    throw unsupported("class labels that are strings",
                      "train on class numbers, or name the probabilities in --outputs");
  }
  const Value best = ops::arg_reduce(n.b, true, scores, 1, false);
  results[0] = {labels == counting(0, classes) ? ops::cast(n.b, best, DType::i64)
                                               : ops::gather(n.b, ops::int_constant(n.b, {classes}, labels), best, 0)};
  return results;
}

constexpr std::string_view kLinearModelLimits = "no SOFTMAX_ZERO or PROBIT; no strings as an output";

constexpr OperatorRow kScikitLearnRows[] = {
    {"ArrayFeatureExtractor", 1, "X:T Y:I", "", import_feature_extractor},
    {"Binarizer", 1, "X:F", "threshold:float", import_binarizer},
    {"Imputer", 1, "X:F",
     "imputed_value_floats:floats imputed_value_int64s:ints~ replaced_value_float:float replaced_value_int64:int~",
     import_imputer, "float"},
    {"LinearClassifier", 1, "X:N",
     "classlabels_ints:ints classlabels_strings:strings coefficients:floats! intercepts:floats multi_class:int~ "
     "post_transform:string",
     import_linear_classifier, kLinearModelLimits, 2},
    {"LinearRegressor", 1, "X:N", "coefficients:floats intercepts:floats post_transform:string targets:int",
     import_linear_regressor, kLinearModelLimits},
    {"Normalizer", 1, "X:N", "norm:string", import_normalizer},
    {"Scaler", 1, "X:N", "offset:floats scale:floats", import_scaler},
    {"ZipMap", 1, "X:F", "classlabels_int64s:ints~ classlabels_strings:strings~", [](Site& n) { return n[0]; },
     "gives the scores as a tensor, in the order of the labels"},
};

}  // namespace

OperatorRows scikit_learn_operators() { return kScikitLearnRows; }

}  // namespace firn::onnx_import
