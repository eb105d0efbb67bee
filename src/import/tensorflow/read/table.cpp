#include "import/tensorflow/read/table.h"

#include <snappy.h>

#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "support/diagnostics.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

constexpr std::string_view kTableMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kFooterBytes = 48;

Diagnostic damaged_index(std::string_view what) {
  return error("bad-checkpoint", "the checkpoint's index is damaged: {}", what).help("copy the checkpoint again");
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) throw damaged_index("a record is cut short");
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

uint32_t take_word(std::string_view& bytes) {
  uint32_t word = 0;
  std::memcpy(&word, take_bytes(bytes, sizeof word).data(), sizeof word);
  return word;
}

class TableReader {
 public:
  explicit TableReader(std::string_view file) : file_(file) {}

  /// The entries of the block whose offset and size stand at the front of `handle`.
  std::vector<std::pair<std::string, std::string>> entries(std::string_view handle) {
    const std::string block = contents(handle);
    // The block ends with a list of offsets for binary search, and that list's length.
    std::string_view tail = std::string_view(block).substr(block.size() - std::min<size_t>(block.size(), 4));
    const uint64_t tail_bytes = (uint64_t{take_word(tail)} + 1) * 4;
    if (tail_bytes > block.size()) throw damaged_index("a block is cut short");

    std::vector<std::pair<std::string, std::string>> result;
    std::string key;
    for (std::string_view rest = std::string_view(block).substr(0, block.size() - tail_bytes); !rest.empty();) {
      const uint64_t shared = take_varint(rest);
      const uint64_t added = take_varint(rest);
      const uint64_t value_bytes = take_varint(rest);
      if (shared > key.size()) throw damaged_index("a key is malformed");
      key.resize(shared);
      key += take_bytes(rest, added);
      spend(key.size() + kEntryOverhead);
      result.emplace_back(key, take_bytes(rest, value_bytes));
    }
    return result;
  }

 private:
  static constexpr uint64_t kEntryOverhead = 128;

  std::string contents(std::string_view handle) {
    std::string_view rest = file_;
    take_bytes(rest, take_varint(handle));
    const char* start = rest.data();
    const std::string_view stored = take_bytes(rest, take_varint(handle));
    const bool compressed = take_bytes(rest, 1).front() != 0;
    spend(stored.size());
    if (take_word(rest) != masked_crc32c({start, stored.size() + 1})) throw damaged_index("a checksum does not match");
    if (!compressed) return std::string(stored);

    size_t size = 0;
    std::string block;
    if (snappy::GetUncompressedLength(stored.data(), stored.size(), &size)) spend(size);
    if (!snappy::Uncompress(stored.data(), stored.size(), &block)) throw damaged_index("a block does not unpack");
    return block;
  }

  /// Compression, shared prefixes and blocks that are listed twice all let a small file ask for much memory.
  void spend(uint64_t bytes) {
    spent_ += bytes;
    if (spent_ > limits::kTensorBytes) throw damaged_index("it unpacks to more than firn's limit");
  }

  std::string_view file_;
  uint64_t spent_ = 0;
};

constexpr std::array<uint32_t, 256> crc32c_of_each_byte() {
  constexpr uint32_t kReflectedPolynomial = 0x82f63b78;
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kReflectedPolynomial);
    table[byte] = crc;
  }
  return table;
}

}  // namespace

bool is_table(std::string_view bytes) { return bytes.size() >= kFooterBytes && bytes.ends_with(kTableMagic); }

std::map<std::string, std::string> read_table(std::string_view bytes) {
  if (!is_table(bytes)) throw damaged_index("it is cut short, or not an index at all");
  std::string_view footer = bytes.substr(bytes.size() - kFooterBytes);
  take_varint(footer);  // the offset and size of a block that checkpoints leave empty
  take_varint(footer);
  TableReader reader(bytes);
  std::map<std::string, std::string> table;
  for (const auto& [last_key, handle] : reader.entries(footer)) {
    for (auto& entry : reader.entries(handle)) table.insert(std::move(entry));
  }
  return table;
}

uint32_t masked_crc32c(std::string_view bytes) {
  static constexpr std::array<uint32_t, 256> kTable = crc32c_of_each_byte();
  constexpr uint32_t kMaskOffset = 0xa282ead8;
  const uint32_t* table = kTable.data();
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) crc = table[(crc ^ static_cast<uint8_t>(byte)) & 0xff] ^ (crc >> 8);
  return std::rotr(~crc, 15) + kMaskOffset;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(bytes, 1).front());
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw damaged_index("a number is malformed");
}

}  // namespace firn::tensorflow
