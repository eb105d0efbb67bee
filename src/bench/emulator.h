// Builds generated C for a target, runs it bare-metal in QEMU, and measures it. The counts are exact: they do not
// depend on this machine or its load.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace firn::bench {

/// One tensor for each of a model's inputs, or for each of its outputs.
using Sample = std::vector<Tensor>;

struct Job {
  std::string name = "model";  // as given to the C emitter
  std::string header;
  std::string source;
  std::string cpu = "cortex-m4";             // any target but "portable"
  std::string compiler;                      // a Clang, such as "clang-19"; by default the board's GCC
  std::vector<std::string> flags = {"-O2"};  // for `source`, after those that select the CPU
  bool timing_hooks = false;                 // the source has them: fill Measurement::layers
  bool self_test = false;                    // the source has one: it must pass
  bool input_rows = false;                   // the source asks for its first input by rows
  bool estimate_cycles = false;              // see can_estimate_cycles()
  std::chrono::seconds timeout = std::chrono::minutes(10);
};

struct Cost {
  int64_t instructions = 0;
  std::optional<int64_t> cycles;  // an estimate, with zero wait states
};

struct Measurement {
  std::vector<Sample> outputs;
  Cost invoke;               // the lower median over the samples
  std::vector<Cost> layers;  // of that same sample, up to the last layer that ran
  int64_t stack_bytes = 0;   // the deepest write
  int64_t ram_bytes = 0;     // arena, stack and static data
  int64_t flash_bytes = 0;   // code and constants, with the library functions that they need
};

/// Cycles are estimated for the Cortex-M4 alone, by a QEMU plugin that takes a C compiler for this machine.
bool can_estimate_cycles(const std::string& cpu);

/// Throws a Diagnostic that names the Debian packages if the cross-compiler or QEMU is missing.
void require_tools(const std::string& cpu);

/// Runs the samples in order, after one call to NAME_init. `graph` gives the types of the inputs and outputs.
/// Throws a Diagnostic if the code does not build, faults, hangs, or writes just outside its arena.
Measurement run_on_emulator(const Job& job, const Graph& graph, const std::vector<Sample>& samples);

}  // namespace firn::bench
