#include "codegen/program/input_rows.h"

namespace firn::codegen {

Kernel row_reader(const Graph& graph) {
  if (graph.inputs().empty()) {
    throw error("bad-option", "--input-rows needs a model with an input").help("drop the option");
  }
  const Port& input = graph.inputs()[0];
  const Type& type = input.value.type();
  if (type.rank() < 2 || type.shape[0] != 1 || type.count() == 0) {
    throw error("bad-option", "--input-rows needs a batch of 1 and then an axis of rows, but \"{}\" is {}", input.name,
                to_string(type.shape))
        .help("give the input a batch of 1 with --shape, or drop the option");
  }
  std::string loop = fmt::format(
      "for (int32_t next = $first; next < $end; ++next) read(context, (int)next, $out0 + (next - $first) * {})",
      type.count() / type.shape[1]);
  return {.name = "read_rows",
          .define = [loop](Module&) { return loop; },
          .access = Items{type.shape[1], {}},
          .stack_bytes = 24,
          .cycles = type.bytes(),
          .call_cycles = 20};
}

int64_t input_rows_kept(const Actions& actions, const plan::Plan& plan) {
  const int64_t ring = plan.buffers[actions.inputs[0].buffer].ring_rows;
  return ring > 0 ? ring : actions.problem.steps[0].rows;
}

}  // namespace firn::codegen
