// The emulated boards.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace firn::bench {

struct Board {
  std::string_view cpu;
  std::string_view machine;  // QEMU's name
  std::vector<std::string> float_flags;
  uint32_t vectors;  // where the CPU boots
  uint32_t flash;
  uint32_t flash_bytes;
  uint32_t ram;
  uint32_t ram_bytes;
  uint32_t counters;  // the FPGA I/O block
  uint32_t tick_ns;   // of its fine counter
};

/// Throws a Diagnostic if no board has that CPU.
const Board& board_with(std::string_view cpu);

/// The MEMORY command that rig/sections.ld needs.
std::string memory_script(const Board& board);

}  // namespace firn::bench
