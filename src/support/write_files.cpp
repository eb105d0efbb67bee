// The part of file.h that writes.
#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/files.h"
#include "host/process.h"
#include "support/diagnostics.h"
#include "support/file.h"

namespace firn {
namespace {

namespace fs = std::filesystem;

Diagnostic write_error(const Path& path, std::string_view reason) {
  return error("cannot-write", "cannot write the output: {}", reason)
      .in(path.string())
      .help("check the folder's permissions and free space, or choose another place with -o");
}

void write_bytes(const Path& path, const Path& shown_as, std::string_view bytes) {
  std::FILE* file = nullptr;
  try {
    file = host::open_file(path, "wb");
  } catch (const std::system_error& failure) {
    throw write_error(shown_as, failure.what());
  }
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) != 0 || !written) throw write_error(shown_as, std::strerror(errno));
}

/// Creates `folder`, and adds each level that is new to `created`.
void create_folder(const Path& folder, std::vector<Path>& created) {
  std::error_code status;
  if (folder.empty() || fs::is_directory(folder, status)) return;
  if (folder.parent_path() != folder) create_folder(folder.parent_path(), created);
  if (fs::create_directory(folder, status)) created.push_back(folder);
  if (status) throw write_error(folder, status.message());
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

bool is_among(const Path& path, const std::vector<Path>& others) {
  return std::ranges::any_of(others, [&](const Path& other) { return is_same_file(path, other); });
}

void check_destination(const Path& path, const std::vector<Path>& inputs) {
  std::error_code status;
  if (!fs::exists(path, status)) return;
  if (!fs::is_regular_file(path, status)) throw write_error(path, "a folder or device has that name");
  if (is_among(path, inputs)) {
    throw error("output-is-input", "the output would overwrite an input")
        .in(path.string())
        .help("choose another place with -o, or another --name");
  }
  try {
    host::check_replaceable(path);
  } catch (const std::system_error& failure) {
    throw write_error(path, failure.what()).help("close the program that has the file open, or make it writable");
  }
}

void write_all_or_none(const std::vector<OutputFile>& files) {
  const auto staged = [](const OutputFile& file) {
    return Path(fmt::format("{}.{}.tmp", file.path.string(), host::process_id()));
  };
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

/// Also removes the folders that this leaves empty.
void remove_stale(const Path& path) {
  std::error_code status;
  if (!fs::remove(path, status) && status)
    throw write_error(path, "an earlier file cannot be removed: " + status.message());
  Path folder = path.parent_path();
  while (fs::is_directory(fs::symlink_status(folder, status)) && fs::remove(folder, status))
    folder = folder.parent_path();
}

}  // namespace

void write_files(const std::vector<OutputFile>& files, const std::vector<Path>& inputs,
                 const std::vector<Path>& stale) {
  for (const OutputFile& file : files) check_destination(file.path, inputs);
  host::without_interrupts([&] {
    write_all_or_none(files);
    for (const Path& path : stale) {
      const auto replaces = [&](const OutputFile& file) { return is_same_file(file.path, path); };
      if (!is_among(path, inputs) && std::ranges::none_of(files, replaces)) remove_stale(path);
    }
  });
}

TemporaryFolder::TemporaryFolder() {
  try {
    path_ = host::create_private_folder(fs::temp_directory_path() / "firn-");
  } catch (const std::system_error&) {
    throw error("cannot-write", "cannot create a temporary folder").help("set TMPDIR to a folder that can be written");
  }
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
