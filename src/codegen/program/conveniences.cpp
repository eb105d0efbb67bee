#include "codegen/program/conveniences.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "codegen/module.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

/// An input or an output, as the header spells it.
struct HeaderPort {
  std::string model;
  std::string kind;  // "input" or "output"
  size_t index = 0;
  Type type;

  [[nodiscard]] bool is_input() const { return kind == "input"; }
  [[nodiscard]] std::string numbered() const { return kind + std::to_string(index); }
  [[nodiscard]] std::string macro() const { return to_upper(model + "_" + numbered()); }
  [[nodiscard]] std::string type_name() const { return fmt::format("{}_{}_type", model, numbered()); }
  [[nodiscard]] std::string conversion() const { return model + (is_input() ? "_quantize_" : "_dequantize_"); }
  /// Float ports have one too, so that firmware need not change when the quantizer widens a port.
  [[nodiscard]] bool has_conversion() const {
    return type.is_float() ||
           (type.is_quantized() && !type.quant.per_axis() && (!is_input() || size_of(type.dtype) <= 2));
  }
};

std::string shape_macros(const HeaderPort& port) {
  const Shape& shape = port.type.shape;
  std::string text =
      fmt::format("#define {0}_ELEMENTS {1}\n#define {0}_RANK {2}\n", port.macro(), port.type.count(), shape.size());
  if (!shape.empty()) text += fmt::format("#define {}_SHAPE {{{}}}\n", port.macro(), join(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    text += fmt::format("#define {}_DIM{} {}\n", port.macro(), axis, shape[axis]);
  }
  return text;
}

/// As ops::Convert: ties away from zero, and NaN as 0. It needs no <math.h>.
std::string quantizing_body(const HeaderPort& port) {
  const auto [least, most] = range_of(port.type.dtype);
  const int64_t zero = port.type.quant.zero_point();
  return fmt::format(R"(
  const float steps = real / {macro}_SCALE;
  const float limited = steps >= {high}.0f ? {high}.0f : steps > {low}.0f ? steps : steps <= {low}.0f ? {low}.0f : 0.0f;
  const int32_t whole = (int32_t)limited;
  const float rest = limited - (float)whole;
  return ({type})(whole + (rest >= 0.5f) - (rest <= -0.5f) + {macro}_ZERO_POINT);
)",
                     fmt::arg("macro", port.macro()), fmt::arg("type", c_type(port.type.dtype)),
                     fmt::arg("low", least - zero), fmt::arg("high", most - zero));
}

std::string conversion_function(const HeaderPort& port) {
  if (!port.has_conversion()) return "";
  const std::string function = port.conversion() + port.numbered();
  const bool is_float = port.type.is_float();
  if (port.is_input()) {
    return fmt::format("static inline {} {}(float real) {{{}}}\n", port.type_name(), function,
                       is_float ? " return real; " : quantizing_body(port));
  }
  const std::string real = is_float ? "stored"
                                    : fmt::format("(float)(({1})stored - {0}_ZERO_POINT) * {0}_SCALE", port.macro(),
                                                  size_of(port.type.dtype) > 2 ? "int64_t" : "int32_t");
  return fmt::format("static inline float {}({} stored) {{\n  return {};\n}}\n", function, port.type_name(), real);
}

/// Lower-case letters, digits and single underscores, without the ":0" of TensorFlow. Empty if nothing is left.
std::string alias_for(std::string_view name) {
  constexpr size_t kLongest = 48;
  if (name.ends_with(":0")) name.remove_suffix(2);
  // After the prefix, a digit may come first.
  const std::string prefixed = to_lower(identifier("a_" + std::string(name.substr(0, kLongest))));
  return prefixed.substr(std::min<size_t>(prefixed.size(), 2));
}

std::string alias_macros(const HeaderPort& port, const std::string& alias, bool has_pointer) {
  const std::string named = port.kind + "_" + alias;
  std::string text;
  const auto add = [&](const std::string& prefix, std::string_view suffix, bool is_constant) {
    const std::string names = fmt::format("{0}{1}{3} {0}{2}{3}", prefix, named, port.numbered(), suffix);
    text += fmt::format("#define {}\n", is_constant ? to_upper(names) : names);
  };
  for (const char* suffix : {"_BYTES", "_ELEMENTS"}) add(port.model + "_", suffix, true);
  if (has_pointer) add(port.model + "_", "", false);
  if (port.has_conversion()) add(port.conversion(), "", false);
  return text;
}

std::string port_conveniences(const Options& options, const std::vector<Port>& ports, const std::string& kind) {
  std::multiset<std::string> aliases;
  for (const Port& port : ports) aliases.insert(alias_for(port.name));
  std::string text;
  for (size_t k = 0; k < ports.size(); ++k) {
    const HeaderPort port{options.name, kind, k, ports[k].value.type()};
    text += fmt::format("\n/* {} {}: \"{}\" */\ntypedef {} {};\n", kind, k, comment_text(ports[k].name),
                        c_type(port.type.dtype), port.type_name());
    text += shape_macros(port) + conversion_function(port);
    // An alias that two ports could claim would be a trap, so neither gets it.
    const std::string alias = alias_for(ports[k].name);
    const bool comes_by_rows = options.input_rows && port.is_input() && k == 0;
    if (!alias.empty() && aliases.count(alias) == 1) text += alias_macros(port, alias, !comes_by_rows);
  }
  return text;
}

/// Escapes by octal digits, which cannot swallow the next character or form a trigraph.
std::string c_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain =
        c < 0x80 &&
        (std::isalnum(c) != 0 || std::string_view(" _-+.,:()").find(static_cast<char>(c)) != std::string_view::npos);
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + "\"";
}

std::string class_conveniences(const Options& options) {
  if (options.classes.empty()) return "";
  std::string names;
  for (const std::string& name : options.classes) names += fmt::format("    {},\n", c_string_literal(name));
  return fmt::format(R"(
/* The name of the class that the model gives as `label`; "" if there is none. */
#define {0}_CLASS_COUNT {2}
static inline const char *{1}_class_name(int32_t label) {{
  static const char *const names[{0}_CLASS_COUNT] = {{
{3}  }};
  return label >= 0 && label < {0}_CLASS_COUNT ? names[label] : "";
}}
)",
                     to_upper(options.name), options.name, options.classes.size(), names);
}

}  // namespace

std::string write_conveniences(const Graph& graph, const Options& options) {
  return port_conveniences(options, graph.inputs(), "input") + port_conveniences(options, graph.outputs(), "output") +
         class_conveniences(options);
}

}  // namespace firn::codegen
