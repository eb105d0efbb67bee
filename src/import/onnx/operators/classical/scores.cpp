#include "import/onnx/operators/classical/scores.h"

#include "import/onnx/importer.h"

namespace firn::onnx_import {

Value sample_rows(Site& n) {
  const Value x = ops::cast(n.b, n.ranked(0, 1, 2), DType::f32);
  return x.rank() == 1 ? ops::unsqueeze(n.b, x, {0}) : x;
}

Value one_or_each(Site& n, std::string_view name, int64_t count, float fallback) {
  const std::vector<float> values = n.reals(name);
  if (values.size() <= 1) return ops::filled(n.b, {}, values.empty() ? fallback : values.front());
  if (std::ssize(values) != count) throw invalid("{} has {} values, but needs 1 or {}", name, values.size(), count);
  return n.b.constant(Tensor::from_floats({count}, values));
}

Item as_float32(Value result) { return {result, TensorProto::FLOAT}; }

std::string_view transform_of(const Site& n) {
  return n.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

Value transformed_scores(Site& n, std::string_view transform, Value scores) {
  if (transform == "NONE") return scores;
  // Runtimes disagree on what a transform does to a single score.
  if (transform == "SOFTMAX" && scores.size(1) > 1) return ops::softmax(n.b, scores, -1);
  if (transform == "LOGISTIC" && scores.size(1) > 1) return ops::unary(n.b, ops::Unary::Kind::sigmoid, scores);
  throw unsupported(fmt::format("the transform {} of {} scores", transform, scores.size(1)),
                    "export with options={\"raw_scores\": True}");
}

Value both_scores(Site& n, Value second, bool is_probability) {
  const std::string_view transform = transform_of(n);
  if (transform != "NONE" && transform != "LOGISTIC") return transformed_scores(n, transform, second);
  const Value first = ops::sub(n.b, is_probability && transform == "NONE" ? 1.0 : 0.0, second);
  return transformed_scores(n, transform, ops::concat(n.b, {first, second}, 1));
}

Item class_labels(Site& n, std::string_view integers_attribute) {
  const Ints integers = n.integers(integers_attribute);
  const std::vector<std::string> names = n.texts("classlabels_strings");
  if (integers.empty() == names.empty()) throw invalid("the node needs either integers or strings as its classes");
  if (integers.empty()) return n.importer.strings(n.b, {std::ssize(names)}, names);
  return {ops::int_constant(n.b, {std::ssize(integers)}, integers), TensorProto::INT64};
}

Item labels_at(Site& n, const Item& labels, Value best) {
  // Labels are most often the class numbers themselves, and TFLM cannot gather integers.
  const Value table = labels.value;
  const bool counts = table.constant() != nullptr && table.dtype() != DType::f32 &&
                      table.constant()->to_ints() == counting(0, table.size(0));
  return {counts ? ops::cast(n.b, best, table.dtype()) : ops::gather(n.b, table, best, 0), labels.data_type};
}

}  // namespace firn::onnx_import
