// Opens the two containers in which Keras saves a whole model, or its layers and its weights as two files.
#pragma once

#include "import/common/options.h"
#include "import/keras/config.h"
#include "import/keras/hdf5_file.h"
#include "support/file.h"

namespace firn::keras {

struct SavedFile {
  bool is_archive = false;  // .keras, which names its weights differently from .h5
  Version version;
  Config model;
  Hdf5File weights;
  std::string layer_groups = "model_weights/";  // where an .h5 file has a group for each layer
};

SavedFile open_saved_file(const Path& path, const ImportOptions& options);

}  // namespace firn::keras
