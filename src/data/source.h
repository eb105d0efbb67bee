// The samples for one input, from a file or a folder of any kind.
#pragma once

#include <functional>

#include "data/array.h"
#include "data/samples.h"

namespace firn::data {

struct RawSample {
  Tensor values;      // float32 or int64, as many as the input has
  std::string file;   // for messages
  int64_t index = 0;  // within that file
};

struct Source {
  std::string name;
  int64_t count = 0;
  Stacking stacking;
  bool is_images = false;
  std::function<RawSample(int64_t index)> read;  // safe to call from several threads
  std::vector<Path> files;                       // of a folder
};

/// Throws unless the array holds one or more samples for `input`.
Source array_source(const Array& array, const Port& input);

/// The .npy files or the images in and below a folder, sorted by name.
Source folder_source(const Path& folder, const Port& input);

/// From anything but a .npz file.
Source open_source(const Path& path, const Port& input, Diagnostics& diagnostics);

bool is_npz(const Path& path);

}  // namespace firn::data
