#include "host/files.h"

#include <io.h>

#include <atomic>
#include <random>

#include "host/windows/handle.h"

namespace firn::host {
namespace {

constinit std::atomic<bool> was_interrupted = false;

BOOL WINAPI note_interrupt(DWORD /*kind*/) {
  was_interrupted = true;
  return TRUE;
}

class InterruptsDeferred {
 public:
  InterruptsDeferred() { SetConsoleCtrlHandler(note_interrupt, TRUE); }
  ~InterruptsDeferred() {
    SetConsoleCtrlHandler(note_interrupt, FALSE);
    if (was_interrupted) ExitProcess(STATUS_CONTROL_C_EXIT);
  }
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;
};

}  // namespace

std::FILE* open_file(const std::filesystem::path& path, const char* mode) {
  std::FILE* file = _wfopen(path.c_str(), std::filesystem::path(mode).c_str());
  if (file == nullptr) throw std::system_error(errno, std::generic_category());
  return file;
}

void check_replaceable(const std::filesystem::path& file) {
  HANDLE alone = CreateFileW(file.c_str(), GENERIC_WRITE | DELETE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  if (alone == INVALID_HANDLE_VALUE) throw windows_failure();
  CloseHandle(alone);
}

std::string_view map_file(std::FILE* file, size_t size) {
  const Handle mapping(CreateFileMappingW(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))), nullptr,
                                          PAGE_READONLY, 0, 0, nullptr));
  const void* address = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (address == nullptr) throw windows_failure();
  return {static_cast<const char*>(address), size};
}

void unmap_file(std::string_view mapped) { UnmapViewOfFile(mapped.data()); }

// For pages that are not locked, this takes them out of the working set.
void release_pages(std::string_view mapped) { VirtualUnlock(const_cast<char*>(mapped.data()), mapped.size()); }

// It inherits the rights of its parent, and the folder for temporary files is the user's own.
std::filesystem::path create_private_folder(const std::filesystem::path& prefix) {
  for (std::random_device random;;) {
    std::filesystem::path name = prefix;
    name += std::to_string(random());
    if (CreateDirectoryW(name.c_str(), nullptr) != 0) return name;
    if (GetLastError() != ERROR_ALREADY_EXISTS) throw windows_failure();
  }
}

void without_interrupts(const std::function<void()>& work) {
  const InterruptsDeferred deferred;
  work();
}

}  // namespace firn::host
