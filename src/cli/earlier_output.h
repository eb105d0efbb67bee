#pragma once

#include <vector>

#include "support/file.h"

namespace firn::cli {

/// The sources, models and packages in `folder` that `compile` wrote there, for any model. Each is known by its name
/// and its content, so a user's own file is not among them, and neither is a renamed copy.
std::vector<Path> earlier_output(const Path& folder);

}  // namespace firn::cli
