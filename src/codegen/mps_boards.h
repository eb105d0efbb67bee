// The memory maps of Arm's MPS2 and MPS3 boards, on which QEMU has its Cortex-M processors.
#pragma once

#include <utility>

#include "codegen/target.h"

namespace firn::codegen {

/// The first flag names the CPU. The images for Armv7-M share this map.
inline Board mps2_board(std::string_view machine, std::vector<std::string_view> flags) {
  constexpr uint32_t kMemoryBytes = 4 << 20;
  constexpr uint32_t kVectorBytes = 1024;
  flags.insert(flags.begin() + 1, "-mthumb");
  return {.toolchain = "arm-none-eabi",
          .tools = {.clang_target = "arm-none-eabi",
                    .library = "--specs=nano.specs",
                    .compiler_package = "gcc-arm-none-eabi",
                    .library_package = "libnewlib-arm-none-eabi",
                    .emulator = {"qemu-system-arm", "-icount", "shift=7,align=off,sleep=off"},
                    .emulator_package = "qemu-system-arm",
                    .rig = "rig_cortex_m.c",
                    .owns_r9 = "defined(__PIC__) || defined(__ARM_RWPI)"},
          .flags = std::move(flags),
          .machine = machine,
          .flash = kVectorBytes,
          .flash_bytes = kMemoryBytes - kVectorBytes,
          .ram = 0x2000'0000,
          .ram_bytes = kMemoryBytes,
          .counters = 0x4002'8000,
          .tick_ns = 40};
}

/// With a Cortex-M33.
inline Board mps2_an505(std::vector<std::string_view> flags) {
  Board board = mps2_board("mps2-an505", std::move(flags));
  board.vectors = 0x1000'0000;
  board.flash += board.vectors;
  board.ram = 0x3800'0000;
  board.counters = 0x5030'2000;
  board.tick_ns = 50;
  return board;
}

/// With a Cortex-M55.
inline Board mps3_an547(std::vector<std::string_view> flags) {
  Board board = mps2_board("mps3-an547", std::move(flags));
  board.flash = 0x6000'0000;
  board.flash_bytes = 16 << 20;
  board.ram = 0x2100'0000;
  board.counters = 0x4930'2000;
  board.tick_ns = 50;
  return board;
}

}  // namespace firn::codegen
