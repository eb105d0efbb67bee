#include "codegen/program/budgets.h"

#include <algorithm>
#include <cmath>

#include "codegen/program/figures.h"
#include "codegen/program/input_rows.h"
#include "plan/lifetimes.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

Diagnostic over_ram_budget(const Actions& actions, const plan::Plan& smallest, int64_t budget) {
  const int64_t stack = stack_bound(actions);
  const plan::Stage& peak = *std::ranges::max_element(smallest.stages, {}, &plan::Stage::bytes_in_use);
  Diagnostic problem =
      error("ram-budget", "the model needs at least {} bytes of RAM ({} of arena, {} of stack); --ram allows {}",
            smallest.arena_bytes + stack, smallest.arena_bytes, stack, budget);
  if (const Node* node = actions.actions[peak.first_step].node) problem.at(node->origin);
  problem.note(peak.is_fused() ? fmt::format("the peak is in layers {} to {}, which run row by row", peak.first_step,
                                             peak.last_step)
                               : fmt::format("the peak is in layer {}", peak.first_step));
  const plan::Lifetimes lifetimes(actions.problem);
  std::vector<size_t> alive;
  for (size_t buffer = 0; buffer < smallest.buffers.size(); ++buffer) {
    if (lifetimes.first(buffer) <= static_cast<int64_t>(peak.last_step) &&
        lifetimes.last(buffer) >= static_cast<int64_t>(peak.first_step)) {
      alive.push_back(buffer);
    }
  }
  std::ranges::stable_sort(alive, std::greater(), [&](size_t buffer) { return smallest.buffers[buffer].bytes; });
  alive.resize(std::min<size_t>(alive.size(), 5));
  for (const size_t buffer : alive) {
    problem.note(fmt::format("the tensor \"{}\" holds {} bytes there", actions.buffer_names[buffer],
                             smallest.buffers[buffer].bytes));
  }
  return problem.help(
      "raise --ram, use a smaller input or fewer channels there, or quantize a float model with --calibrate");
}

}  // namespace

plan::Plan choose_plan(const Actions& actions, const Options& options) {
  const int64_t stack = stack_bound(actions);
  const bool wants_speed = options.goal == Goal::speed && !options.ram_budget;
  std::vector<plan::Plan> plans = plan::make_plans(actions.problem, wants_speed && !options.input_rows);
  if (options.input_rows) {
    const auto holds_input = [&](const plan::Plan& plan) {
      return input_rows_kept(actions, plan) == actions.problem.steps[0].rows;
    };
    if (!holds_input(plans.back())) std::erase_if(plans, holds_input);
  }
  if (wants_speed) return plans.front();
  if (options.ram_budget) {
    const auto fits = [&](const plan::Plan& plan) { return plan.arena_bytes + stack <= *options.ram_budget; };
    if (!fits(plans.back()) && !actions.actions.empty())
      throw over_ram_budget(actions, plans.back(), *options.ram_budget);
    if (fits(plans.back()) && options.goal != Goal::ram) return *std::ranges::find_if(plans, fits);
  }
  if (options.goal != Goal::balanced) return plans.back();
  // Halving the RAM is worth 11% more time.
  constexpr double kRamWeight = 0.15;
  return *std::ranges::min_element(plans, {}, [&](const plan::Plan& plan) {
    return static_cast<double>(plan.cycles) * std::pow(plan.arena_bytes + stack, kRamWeight);
  });
}

plan::Plan plan_within(const Actions& actions, int64_t arena_bytes) {
  const std::vector<plan::Plan> plans = plan::make_plans(actions.problem, false);
  const auto fits = [&](const plan::Plan& plan) { return plan.arena_bytes <= arena_bytes; };
  return fits(plans.back()) ? *std::ranges::find_if(plans, fits) : plans.back();
}

Diagnostic over_arena_limit(const Actions& actions, const plan::Plan& plan) {
  Diagnostic problem = error("limit", "the model needs an arena of {} bytes; the limit is {}",
                             with_commas(plan.arena_bytes), with_commas(limits::kArenaBytes));
  const auto peak = std::ranges::max_element(plan.stages, {}, &plan::Stage::bytes_in_use);
  const Node* node = peak != plan.stages.end() ? actions.actions[peak->first_step].node : nullptr;
  return problem.at(node != nullptr ? node->origin : Origin{}).help("use a smaller input or fewer channels");
}

Diagnostic over_flash_budget(const Program& smallest, int64_t budget) {
  Diagnostic problem = error("flash-budget", "the model needs at least {} bytes of flash; --flash allows {}",
                             smallest.flash_bytes, budget);
  std::vector<LayerReport> layers = smallest.layers;
  std::ranges::stable_sort(layers, std::greater(), &LayerReport::flash_bytes);
  layers.resize(std::min<size_t>(layers.size(), 3));
  for (const LayerReport& layer : layers) {
    if (layer.flash_bytes > 0)
      problem.note(fmt::format("{} has {} bytes of constants", layer.origin.describe(), layer.flash_bytes));
  }
  return problem.help("raise --flash, make those layers smaller, or quantize a float model with --calibrate");
}

}  // namespace firn::codegen
