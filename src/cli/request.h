// What the user asks for, as plain data. Options fill the libraries' own structs, where there is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "package/sdk.h"
#include "pipeline/benchmark.h"
#include "pipeline/compile.h"
#include "pipeline/load.h"
#include "support/limits.h"

namespace firn::cli {

struct Request {
  Path model;
  pipeline::LoadOptions load;
  int64_t host_memory_bytes = limits::kMemoryBytes;
  double reading_seconds = limits::kReadingSeconds;  // of CPU time, after which the process ends; 0 for no end

  // Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  std::vector<std::string> calibration;  // none leaves a float model float
  std::vector<std::string> validation;
  std::string labels;  // a file, the folder of class folders, or a column
  std::vector<std::string> classes;
  data::DataOptions data;  // for all three

  quantize::Options quantize;
  std::string needs_calibration;  // an option that was given, and does nothing without --calibrate
  pipeline::CompileOptions compile;
  pipeline::BenchmarkOptions benchmark;

  Path output;
  bool json = false;
  std::vector<const package::Sdk*> packages;  // compile
  bool external_data = false;                 // convert
  std::optional<Path> html;                   // inspect
  std::vector<Path> sources;                  // check
  std::optional<std::string> prefix;          // check
  std::string op_name;                        // op new
};

}  // namespace firn::cli
