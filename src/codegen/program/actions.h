// A graph as a flat list of kernel calls on buffers. Reshapes, contiguous slices and concatenations become
// views of one buffer, and loops a pair of marks around their bodies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "plan/problem.h"

namespace firn::codegen {

/// Where a tensor is: in a buffer, or in flash.
struct Operand {
  DType dtype = DType::f32;
  plan::View view;
  std::optional<Tensor> constant;
  int64_t rows = 1;     // that its producer writes it in
  std::string advance;  // C that moves its address with the steps of loops, within its buffer
};

struct Action {
  enum class Role { call, copy, read_rows, loop_start, loop_end };

  Role role = Role::call;
  Kernel kernel;  // the marks of a loop define the text that opens and closes it
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  const Node* node = nullptr;  // null for reading rows, and for copies of outputs and state
};

/// actions[i] is problem.steps[i].
struct Actions {
  std::vector<Action> actions;
  plan::Problem problem;
  std::vector<std::string> buffer_names;
  std::vector<plan::View> inputs;
  std::vector<plan::View> outputs;
  std::vector<plan::View> states;
};

/// With `input_rows`, the first action reads the first input.
/// Throws, naming all the nodes that have no kernel. The result points into `graph`.
Actions make_actions(const Graph& graph, const Context& context, bool input_rows);

}  // namespace firn::codegen
