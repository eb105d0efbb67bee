#include "custom/call.h"

#include <algorithm>

#include "custom/host.h"
#include "custom/size_expression.h"
#include "ops/build.h"
#include "support/text.h"

namespace firn::custom {
namespace {

void require_count(const Definition& definition, std::string_view what, size_t given, size_t defined) {
  if (given != defined) throw misfit(definition, fmt::format("it has {} {}, not {}", given, what, defined));
}

Shape shape_by_rule(const Call& call, const ShapeRule& rule, Types inputs) {
  if (rule.same_as) return inputs[*rule.same_as].shape;
  Shape shape;
  for (const std::string& size : rule.sizes) {
    shape.push_back(evaluate_size(size, *call.definition, inputs, call.values));
    if (shape.back() < 1) throw misfit(*call.definition, fmt::format("the size \"{}\" is {}", size, shape.back()));
  }
  return shape;
}

void check_call_input(const Call& call, size_t index, Types inputs, DType selected) {
  const TensorSpec& spec = call.definition->inputs[index];
  const Type& type = inputs[index];
  const auto fail = [&](const std::string& wanted) {
    return misfit(*call.definition, fmt::format("\"{}\" is {}, but should {}", spec.name, to_string(type), wanted));
  };
  const DType dtype = spec.dtype.value_or(selected);
  if (type.dtype != dtype) throw fail(fmt::format("be {}", to_string(dtype)));
  if (!spec.dtype && !type.is_float() && type.quant.scales.size() != 1) throw fail("have one scale and zero point");
  if (spec.rank && type.rank() != *spec.rank) throw fail(fmt::format("have rank {}", *spec.rank));
  if (!spec.shape) return;
  const Shape shape = shape_by_rule(call, *spec.shape, inputs);
  if (type.shape != shape) throw fail(fmt::format("have the shape {}", to_string(shape)));
}

std::vector<AttributeValue> complete_attributes(const Definition& definition, NamedAttributes given) {
  std::vector<AttributeValue> values;
  for (const AttributeSpec& spec : definition.attributes) {
    const auto entry = given.extract(spec.name);
    if (!entry && !spec.fallback) throw misfit(definition, fmt::format("it lacks the attribute \"{}\"", spec.name));
    values.push_back(entry ? spec.accept(entry.mapped()) : *spec.fallback);
  }
  for (const auto& [name, value] : given) {
    // TensorFlow adds the element type and notes of its own, and its converter passes them on.
    if (name != "T" && !name.starts_with('_')) {
      throw misfit(definition, fmt::format("it has an attribute \"{}\", which is not defined", name));
    }
  }
  return values;
}

/// The elements of the results, if the model's own types agree with the definition's rules.
std::vector<Element> declared_elements(const Call& call, const Values& inputs, const std::vector<Type>& declared) {
  const Definition& definition = *call.definition;
  require_count(definition, "outputs", declared.size(), definition.outputs.size());
  std::vector<Type> types = call.infer(types_of(inputs));
  std::vector<Element> elements;
  for (size_t i = 0; i < types.size(); ++i) {
    const TensorSpec& spec = definition.outputs[i];
    if (spec.quant.is_calibrated() && types[i].is_quantized() && declared[i].is_quantized()) {
      types[i].quant = declared[i].quant;
    }
    if (types[i].element() != declared[i].element()) {
      throw misfit(definition, fmt::format("\"{}\" is {}, but the rules give {}", spec.name,
                                           to_string(declared[i].element()), to_string(types[i].element())));
    }
    elements.push_back(types[i].element());
  }
  return elements;
}

}  // namespace

Diagnostic misfit(const Definition& definition, const std::string& detail) {
  return error("custom-op-mismatch", "the node does not fit the definition of {}: {}", definition.name, detail)
      .help(fmt::format("correct the model, or {}", definition.file.string()));
}

std::string Call::attributes() const {
  std::string text = definition->name;
  for (size_t i = 0; i < values.size(); ++i) {
    std::vector<std::string> items;
    for (const double number : values[i].numbers) items.push_back(fmt::format("{}", number));
    if (values[i].type == AttributeType::text) items.push_back(fmt::format("{:?}", values[i].text));
    text += fmt::format(" {}={}", definition->attributes[i].name, join(items, ","));
  }
  return text;
}

std::vector<Type> Call::infer(Types inputs) const {
  require_count(*definition, "inputs", inputs.size(), definition->inputs.size());
  const Type& selecting = inputs[definition->selecting_input()];
  if (definition->kernel_for(selecting.dtype) == nullptr) {
    throw misfit(*definition, fmt::format("there is no kernel for {}", to_string(selecting.dtype)));
  }
  for (size_t i = 0; i < inputs.size(); ++i) check_call_input(*this, i, inputs, selecting.dtype);

  std::vector<Type> results;
  for (const TensorSpec& spec : definition->outputs) {
    Type& type =
        results.emplace_back(Type{spec.dtype.value_or(selecting.dtype), shape_by_rule(*this, *spec.shape, inputs)});
    if (spec.dtype || type.is_float()) continue;
    type.quant = spec.quant.is_calibrated() ? selecting.quant
                 : spec.quant.same_as       ? inputs[*spec.quant.same_as].quant
                                            : spec.quant.fixed;
  }
  return results;
}

void Call::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  run_on_host(*definition, values, inputs, outputs);
}

bool Call::rescales() const {
  return std::ranges::any_of(definition->outputs,
                             [](const TensorSpec& spec) { return !spec.dtype && spec.quant.is_calibrated(); });
}

Values add_call(Builder& b, const std::shared_ptr<const Definition>& definition, const Use& use, Values inputs) {
  const Call call{definition, complete_attributes(*definition, use.attributes)};
  require_count(*definition, "inputs", inputs.size(), definition->inputs.size());
  const auto needs_transpose = [&](const TensorSpec& spec, Value value) {
    return use.channels_first && spec.channels_last && value.rank() > 2;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = definition->inputs[i];
    if (!inputs[i]) throw misfit(*definition, fmt::format("its input \"{}\" is left out", spec.name));
    if (spec.dtype == DType::i32 && inputs[i].dtype() == DType::i64) inputs[i] = ops::cast(b, inputs[i], DType::i32);
    if (needs_transpose(spec, inputs[i])) inputs[i] = ops::move_axis(b, inputs[i], 1, -1);
  }
  Values results = b.add_many(
      call, inputs, use.results.empty() ? std::vector<Element>{} : declared_elements(call, inputs, use.results));
  for (size_t i = 0; i < results.size(); ++i) {
    if (needs_transpose(definition->outputs[i], results[i])) results[i] = ops::move_axis(b, results[i], -1, 1);
  }
  return results;
}

}  // namespace firn::custom
