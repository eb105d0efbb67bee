// Reading files, and writing them so that a failure leaves nothing half done.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace firn {

using Path = std::filesystem::path;

/// The bytes of a regular file. Throws a Diagnostic if it is missing, unreadable or too large.
std::string read_file(const Path& path);

/// `folder / relative`, where `relative` comes from a model. Throws if that leads out of `folder`, by links too.
Path path_inside(const Path& folder, std::string_view relative);

struct OutputFile {
  Path path;
  std::string bytes;
};

/// Writes all the files, with their folders, or none. Refuses to replace one of `inputs`. Then removes those of
/// `stale` that are neither inputs nor replaced.
void write_files(const std::vector<OutputFile>& files, const std::vector<Path>& inputs = {},
                 const std::vector<Path>& stale = {});

/// A fresh folder that is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const Path& path() const { return path_; }
  /// Writes a file below this folder and returns its path.
  Path write(const Path& name, std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Path path_;
};

}  // namespace firn
