#include "package/template.h"

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::package {
namespace {

const std::string& field(const Fields& fields, std::string_view key) {
  const auto found = fields.find(key);
  if (found == fields.end()) throw internal_error("a package's template has the unknown field '{}'", key);
  return found->second;
}

std::string fill_line(std::string_view line, const Fields& fields) {
  constexpr std::string_view kIf = "if ";
  const std::vector<std::string> parts = split(line, '@');
  std::string filled;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string_view part = parts[i];
    if (i % 2 == 0) {
      filled += part;
    } else if (!part.starts_with(kIf)) {
      filled += field(fields, part);
    } else if (field(fields, part.substr(kIf.size())).empty()) {
      return "";
    }
  }
  return filled + "\n";
}

}  // namespace

std::string fill(std::string_view text, const Fields& fields) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::string filled;
  for (const std::string& line : split(text, '\n')) filled += fill_line(line, fields);
  return filled;
}

}  // namespace firn::package
