// Makes translation units as a compiler would, from the firmware's own files alone.
#pragma once

#include <functional>

#include "registrations/sources.h"

namespace firn::registrations {

/// What #if takes a macro for that no file defines. The compiler's command line might.
enum class UnknownMacros { undefined, defined };

/// Visits each source file, each Arduino sketch with all its tabs, and each header that none of them includes.
void for_each_unit(const std::vector<SourceFile>& files, UnknownMacros unknown,
                   const std::function<void(const Tokens&)>& visit);

}  // namespace firn::registrations
