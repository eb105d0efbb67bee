// Which names a custom operator may have.
#pragma once

#include <optional>
#include <string>

#include "support/diagnostics.h"

namespace firn::custom {

bool is_c_identifier(std::string_view text);

/// If `name`, in any case, is taken by a builtin operator or by one that TFLM ships: which, as a phrase.
std::optional<std::string> reserved_by(std::string_view name);

/// Throws if `name` is reserved, or has characters that cannot stand in generated code.
void check_new_name(const std::string& name);

/// The error for a custom operator outside --prefix.
Diagnostic outside_prefix(std::string_view name, std::string_view prefix);

}  // namespace firn::custom
