#include "support/file.h"

#include <cstdio>
#include <memory>

#include "host/files.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace firn {
namespace {

namespace fs = std::filesystem;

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
  try {
    return {{host::open_file(path, "rb"), std::fclose}, size};
  } catch (const std::system_error& failure) {
    throw read_error(path, failure.what());
  }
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
  try {
    if (size > 0) bytes_ = host::map_file(file.get(), size);
  } catch (const std::system_error& failure) {
    throw read_error(path, failure.what());
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) host::unmap_file(bytes_);
}

void MappedFile::release_pages() const {
  if (!bytes_.empty()) host::release_pages(bytes_);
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

}  // namespace firn
