#include "custom/flex_options.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>

namespace firn::custom {
namespace {

Diagnostic bad_options(std::string_view detail) {
  return error("bad-attribute", "cannot read the operator's custom options: {}", detail)
      .help("write them as a FlexBuffer map, as TensorFlow's converter does");
}

void encode_number(flexbuffers::Builder& builder, const AttributeValue& value, double number) {
  if (value.is_real()) {
    builder.Float(static_cast<float>(number));
  } else if (value.type == AttributeType::flag) {
    builder.Bool(number != 0);
  } else {
    builder.Int(static_cast<int64_t>(number));
  }
}

template <typename List>
AttributeValue decode_list(const List& list, const std::string& name) {
  AttributeValue value{AttributeType::integers};
  for (size_t i = 0; i < list.size(); ++i) {
    if (!list[i].IsNumeric()) throw bad_options(fmt::format("\"{}\" is not a list of numbers", name));
    if (list[i].IsFloat()) value.type = AttributeType::reals;
    value.numbers.push_back(list[i].AsDouble());
  }
  return value;
}

AttributeValue decode_value(const flexbuffers::Reference& entry, const std::string& name) {
  if (entry.IsBool()) return {AttributeType::flag, {entry.AsBool() ? 1.0 : 0.0}};
  if (entry.IsNumeric()) return {entry.IsFloat() ? AttributeType::real : AttributeType::integer, {entry.AsDouble()}};
  if (entry.IsString()) return {AttributeType::text, {}, entry.AsString().str()};
  if (entry.IsTypedVector()) return decode_list(entry.AsTypedVector(), name);
  if (entry.IsFixedTypedVector()) return decode_list(entry.AsFixedTypedVector(), name);
  if (entry.IsUntypedVector()) return decode_list(entry.AsVector(), name);
  throw bad_options(fmt::format("\"{}\" is of a kind that no attribute has", name));
}

}  // namespace

std::string encode_options(const Call& call) {
  flexbuffers::Builder builder;
  const size_t map = builder.StartMap();
  for (size_t i = 0; i < call.values.size(); ++i) {
    const AttributeValue& value = call.values[i];
    builder.Key(call.definition->attributes[i].name);
    const size_t list = builder.StartVector();
    if (value.type == AttributeType::text) builder.String(value.text);
    for (const double number : value.numbers) encode_number(builder, value, number);
    if (value.is_list()) builder.EndVector(list, true, false);
  }
  builder.EndMap(map);
  builder.Finish();
  return {builder.GetBuffer().begin(), builder.GetBuffer().end()};
}

NamedAttributes decode_options(std::string_view bytes) {
  NamedAttributes attributes;
  if (bytes.empty()) return attributes;
  // The copy is aligned, and ends with the zero that the verifier does not demand of a key.
  std::vector<uint8_t> buffer(bytes.size() + 1);
  std::ranges::copy(bytes, buffer.begin());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(buffer.data(), bytes.size(), &visited)) throw bad_options("they are not a FlexBuffer");
  const flexbuffers::Reference root = flexbuffers::GetRoot(buffer.data(), bytes.size());
  if (!root.IsMap()) throw bad_options("they are not a map");
  const flexbuffers::TypedVector keys = root.AsMap().Keys();
  const flexbuffers::Vector values = root.AsMap().Values();
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::string name = keys[i].AsKey();
    if (!name.starts_with('_')) attributes[name] = decode_value(values[i], name);
  }
  return attributes;
}

}  // namespace firn::custom
