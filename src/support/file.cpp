#include "support/file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace firn {
namespace {

namespace fs = std::filesystem;

/// The files that this process has read: its inputs, which no output may replace.
class InputRecord {
 public:
  void add(const Path& path) {
    const std::scoped_lock lock(mutex_);
    paths_.insert(resolved(path));
  }
  bool contains(const Path& path) {
    const std::scoped_lock lock(mutex_);
    return paths_.contains(resolved(path));
  }

 private:
  static Path resolved(const Path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored);
  }
  std::mutex mutex_;
  std::set<Path> paths_;
};

InputRecord& input_record() {
  static InputRecord record;
  return record;
}

Diagnostic write_error(const Path& path, std::string_view reason) {
  return error("cannot-write", "cannot write the output: {}", reason)
      .in(path.string())
      .help("check the folder's permissions and free space, or choose another place with -o");
}

void write_bytes(const Path& path, const Path& shown_as, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) throw write_error(shown_as, std::strerror(errno));
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) != 0 || !written) throw write_error(shown_as, std::strerror(errno));
}

/// Holds back interrupts, so that they arrive after the files are either all in place or all gone.
class InterruptsDeferred {
 public:
  InterruptsDeferred() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&deferred, number);
    pthread_sigmask(SIG_BLOCK, &deferred, &before_);
    std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then shows as a failed write
  }
  ~InterruptsDeferred() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;

 private:
  sigset_t before_{};
};

/// Creates `folder`, and adds each level that is new to `created`.
void create_folder(const Path& folder, std::vector<Path>& created) {
  std::error_code status;
  if (folder.empty() || fs::is_directory(folder, status)) return;
  if (folder.parent_path() != folder) create_folder(folder.parent_path(), created);
  if (fs::create_directory(folder, status)) created.push_back(folder);
  if (status) throw write_error(folder, status.message());
}

void check_destination(const Path& path) {
  std::error_code status;
  if (!fs::exists(path, status)) return;
  if (!fs::is_regular_file(path, status)) throw write_error(path, "a folder or device has that name");
  if (input_record().contains(path)) {
    throw error("output-is-input", "the output would overwrite an input")
        .in(path.string())
        .help("choose another place with -o, or another --name");
  }
}

Diagnostic read_error(const Path& path, std::string_view reason) {
  return error("cannot-read", "cannot read the file: {}", reason)
      .in(path.string())
      .help("check the path and its permissions");
}

struct OpenInput {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
  uintmax_t size;
};

OpenInput open_input(const Path& path) {
  std::error_code status;
  const fs::file_status kind = fs::status(path, status);
  if (status) throw read_error(path, status.message());
  if (!fs::is_regular_file(kind)) {
    throw read_error(path, fs::is_directory(kind) ? "it is a folder" : "it is not a regular file");
  }
  const uintmax_t size = fs::file_size(path, status);
  OpenInput input{{std::fopen(path.c_str(), "rb"), std::fclose}, size};
  if (!input.file) throw read_error(path, std::strerror(errno));
  input_record().add(path);
  return input;
}

}  // namespace

std::string read_file(const Path& path) {
  const auto [file, size] = open_input(path);
  if (size > limits::kFileBytes) {
    throw error("limit", "the file has {} bytes; the limit is {}", with_commas(static_cast<int64_t>(size)),
                with_commas(limits::kFileBytes))
        .in(path.string())
        .help("use a smaller file");
  }
  std::string bytes(size, '\0');
  if (std::fread(bytes.data(), 1, size, file.get()) != size) throw read_error(path, "it changed while being read");
  return bytes;
}

MappedFile::MappedFile(const Path& path) {
  const auto [file, size] = open_input(path);
  if (size == 0) return;
  address_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address_ == MAP_FAILED) throw read_error(path, std::strerror(errno));
  size_ = size;
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(address_, size_);
}

void MappedFile::release_pages() const {
  if (size_ > 0) madvise(address_, size_, MADV_DONTNEED);
}

Path path_inside(const Path& folder, std::string_view relative) {
  const Path start = folder.empty() ? Path(".") : folder;
  std::error_code status;
  const Path root = fs::weakly_canonical(start, status);
  const Path below = fs::weakly_canonical(root / relative, status).lexically_relative(root);
  if (relative.find('\0') != std::string_view::npos || Path(relative).is_absolute() || below.empty() ||
      *below.begin() == "..") {
    throw error("outside-folder", "the model refers to '{}', which is outside its folder", relative)
        .help("keep the model's files together in one folder, without links that lead out of it");
  }
  return folder / relative;
}

void write_files(const std::vector<OutputFile>& files) {
  for (const OutputFile& file : files) check_destination(file.path);
  const auto staged = [](const OutputFile& file) {
    return Path(fmt::format("{}.{}.tmp", file.path.string(), getpid()));
  };
  const InterruptsDeferred deferred;
  std::vector<Path> created;
  std::error_code status;
  try {
    for (const OutputFile& file : files) {
      create_folder(file.path.parent_path(), created);
      created.push_back(staged(file));
      write_bytes(staged(file), file.path, file.bytes);
    }
    for (const OutputFile& file : files) {
      fs::rename(staged(file), file.path, status);
      if (status) throw write_error(file.path, status.message());
    }
  } catch (...) {
    std::for_each(created.rbegin(), created.rend(), [&](const Path& path) { fs::remove(path, status); });
    throw;
  }
}

TemporaryFolder::TemporaryFolder() {
  std::error_code status;
  const Path parent = fs::temp_directory_path(status);
  std::string name = (parent / "firn-XXXXXX").string();
  if (status || mkdtemp(name.data()) == nullptr) {
    throw error("cannot-write", "cannot create a temporary folder").help("set TMPDIR to a folder that can be written");
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path TemporaryFolder::write(const Path& name, std::string_view bytes) const {
  Path path = path_ / name;
  fs::create_directories(path.parent_path());
  write_bytes(path, path, bytes);
  return path;
}

}  // namespace firn
