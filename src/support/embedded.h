// Text files that cmake/embed.cmake compiles into the program.
#pragma once

#include <span>
#include <string_view>

namespace firn {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// The text of the file at `path`, which must be among `files`.
std::string_view embedded_text(std::span<const EmbeddedFile> files, std::string_view path);

}  // namespace firn
