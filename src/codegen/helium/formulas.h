// Elementwise nodes on four lanes. Integers get TFLM's bytes.
#pragma once

#include "codegen/helium/lanes.h"

namespace firn::codegen::helium {

/// Whether lanes can hold the type's elements.
bool fits_in_lanes(const Type& type);

/// Each gives nothing if it has no vector form for the node. The operands are all of its inputs.
std::optional<Vector> quantized_lanes(LaneMath& math, const Node& node, std::vector<Vector> operands);
std::optional<Vector> float_lanes(LaneMath& math, const Node& node, std::vector<Vector> operands,
                                  const Context& context);

/// e^(-factor * |x|), or some 1e-38 if that is more.
Reg decay_lanes(LaneMath& math, const Reg& x, float factor);

/// The result of an ops::Reduce, from the total, greatest or least of the stored values.
Vector reduced_lanes(LaneMath& math, const Node& node, Reg total);

}  // namespace firn::codegen::helium
