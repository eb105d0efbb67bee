#include "support/diagnostics.h"

#include <algorithm>

#include "support/text.h"

namespace firn {

void Origin::merge(const Origin& other) {
  // A few names identify a layer; keeping all would make long fused chains quadratic.
  constexpr size_t kMostNames = 8;
  if (names.empty()) kind = other.kind;
  for (const std::string& name : other.names) {
    if (names.size() < kMostNames && std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
}

std::string Origin::describe() const {
  if (names.empty()) return kind.empty() ? "" : fmt::format("a {} node", kind);
  return fmt::format("node \"{}\"{}", names.front(), kind.empty() ? "" : fmt::format(" ({})", kind));
}

Diagnostic::Diagnostic(Severity severity, std::string_view code, std::string message)
    : severity(severity), code(code), message(std::move(message)) {}

Diagnostic&& Diagnostic::in(std::string_view path) {
  if (file.empty()) file = path;
  return std::move(*this);
}

Diagnostic&& Diagnostic::at(std::string_view where) {
  if (place.empty()) place = where;
  return std::move(*this);
}

Diagnostic&& Diagnostic::note(std::string text) {
  notes.push_back(std::move(text));
  return std::move(*this);
}

Diagnostic&& Diagnostic::help(std::string text) {
  advice = std::move(text);
  return std::move(*this);
}

std::string Diagnostic::render(bool colour) const {
  static constexpr const char* kLabels[] = {"note", "warning", "error"};
  static constexpr const char* kColours[] = {"\x1b[1;36m", "\x1b[1;33m", "\x1b[1;31m"};
  const auto level = static_cast<size_t>(severity);
  std::string text = fmt::format("{}{}[{}]{}: {}\n", colour ? kColours[level] : "", kLabels[level], code,
                                 colour ? "\x1b[0m" : "", printable(message));
  if (!file.empty() || !place.empty()) {
    text += fmt::format("  --> {}{}{}\n", printable(file), file.empty() || place.empty() ? "" : ", ", printable(place));
  }
  for (const std::string& line : notes) text += fmt::format("  note: {}\n", printable(line));
  if (!advice.empty()) text += fmt::format("  help: {}\n", printable(advice));
  return text;
}

void Diagnostics::add(Diagnostic diagnostic) {
  has_errors_ |= diagnostic.severity == Severity::error;
  all_.push_back(std::move(diagnostic));
}

void Diagnostics::stop_on_errors() const {
  if (has_errors_) throw AlreadyReported();
}

std::string Diagnostics::render() const {
  std::string text;
  for (const Diagnostic& diagnostic : all_) text += diagnostic.render();
  return text;
}

}  // namespace firn
