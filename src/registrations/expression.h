// C's integer constant expressions, for #if and for capacities.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "registrations/sources.h"

namespace firn::registrations {

using TokenSpan = std::span<const Token>;

/// Reads a name such as `a::b` from the front of `tokens`, and drops it there. Gives "" if there is none.
std::string take_name(TokenSpan& tokens);

using IntegerLookup = std::function<std::optional<int64_t>(const std::string& name)>;

/// Nothing if it is no such expression, or a name has no value. Casts are ignored.
std::optional<int64_t> evaluate_integer(TokenSpan tokens, const IntegerLookup& lookup);

}  // namespace firn::registrations
