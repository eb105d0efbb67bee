// Turns float graphs into integer ones. docs/quantization.md describes the method.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/samples.h"
#include "ir/graph.h"
#include "quantize/precisions.h"

namespace firn::quantize {

/// Told, from one thread at a time, how far a stage of the work has come.
using Progress = std::function<void(std::string_view stage, int64_t done, int64_t total)>;

/// What the choice of precisions needs to know about the chip. Either part may be empty.
struct Device {
  /// Nothing if it has no estimate for the node.
  std::function<std::optional<int64_t>(const Node&)> cycles;
  /// The error "ram-budget" or "flash-budget", if the graph does not fit.
  std::function<std::optional<Diagnostic>(const Graph&)> over_budget;
};

struct Pin {
  std::string name;  // of a layer or a scope in the user's model, or else of an input or an output
  Precision precision = Precision::int8;
};

struct Options {
  std::optional<Precision> io;           // --io
  std::optional<Precision> activations;  // --activations, for all layers
  std::optional<Precision> weights;      // --weights; int8 forbids narrowing to fit the device
  std::vector<Pin> pins;                 // --precision; a later one overrides an earlier one
  std::optional<double> min_sqnr_db;     // --min-sqnr
  Device device;
  int threads = 0;    // 0 for all cores; the result does not depend on it
  Progress progress;  // may be empty
};

/// How closely a tensor of the quantized model follows the float model's.
struct TensorError {
  std::string name;  // of the layer or output, in the user's model
  std::string op;    // the IR's operator; empty for an output
  DType dtype = DType::i8;
  double sqnr_db = 0;  // signal to noise, with all the error of earlier layers; always finite
  double loss_db = 0;  // how far that is below the worst of the layer's inputs
  std::optional<Choice> choice;
  std::optional<double> column_sqnr_db;  // of an output's worst column, against that column's own spread
  std::optional<double> agreement;       // of class scores: the share with the float model's class
};

/// The figures come from models that were fitted like the result, but without the samples that they are measured on.
struct Report {
  int64_t samples = 0;
  int64_t held_out = 0;             // 0 if there is only one sample, which then has to serve for both
  std::vector<TensorError> layers;  // in the order of execution
  std::vector<TensorError> inputs;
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

/// Makes int8 all that is float, but for what must be wider to be accurate or narrower to fit the device.
/// `calibration` must have been opened for a graph with the same inputs, with DataOptions::require_finite.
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
