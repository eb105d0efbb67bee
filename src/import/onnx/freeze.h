// Turns an ONNX model into one that holds only what inference needs.
#pragma once

#include <map>
#include <string>

#include "import/common/options.h"

namespace firn {

struct FrozenOnnx {
  std::string bytes;  // one file, with the weights inside
  // How many nodes of each operator there are, those in subgraphs and functions included.
  std::map<std::string, int64_t> operators_before;
  std::map<std::string, int64_t> operators_after;
};

/// Fails as import_onnx does, except that valid operators which firn cannot compile stay, with a warning.
FrozenOnnx freeze_onnx(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
