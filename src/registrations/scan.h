// Finds the declarations and calls that concern op resolvers. This is no C++ parser: it knows scopes, constants and
// a few patterns, and passes over everything else.
#pragma once

#include "registrations/resolvers.h"

namespace firn::registrations {

void scan_unit(const Tokens& tokens, Findings& findings);

}  // namespace firn::registrations
