#include "custom/names.h"

#include <algorithm>
#include <cctype>

#include "formats/tflite/tflm_kernels.h"
#include "support/text.h"

namespace firn::custom {
namespace {

bool is_word_with(std::string_view text, std::string_view also) {
  const auto allowed = [&](unsigned char c) { return std::isalnum(c) != 0 || also.find(c) != std::string_view::npos; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 && std::ranges::all_of(text, allowed);
}

}  // namespace

bool is_c_identifier(std::string_view text) { return is_word_with(text, "_"); }

std::optional<std::string> reserved_by(std::string_view name) {
  const std::string lowered = to_lower(name);
  for (const std::string& builtin : tflite::builtin_names()) {
    if (to_lower(builtin) == lowered) return fmt::format("the builtin operator {}", builtin);
  }
  for (const tflite::CustomKernel& kernel : tflite::custom_kernels()) {
    if (to_lower(kernel.name) == lowered) return fmt::format("TFLM's own custom operator {}", kernel.name);
  }
  return std::nullopt;
}

void check_new_name(const std::string& name) {
  constexpr size_t kLongest = 100;
  if (!is_word_with(name, "_-.:>") || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      name.size() > kLongest) {
    throw error("bad-name", "\"{}\" cannot be the name of an operator", name)
        .help(fmt::format("use up to {} letters, digits and _ - . : >, with a letter first", kLongest));
  }
  if (const std::optional<std::string> owner = reserved_by(name)) {
    throw error("name-conflict", "the name \"{}\" conflicts with {}", name, *owner)
        .help(fmt::format("give it a prefix of your own, as in MyNet_{}", name));
  }
}

Diagnostic outside_prefix(std::string_view name, std::string_view prefix) {
  return error("name-conflict", "the custom operator \"{}\" does not start with the prefix \"{}\"", name, prefix)
      .help(fmt::format("rename it, for instance to {}{}", prefix, name));
}

}  // namespace firn::custom
