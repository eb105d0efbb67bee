// The shapes in which an operator can work on a view's buffer without moving it.
#pragma once

#include "passes/layout/views.h"

namespace firn::passes {

/// The shape in which to work on the buffer of `view`, such that each of `reduced` is that shape with some ones.
Shape working_shape(const View& view, const std::vector<Shape>& reduced);

/// `working`, from working_shape(), with size 1 where the axes lie that have size 1 in `reduced`.
Shape reduced_working_shape(const Strided& layout, const Shape& reduced, const Shape& working);

/// `layout` without the axes that have size 1 in `reduced`, over a buffer that lacks them too.
Strided closed_up(Strided layout, const Shape& reduced);

/// The shape of an operand that broadcasts against `leader`, with an axis for each of the leader's runs.
Shape shape_by_runs(const Strided& leader, const Shape& operand);

/// If the last axis of `layout` is the buffer's innermost block, but shuffled: puts it in the buffer's order, and
/// returns for each new index the old one. Otherwise returns nothing.
std::vector<int64_t> unshuffle_last_axis(Strided& layout);

}  // namespace firn::passes
