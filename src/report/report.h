// What firn knows of a model, as text for a terminal, as JSON and as a web page.
#pragma once

#include <optional>
#include <string>

#include "bench/emulator.h"
#include "codegen/generate.h"
#include "ir/graph.h"
#include "quantize/quantize.h"

namespace firn::report {

struct Code {
  std::string target;
  std::string goal;
  codegen::Program program;
};

struct Benchmark {
  std::string cpu;
  bench::Measurement measured;
};

/// Holds no date and no path, so the same input gives the same report.
struct Report {
  std::string name;
  std::string format;
  Graph graph;
  std::optional<Code> code;
  std::optional<quantize::Report> quantization;
  std::optional<quantize::Validation> validation;
  std::optional<int64_t> tflm_arena_bytes;
  std::optional<Benchmark> benchmark;
};

/// A few lines: inputs, outputs, operators, memory and quantization error, as far as they are known.
std::string summary_text(const Report& report, bool colour);
/// A line for each layer of the generated code, or without that, for each node.
std::string layer_table(const Report& report, bool colour);
/// A line in the style of the summary.
std::string summary_line(std::string_view label, std::string_view text, bool colour);

/// docs/commands.md lists the fields.
std::string to_json(const Report& report);
/// One page that needs no other file.
std::string to_html(const Report& report);

}  // namespace firn::report
