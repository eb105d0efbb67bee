#include "data/orientation.h"

#include <libexif/exif-data.h>

#include <memory>
#include <string>

namespace firn::data {
namespace {

constexpr std::string_view kExifStart("Exif\0\0", 6);

size_t big_endian_number(std::string_view bytes) {
  size_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// Each chunk is a length, a type, the data and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (size_t at = 8; at + 8 <= file.size();) {
    const size_t length = big_endian_number(file.substr(at, 4));
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, length);
    at += length + 12;
  }
  return {};
}

/// Each segment before the scan is a marker and a length that counts itself. libexif would stop at the first that is
/// no application's.
std::string_view exif_of_jpeg(std::string_view file) {
  for (size_t at = 2; at + 4 <= file.size() && file[at] == '\xFF' && file[at + 1] != '\xDA';) {
    const size_t length = big_endian_number(file.substr(at + 2, 2));
    if (file[at + 1] == '\xE1' && file.substr(at + 4).starts_with(kExifStart)) return file.substr(at + 4, length - 2);
    at += file[at + 1] == '\xFF' ? 1 : length + 2;
  }
  return {};
}

}  // namespace

Orientation orientation_of(std::string_view file) {
  // By the tag's value, less 1.
  constexpr Orientation kOrientations[] = {{},
                                           {.flips_columns = true},
                                           {.flips_rows = true, .flips_columns = true},
                                           {.flips_rows = true},
                                           {.transposes = true},
                                           {.flips_rows = true, .transposes = true},
                                           {.flips_rows = true, .flips_columns = true, .transposes = true},
                                           {.flips_columns = true, .transposes = true}};
  std::string exif(file.starts_with("\x89PNG") ? exif_of_png(file) : exif_of_jpeg(file));
  if (exif.empty()) return {};
  if (!exif.starts_with(kExifStart)) exif.insert(0, kExifStart);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> tags(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()), exif_data_unref);
  const ExifEntry* entry = tags ? exif_content_get_entry(tags->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int value = exif_get_short(entry->data, exif_data_get_byte_order(tags.get()));
  return value >= 1 && value <= 8 ? kOrientations[value - 1] : Orientation{};
}

}  // namespace firn::data
