// From a Model to what firmware needs: standalone C, or a model for TensorFlow Lite Micro (TFLM).
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "codegen/generate.h"
#include "formats/tflite/model.h"
#include "passes/stream/stream.h"
#include "pipeline/model.h"
#include "pipeline/observer.h"

namespace firn::pipeline {

/// In the order of codegen::Goal.
inline constexpr std::array<std::string_view, 3> kGoalNames = {"speed", "balanced", "ram"};

struct CompileOptions {
  codegen::Options code;  // target, goal and budgets; the name is the model's
  bool keep_channels = false;
  std::optional<passes::Slide> stream;  // for the C alone
};

struct Build {
  Graph graph;  // what the C computes: the model's function, without int64
  codegen::Options options;
  codegen::Program program;
  std::optional<passes::Streaming> streaming;  // if so, `graph` takes one step of the model's first input
};

/// What to interpret to get the bytes of the C: the model, with a quantized front end in fixed point.
Graph reference_graph(const Model& model);

/// Throws if a node has no kernel, or a budget cannot be met.
Build compile(const Model& model, const CompileOptions& options, Observer& observer);

struct TflmBuild {
  Graph graph;  // what `model` computes
  tflite::Model model;
  int64_t arena_bytes = 0;  // with the reference kernels
};

TflmBuild lower_for_tflm(const Model& model, const CompileOptions& options, Observer& observer);

}  // namespace firn::pipeline
