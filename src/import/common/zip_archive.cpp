#include "import/common/zip_archive.h"

#include <zip.h>

#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn {

ZipArchive::ZipArchive(std::string bytes, std::string kind)
    : bytes_(std::move(bytes)), kind_(std::move(kind)), archive_(nullptr, zip_discard) {
  zip_source_t* source = zip_source_buffer_create(bytes_.data(), bytes_.size(), 0, nullptr);
  if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (!archive_) {
    zip_source_free(source);
    damaged("it has no readable directory");
  }
}

void ZipArchive::damaged(std::string_view detail) const {
  throw error("bad-file", "the {} archive is damaged or cut off: {}", kind_, detail)
      .help("copy or save the model again");
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> all;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) all.emplace_back(name);
  }
  return all;
}

bool ZipArchive::has(const std::string& name) const { return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0; }

std::string ZipArchive::read(const std::string& name) const {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose);
  if (!file) damaged(fmt::format("{}: {}", name, zip_strerror(archive_.get())));
  std::string bytes;
  std::vector<char> buffer(size_t{1} << 16);
  // Reading to the end makes libzip check the CRC.
  while (const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) damaged(fmt::format("{}: {}", name, zip_file_strerror(file.get())));
    if (std::ssize(bytes) + count > limits::kFileBytes) {
      throw error("limit", "{} unpacks to more than {} bytes", name, with_commas(limits::kFileBytes))
          .help("use a smaller model");
    }
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

}  // namespace firn
