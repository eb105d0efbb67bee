#include "ir/loop.h"

#include "ir/interpreter.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn {
namespace {

Type stacked(Type type, int64_t steps) {
  type.shape.insert(type.shape.begin(), steps);
  return type.with_element(type.element());
}

void expect_loop_type(const Type& got, const Type& wanted, std::string_view what) {
  if (got.shape != wanted.shape || got.element() != wanted.element()) {
    throw error("bad-loop", "{} is {}, but the loop needs {}", what, to_string(got), to_string(wanted))
        .help("a loop's values must keep their shape and type from step to step");
  }
}

}  // namespace

std::string Loop::attributes() const {
  return fmt::format("steps={} carried={} scanned={}{} body={}", steps, carried, scanned, reverse ? " reverse" : "",
                     body.identity());
}

std::vector<Type> Loop::infer(Types inputs) const {
  if (steps < 1 || steps > limits::kLoopSteps) {
    throw error("limit", "a loop has {} steps; it may have 1 to {}", steps, with_commas(limits::kLoopSteps))
        .help("use a shorter sequence");
  }
  if (body.macs() > limits::kOperations / steps) {
    throw error("limit", "a loop takes over {} multiplications", with_commas(limits::kOperations))
        .help("use a shorter sequence or a smaller model");
  }
  if (inputs.size() != body.inputs().size() || carried + scanned > inputs.size() || carried > body.outputs().size() ||
      !body.states().empty()) {
    throw error("bad-loop", "the loop's body does not have the inputs and outputs of the loop");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& inside = body.inputs()[i].value.type();
    expect_loop_type(inputs[i], i >= carried && i < carried + scanned ? stacked(inside, steps) : inside, "an input");
  }
  std::vector<Type> results;
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    const Type& inside = body.outputs()[i].value.type();
    if (i < carried) expect_loop_type(inside, inputs[i], "a carried value");
    results.push_back(i < carried ? inside.with_element(inside.element()) : stacked(inside, steps));
  }
  return results;
}

void Loop::evaluate(Tensors inputs, std::span<Tensor> outputs) const { run_loop(*this, inputs, outputs, {}); }

}  // namespace firn
