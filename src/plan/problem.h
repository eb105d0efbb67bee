// What the planner is told: buffers, and the steps that read and write them. It sees no operators.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace firn::plan {

struct Buffer {
  int64_t bytes = 0;
  bool filled_before = false;  // by the caller, or by the invocation before
  bool needed_after = false;
};

/// A part of a buffer.
struct View {
  size_t buffer = 0;
  int64_t offset = 0;
  int64_t bytes = 0;

  bool operator==(const View&) const = default;
};

/// How a step goes through its operands.
enum class Access {
  whole,   // in any order
  items,   // output item i comes from item i of each streamed input, first to last
  window,  // output row y comes from a window of rows of the streamed input, first to last
  fold,    // takes in the streamed input first to last, keeping sums in its scratch; writes at the end
};

struct Read {
  View view;
  bool streamed = false;
};

struct Step {
  std::vector<Read> reads;
  std::vector<View> writes;  // one, unless the access is whole
  int64_t scratch_bytes = 0;
  int64_t overread_bytes = 0;  // read past the end of an input, and ignored
  bool has_effects = false;    // so it computes even the rows that nothing reads

  Access access = Access::whole;
  int64_t items = 1;       // for Access::items and fold; a multiple of `rows`
  int64_t rows = 1;        // the units in which it takes turns with other steps: of the output; for fold, the input
  int64_t input_rows = 1;  // of the streamed inputs
  int64_t window_rows = 1;
  int64_t stride = 1;
  int64_t pad = 0;
  int64_t spread = 1;  // the window sees input row y at y * spread
  /// While it writes item or row n, it may still read the inputs of n and of the `write_lead` - 1 before it.
  /// With 0, it has finished with those of n. Negative if the output must not overlap an input at all.
  int64_t write_lead = -1;

  int64_t cycles = 0;       // in one call
  int64_t call_cycles = 0;  // for each further call
  int64_t tile = 1;         // a call costs as if its pixels were a multiple of this
  int64_t row_pixels = 1;

  /// The first input row that output row `row` or a later one reads.
  [[nodiscard]] int64_t first_input_row(int64_t row) const {
    return row >= rows ? input_rows : input_rows_before(row * stride - pad);
  }
  /// The end of the input rows that the output rows before `end` read.
  [[nodiscard]] int64_t input_rows_end(int64_t end) const {
    return input_rows_before((end - 1) * stride - pad + window_rows);
  }
  [[nodiscard]] int64_t input_rows_before(int64_t position) const {
    if (spread > 1) position = (position + spread - 1) / spread;
    return std::clamp<int64_t>(position, 0, input_rows);
  }
};

/// The steps are in the order in which they run.
struct Problem {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

}  // namespace firn::plan
