// Prepares a user's C file to stand in one file with generated code and with other kernels.
#pragma once

#include "custom/definition.h"

namespace firn::custom {

/// Throws if the file includes another of the user's files, defines something that is not static (two models with
/// the operator would not link), has a mutable variable at file scope, or takes one of firn's names.
KernelSource read_kernel_source(const Path& path);

}  // namespace firn::custom
