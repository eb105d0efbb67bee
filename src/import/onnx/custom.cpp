#include "import/onnx/custom.h"

#include "custom/call.h"
#include "formats/onnx/tensors.h"
#include "import/onnx/model/graphs.h"

namespace firn::onnx_import {
namespace {

custom::AttributeValue custom_attribute(const onnx::AttributeProto& attribute) {
  using enum custom::AttributeType;
  switch (attribute.type()) {
    case onnx::AttributeProto::INT:
      return {integer, {static_cast<double>(attribute.i())}};
    case onnx::AttributeProto::FLOAT:
      return {real, {attribute.f()}};
    case onnx::AttributeProto::STRING:
      return {text, {}, attribute.s()};
    case onnx::AttributeProto::INTS:
      return {integers, {attribute.ints().begin(), attribute.ints().end()}};
    case onnx::AttributeProto::FLOATS:
      return {reals, {attribute.floats().begin(), attribute.floats().end()}};
    default:
      throw error("bad-attribute", "the attribute \"{}\" is of a kind that a custom operator cannot have",
                  attribute.name())
          .help("use numbers, strings or lists of numbers, and pass tensors as inputs");
  }
}

}  // namespace

Items import_custom(const Site& site, const std::shared_ptr<const custom::Definition>& definition) {
  if (!definition->onnx_domain.empty() && definition->onnx_domain != site.node.domain()) {
    throw custom::misfit(*definition,
                         fmt::format("its domain is \"{}\", not \"{}\"", site.node.domain(), definition->onnx_domain));
  }
  if (site.output_count() > definition->outputs.size()) {
    throw custom::misfit(*definition,
                         fmt::format("it has {} outputs, not {}", site.output_count(), definition->outputs.size()));
  }
  custom::Use use{.channels_first = true};
  for (const onnx::AttributeProto& attribute : site.node.attribute()) {
    use.attributes[attribute.name()] = custom_attribute(attribute);
  }
  Values inputs;
  for (const Item& item : site.items) inputs.push_back(item.value);
  Items results = items_of(custom::add_call(site.b, definition, use, inputs));
  for (Item& result : results) result.data_type = onnx::data_type_of(result.value.dtype());
  return results;
}

}  // namespace firn::onnx_import
