// Data for a model's inputs, read one sample at a time, and its outputs stacked the same way.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/expectations.h"
#include "ir/graph.h"
#include "support/file.h"

namespace firn::data {

/// How an array holds its samples.
struct Stacking {
  enum class Kind : uint8_t {
    none,        // it is one sample
    new_axis,    // along an extra first axis
    batch_axis,  // along an axis that has size 1 in the model
  };

  Kind kind = Kind::none;
  size_t axis = 0;
};

struct DataOptions {
  /// --mean and --std: each value becomes (value - mean) / std. One number, or one for each channel of an image.
  /// With neither, arrays stay as they are, and images and sound are scaled as `expected` says.
  std::vector<float> mean;
  std::vector<float> deviation;
  Expectations expected;
  /// --columns: a table's features, by name, by number from 1, or as ranges.
  std::vector<std::string> columns;
  /// --labels: a table's column of labels, which is no feature.
  std::string label_column;
  bool needs_labels = false;  // so the table must have that column
  /// For calibration: NaN and infinity are errors.
  bool require_finite = false;
  /// Told of each file that holds samples, so that no output replaces it.
  std::function<void(const Path&)> note_file = [](const Path&) {};
};

class Samples {
 public:
  /// Gives a tensor of the model's type for each of its inputs. Must be safe to call from several threads.
  using Reader = std::function<std::vector<Tensor>(int64_t index)>;

  Samples(int64_t count, Reader reader, Stacking stacking = {Stacking::Kind::new_axis},
          std::vector<std::string> labels = {})
      : count_(count), reader_(std::move(reader)), stacking_(stacking), labels_(std::move(labels)) {}

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] Stacking stacking() const { return stacking_; }
  /// For each sample, its class folder or its cell in the label column; empty if there are none.
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
  /// Reads a sample. Throws a Diagnostic, with the file and the sample, if its values do not fit.
  [[nodiscard]] std::vector<Tensor> at(int64_t index) const { return reader_(index); }

 private:
  int64_t count_;
  Reader reader_;
  Stacking stacking_;
  std::vector<std::string> labels_;
};

/// Binds `arguments`, each FILE or NAME=FILE, to the inputs of `model`. `option` is the flag that they came with,
/// for messages. A model without inputs has one sample. Float data for a quantized input is quantized; integer
/// data is taken as stored values.
Samples open_samples(const Graph& model, const std::vector<std::string>& arguments, std::string_view option,
                     const DataOptions& options, Diagnostics& diagnostics);

/// Collects a model's outputs, sample by sample, stacked as the samples were.
class OutputStack {
 public:
  OutputStack(const Graph& model, const Samples& samples);

  /// The outputs of the next sample.
  void add(const std::vector<Tensor>& outputs);
  /// `folder`/output_K.npy for each output, after all samples have been added.
  [[nodiscard]] std::vector<OutputFile> files(const Path& folder) const;

 private:
  struct Output {
    std::string header;
    std::vector<std::string> runs;  // one for each index along the axes before the samples' own
  };
  std::vector<Output> outputs_;
};

}  // namespace firn::data
