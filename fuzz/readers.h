// Each of firn's readers as a function of bytes, for libFuzzer and for the tests that replay its findings.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/observer.h"
#include "support/file.h"

namespace firn::fuzz {

struct Reader {
  std::string name;
  std::string file;  // what the bytes are called in the folder
  std::function<void(const Path& file, pipeline::Observer& observer)> read;

  /// Valid inputs to start from, sorted.
  [[nodiscard]] std::vector<Path> seeds() const;
};

std::span<const Reader> readers();

/// A folder with what one reader needs beside its input.
class Harness {
 public:
  explicit Harness(const Reader& reader);

  /// Whether the reader accepts `bytes`. A clean refusal gives false. An internal error, an error without
  /// advice or a foreign exception throws.
  [[nodiscard]] bool accepts(std::string_view bytes) const;

 private:
  const Reader& reader_;
  TemporaryFolder folder_;
};

}  // namespace firn::fuzz
