// The rule for the operators that --ops defines.
#include "custom/call.h"
#include "custom/registry.h"
#include "import/tensorflow/graph/wire.pb.h"
#include "import/tensorflow/operators/rules.h"

namespace firn::tensorflow {
namespace {

/// Nothing for element types, which the inputs imply.
std::optional<custom::AttributeValue> custom_attribute(const std::string& name, const wire::AttrValue& value) {
  using enum custom::AttributeType;
  using Value = custom::AttributeValue;
  const wire::AttrValue::List& list = value.list();
  if (value.has_type() || list.type_size() > 0) return std::nullopt;
  if (value.has_i()) return Value{integer, {static_cast<double>(value.i())}};
  if (value.has_f()) return Value{real, {value.f()}};
  if (value.has_b()) return Value{flag, {value.b() ? 1.0 : 0.0}};
  if (value.has_s()) return Value{text, {}, value.s()};
  if (list.f_size() > 0) return Value{reals, {list.f().begin(), list.f().end()}};
  if (list.i_size() > 0 || (value.has_list() && list.ByteSizeLong() == 0)) {
    return Value{integers, {list.i().begin(), list.i().end()}};
  }
  throw error("bad-attribute", "the attribute \"{}\" is of a kind that a custom operator cannot have", name)
      .help("use numbers, flags, strings or lists of numbers, and pass tensors as inputs");
}

Results custom_rule(const Call& call) {
  custom::Use use;
  for (const auto& [name, value] : call.attributes().all()) {
    if (name.starts_with('_')) continue;
    if (const auto converted = custom_attribute(name, *value)) use.attributes[name] = *converted;
  }
  return custom::add_call(call.b, call.graph.custom_ops->find(call.node.op), use, call.ins(0, call.inputs.size()));
}

}  // namespace

OperatorRule find_rule(const Dataflow& graph, std::string_view op) {
  if (const OperatorRule builtin = find_rule(op)) return builtin;
  return custom::find_definition(graph.custom_ops, op) ? custom_rule : nullptr;
}

}  // namespace firn::tensorflow
