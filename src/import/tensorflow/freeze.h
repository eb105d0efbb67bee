// Turns a TensorFlow model into a GraphDef that holds only what inference needs.
#pragma once

#include <map>
#include <string>

#include "import/common/options.h"

namespace firn {

struct FrozenTensorflow {
  std::string bytes;  // a binary GraphDef, with the weights inside
  // How many nodes of each operator there are, those in functions included.
  std::map<std::string, int64_t> operators_before;
  std::map<std::string, int64_t> operators_after;
  int64_t variables_before = 0;  // none are left after
  int64_t bytes_before = 0;      // of the graph's file and the checkpoint
};

/// Fails as import_tensorflow does, except that what firn cannot compile stays, with a warning.
FrozenTensorflow freeze_tensorflow(const Path& path, const ImportOptions& options, Diagnostics& diagnostics);

}  // namespace firn
