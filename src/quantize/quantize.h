// Turns float graphs into integer ones. docs/quantization.md describes the method.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/samples.h"
#include "ir/graph.h"

namespace firn::quantize {

/// Told, from one thread at a time, how far a stage of the work has come.
using Progress = std::function<void(std::string_view stage, int64_t done, int64_t total)>;

struct Options {
  bool float_io = false;                  // --io float: float inputs and outputs stay float
  bool int16 = false;                     // --activations int16
  std::vector<std::string> int16_layers;  // --activations int16=NAME,...: names from the user's model
  int threads = 0;                        // 0 for all cores; the result does not depend on it
  Progress progress;                      // may be empty
};

/// How closely a tensor of the quantized model follows the float model's.
struct TensorError {
  std::string name;  // of the layer or output, in the user's model
  std::string op;    // the IR's operator; empty for an output
  DType dtype = DType::i8;
  double sqnr_db = 0;  // signal to noise, with all the error of earlier layers; always finite
  double loss_db = 0;  // how far that is below the worst of the layer's inputs
};

/// Measured on the calibration samples.
struct Report {
  int64_t samples = 0;
  std::vector<TensorError> layers;  // in the order of execution
  std::vector<TensorError> outputs;
};

struct Result {
  Graph graph;
  Report report;
};

/// Makes integer operators of float ones that stand between Convert pairs (QDQ, fake quantization), with the scales
/// that they came with, and int8 of uint8 inside the graph. Inputs and outputs keep their types. A graph without
/// quantization is returned as it is.
Graph integerize(const Graph& graph, Diagnostics& diagnostics);

/// Makes integer all that is float. `calibration` must have been opened for a graph with the same inputs, with
/// DataOptions::require_finite.
Result quantize(const Graph& graph, const data::Samples& calibration, const Options& options, Diagnostics& diagnostics);

/// Two models on the same data: --validate and --labels.
struct Validation {
  int64_t samples = 0;
  std::vector<TensorError> outputs;
  /// Fractions of the samples, by the greatest element of the first output; only if that is a vector of scores.
  std::optional<double> agreement;
  std::optional<double> float_top1;  // only with labels
  std::optional<double> quantized_top1;
};

/// `samples` are for the inputs of `original`. `labels` is empty, or holds a class for each.
Validation validate(const Graph& original, const Graph& quantized, const data::Samples& samples,
                    const std::vector<int64_t>& labels, const Options& options);

}  // namespace firn::quantize
