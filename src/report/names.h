#pragma once

#include <string>

#include "ir/op.h"
#include "pipeline/compile.h"

namespace firn::report {

/// What a user calls the operator: "add" or "max_pool", where the IR has a "binary" or a "pool" of that kind.
inline std::string operator_label(const Op& op) {
  std::string name(op.name());
  if (name != "unary" && name != "binary" && name != "reduce" && name != "pool") return name;
  const std::string attributes = op.attributes();
  const std::string kind = attributes.substr(0, attributes.find(' '));
  if (name == "reduce") return "reduce_" + kind;
  return name == "pool" ? kind + "_pool" : kind;
}

inline std::string_view goal_label(const pipeline::Build& build) {
  return pipeline::kGoalNames[static_cast<size_t>(build.options.goal)];
}

}  // namespace firn::report
