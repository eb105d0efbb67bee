// The contract between a kernel and the rest of the C emitter. Selectors and generators look at a node and offer
// Kernels for it; the cheapest offer wins. A kernel is a C file beside its selector, or generated assembly.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codegen/module.h"
#include "codegen/target.h"
#include "ir/graph.h"
#include "ops/product.h"

namespace firn::codegen {

using ops::Product;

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
/// only $ring rows may be kept. With several `images`, there is a call for each. To enlarge an image, the window sees
/// input row y at y * `spread`, and nothing between.
struct Rows {
  int64_t rows = 1;
  int64_t input_rows = 1;
  ops::WindowAxis window;
  int64_t images = 1;
  int64_t spread = 1;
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
  bool updates_in_place = false;  // with Whole access: an output may lie exactly on an input of its own type
  int64_t scratch_bytes = 0;
  int64_t overread_bytes = 0;  // read past the end of an input, and ignored
  int64_t stack_bytes = 128;   // an upper bound when optimized, library functions included
  bool can_fail = false;       // the call returns non-zero to stop the invocation

  // The cost model: cycles on the target, roughly.
  int64_t cycles = 0;
  int64_t call_cycles = 60;  // for each further call, when it runs a few rows at a time
  int64_t tile = 1;          // a call costs as if its pixels were a multiple of this
  int64_t code_bytes = 400;  // roughly; it only weighs between offers
};

struct Context {
  const Target* target = &targets().front();
  bool tuned = true;          // whether the target's own families make offers
  bool save_flash = false;    // a flash budget is tight: prefer short and shared code
  bool reserve_r9 = false;    // the firmware keeps its own value in that register
  bool rounds_floats = true;  // floats may become integers, whose bytes need the library's own exp and tanh
  /// Other dense layers have this one's weights with scales of their own, as the steps of an unrolled recurrent layer
  /// do. Its kernel then keeps the weights in an array apart, which stands only once.
  bool shares_weights = false;
  /// For tests: the index of the offer to take, in place of the cheapest.
  std::function<size_t(const std::vector<Kernel>& offers)> choose;

  [[nodiscard]] const Features& features() const { return target->features; }
};

/// Offers a kernel for the node, or nothing. The node outlives the Kernel.
using Selector = std::optional<Kernel> (*)(const Node& node, const Context& context);
/// Offers kernels for a simplified() product, or a phase() of a transposed one, whose output_stride they must heed.
using Generator = std::vector<Kernel> (*)(const Product& product, const Context& context);

/// Kernels that belong together: those of one instruction set, say.
struct Family {
  std::vector<Generator> generators;
  std::vector<Selector> selectors;
  std::string_view needs;   // a condition for the preprocessor, under which its kernels compile
  std::string_view header;  // a C header that goes before all kernels
};

/// The cheapest kernel for `node`, if there is any.
std::optional<Kernel> select_kernel(const Node& node, const Context& context);

/// Replaces each $name in a call. In the second form, those that are not listed stay.
std::string with_placeholders(std::string_view call, const std::function<std::string(const std::string&)>& text_for);
std::string with_placeholders(std::string_view call, const Bindings& texts);

}  // namespace firn::codegen
