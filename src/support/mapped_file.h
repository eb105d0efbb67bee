// A file of any size, read through the page cache instead of the heap.
#pragma once

#include <string_view>

#include "support/file.h"

namespace firn {

class MappedFile {
 public:
  /// Throws as read_file does.
  explicit MappedFile(const Path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Gives back the memory of the pages read so far. They stay readable.
  void release_pages() const;

 private:
  std::string_view bytes_;
};

}  // namespace firn
