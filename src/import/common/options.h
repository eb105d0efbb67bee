// What the user can say about a model, whatever its format.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "support/diagnostics.h"
#include "support/file.h"

namespace firn {

namespace custom {
class Registry;
}

struct ImportOptions {
  std::vector<std::string> inputs;                     // --inputs: where to cut the graph
  std::vector<std::string> outputs;                    // --outputs
  std::map<std::string, Shape> shapes;                 // --shape
  std::map<std::string, Tensor> settings;              // --set; a number or flag on the command line is a scalar
  std::optional<Path> checkpoint;                      // --checkpoint
  std::optional<std::string> signature;                // --signature
  std::shared_ptr<const custom::Registry> custom_ops;  // --ops; may be null
  /// For `check` and `inspect`: a custom operator without a definition is a remark, not an error.
  bool allow_undefined_custom_ops = false;
  /// If --shape differs from an input's fixed shape in the batch alone, the input keeps it, for with_given_batch().
  bool keeps_fixed_batch = false;

  // What an importer finds beside the graph.
  /// A further file that belongs to the model, so that no output replaces it.
  std::function<void(const Path&)> note_file = [](const Path&) {};
  /// The rate of the audio that the model was made for, in Hz.
  std::function<void(int64_t)> note_sample_rate = [](int64_t) {};
  /// The names of the classes, in the order of their numbers.
  std::function<void(const std::vector<std::string>&)> note_classes = [](const std::vector<std::string>&) {};
};

/// A size that the model leaves open.
inline constexpr int64_t kUnknownSize = -1;

/// Applies --shape and --set to a model's inputs, and notices the ones that match none.
class InputBinder {
 public:
  explicit InputBinder(const ImportOptions& options) : options_(options) {}

  /// The static shape of an input: that of --shape, else the declared one with an open first axis as 1.
  /// `declared` is empty if even the rank is unknown. Throws if sizes stay open or --shape contradicts fixed ones.
  Shape shape(const std::string& name, const std::optional<Shape>& declared);

  /// The value that --set gives an input, converted to `dtype` and, from a scalar, repeated to the declared shape.
  std::optional<Tensor> setting(const std::string& name, DType dtype, const std::optional<Shape>& declared);

  /// Reports each --shape and --set that names none of the inputs asked about.
  void report_unmatched(Diagnostics& diagnostics) const;

 private:
  const ImportOptions& options_;
  std::vector<std::string> names_;
};

/// What --shape gives that input, or null.
const Shape* given_shape(const ImportOptions& options, const std::string& name);
/// The one axis in which `given` contradicts `declared`, if that may be a batch: the first or second, of several
/// samples.
std::optional<int64_t> changed_batch_axis(const Shape& given, const Shape& declared);
/// The error for a --shape that contradicts the model, without advice.
Diagnostic shape_conflict(const std::string& name, const Shape& given, const Shape& declared);

/// The error for a name in `option` that the model lacks, with the near matches among `known`.
Diagnostic unknown_name(std::string_view option, const std::string& name, const std::vector<std::string>& known);

}  // namespace firn
