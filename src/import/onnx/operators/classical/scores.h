// What the models of domain ai.onnx.ml share: their input, and the way from scores to labels.
#pragma once

#include "import/onnx/table.h"

namespace firn::onnx_import {

/// The first input as float [samples, features].
Value sample_rows(Site& n);
/// An attribute with one number, or one for each of `count` things.
Value one_or_each(Site& n, std::string_view name, int64_t count, float fallback);
/// These operators give float32 whatever they are given.
Item as_float32(Value result);

/// The node's post_transform.
std::string_view transform_of(const Site& n);
Value transformed_scores(Site& n, std::string_view transform, Value scores);
/// Both classes' scores from the second's, [samples, 1], which is a probability or else has its boundary at 0.
Value both_scores(Site& n, Value second, bool is_probability);

/// A vector of the node's classes: integers, or strings.
Item class_labels(Site& n, std::string_view integers_attribute);
/// The labels of the classes with the indices `best`.
Item labels_at(Site& n, const Item& labels, Value best);

inline constexpr std::string_view kTransformLimits = "no SOFTMAX_ZERO or PROBIT";

}  // namespace firn::onnx_import
