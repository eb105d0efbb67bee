// Numbers and counted strings in one string: what a process sends to an isolated task, and gets back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/diagnostics.h"

namespace firn {

struct RecordWriter {
  void put(int64_t number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); }
  void put(std::string_view text) {
    put(std::ssize(text));
    bytes += text;
  }

  std::string bytes;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  int64_t number() {
    int64_t value = 0;
    next(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view text() { return next(number()); }

 private:
  std::string_view next(size_t count) {
    if (count > rest_.size()) throw error("cannot-run", "a child process gave no usable answer");
    const std::string_view part = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return part;
  }

  std::string_view rest_;
};

}  // namespace firn
