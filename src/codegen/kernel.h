// The contract between a kernel and the rest of the C emitter. A selector in select/ looks at a node and offers a
// Kernel for it; the cheapest offer wins. The kernels themselves are C files in kernels/.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codegen/module.h"
#include "codegen/target.h"
#include "ir/graph.h"
#include "ops/window.h"

namespace firn::codegen {

/// It reads and writes in any order, so it runs alone and nothing overlaps.
struct Whole {};

/// The output and the `streamed` inputs are each `count` equal items: elements, pixels, rows of a softmax. Output
/// item i comes from item i of those inputs, first to last. A call gets pointers to its first item, and $count.
struct Items {
  int64_t count = 1;
  std::vector<size_t> streamed = {0};  // indices into the node's inputs
};

/// Each of the output's `rows` comes from a window over the `input_rows` of input 0, first to last. A call computes
/// the rows from $first up to $end. $out0 points to row $first. Input row y starts at $in0 + (y % $ring) rows, since
/// only $ring rows may be kept. With several `images`, there is a call for each.
struct Rows {
  int64_t rows = 1;
  int64_t input_rows = 1;
  ops::WindowAxis window;
  int64_t images = 1;
};

/// Input 0 is `count` equal items. A call adds those from $first up to $end to sums in its scratch; $in0 points to
/// item $first. The call with $first 0 starts the sums, and the one with $end `count` then writes the whole output.
struct Fold {
  int64_t count = 1;
};

/// For Kernel::write_lead: the output must not overlap an input.
inline constexpr int64_t kNoOverlap = -1;

struct Kernel {
  std::string name;  // for the report
  /// Adds the code and constants that it needs, and returns the call, without a semicolon. In the call, $in0, $in1,
  /// ... and $out0, ... become typed pointers to the node's inputs, constant or not, and its outputs; $scratch
  /// becomes a void pointer, aligned to 8. Tensors are aligned to their element's size only.
  std::function<std::string(Module&)> define;
  std::variant<Whole, Items, Rows, Fold> access;
  /// How far the output may overlap a streamed input. With 0, an item is written only after its inputs have been
  /// read for the last time, as in `out[i] = f(in[i])`. With n, the inputs of that item or row and of the n - 1
  /// before it may still be read. The pointers of a kernel that allows overlap must not be `restrict`.
  int64_t write_lead = kNoOverlap;
  int64_t scratch_bytes = 0;
  int64_t overread_bytes = 0;  // read past the end of an input, and ignored
  int64_t stack_bytes = 128;   // an upper bound when optimized, library functions included
  bool can_fail = false;       // the call returns non-zero to stop the invocation

  // The cost model: cycles on the target, roughly.
  int64_t cycles = 0;
  int64_t call_cycles = 60;  // for each further call, when it runs a few rows at a time
  int64_t tile = 1;          // a call costs as if its pixels were a multiple of this
};

struct Context {
  Isa isa = Isa::portable;
  bool save_flash = false;  // a flash budget is tight: prefer short and shared code
};

/// Offers a kernel for the node, or nothing. The node outlives the Kernel.
using Selector = std::optional<Kernel> (*)(const Node& node, const Context& context);

/// The cheapest kernel for `node`, if there is any.
std::optional<Kernel> select_kernel(const Node& node, const Context& context);

}  // namespace firn::codegen
