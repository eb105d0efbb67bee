// What the pipeline's functions pass on:
//
//     load -> Model -> quantize -> Model -+- compile ---------> Build -> benchmark -> Benchmark
//                                         +- lower_for_tflm --> TflmBuild
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/expectations.h"
#include "ir/graph.h"
#include "pipeline/format.h"
#include "quantize/quantize.h"

namespace firn::pipeline {

struct Model {
  std::string name;  // a C identifier
  Format format = Format::onnx;
  Graph graph;  // optimized, and still with the source's int64 tensors
  data::Expectations expected;
  std::optional<quantize::Report> quantization;
  std::optional<quantize::Validation> validation;
  std::vector<std::string> classes;  // the names that the labels stand for, if the source has them
};

}  // namespace firn::pipeline
