#include "import/onnx/signature.h"

#include <algorithm>

#include "support/text.h"

namespace firn::onnx_import {
namespace {

/// One word of a row's inputs or attributes.
struct Parameter {
  std::string name;
  std::string kind;
  char mark = ' ';
  bool may_go_unread = false;
};

std::vector<Parameter> parameters_at(std::string_view words, int64_t opset) {
  std::vector<Parameter> parameters;
  for (const std::string& word : split(words, ' ')) {
    if (word.empty()) continue;
    const std::vector<std::string> parts = split(word, '@');
    if (parts.size() > 1) {
      const size_t dash = parts[1].find('-');
      if (dash > 0 && opset < std::stoi(parts[1])) continue;
      if (dash + 1 < parts[1].size() && opset > std::stoi(parts[1].substr(dash + 1))) continue;
    }
    const size_t colon = word.find(':');
    Parameter parameter{word.substr(0, colon), parts[0].substr(colon + 1)};
    parameter.may_go_unread = std::erase(parameter.kind, '~') > 0;
    if (parameter.kind.find_first_of("?*!") != std::string::npos) {
      parameter.mark = parameter.kind.back();
      parameter.kind.pop_back();
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::string_view kind_of(const AttributeProto& attribute) {
  static constexpr std::string_view kKinds[] = {"untyped", "float",  "int",     "string",  "tensor",
                                                "graph",   "floats", "ints",    "strings", "tensors",
                                                "graphs",  "sparse", "sparses", "type",    "types"};
  return kKinds[attribute.type()];
}

void check_inputs(const std::vector<Parameter>& inputs, const NodeProto& node, int64_t opset,
                  std::vector<Diagnostic>& problems) {
  const bool variadic = !inputs.empty() && inputs.back().mark == '*';
  if (!variadic && node.input_size() > std::ssize(inputs)) {
    problems.push_back(invalid("{} takes at most {} inputs in opset {}, but the node has {}", node.op_type(),
                               inputs.size(), opset, node.input_size()));
  }
  const int count = variadic ? std::max<int>(node.input_size(), inputs.size()) : static_cast<int>(inputs.size());
  for (int i = 0; i < count; ++i) {
    const Parameter& input = inputs[std::min<size_t>(i, inputs.size() - 1)];
    const bool optional = input.mark == '?' || (input.mark == '*' && input.kind == "A");
    if (!optional && (i >= node.input_size() || node.input(i).empty())) {
      problems.push_back(invalid("the node lacks its input {} ({})", i, input.name));
    }
  }
}

void check_attributes(const std::vector<Parameter>& attributes, const NodeProto& node, int64_t opset,
                      std::vector<Diagnostic>& problems) {
  Names seen;
  for (const AttributeProto& given : node.attribute()) {
    // A hint of the oldest opsets, and the prefix that ONNX leaves to tools.
    if (given.name() == "consumed_inputs" || given.name().starts_with("__")) continue;
    const auto known = std::ranges::find(attributes, given.name(), &Parameter::name);
    if (known == attributes.end()) {
      problems.push_back(invalid("{} has no attribute \"{}\" in opset {}", node.op_type(), given.name(), opset));
    } else if (!seen.insert(given.name()).second) {
      problems.push_back(invalid("the attribute {} is given twice", given.name()));
    } else if (known->kind != kind_of(given)) {
      problems.push_back(invalid("the attribute {} must be {}, but is {}", given.name(), known->kind, kind_of(given)));
    }
  }
  for (const Parameter& attribute : attributes) {
    if (attribute.mark == '!' && !seen.contains(attribute.name)) {
      problems.push_back(invalid("the required attribute {} is missing", attribute.name));
    }
  }
}

/// What an input of this kind must be, if `item` is not that; else "".
std::string_view unmet_need(char kind, const Item& item) {
  if (kind == 'A') return "";
  if (kind == 'S') return item.sequence ? "" : "a sequence";
  if (item.sequence) return "a tensor";
  const DType dtype = item.value.dtype();
  if ((kind == 'F' || kind == 'R') && dtype != DType::f32) return "float";
  if (kind == 'N' && dtype == DType::boolean) return "a number";
  if (kind == 'B' && dtype != DType::boolean) return "bool";
  if (kind == 'I' && dtype != DType::i32 && dtype != DType::i64) return "int64 or int32";
  return "";
}

std::string described_input(const Site& site, size_t index) {
  const Item& item = site.items[index];
  return fmt::format("\"{}\" is {}", site.node.input(static_cast<int>(index)),
                     item.sequence ? "a sequence" : onnx::data_type_name(item.data_type));
}

}  // namespace

std::vector<Diagnostic> check_signature(const OperatorRow& row, const NodeProto& node, int64_t opset) {
  if (opset < row.since) {
    return {error("bad-version", "{} needs opset {}, but the model imports opset {}", row.name, row.since, opset)
                .help(fmt::format("export the model with opset_version={} or later", row.since))};
  }
  std::vector<Diagnostic> problems;
  check_inputs(parameters_at(row.inputs, opset), node, opset, problems);
  check_attributes(parameters_at(row.attributes, opset), node, opset, problems);
  if (node.output_size() > row.most_outputs) {
    problems.push_back(
        invalid("{} has at most {} outputs, but the node has {}", row.name, row.most_outputs, node.output_size()));
  }
  return problems;
}

std::string check_input_types(const OperatorRow& row, const Site& site) {
  const std::vector<Parameter> inputs = parameters_at(row.inputs, site.opset);
  const std::string advice = "insert a Cast, or give the tensors that type before the export";
  std::string kinds;
  std::optional<size_t> first_shared;
  for (size_t i = 0; i < site.items.size(); ++i) {
    const Parameter& input = inputs[std::min(i, inputs.size() - 1)];
    kinds += input.kind;
    if (!site.has(i)) continue;
    if (const std::string_view need = unmet_need(kinds[i], site.items[i]); !need.empty()) {
      throw error("bad-type", "the input {} must be {}, but {}", input.name, need, described_input(site, i))
          .help(advice);
    }
    if (!is_shared_kind(kinds[i])) continue;
    if (!first_shared) first_shared = i;
    if (site[i].dtype() != site[*first_shared].dtype()) {
      throw error("bad-type", "the inputs must have one type, but {} and {}", described_input(site, *first_shared),
                  described_input(site, i))
          .help(advice);
    }
  }
  return kinds;
}

void check_all_read(const OperatorRow& row, const Site& site) {
  const auto refuse = [&](std::string_view kind, const std::string& name) {
    throw unsupported(fmt::format("the {} {} in this use of {}", kind, name, row.name), "export the node without it");
  };
  for (const Parameter& attribute : parameters_at(row.attributes, site.opset)) {
    if (attribute.may_go_unread || site.asked_attributes.contains(attribute.name)) continue;
    if (site.has_attribute(attribute.name)) refuse("attribute", attribute.name);
  }
  const std::vector<Parameter> inputs = parameters_at(row.inputs, site.opset);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].mark != '?' || inputs[i].may_go_unread || site.asked_inputs.contains(i)) continue;
    if (site.has(i)) refuse("input", inputs[i].name);
  }
}

}  // namespace firn::onnx_import
