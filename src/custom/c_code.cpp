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

std::string entry_source(const Definition& definition, const std::string& entry) {
  std::vector<std::string> arguments;
  std::vector<std::string> parameters;
  for (size_t i = 0; i < definition.inputs.size(); ++i) {
    arguments.push_back(fmt::format("&inputs[{}]", i));
    parameters.emplace_back("const firn_op_input *");
  }
  for (size_t i = 0; i < definition.outputs.size(); ++i) {
    arguments.push_back(fmt::format("&outputs[{}]", i));
    parameters.emplace_back("const firn_op_output *");
  }
  for (size_t i = 0; i < definition.attributes.size(); ++i) {
    static constexpr std::string_view kCTypes[] = {"int32_t",      "float",        "int32_t",
                                                   "const char *", "firn_op_ints", "firn_op_floats"};
    const AttributeType type = definition.attributes[i].type;
    arguments.push_back(fmt::format("attributes[{}].as_{}", i, type == AttributeType::flag ? "int" : to_string(type)));
    parameters.emplace_back(kCTypes[static_cast<size_t>(type)]);
  }

  std::string text = fmt::format("{}\n#line 1 {}\n{}#line 1 \"declarations from the definition\"\n", entry_interface(),
                                 c_string(definition.source.path.filename().string()), definition.source.text);
  std::string calls;
  for (size_t i = 0; i < definition.kernels.size(); ++i) {
    // Declaring it again makes the compiler compare the kernel's parameters with the definition.
    text += fmt::format("static int {}({});\n", definition.kernels[i].function, join(parameters));
    calls += fmt::format("  if (kernel == {}) return {}({});\n", i, definition.kernels[i].function, join(arguments));
  }
  return text +
         fmt::format(
             "\nfirn_op_entry {0};\nint {0}(int kernel, const firn_op_input *inputs, const firn_op_output *outputs,\n"
             "    const firn_op_value *attributes) {{\n  (void)attributes;\n{1}  return -1;\n}}\n",
             entry, calls);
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
