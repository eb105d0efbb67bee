// A file of any size, read through the page cache instead of the heap.
#pragma once

#include <string_view>

#include "support/file.h"

namespace firn {

class MappedFile {
 public:
  /// Throws as read_file does, and likewise keeps write_files from replacing the file.
  explicit MappedFile(const Path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }
  /// Gives back the memory of the pages read so far. They stay readable.
  void release_pages() const;

 private:
  void* address_ = nullptr;
  size_t size_ = 0;
};

}  // namespace firn
