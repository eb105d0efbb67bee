#include "codegen/generate.h"

#include <algorithm>

#include "codegen/program/api.h"
#include "codegen/program/budgets.h"
#include "codegen/program/figures.h"
#include "codegen/program/fit.h"
#include "codegen/program/flash.h"
#include "codegen/program/input_rows.h"
#include "codegen/program/invoke.h"
#include "codegen/program/self_test.h"
#include "codegen/program/variants.h"
#include "plan/check.h"
#include "support/limits.h"

namespace firn::codegen {
namespace {

/// The model with one set of kernels. Its `source` is what follows the file's first lines.
struct Variant {
  Graph graph;
  Program program;
  bool tuned = false;
  std::set<std::string> needs;
};

std::string write_definitions(const Module& module, const std::string& functions) {
  constexpr std::string_view kMath = "#include <math.h>\n";
  std::string text;
  module.append_to(text, 1 + functions.size() + kMath.size());
  text += "\n" + functions;
  if (text.find("INFINITY") != std::string::npos || text.find("NAN") != std::string::npos) text.insert(0, kMath);
  return text;
}

/// With `arena_bytes`, the plan keeps to that arena in place of the goal and the budget.
Variant emit_variant(const Graph& model, const Options& options, Context context,
                     std::optional<int64_t> arena_bytes = std::nullopt) {
  context.rounds_floats = rounds_floats(model);
  Variant variant{.graph = fit_to_kernels(model, context), .tuned = context.tuned && !options.target.families.empty()};
  const Graph& graph = variant.graph;
  const Actions actions = make_actions(graph, context, options.input_rows);
  const plan::Plan plan = arena_bytes ? plan_within(actions, *arena_bytes) : choose_plan(actions, options);
  if (plan.arena_bytes > limits::kArenaBytes) throw over_arena_limit(actions, plan);
  plan::check(actions.problem, plan);

  Module module;
  module.include("common.c.h");
  for (const Family* family : options.target.families) {
    if (context.tuned && !family->header.empty()) module.include(family->header);
  }
  const InvokeBody body =
      write_invoke_body(actions, plan, options.timing_hooks ? options.name + "_on_layer" : "", module);
  std::string functions = write_accessors(graph, actions, plan, options, module);
  functions += fmt::format("\n{} {{\n  uint8_t *memory = (uint8_t *)arena;\n{}{}  return 0;\n}}\n",
                           invoke_prototype(options), body.text, actions.actions.empty() ? "  (void)memory;\n" : "");
  if (options.self_test) functions += write_self_test(graph, options, module);

  variant.needs = module.needs();
  variant.program = {.source = write_definitions(module, functions),
                     .arena_bytes = std::max<int64_t>(plan.arena_bytes, 1),
                     .stack_bytes = stack_bound(actions),
                     .flash_bytes = estimate_flash_bytes(actions, module, context.features()),
                     .input_rows_kept = options.input_rows ? input_rows_kept(actions, plan) : 0,
                     .layers = report_layers(actions, plan, body),
                     .buffers = report_buffers(actions, plan)};
  return variant;
}

Variant fastest_within_flash(const Graph& graph, const Options& options) {
  Context context{.target = &options.target, .reserve_r9 = options.reserve_r9, .choose = options.choose};
  Variant best = emit_variant(graph, options, context);
  if (!options.flash_budget || best.program.flash_bytes <= *options.flash_budget) return best;
  // Short kernels are the next fastest, and plain C has the least code of all.
  context.save_flash = true;
  for (const bool tuned : {true, false}) {
    context.tuned = tuned;
    Variant smaller = emit_variant(graph, options, context);
    if (smaller.program.flash_bytes <= *options.flash_budget) return smaller;
    if (smaller.program.flash_bytes < best.program.flash_bytes) best = std::move(smaller);
  }
  throw over_flash_budget(best.program, *options.flash_budget);
}

/// The layers that the report and the timing hook count are the tuned code's.
Program plain_twin(const Graph& graph, Options options, const Program& tuned) {
  // Firmware is often tested on a PC too.
  options.target.features.pointer_bytes = targets().front().features.pointer_bytes;
  const Context context{.target = &options.target, .tuned = false, .save_flash = options.flash_budget.has_value()};
  Program plain = emit_variant(graph, options, context, tuned.arena_bytes).program;
  if (!options.timing_hooks || plain.layers.size() == tuned.layers.size()) return plain;
  options.timing_hooks = false;
  return emit_variant(graph, options, context, tuned.arena_bytes).program;
}

}  // namespace

Program emit(const Graph& graph, const Options& options) {
  for (const std::string_view header : {"math", "stddef", "stdint", "string"}) {
    if (options.name != header) continue;
    throw error("bad-option", "{0}.h would hide the C library's <{0}.h>", header).help("choose another --name");
  }
  Variant variant = fastest_within_flash(graph, options);
  Program& program = variant.program;
  std::string start = fmt::format("/* Generated by firn for the target {}. Do not edit. */\n#include \"{}.h\"\n\n",
                                  options.target.name, options.name);
  if (variant.tuned && options.with_plain_c) {
    const Program plain = plain_twin(graph, options, program);
    program.plain_arena_bytes = plain.arena_bytes;
    start += write_variant_choice(options, variant.needs, plain.arena_bytes > program.arena_bytes);
    start += "#ifdef FIRN_TUNED\n";
    program.source.append("\n#else /* The same model in plain C. */\n").append(plain.source).append("#endif\n");
  }
  program.source.insert(0, start);
  program.header = write_header(variant.graph, options, program);
  return std::move(program);
}

}  // namespace firn::codegen
