// The part of an HDF5 file that Keras uses: numeric datasets and text attributes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace firn::keras {

/// Paths have no leading slash, and forward slashes only. The optimizer's state is left out.
struct Hdf5File {
  std::map<std::string, Tensor> datasets;                      // as float32
  std::map<std::string, std::vector<std::string>> attributes;  // by "path@name"
};

bool is_hdf5(std::string_view bytes);

/// The HDF5 library crashes or loops on some damaged files, so it runs in a child process. Throws on any damage,
/// and on anything that refers to another file.
Hdf5File read_hdf5(std::string_view bytes);

}  // namespace firn::keras
