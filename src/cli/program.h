#pragma once

#include "cli/command.h"
#include "driver/console.h"
#include "driver/request.h"

namespace firn::cli {

/// All commands. Their options fill `request`, and they run on it; both arguments must outlive the result.
Program firn_program(driver::Request& request, driver::Console& console);

}  // namespace firn::cli
