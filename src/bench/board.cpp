#include "bench/board.h"

#include "support/diagnostics.h"

namespace firn::bench {
namespace {

constexpr uint32_t kMebibyte = 1 << 20;
constexpr uint32_t kVectorBytes = 1024;

/// The MPS2 images for Armv7-M share one memory map.
Board mps2_board(std::string_view cpu, std::string_view machine, std::vector<std::string> float_flags) {
  return {.cpu = cpu,
          .machine = machine,
          .float_flags = std::move(float_flags),
          .vectors = 0,
          .flash = kVectorBytes,
          .flash_bytes = 4 * kMebibyte - kVectorBytes,
          .ram = 0x2000'0000,
          .ram_bytes = 4 * kMebibyte,
          .counters = 0x4002'8000,
          .tick_ns = 40};
}

}  // namespace

const Board& board_with(std::string_view cpu) {
  static const Board kBoards[] = {
      // QEMU has no Cortex-M0+ with enough memory: Armv6-M code runs on a Cortex-M3 that traps unaligned accesses.
      mps2_board("cortex-m0plus", "mps2-an385", {"-mfloat-abi=soft"}),
      mps2_board("cortex-m4", "mps2-an386", {"-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"}),
      mps2_board("cortex-m7", "mps2-an500", {"-mfloat-abi=hard", "-mfpu=fpv5-d16"}),
      {.cpu = "cortex-m33",
       .machine = "mps2-an505",
       .float_flags = {"-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"},
       .vectors = 0x1000'0000,
       .flash = 0x1000'0000 + kVectorBytes,
       .flash_bytes = 4 * kMebibyte - kVectorBytes,
       .ram = 0x3800'0000,
       .ram_bytes = 4 * kMebibyte,
       .counters = 0x5030'2000,
       .tick_ns = 50},
      {.cpu = "cortex-m55",
       .machine = "mps3-an547",
       .float_flags = {"-mfloat-abi=hard"},
       .vectors = 0,
       .flash = 0x6000'0000,
       .flash_bytes = 16 * kMebibyte,
       .ram = 0x2100'0000,
       .ram_bytes = 4 * kMebibyte,
       .counters = 0x4930'2000,
       .tick_ns = 50},
  };
  for (const Board& board : kBoards) {
    if (board.cpu == cpu) return board;
  }
  throw error("bad-option", "no emulated board has the CPU \"{}\"", cpu).help("choose a Cortex-M target");
}

std::string memory_script(const Board& board) {
  return fmt::format(
      "MEMORY {{\n"
      "  BOOT : ORIGIN = {:#x}, LENGTH = {}\n"
      "  FLASH : ORIGIN = {:#x}, LENGTH = {}\n"
      "  RAM : ORIGIN = {:#x}, LENGTH = {}\n"
      "}}\n",
      board.vectors, kVectorBytes, board.flash, board.flash_bytes, board.ram, board.ram_bytes);
}

}  // namespace firn::bench
