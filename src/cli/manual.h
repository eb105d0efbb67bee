// Other views of the command table.
#pragma once

#include <string>

#include "cli/command.h"

namespace firn::cli {

/// firn(1), in roff.
std::string manual_page(const Program& program);

std::string bash_completion(const Program& program);

}  // namespace firn::cli
