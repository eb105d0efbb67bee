// What `firn op new` writes.
#pragma once

#include "support/file.h"

namespace firn::custom {

/// A working definition, its kernels, their test and firn_op.h, in `folder`. Throws if the name cannot be used, or
/// if one of the first three exists already.
std::vector<OutputFile> scaffold(const std::string& name, const Path& folder);

}  // namespace firn::custom
