// Turns a graph into one standalone C file and its header.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "ir/graph.h"

namespace firn::codegen {

enum class Goal { speed, balanced, ram };

struct Options {
  std::string name = "model";        // a C identifier
  std::vector<std::string> classes;  // their names, if the model has them
  Target target = targets().front();
  Goal goal = Goal::balanced;
  std::optional<int64_t> ram_budget;  // arena and stack
  std::optional<int64_t> flash_budget;
  /// Calls the firmware's `void NAME_on_layer(int layer)` before work on each layer, and with -1 at the end.
  /// Layers that run row by row take turns, so one layer may be announced many times.
  bool timing_hooks = false;
  /// Adds `int NAME_self_test(void *arena)`, which runs known inputs and returns 0 if the outputs are right.
  bool self_test = false;
  /// NAME_invoke_rows takes the place of NAME_invoke and NAME_input0, and asks for the first input row by row.
  bool input_rows = false;
  bool reserve_r9 = false;  // no kernel writes that register
  /// Adds the plain C beside tuned kernels. Whoever wants only the figures can save the time.
  bool with_plain_c = true;
  /// For tests: see Context.
  std::function<size_t(const std::vector<Kernel>& offers)> choose;
};

/// A layer of the generated code. Its index is what the timing hook receives.
struct LayerReport {
  Origin origin;
  std::string op;
  std::string kernel;
  Type output;
  int64_t macs = 0;
  int64_t flash_bytes = 0;       // its constants
  int64_t arena_bytes = 0;       // in use while it runs
  int64_t estimated_cycles = 0;  // by the cost model
};

/// A piece of the arena, and the layers during which it is in use.
struct BufferReport {
  std::string name;
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t first_layer = 0;
  int64_t last_layer = 0;
};

struct Program {
  std::string header;  // NAME.h
  std::string source;  // NAME.c
  int64_t arena_bytes = 0;
  int64_t plain_arena_bytes = 0;  // where a compiler takes the plain C in place of tuned kernels
  int64_t stack_bytes = 0;        // an upper bound
  int64_t flash_bytes = 0;        // an estimate of the linked code and constants
  int64_t input_rows_kept = 0;    // in the arena at a time, with Options::input_rows
  std::vector<LayerReport> layers;
  std::vector<BufferReport> buffers;
};

/// The graph has no int64 tensors. Throws a Diagnostic if a node has no kernel or a budget cannot be met.
Program emit(const Graph& graph, const Options& options);

}  // namespace firn::codegen
