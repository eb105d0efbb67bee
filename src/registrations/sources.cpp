#include "registrations/sources.h"

#include <map>
#include <set>

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::registrations {
namespace {

bool has_extension(const Path& path, const std::set<std::string>& extensions) {
  return extensions.contains(to_lower(path.extension().string()));
}

bool is_header_path(const Path& path) {
  return has_extension(path, {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".def"});
}

bool is_source_path(const Path& path) {
  return is_header_path(path) || has_extension(path, {".c", ".cc", ".cpp", ".cxx", ".c++", ".ino", ".pde"});
}

/// TFLM's tests and examples have resolvers of their own.
bool is_foreign_folder(const Path& folder) {
  const std::string tail = (folder.parent_path().filename() / folder.filename()).generic_string();
  return folder.filename().string().starts_with('.') || tail == "tensorflow/lite" || tail == "signal/micro" ||
         tail == "python/tflite_micro";
}

void collect_sources(const Path& folder, std::vector<Path>& paths) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::error_code ignored;
    const std::filesystem::file_status status = entry->symlink_status(ignored);
    if (is_directory(status) && !is_foreign_folder(entry->path())) collect_sources(entry->path(), paths);
    if (is_regular_file(status) && is_source_path(entry->path())) paths.push_back(entry->path());
  }
  if (failure) throw error("bad-option", "cannot read this for --sources: {}", failure.message()).in(folder.string());
}

/// Shortens the long lists of numbers in which models and images are stored.
CTokens without_tables(CTokens tokens) {
  constexpr size_t kLongestKept = 64;
  CTokens kept;
  size_t run = 0;
  for (CToken& token : tokens) {
    run = token.kind == CToken::Kind::number || token.is(",") ? run + 1 : 0;
    if (run <= kLongestKept) kept.push_back(std::move(token));
  }
  return kept;
}

}  // namespace

bool SourceFile::is_header() const { return is_header_path(path); }

std::string Location::text() const { return fmt::format("{}:{}", file->path.string(), line); }

std::vector<SourceFile> read_sources(const std::vector<Path>& places) {
  std::map<Path, Path> by_identity;
  for (const Path& place : places) {
    std::error_code ignored;
    std::vector<Path> paths;
    if (std::filesystem::is_regular_file(place, ignored)) {
      paths.push_back(place);
    } else {
      collect_sources(place, paths);
    }
    if (paths.empty()) {
      throw error("bad-option", "--sources names a folder without C, C++ or Arduino files").in(place.string());
    }
    for (const Path& path : paths) by_identity.emplace(std::filesystem::weakly_canonical(path, ignored), path);
  }
  std::vector<SourceFile> files;
  for (const auto& [identity, path] : by_identity) {
    files.push_back({path.lexically_normal(), without_tables(tokenize_c(read_file(path)))});
  }
  return files;
}

}  // namespace firn::registrations
