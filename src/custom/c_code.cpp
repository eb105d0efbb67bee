#include "custom/c_code.h"

#include <cctype>

#include "support/diagnostics.h"
#include "support/embedded.h"
#include "support/text.h"

namespace firn {
std::span<const EmbeddedFile> custom_templates();
}

namespace firn::custom {
namespace {

void replace_every(std::string& text, const std::string& old, const std::string& replacement) {
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size())) {
    text.replace(at, old.size(), replacement);
  }
}

}  // namespace

std::string fill_template(std::string_view file, const std::vector<std::pair<std::string_view, std::string>>& values) {
  std::string text(embedded_text(custom_templates(), file));
  for (const auto& [key, value] : values) replace_every(text, fmt::format("@{}@", key), value);
  return text;
}

std::string entry_interface() {
  std::string text = fill_template("firn_op_entry.h");
  replace_every(text, "#include \"firn_op.h\"\n", fill_template("firn_op.h"));
  return text;
}

std::string kernel_declarations(const Definition& definition) {
  static constexpr const char* kCTypes[] = {"int32_t",      "float",        "int32_t",
                                            "const char *", "firn_op_ints", "firn_op_floats"};
  std::vector<std::string> parameters(definition.inputs.size(), "const firn_op_input *");
  parameters.insert(parameters.end(), definition.outputs.size(), "const firn_op_output *");
  for (const AttributeSpec& spec : definition.attributes)
    parameters.emplace_back(kCTypes[static_cast<size_t>(spec.type)]);
  std::string text;
  for (const KernelSpec& kernel : definition.kernels)
    text += fmt::format("static int {}({});\n", kernel.function, join(parameters));
  return text;
}

std::string value_member(AttributeType type) {
  return fmt::format("as_{}", type == AttributeType::flag ? "int" : to_string(type));
}

std::string entry_source(const Definition& definition, const std::string& entry) {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < definition.inputs.size(); ++i) arguments.push_back(fmt::format("&firn_inputs[{}]", i));
  for (size_t i = 0; i < definition.outputs.size(); ++i) arguments.push_back(fmt::format("&firn_outputs[{}]", i));
  for (size_t i = 0; i < definition.attributes.size(); ++i) {
    arguments.push_back(fmt::format("firn_values[{}].{}", i, value_member(definition.attributes[i].type)));
  }
  std::string calls;
  for (size_t i = 0; i < definition.kernels.size(); ++i) {
    calls +=
        fmt::format("  if (firn_kernel == {}) return {}({});\n", i, definition.kernels[i].function, join(arguments));
  }
  return fill_template("entry.c.in", {{"ENTRY", entry},
                                      {"CALLS", calls},
                                      {"DECLARATIONS", kernel_declarations(definition)},
                                      {"INTERFACE", entry_interface()},
                                      {"FILE", c_string(definition.source.path.filename().string())},
                                      {"KERNELS", definition.source.text}});
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

}  // namespace firn::custom
