#include "support/embedded.h"

#include "support/diagnostics.h"

namespace firn {

std::string_view embedded_text(std::span<const EmbeddedFile> files, std::string_view path) {
  for (const EmbeddedFile& file : files) {
    if (file.path == path) return file.text;
  }
  throw internal_error("no embedded file '{}'", path);
}

}  // namespace firn
