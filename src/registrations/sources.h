// The C, C++ and Arduino files of a firmware.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "support/c_tokens.h"
#include "support/file.h"

namespace firn::registrations {

struct SourceFile {
  Path path;
  CTokens tokens;

  [[nodiscard]] bool is_header() const;
  [[nodiscard]] bool is_sketch() const { return path.extension() == ".ino" || path.extension() == ".pde"; }
};

struct Location {
  const SourceFile* file = nullptr;
  int line = 0;

  /// As in "src/ops.cc:12".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Location&) const = default;
};

/// A token, and where the user sees it: for a macro's, where the macro is used.
struct Token : CToken {
  const SourceFile* file = nullptr;

  [[nodiscard]] Location location() const { return {file, line}; }
};

using Tokens = std::vector<Token>;

/// Those in and below each of `places`, sorted. Hidden folders, links, and copies of TFLM itself are left out.
std::vector<SourceFile> read_sources(const std::vector<Path>& places);

}  // namespace firn::registrations
