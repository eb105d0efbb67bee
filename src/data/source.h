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

enum class Medium : uint8_t { numbers, images, sound };

struct Source {
  std::string name;
  int64_t count = 0;
  Stacking stacking;
  std::function<RawSample(int64_t index)> read;  // safe to call from several threads
  Medium medium = Medium::numbers;
  std::vector<std::string> labels;  // as Samples::labels()
};

/// What a source is opened for.
struct Sink {
  const Port& input;
  bool has_state = false;  // so samples are consecutive steps
  const DataOptions& options;
  Diagnostics& diagnostics;
};

/// Throws unless the array holds one or more samples for `input`.
Source array_source(const Array& array, const Port& input);

/// The samples of `files` in turn, of which each has its number in `counts`. If they are all in folders below `name`,
/// those are their labels.
Source joined_source(const Path& name, const std::vector<Path>& files, const std::vector<int64_t>& counts,
                     std::function<RawSample(size_t file, int64_t index)> read);

/// From a folder, or any file but a .npz.
Source open_source(const Path& path, const Sink& sink);

bool is_npz(const Path& path);

}  // namespace firn::data
