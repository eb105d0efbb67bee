// Turns a graph into a .tflite file that stock TensorFlow Lite Micro (TFLM) runs, and into the sources around it.
#pragma once

#include <string>
#include <vector>

#include "formats/tflite/model.h"
#include "ir/graph.h"
#include "support/file.h"

namespace firn::tflm {

/// Bytes of tensor arena on a 32-bit target, for an arena that is aligned to 16.
struct ArenaSizes {
  int64_t reference = 0;     // with TFLM's reference kernels
  int64_t cmsis_dsp = 0;     // with CMSIS-NN, on a core without Helium
  int64_t cmsis_helium = 0;  // with CMSIS-NN, on a core with Helium
};

/// The graph in TFLM's operators. On integers it computes the evaluator's bytes.
/// The graph has no int64 tensors. Adds an error for each node that TFLM cannot run, then throws AlreadyReported.
/// tflite::write_model() gives the file. It has no offline memory plan, which a tool that rewrites it would spoil.
tflite::Model lower(const Graph& graph, Diagnostics& diagnostics);

// These take a model from lower().
ArenaSizes arena_sizes(const tflite::Model& model);
/// The resource variables that the interpreter must be given room for.
int64_t variable_count(const tflite::Model& model);

/// The files of the `tflm/` folder, with paths relative to it. `lowered` is lower(graph); `name` is a C identifier.
/// The model in them has an offline memory plan.
std::vector<OutputFile> bundle(const Graph& graph, const tflite::Model& lowered, const std::string& name);

}  // namespace firn::tflm
