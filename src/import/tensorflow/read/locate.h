// Finds the graph and the checkpoint that a path stands for.
#pragma once

#include <optional>

#include "import/tensorflow/read/model_file.h"
#include "support/file.h"

namespace firn::tensorflow {

struct LocatedModel {
  Path path;  // of the graph's file
  ModelFile file;
  std::optional<Path> checkpoint;  // its prefix, if the path that was given names one
};

/// `path` is a graph's file, a SavedModel's folder, or a checkpoint's folder, prefix or one of its files.
LocatedModel open_model(const Path& path);

/// The prefix of the checkpoint that `path` names in one of those ways. Throws if there is none.
Path checkpoint_prefix(const Path& path);

/// The prefix of the checkpoint that belongs to a model, if there is one.
std::optional<Path> checkpoint_beside(const LocatedModel& model);

}  // namespace firn::tensorflow
