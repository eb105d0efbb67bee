// Constants in the order in which a kernel loads them, little-endian.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

namespace firn::codegen {

class Bytes {
 public:
  void byte(int64_t value) { data_ += static_cast<char>(value); }
  void halfword(int64_t value) { byte(value), byte(value >> 8); }
  void word(int64_t value) { halfword(value), halfword(value >> 16); }
  void real(float value) { word(std::bit_cast<uint32_t>(value)); }
  /// Fills up with zeros to a multiple of `bytes`.
  void align(int64_t bytes) { data_.resize((size() + bytes - 1) / bytes * bytes); }

  [[nodiscard]] int64_t size() const { return std::ssize(data_); }
  [[nodiscard]] const std::string& data() const { return data_; }

 private:
  std::string data_;
};

}  // namespace firn::codegen
