// A processor that firn writes C for, as data. Each instruction set lists its own in its folder.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace firn::codegen {

struct Family;

/// What compiled C can count on. The defaults stand for an unknown processor.
struct Features {
  bool fpu = true;
  bool divides = true;
  bool long_multiply = true;  // 32 x 32 -> 64 bits
  bool multiply_add = true;   // in one cycle
  int64_t registers = 14;     // that most instructions can name
  int64_t pointer_bytes = 4;  // at most
};

/// Cycles, with no wait states. The defaults are the Cortex-M4's.
struct Timings {
  double load = 2;
  double next_load = 1;  // straight after another
  double store = 1;
  double multiple = 1;      // of a load or store of several registers, beside one for each
  double taken_branch = 2;  // more than one that is not taken
  double divide = 7;
  double float_access = 2;
  double float_multiply_add = 3;
  bool dual_issue = false;  // a load can run beside an operation that does not need it
};

/// What the boards of an architecture share.
struct Tools {
  std::string_view clang_target;
  std::string_view library;           // GCC's flag for the C library
  std::string_view compiler_package;  // Debian's names
  std::string_view library_package;
  std::vector<std::string_view> emulator;  // the program, and the arguments that make it count instructions
  std::string_view emulator_package;
  std::string_view rig;      // the file of bench/rig that boots and counts
  std::string_view owns_r9;  // a condition for the preprocessor, under which the compiler may keep its data there
};

/// How to build firmware for the processor and run it in QEMU.
struct Board {
  std::string_view toolchain;  // the prefix of GCC and its tools; empty if there is no board
  Tools tools;
  std::vector<std::string_view> flags;
  std::string_view machine;  // QEMU's name
  uint32_t vectors = 0;      // where the CPU boots
  uint32_t flash = 0;
  uint32_t flash_bytes = 0;
  uint32_t ram = 0;
  uint32_t ram_bytes = 0;
  uint32_t counters = 0;       // the FPGA I/O block
  uint32_t tick_ns = 0;        // of its fine counter
  bool counts_cycles = false;  // bench/rig/m4_cycles.c has its timings
};

struct Target {
  std::string_view name;  // as given to --target
  Features features;
  Timings timings;
  Board board;
  std::vector<const Family*> families;  // of tuned kernels; plain C serves for the rest
};

/// All targets; the first is the default.
std::span<const Target> targets();

/// The target called `name`, or null.
const Target* find_target(std::string_view name);

}  // namespace firn::codegen
