#include "codegen/program/step.h"

#include <algorithm>

namespace firn::codegen {
namespace {

/// The rows that `count` items are best taken in: those that the input arrives in, else the tensor's outermost axis.
int64_t rows_of_items(const Action& action, int64_t count, const Shape& shape) {
  for (size_t i = 0; i < action.inputs.size(); ++i) {
    const int64_t rows = action.inputs[i].rows;
    if (is_streamed(action.kernel, i) && rows > 1 && count % rows == 0) return rows;
  }
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (shape[axis] > 1) return count % shape[axis] == 0 ? shape[axis] : 1;
  }
  return 1;
}

void describe_access(const Action& action, plan::Step& step) {
  const Kernel& kernel = action.kernel;
  if (const auto* items = std::get_if<Items>(&kernel.access)) {
    step.access = plan::Access::items;
    step.items = items->count;
    step.has_effects = action.role == Action::Role::read_rows;
    step.rows = step.input_rows =
        step.has_effects ? items->count : rows_of_items(action, items->count, action.node->output().shape());
    step.row_pixels = step.items / step.rows;
  } else if (const auto* fold = std::get_if<Fold>(&kernel.access)) {
    step.access = plan::Access::fold;
    step.items = fold->count;
    step.rows = step.input_rows = rows_of_items(action, fold->count, {});
  } else if (const auto* rows = std::get_if<Rows>(&kernel.access); rows != nullptr && rows->images == 1) {
    step.access = plan::Access::window;
    step.rows = rows->rows;
    step.input_rows = rows->input_rows;
    step.window_rows = rows->window.extent();
    step.stride = rows->window.stride;
    step.pad = rows->window.pad_before;
    step.spread = rows->spread;
    const Type& output = action.node->output().type();
    step.row_pixels = std::max<int64_t>(1, output.count() / output.shape.back() / step.rows);
  }
}

}  // namespace

bool is_streamed(const Kernel& kernel, size_t input) {
  if (const auto* items = std::get_if<Items>(&kernel.access)) {
    return std::ranges::find(items->streamed, input) != items->streamed.end();
  }
  return input == 0 && !std::holds_alternative<Whole>(kernel.access);
}

plan::Step describe_step(const Action& action) {
  const Kernel& kernel = action.kernel;
  plan::Step step{.scratch_bytes = kernel.scratch_bytes,
                  .overread_bytes = kernel.overread_bytes,
                  .write_lead = kernel.write_lead,
                  .cycles = kernel.cycles,
                  .call_cycles = kernel.call_cycles,
                  .tile = kernel.tile};
  describe_access(action, step);
  for (const Operand& output : action.outputs) step.writes.push_back(output.view);
  for (size_t i = 0; i < action.inputs.size(); ++i) {
    const Operand& input = action.inputs[i];
    if (input.constant) continue;
    step.reads.push_back({input.view, step.access != plan::Access::whole && is_streamed(kernel, i)});
    // C lets a compiler reorder accesses of different types, unless one of them is a character type.
    const auto incompatible = [&](const Operand& output) {
      return input.dtype != output.dtype && size_of(input.dtype) > 1 && size_of(output.dtype) > 1;
    };
    if (std::ranges::any_of(action.outputs, incompatible)) step.write_lead = kNoOverlap;
  }
  return step;
}

}  // namespace firn::codegen
