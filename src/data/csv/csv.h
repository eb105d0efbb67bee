// Samples from a table of numbers.
#pragma once

#include "data/array.h"
#include "data/samples.h"

namespace firn::data {

struct CsvSamples {
  Array array;                        // the samples along a first axis
  std::vector<std::string> labels;    // one for each, with DataOptions::needs_labels and a label column
  std::vector<std::string> features;  // their columns' names, if there is a header
};

/// A row holds a whole sample of shape `sample`, or one run of its last axis.
CsvSamples open_csv(const Path& path, const Shape& sample, const DataOptions& options, Diagnostics& diagnostics);

}  // namespace firn::data
