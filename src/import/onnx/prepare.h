// What importing and freezing share: the model with the user's options applied, and the checks of its ports.
#pragma once

#include "import/onnx/importer.h"

namespace firn::onnx_import {

/// Makes `model` an inference graph: sorted, without functions or dead nodes, with the inputs and outputs that the
/// options ask for. Its inputs have static shapes, and constant ones have become initializers. Adds the errors that
/// it can go on from to `diagnostics`; an input that has one is left out.
void prepare(ModelProto& model, const ImportOptions& options, Diagnostics& diagnostics);

/// Adds the inputs of a prepared graph to the scope and its builder.
void bind_inputs(const GraphProto& graph, Scope& scope, Importer& importer);

/// Compares the types and shapes that the graph declares with those that were inferred.
void check_declarations(const GraphProto& graph, Scope& scope, const ImportOptions& options, Importer& importer);

/// Runs `work` with a Diagnostics of its own, then adds its messages to `diagnostics` with the file's name.
void with_file_name(const Path& path, Diagnostics& diagnostics, const std::function<void(Diagnostics&)>& work);

}  // namespace firn::onnx_import
