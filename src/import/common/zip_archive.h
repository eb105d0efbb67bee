// A model file that is a zip archive.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/file.h"

struct zip;

namespace firn {

class ZipArchive {
 public:
  /// `kind` is the usual ending of such a file, for messages.
  ZipArchive(std::string bytes, std::string kind);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool has(const std::string& name) const;
  /// Throws if the member is missing, too large, or fails its checksum.
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  [[noreturn]] void damaged(std::string_view detail) const;

  std::string bytes_;  // which the library reads in place
  std::string kind_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace firn
