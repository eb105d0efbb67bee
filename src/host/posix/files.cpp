#include "host/files.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "host/posix/failure.h"

namespace firn::host {
namespace {

class InterruptsDeferred {
 public:
  InterruptsDeferred() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&deferred, number);
    pthread_sigmask(SIG_BLOCK, &deferred, &before_);
    std::signal(SIGXFSZ, SIG_IGN);
  }
  ~InterruptsDeferred() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;

 private:
  sigset_t before_{};
};

void* mapped_address(std::string_view mapped) { return const_cast<char*>(&mapped.front()); }

}  // namespace

std::FILE* open_file(const std::filesystem::path& path, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) throw system_failure();
  return file;
}

void check_replaceable(const std::filesystem::path& /*file*/) {}

std::string_view map_file(std::FILE* file, size_t size) {
  const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (address == MAP_FAILED) throw system_failure();
  return {static_cast<const char*>(address), size};
}

void unmap_file(std::string_view mapped) { munmap(mapped_address(mapped), mapped.size()); }

void release_pages(std::string_view mapped) { madvise(mapped_address(mapped), mapped.size(), MADV_DONTNEED); }

std::filesystem::path create_private_folder(const std::filesystem::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw system_failure();
  return name;
}

void without_interrupts(const std::function<void()>& work) {
  const InterruptsDeferred deferred;
  work();
}

}  // namespace firn::host
