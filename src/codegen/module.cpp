#include "codegen/module.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/diagnostics.h"
#include "support/embedded.h"
#include "support/text.h"

namespace firn {
std::span<const EmbeddedFile> kernel_files();
}

namespace firn::codegen {
namespace {

constexpr std::string_view kDefine = "#define ";
constexpr std::string_view kSelf = "FIRN_SELF";

/// Lays out the items of an initializer in lines.
class ItemList {
 public:
  void add(std::string_view item) {
    constexpr size_t kWidth = 116;
    if (text_.empty() || text_.size() - line_start_ + item.size() > kWidth) {
      text_ += "\n ";
      line_start_ = text_.size();
    }
    text_.append(" ").append(item).append(",");
  }
  std::string release() { return std::move(text_); }

 private:
  std::string text_;
  size_t line_start_ = 0;
};

std::string field_list(const Bindings& fields) {
  ItemList items;
  for (const auto& [field, value] : fields) items.add(fmt::format(".{} = {}", field, value.text));
  return items.release();
}

std::string integer_literal(int64_t value) {
  // C has no negative literals, and the positive twin of the least value does not fit.
  return value == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

/// Compiled Thumb code has a fairly steady size per operator and subscript in its source.
int64_t guess_code_bytes(std::string_view source) {
  constexpr int64_t kFrame = 16;
  int64_t operators = 0;
  for (size_t at = 0; at < source.size(); ++at) {
    if (source.substr(at, 2) == "/*") at = std::min(source.find("*/", at), source.size() - 1) + 1;
    if (at < source.size() && std::strchr("=+-*/<>[?(", source[at]) != nullptr) ++operators;
  }
  return kFrame + 2 * operators;
}

/// The name that a line defines as a macro, or "".
std::string_view macro_name(std::string_view line) {
  if (!line.starts_with(kDefine)) return {};
  line.remove_prefix(kDefine.size());
  return line.substr(0, line.find_first_of(" ("));
}

}  // namespace

Text::Text(float value) {
  if (std::isfinite(value)) {
    text = fmt::format("{}", value);
    text += text.find_first_of(".e") == std::string::npos ? ".0f" : "f";
  } else {
    text = std::isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
  }
}

std::string_view c_type(DType dtype) {
  static constexpr std::string_view kNames[] = {"float",   "int8_t",  "uint8_t",  "int16_t", "int32_t",
                                                "int64_t", "uint8_t", "uint32_t", "uint64_t"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string Module::take_includes(std::string_view source) {
  std::string rest;
  for (const std::string& line : split(source, '\n')) {
    if (line.starts_with("#include <")) {
      system_includes_.insert(line);
    } else if (line.starts_with("#include \"")) {
      include(split(line, '"').at(1));
    } else if (line != "#pragma once" && !(line.empty() && rest.ends_with("\n\n"))) {
      rest += line + "\n";
    }
  }
  return rest;
}

void Module::include(std::string_view path) {
  if (!added_.emplace(path).second) return;
  const std::string text = take_includes(embedded_text(kernel_files(), path));
  code_ += text;
}

void Module::verbatim(const std::string& text, int64_t code_bytes) {
  if (!added_.insert(text).second) return;
  code_ += text + "\n";
  compiled_bytes_ += code_bytes > 0 ? code_bytes : guess_code_bytes(text);
}

std::string Module::function(std::string_view path, const Bindings& macros, int64_t code_bytes) {
  std::string key(path);
  for (const auto& [macro, value] : macros) key += fmt::format("\n{} {}", macro, value.text);
  std::string& name = functions_[key];
  if (!name.empty()) return name;

  const std::string source = take_includes(embedded_text(kernel_files(), path));
  std::set<std::string, std::less<>> defined;
  for (std::string& line : split(source, '\n')) {
    const std::string macro(macro_name(line));
    if (!macro.empty()) defined.insert(macro);
    if (macro.starts_with(kSelf)) {
      const std::string instance = fmt::format("{}_{}", split(line, ' ').at(2), functions_.size());
      if (macro == kSelf) name = instance;
      line = fmt::format("{}{} {}", kDefine, macro, instance);
    }
    for (const auto& [parameter, value] : macros) {
      if (parameter != macro) continue;
      const size_t head = kDefine.size() + macro.size();
      const bool has_arguments = head < line.size() && line[head] == '(';
      line = line.substr(0, has_arguments ? line.find(')') + 1 : head) + " " + value.text;
    }
    if (!line.empty() || !code_.ends_with("\n\n")) code_ += line + "\n";
  }
  for (const std::string& macro : defined) code_ += fmt::format("#undef {}\n", macro);
  code_ += "\n";
  compiled_bytes_ += code_bytes > 0 ? code_bytes : guess_code_bytes(source);

  for (const auto& [macro, value] : macros) {
    if (!defined.contains(macro)) throw internal_error("the kernel {} has no parameter {}", path, macro);
  }
  if (name.empty()) throw internal_error("the kernel {} does not define {}", path, kSelf);
  return name;
}

std::string Module::function(const Code& code) {
  std::vector<std::string> parameters;
  for (const std::string& parameter : code.parameters) parameters.push_back("FIRN_UNUSED " + parameter);
  std::string text = fmt::format("({}) {{\n  __asm volatile(", join(parameters));
  for (const std::string& line : code.lines) {
    text += line.starts_with("/*") ? "\n      " + line : fmt::format("\n      \"{}\\n\"", line);
  }
  std::string& name = functions_[code.name + text];
  if (!name.empty()) return name;
  include("assembler/naked.c.h");
  name = fmt::format("firn_{}_{}", code.name, functions_.size());
  code_ += fmt::format("/* {} bytes */\nFIRN_NAKED void {}{});\n}}\n\n", code.bytes, name, text);
  assembly_bytes_ += code.bytes;
  if (!code.needs.empty()) needs_.insert(code.needs);
  return name;
}

std::string Module::generated(std::string_view kind, const std::string& text, int64_t code_bytes) {
  std::string& name = functions_[text];
  if (!name.empty()) return name;
  name = fmt::format("firn_{}_{}", kind, functions_.size());
  code_ += fmt::format("FIRN_KERNEL void {}{}\n", name, text);
  compiled_bytes_ += code_bytes;
  return name;
}

std::string Module::define(std::string_view type, std::string_view suffix, std::string items, int64_t bytes) {
  const auto [entry, is_new] = constants_.try_emplace(Contents(type, std::move(items)));
  std::string& name = entry->second;
  if (is_new) {
    name = fmt::format("firn_data_{}", constants_.size());
    // The kernels' structs hold pointers, which a loader may have to write.
    const std::string_view place = type.starts_with("firn_") ? "" : " FIRN_IN_WEIGHTS";
    definitions_.emplace_back(fmt::format("static const {} {}{} FIRN_ALIGNED{} = {{", type, name, suffix, place),
                              entry->first.second);
    data_bytes_ += (bytes + 3) / 4 * 4;
  }
  return name;
}

std::string Module::array(const Tensor& tensor) {
  ItemList items;
  if (tensor.type().is_float()) {
    for (const float value : tensor.data<float>()) items.add(Text(value).text);
  } else {
    for (const int64_t value : tensor.to_ints()) items.add(integer_literal(value));
  }
  if (tensor.count() == 0) items.add("0");  // C has no empty arrays
  return define(c_type(tensor.dtype()), "[]", items.release(), tensor.type().bytes());
}

std::string Module::array(DType dtype, const std::vector<int64_t>& values) {
  return array(Tensor::from_ints({dtype, {std::ssize(values)}}, values));
}

std::string Module::words(std::string_view bytes) {
  ItemList items;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<size_t>(4, bytes.size() - at));
    items.add(fmt::format("0x{:08x}", word));
  }
  return define("uint32_t", "[]", items.release(), std::ssize(bytes));
}

std::string Module::object(std::string_view type, const Bindings& fields) {
  std::string items = field_list(fields);
  const int64_t words = std::ranges::count(items, ',');
  return define(type, "", std::move(items), 4 * words);
}

void Module::append_to(std::string& text, size_t more) const {
  constexpr std::string_view kEnd = "\n};\n";
  for (const std::string& line : system_includes_) text += line + "\n";
  text += "\n" + code_;
  for (const auto& [start, items] : definitions_) more += start.size() + items.size() + kEnd.size();
  text.reserve(text.size() + more);
  for (const auto& [start, items] : definitions_) text.append(start).append(items).append(kEnd);
}

}  // namespace firn::codegen
