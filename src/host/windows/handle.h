#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <memory>
#include <system_error>

namespace firn::host {

inline std::system_error windows_failure() { return {static_cast<int>(GetLastError()), std::system_category()}; }

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

}  // namespace firn::host
