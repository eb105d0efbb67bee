#include "package/archive.h"

#include <zip.h>

#include <cstdio>
#include <memory>

#include "support/diagnostics.h"

namespace firn::package {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw error("cannot-write", "cannot make the package's archive").help("free some memory");
}

void add_file(zip_t* archive, const std::string& name, std::string_view bytes) {
  // Noon of 1 January 2000, in the fields of MS-DOS: a local time that every time zone has.
  constexpr zip_uint16_t kTime = 12 << 11;
  constexpr zip_uint16_t kDate = 20 << 9 | 1 << 5 | 1;
  constexpr zip_uint32_t kPlainFile = 0100644U << 16;
  constexpr zip_uint32_t kLevel = 6;  // the default, 9, is slow on weights
  zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
  require(source != nullptr);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, 0);
  if (index < 0) zip_source_free(source);
  require(index >= 0 && zip_file_set_dostime(archive, index, kTime, kDate, 0) == 0 &&
          zip_file_set_external_attributes(archive, index, 0, ZIP_OPSYS_UNIX, kPlainFile) == 0 &&
          zip_set_file_compression(archive, index, ZIP_CM_DEFLATE, kLevel) == 0);
}

std::string read_all(zip_source_t* source) {
  require(zip_source_open(source) == 0 && zip_source_seek(source, 0, SEEK_END) == 0);
  const zip_int64_t size = zip_source_tell(source);
  require(size >= 0 && zip_source_seek(source, 0, SEEK_SET) == 0);
  std::string bytes(size, '\0');
  require(zip_source_read(source, bytes.data(), bytes.size()) == size);
  return bytes;
}

}  // namespace

std::string to_zip(std::span<const OutputFile> files, const Path& folder, std::string_view comment) {
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> memory(zip_source_buffer_create(nullptr, 0, 0, nullptr),
                                                                      zip_source_free);
  require(memory != nullptr);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr),
                                                   zip_discard);
  require(archive != nullptr);
  zip_source_keep(memory.get());  // the archive has taken one reference
  for (const OutputFile& file : files) add_file(archive.get(), (folder / file.path).generic_string(), file.bytes);
  require(zip_set_archive_comment(archive.get(), comment.data(), static_cast<zip_uint16_t>(comment.size())) == 0 &&
          zip_close(archive.get()) == 0);
  [[maybe_unused]] const zip_t* freed_by_closing = archive.release();
  return read_all(memory.get());
}

}  // namespace firn::package
