// The right class of each sample, as an index into a model's scores.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "support/file.h"

namespace firn::data {

/// How many classes the first output scores; 0 if it is not a vector of scores.
int64_t class_count(const Graph& graph);

/// From a .npy or text file of class numbers, or a one-hot .npy file, for `count` samples.
std::vector<int64_t> read_labels(const Path& path, int64_t count, Diagnostics& diagnostics);

enum class LabelsFrom { column, folders };

/// From Samples::labels(), for a model with `scores` classes. `classes` is --classes: their names, in the order of
/// the scores. Without it, names are sorted as Keras, torchvision and scikit-learn sort them.
std::vector<int64_t> number_labels(const std::vector<std::string>& labels, LabelsFrom from,
                                   std::vector<std::string> classes, int64_t scores, Diagnostics& diagnostics);

}  // namespace firn::data
