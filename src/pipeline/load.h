// From a file of any format to a Model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/common/options.h"
#include "pipeline/model.h"
#include "pipeline/observer.h"

namespace firn::pipeline {

/// Which part of a model to take, and how.
struct LoadOptions {
  std::string name;                             // empty for the file's stem
  ImportOptions importer;                       // but for what the next two give
  std::map<std::string, std::string> settings;  // a number, "true", "false" or a .npy file
  std::vector<Path> op_folders;
  bool channels_last_io = false;
  bool to_quantize = false;
};

/// Reads the files that the options name. The result is for the model at `path`, and refers to `observer`.
ImportOptions import_options(const Path& path, const LoadOptions& options, Observer& observer);

/// The graph as its importer gives it.
Graph import_graph(const Path& path, Format format, const ImportOptions& options, Observer& observer);

/// Imports and optimizes, and makes integer what the source has fake-quantized.
Model load(const Path& path, const LoadOptions& options, Observer& observer);

}  // namespace firn::pipeline
