// Variables, and the operators that call subgraphs.
#include "import/tflite/loop_roller.h"
#include "import/tflite/subgraph.h"

namespace firn::tflite {
namespace {

std::optional<bool> known_condition(Value condition) {
  if (!condition || condition.dtype() != DType::boolean || condition.type().count() != 1) {
    throw malformed("the condition is not one boolean");
  }
  if (condition.constant() == nullptr) return std::nullopt;
  return condition.constant()->to_ints()[0] != 0;
}

Values latest_values(const std::map<std::string, Variable>& variables) {
  Values values;
  for (const auto& [name, variable] : variables) {
    if (variable.latest != variable.state) values.push_back(variable.latest);
  }
  return values;
}

}  // namespace

bool SubgraphImporter::import_control_flow(const Operator& op) {
  switch (op.code) {
    case Builtin::CALL_ONCE:
      import_call_once(op);
      return true;
    case Builtin::IF:
      import_if(op);
      return true;
    case Builtin::WHILE:
      import_while(op);
      return true;
    case Builtin::VAR_HANDLE:
      if (op.options.variable.empty()) throw malformed("the variable has no name");
      bind_slots(
          op, {{.variable = op.options.container + (op.options.container.empty() ? "" : "/") + op.options.variable}});
      return true;
    case Builtin::READ_VARIABLE:
      if (op.outputs.size() != 1) throw malformed("it must have one result");
      bind_result(op.outputs[0],
                  read_variable(resource_name(op), cleared_variable(type_of(graph_.tensors[op.outputs[0]]))));
      return true;
    case Builtin::ASSIGN_VARIABLE:
      if (!op.has_input(1)) throw malformed("the value is missing");
      context_.variables[resource_name(op)].latest = read(op.inputs[1]);
      return true;
    default:
      return false;
  }
}

const std::string& SubgraphImporter::resource_name(const Operator& op) const {
  if (!op.has_input(0) || slots_[op.inputs[0]].variable.empty()) throw malformed("its first input is not a variable");
  return slots_[op.inputs[0]].variable;
}

std::string SubgraphImporter::variable_tensor_name(int32_t tensor) const {
  return fmt::format("{}:{}.{}", graph_.tensors[tensor].name, index_, tensor);
}

Value SubgraphImporter::read_variable(const std::string& name, Tensor initial) {
  const Type type = initial.type();
  Variable& variable = context_.variables[name];
  if (variable.latest) return variable.latest;
  if (variable.initial) {
    if (variable.initial->dtype() != type.dtype) throw malformed("the variable \"{}\" changes its type", name);
    initial = variable.initial->viewed_as(variable.initial->type().with_element(type.element()));
  }
  variable.state = variable.latest = b_.state(name, initial);
  return variable.state;
}

Slots SubgraphImporter::slots_of(std::span<const int32_t> tensors) {
  Slots slots;
  for (const int32_t tensor : tensors) {
    if (tensor == kNoTensor) throw malformed("an input is missing");
    slots.push_back(slots_[tensor].variable.empty() && !slots_[tensor].list ? Slot{read(tensor)} : slots_[tensor]);
  }
  return slots;
}

void SubgraphImporter::bind_slots(const Operator& op, const Slots& results) {
  if (results.size() != op.outputs.size())
    throw malformed("it has {} results, not {}", results.size(), op.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) bind_slot(op.outputs[i], results[i]);
}

void SubgraphImporter::bind_slot(int32_t tensor, const Slot& slot) {
  if (slot.value) return bind_result(tensor, slot.value);
  slots_[tensor] = slot;
}

Slots SubgraphImporter::call_subgraph(int32_t index, const Slots& arguments) {
  SubgraphImporter callee(context_, b_, index, depth_ + 1);
  const Subgraph& graph = callee.graph_;
  if (arguments.size() != graph.inputs.size()) {
    throw malformed("subgraph {} takes {} inputs, not {}", index, graph.inputs.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) callee.bind_slot(graph.inputs[i], arguments[i]);
  callee.run(graph.outputs);
  return callee.slots_of(graph.outputs);
}

void SubgraphImporter::import_call_once(const Operator& op) {
  if (!latest_values(context_.variables).empty())
    throw unsupported_form("initialization after variables were assigned");
  call_subgraph(op.options.subgraph, {});
  for (auto& [name, variable] : context_.variables) {
    if (variable.latest == variable.state) continue;
    if (variable.state || variable.latest.constant() == nullptr) {
      throw unsupported_form(fmt::format("a first value of \"{}\" that is not a constant", name));
    }
    variable = {.initial = *variable.latest.constant()};
  }
}

void SubgraphImporter::import_if(const Operator& op) {
  Slots arguments = slots_of(op.inputs);
  const Value condition = arguments.empty() ? Value() : arguments.front().value;
  const std::optional<bool> known = known_condition(condition);
  arguments.erase(arguments.begin());
  if (known) return bind_slots(op, call_subgraph(*known ? op.options.subgraph : op.options.second_subgraph, arguments));

  // Both branches are computed, and the condition picks.
  const Values before = latest_values(context_.variables);
  Slots results = call_subgraph(op.options.subgraph, arguments);
  const Slots others = call_subgraph(op.options.second_subgraph, arguments);
  if (latest_values(context_.variables) != before) throw unsupported_form("a branch that assigns variables");
  if (results.size() != others.size()) throw malformed("the branches have different numbers of results");
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].value || !others[i].value || results[i].value.shape() != others[i].value.shape()) {
      throw unsupported_form("a branch that decides a shape or a variable");
    }
    results[i].value = ops::select(b_, ops::reshape(b_, condition, {}), results[i].value, others[i].value);
  }
  bind_slots(op, results);
}

void SubgraphImporter::import_while(const Operator& op) {
  Slots carried = slots_of(op.inputs);
  if (const std::optional<Slots> results = rolled_loop(context_, b_, op, carried, depth_ + 1))
    return bind_slots(op, *results);
  // Any other loop is unrolled. run() ends one that never does.
  while (true) {
    const Slots verdict = call_subgraph(op.options.subgraph, carried);
    const std::optional<bool> goes_on = known_condition(verdict.empty() ? Value() : verdict.front().value);
    if (!goes_on) throw unsupported_form("a loop whose number of steps depends on the data");
    if (!*goes_on) break;
    carried = call_subgraph(op.options.second_subgraph, carried);
  }
  bind_slots(op, carried);
}

}  // namespace firn::tflite
