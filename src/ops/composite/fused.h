#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// Nodes that one kernel runs together.
struct Fused {
  static constexpr std::string_view kName = "fused";
  static constexpr Traits kTraits{};

  Graph body;

  [[nodiscard]] std::string attributes() const { return fmt::format("body={}", body.identity()); }
  [[nodiscard]] std::vector<Type> infer(Types /*inputs*/) const { return types_of(values_of(body.outputs())); }
  Values expand(Builder& b, const Values& inputs) const { return b.inline_graph(body, inputs); }
};

}  // namespace firn::ops
