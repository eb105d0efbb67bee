// The steps from a file to a self-contained, sorted inference graph. Importing and freezing both start from that.
#pragma once

#include "import/common/options.h"
#include "import/onnx/model/graphs.h"

namespace firn::onnx_import {

inline constexpr int64_t kNewestIrVersion = 14;
inline constexpr int64_t kNewestOpset = 29;

/// Parses the file, checks its versions, and moves external and sparse data into plain tensors.
ModelProto read_model(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

/// Replaces each call of a local function by its nodes, and drops the functions.
void inline_functions(ModelProto& model);

/// Reports undefined and twice-defined tensors and cycles. Sorts the nodes, and renames tensors of subgraphs so that
/// no two in the model share a name.
void resolve_names(GraphProto& graph, Diagnostics& diagnostics);

/// Makes `outputs`, if there are any, the graph's outputs.
void select_outputs(GraphProto& graph, const std::vector<std::string>& outputs, Diagnostics& diagnostics);

/// Makes `inputs` the graph's first inputs, whatever computed them. Those that the file does not describe get no type.
void select_inputs(GraphProto& graph, const std::vector<std::string>& inputs, Diagnostics& diagnostics);

/// Turns Dropout and BatchNormalization to inference. Returns the graph's inputs that only steer training; those
/// that a node still reads must be false.
Names leave_training_mode(GraphProto& graph, int64_t opset, Diagnostics& diagnostics);

/// The version at which the model imports `domain`, or 0.
int64_t opset_version(const ModelProto& model, const std::string& domain);

}  // namespace firn::onnx_import
