#pragma once

#include "cli/command.h"
#include "cli/console.h"
#include "cli/request.h"

namespace firn::cli {

/// All commands. Their options fill `request`, and they run on it; both arguments must outlive the result.
Program firn_program(Request& request, Console& console);

}  // namespace firn::cli
