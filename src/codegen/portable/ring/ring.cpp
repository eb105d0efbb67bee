#include "codegen/portable/ring/ring.h"

#include "ops/ring.h"

namespace firn::codegen {
namespace {

/// `operands` come before the ring's geometry in the call, and `more` after it.
Kernel ring_kernel(const std::string& name, const std::string& operands, const ops::Ring& ring, const Type& rows,
                   const std::string& more) {
  const std::string arguments =
      fmt::format("({}, {}, {}, {}{})", operands, ring.lanes, ring.lane_bytes, rows.bytes() / ring.lanes, more);
  return {
      .name = name,
      .define = [=](Module& module) { return module.function("portable/ring/" + name + ".c", {}, 130) + arguments; },
      .stack_bytes = 88,
      .cycles = 50 + 40 * ring.lanes + rows.bytes()};
}

}  // namespace

std::optional<Kernel> select_ring(const Node& node, const Context& /*context*/) {
  if (const auto* push = node.op.as<ops::RingPush>()) {
    return ring_kernel("ring_push", "$out0, $in1", push->ring, node.inputs[1].type(), "");
  }
  const auto* read = node.op.as<ops::RingRead>();
  if (read == nullptr) return std::nullopt;
  return ring_kernel("ring_read", "$in0, $out0", read->ring, read->rows, fmt::format(", {}", read->offset));
}

}  // namespace firn::codegen
