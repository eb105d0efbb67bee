// Opens the two containers in which Keras saves a whole model.
#pragma once

#include "import/keras/config.h"
#include "import/keras/hdf5_file.h"
#include "support/file.h"

namespace firn::keras {

struct SavedFile {
  bool is_archive = false;  // .keras, which names its weights differently from .h5
  Version version;
  Config model;
  Hdf5File weights;
};

SavedFile open_saved_file(const Path& path);

}  // namespace firn::keras
