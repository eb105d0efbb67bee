#include "emit/c/emit_c.h"

#include <algorithm>
#include <cmath>

#include "emit/c/program/api.h"
#include "emit/c/program/flash.h"
#include "emit/c/program/invoke.h"
#include "ir/loop.h"
#include "plan/check.h"
#include "plan/lifetimes.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::c {
namespace {

constexpr int64_t kInvokeStackBytes = 80;

int64_t stack_bound(const Actions& actions) {
  int64_t deepest = 0;
  for (const Action& action : actions.actions) deepest = std::max(deepest, action.kernel.stack_bytes);
  return kInvokeStackBytes + deepest;
}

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

Diagnostic over_arena_limit(const Actions& actions, const plan::Plan& plan) {
  Diagnostic problem = error("limit", "the model needs an arena of {} bytes; the limit is {}",
                             with_commas(plan.arena_bytes), with_commas(limits::kArenaBytes));
  const auto peak = std::ranges::max_element(plan.stages, {}, &plan::Stage::bytes_in_use);
  const Node* node = peak != plan.stages.end() ? actions.actions[peak->first_step].node : nullptr;
  return problem.at(node != nullptr ? node->origin : Origin{}).help("use a smaller input or fewer channels");
}

/// The plan that serves the goal; under a budget, the fastest that fits, unless the goal is the least RAM.
plan::Plan choose_plan(const Actions& actions, const Options& options) {
  const int64_t stack = stack_bound(actions);
  std::vector<plan::Plan> plans = plan::make_plans(actions.problem, options.goal == Goal::speed && !options.ram_budget);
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

std::vector<LayerReport> report_layers(const Actions& actions, const plan::Plan& plan, const InvokeBody& body) {
  std::vector<LayerReport> layers;
  std::vector<int64_t> repeats = {1};  // by depth of loops
  for (const plan::Stage& stage : plan.stages) {
    for (size_t index = stage.first_step; index <= stage.last_step; ++index) {
      const Action& action = actions.actions[index];
      LayerReport& layer = layers.emplace_back(LayerReport{.op = "copy",
                                                           .kernel = action.kernel.name,
                                                           .flash_bytes = body.constant_bytes[index],
                                                           .arena_bytes = stage.bytes_in_use,
                                                           .estimated_cycles = actions.problem.steps[index].cycles});
      if (action.node == nullptr) continue;
      layer.origin = action.node->origin;
      layer.op = action.node->op.name();
      layer.output = action.node->output().type();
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

Program emit_with(const Graph& graph, const Options& options, const Context& context) {
  const Actions actions = make_actions(graph, context);
  const plan::Plan plan = choose_plan(actions, options);
  if (plan.arena_bytes > limits::kArenaBytes) throw over_arena_limit(actions, plan);
  plan::check(actions.problem, plan);

  const std::string& name = options.name;
  Module module;
  module.include("common.h");
  if (context.isa == Isa::dsp || context.isa == Isa::helium) module.include("dsp/enable.h");
  const InvokeBody body = write_invoke_body(actions, plan, options.timing_hooks ? name + "_on_layer" : "", module);
  std::string functions = write_accessors(graph, actions, plan, name, module);
  functions +=
      fmt::format("\nint {}_invoke(void *arena) {{\n  uint8_t *memory = (uint8_t *)arena;\n{}{}  return 0;\n}}\n", name,
                  body.text, actions.actions.empty() ? "  (void)memory;\n" : "");
  if (options.self_test) functions += write_self_test(graph, name, module);

  const std::string code = module.text() + "\n" + functions;
  const bool names_infinity = code.find("INFINITY") != std::string::npos || code.find("NAN") != std::string::npos;
  Program program{
      .source = fmt::format("/* Generated by firn for the target {}. Do not edit. */\n#include \"{}.h\"\n\n{}{}{}",
                            options.target.name, name, write_target_check(options),
                            names_infinity ? "#include <math.h>\n" : "", code),
      .arena_bytes = std::max<int64_t>(plan.arena_bytes, 1),
      .stack_bytes = stack_bound(actions),
      .flash_bytes = estimate_flash_bytes(actions, module, options.target.isa),
      .layers = report_layers(actions, plan, body),
      .buffers = report_buffers(actions, plan)};
  program.header = write_header(graph, options, program);
  return program;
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

}  // namespace

Program emit(const Graph& graph, const Options& options) {
  for (const std::string_view header : {"math", "stddef", "stdint", "string"}) {
    if (options.name != header) continue;
    throw error("bad-option", "{0}.h would hide the C library's <{0}.h>", header).help("choose another --name");
  }
  Program program = emit_with(graph, options, {options.target.isa});
  if (!options.flash_budget || program.flash_bytes <= *options.flash_budget) return program;
  // Short kernels are the next fastest, and plain C has the least code of all.
  for (const Isa isa : {options.target.isa, Isa::portable}) {
    Program smaller = emit_with(graph, options, {isa, true});
    if (smaller.flash_bytes <= *options.flash_budget) return smaller;
    if (smaller.flash_bytes < program.flash_bytes) program = std::move(smaller);
  }
  throw over_flash_budget(program, *options.flash_budget);
}

}  // namespace firn::c
