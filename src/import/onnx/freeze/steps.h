// The steps of freezing. They edit the ONNX graph itself, and learn its values and shapes from the importer.
#pragma once

#include "import/onnx/importer.h"

namespace firn::onnx_import {

/// Imports the nodes into `scope`. Replaces constant results by initializers, an If with a constant condition by its
/// branch, and nodes that do nothing by Identity.
void fold_constants(GraphProto& graph, Importer& importer, Scope& scope);

/// Merges each BatchNormalization into the convolution or matrix product before it, and leaves an Identity.
/// `scope` has the graph's tensors.
void fold_batch_normalization(GraphProto& graph, Scope& scope);

/// Drops Identity nodes, except those that give an input, a constant or another output a second name as an output.
void remove_identities(GraphProto& graph);

}  // namespace firn::onnx_import
