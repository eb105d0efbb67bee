#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/file.h"

namespace firn::package {

/// A zip archive with `files` below `folder`, which may be empty. Its bytes do not depend on the time.
std::string to_zip(std::span<const OutputFile> files, const Path& folder, std::string_view comment);

}  // namespace firn::package
