#pragma once

#include <cerrno>
#include <system_error>

namespace firn::host {

inline std::system_error system_failure(int code = errno) { return {code, std::generic_category()}; }

}  // namespace firn::host
