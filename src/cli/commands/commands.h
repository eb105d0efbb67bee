// firn's commands. Each throws a Diagnostic, or AlreadyReported, and then has written nothing.
#pragma once

#include "cli/console.h"
#include "cli/request.h"

namespace firn::cli::commands {

void compile(const Request& request, Console& console);
void convert(const Request& request, Console& console);
void freeze(const Request& request, Console& console);
void check(const Request& request, Console& console);
void inspect(const Request& request, Console& console);
void run(const Request& request, Console& console);
void benchmark(const Request& request, Console& console);
void new_operator(const Request& request, Console& console);

}  // namespace firn::cli::commands
