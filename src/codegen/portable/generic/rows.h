// One C function for a chain of elementwise nodes, with any slices and reductions along the last axes: an activation,
// a recurrent cell, a normalization. No value between the nodes goes to memory.
#pragma once

#include "codegen/kernel.h"
#include "codegen/portable/generic/row_layout.h"

namespace firn::codegen {

/// The cycles that the node adds for each element of such a function; nothing if it cannot be in one.
std::optional<int64_t> cycles_in_rows(const Node& node, const Context& context);

/// What such a function computes, whoever writes it.
struct RowWork {
  /// Gives the call. `pointers` lists the body's inputs and then its outputs; `count` is in rows.
  using Call = std::function<std::string(Module&, const std::string& pointers, const std::string& count)>;

  const Node* node = nullptr;
  Excerpt excerpt;
  RowLayout layout;

  /// For an ops::Fused, and for a single node.
  static std::optional<RowWork> of(const Node& node, const Context& context);
  /// For a function that takes rows of this length. Its costs are left to the caller.
  [[nodiscard]] Kernel kernel(int64_t length, Call call) const;
};

std::optional<Kernel> select_rows(const Node& node, const Context& context);

}  // namespace firn::codegen
