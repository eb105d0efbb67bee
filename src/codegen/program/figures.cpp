#include "codegen/program/figures.h"

#include <algorithm>

#include "ir/loop.h"
#include "plan/lifetimes.h"

namespace firn::codegen {
namespace {

/// A copy moves a run of elements, which need not be any node's result.
Type type_written(const Action& action) {
  if (action.role != Action::Role::copy && action.node != nullptr) return action.node->output().type();
  const Operand& to = action.outputs.front();
  if (action.inputs.empty()) return {to.dtype, {to.view.bytes / size_of(to.dtype)}};
  return {to.dtype, {std::min(to.view.bytes, action.inputs.front().view.bytes) / size_of(to.dtype)}};
}

}  // namespace

int64_t stack_bound(const Actions& actions) {
  constexpr int64_t kInvokeStackBytes = 80;
  int64_t deepest = 0;
  for (const Action& action : actions.actions) deepest = std::max(deepest, action.kernel.stack_bytes);
  return kInvokeStackBytes + deepest;
}

std::vector<LayerReport> report_layers(const Actions& actions, const plan::Plan& plan, const InvokeBody& body) {
  std::vector<LayerReport> layers;
  std::vector<int64_t> repeats = {1};  // by depth of loops
  for (const plan::Stage& stage : plan.stages) {
    for (size_t index = stage.first_step; index <= stage.last_step; ++index) {
      const Action& action = actions.actions[index];
      LayerReport& layer = layers.emplace_back(LayerReport{.op = "copy",
                                                           .kernel = action.kernel.name,
                                                           .output = type_written(action),
                                                           .flash_bytes = body.constant_bytes[index],
                                                           .arena_bytes = stage.bytes_in_use,
                                                           .estimated_cycles = actions.problem.steps[index].cycles});
      if (action.node == nullptr) {
        layer.origin.names = {actions.buffer_names[action.outputs.front().view.buffer]};
        continue;
      }
      layer.origin = action.node->origin;
      layer.op = action.node->op.name();
      if (const Loop* loop = action.node->op.as<Loop>(); loop == nullptr) {
        layer.macs = repeats.back() * action.node->macs();
      } else if (action.role == Action::Role::loop_start) {
        repeats.push_back(repeats.back() * loop->steps);
      } else if (action.role == Action::Role::loop_end) {
        repeats.pop_back();
      }
    }
  }
  return layers;
}

std::vector<BufferReport> report_buffers(const Actions& actions, const plan::Plan& plan) {
  std::vector<BufferReport> buffers;
  const plan::Lifetimes lifetimes(actions.problem);
  // Layers that take turns all run at once, so what one of them uses is in use for all.
  std::vector<const plan::Stage*> stages;  // by step
  for (const plan::Stage& stage : plan.stages) stages.resize(stage.last_step + 1, &stage);
  const plan::Stage none;
  const auto stage_at = [&](int64_t step) {
    return stages.empty() ? &none : stages[std::clamp<int64_t>(step, 0, std::ssize(stages) - 1)];
  };
  for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
    if (plan.buffers[buffer].bytes == 0) continue;
    buffers.push_back({actions.buffer_names[buffer], plan.buffers[buffer].offset, plan.buffers[buffer].bytes,
                       static_cast<int64_t>(stage_at(lifetimes.first(buffer))->first_step),
                       static_cast<int64_t>(stage_at(lifetimes.last(buffer))->last_step)});
  }
  for (int64_t index = 0; index < std::ssize(actions.actions); ++index) {
    const int64_t bytes = actions.problem.steps[index].scratch_bytes;
    if (bytes > 0) buffers.push_back({"scratch", plan.scratch_offsets[index], bytes, index, index});
  }
  return buffers;
}

}  // namespace firn::codegen
