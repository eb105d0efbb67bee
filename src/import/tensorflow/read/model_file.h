// Parses a GraphDef, a MetaGraphDef or a SavedModel, binary or text.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "import/tensorflow/graph/library.h"

namespace firn::tensorflow {

/// Tensor names by key.
struct Signature {
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
};

struct ModelFile {
  std::shared_ptr<Library> library;
  std::map<std::string, Signature> signatures;
  std::string restore_node;  // that of the Saver which wrote the file, if any
  bool is_saved_model = false;
  int64_t bytes = 0;
};

/// Nothing if `bytes` are none of those.
std::optional<ModelFile> parse_model_file(const std::string& bytes);

/// Where a file in text form goes wrong; empty for any other file.
std::string text_syntax_error(const std::string& bytes);

/// The path that a `checkpoint` file gives for the newest checkpoint; nothing if `bytes` are not such a file.
std::optional<std::string> parse_checkpoint_state(const std::string& bytes);

}  // namespace firn::tensorflow
