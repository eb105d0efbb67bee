// The sorted table of keys and values, in LevelDB's format, that indexes a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace firn::tensorflow {

/// Whether `bytes` end as a table does.
bool is_table(std::string_view bytes);

/// All entries. Throws if the table is damaged.
std::map<std::string, std::string> read_table(std::string_view bytes);

/// CRC-32C, rotated and offset as tables and checkpoints store it.
uint32_t masked_crc32c(std::string_view bytes);

/// Removes a base-128 number from the front of `bytes`. Throws if there is none.
uint64_t take_varint(std::string_view& bytes);

}  // namespace firn::tensorflow
