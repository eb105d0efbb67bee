// What the user asks for, as plain data. Each command reads the parts that concern it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/file.h"

namespace firn::driver {

/// Which model, and which part of it.
struct ModelRequest {
  Path path;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, std::vector<int64_t>> shapes;
  std::map<std::string, std::string> settings;  // a number, "true", "false" or a .npy file
  std::optional<Path> checkpoint;
  std::optional<std::string> signature;
  std::vector<Path> op_folders;
  bool channels_last_io = false;
  int64_t host_memory_bytes = 0;  // for the program to enforce; see support/ceilings.h
  double reading_seconds = 0;     // of CPU time, after which the process ends; 0 for no end
};

struct QuantizeRequest {
  std::vector<std::string> calibration;  // FILE or NAME=FILE; none leaves a float model float
  bool float_io = false;
  bool int16 = false;                     // all activations
  std::vector<std::string> int16_layers;  // or those of some layers
  std::vector<std::string> validation;
  std::optional<Path> labels;
  std::vector<float> mean;  // of all data, --input too
  std::vector<float> deviation;
};

struct CodeRequest {
  std::string name;  // empty for the model file's stem
  std::string target = "portable";
  std::string goal = "balanced";
  std::optional<int64_t> ram_budget;
  std::optional<int64_t> flash_budget;
  bool keep_channels = false;
  bool timing_hooks = false;
  bool self_test = false;
};

struct Request {
  ModelRequest model;
  QuantizeRequest quantize;
  CodeRequest code;
  std::vector<std::string> data;  // --input: FILE or NAME=FILE
  Path output;
  bool json = false;
  bool external_data = false;         // convert
  std::optional<Path> html;           // inspect
  std::vector<Path> sources;          // check
  std::optional<std::string> prefix;  // check
  std::optional<std::string> cpu;     // bench
  std::vector<std::string> cflags;    // bench
  std::string op_name;                // op new
};

}  // namespace firn::driver
