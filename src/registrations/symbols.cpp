#include "registrations/symbols.h"

#include "support/diagnostics.h"

namespace firn::registrations {
namespace {

bool ends_with_name(const std::string& qualified, const std::string& name) {
  return qualified == name || qualified.ends_with("::" + name);
}

}  // namespace

std::string unqualified(const std::string& name) { return name.substr(name.rfind(':') + 1); }

void Symbols::open(Kind kind, const std::string& name) {
  constexpr size_t kDeepestScope = 256;
  if (scopes_.size() > kDeepestScope) throw error("limit", "braces are nested more than {} deep", kDeepestScope);
  std::string prefix = name.empty() ? qualified("") : qualified(name) + "::";
  // A method's name puts its class between it and the outer scopes.
  if (kind == Kind::block) prefix += fmt::format("{{{}}}::", blocks_++);
  scopes_.push_back({kind, prefix, is_private() || kind == Kind::block || name.empty()});
}

void Symbols::close() {
  if (scopes_.size() > 1) scopes_.pop_back();
}

Symbol& Symbols::declare(const std::string& name) {
  const auto [entry, is_new] = symbols_.try_emplace(qualified(name));
  if (is_new && entry->first.find('{') == std::string::npos) by_last_part_.emplace(unqualified(name), entry->first);
  return entry->second;
}

void Symbols::define_constant(const std::string& name, const Constant& value) {
  declare(name).value = value;
  if (kind() == Kind::block || value.index() == 0) return;
  // Two files' private constants may disagree; then neither counts elsewhere.
  Constant& shared = shared_.try_emplace(qualified(name), value).first->second;
  if (shared != value) shared = {};
}

const Symbol* Symbols::find(const std::string& name) const {
  for (std::string prefix = scopes_.back().prefix;;) {
    if (const auto found = symbols_.find(prefix + name); found != symbols_.end()) return &found->second;
    if (prefix.empty()) break;
    const size_t outer = prefix.rfind("::", prefix.size() - 3);
    prefix.resize(outer == std::string::npos ? 0 : outer + 2);
  }
  const Symbol* only = nullptr;
  for (auto [entry, end] = by_last_part_.equal_range(unqualified(name)); entry != end; ++entry) {
    if (!ends_with_name(entry->second, name)) continue;
    if (only != nullptr) return nullptr;
    only = &symbols_.at(entry->second);
  }
  return only;
}

Constant Symbols::value_of(const std::string& name) const {
  if (const Symbol* symbol = find(name)) return symbol->value;
  std::vector<Constant> candidates;
  for (const auto& [qualified, value] : shared_) {
    if (ends_with_name(qualified, name)) candidates.push_back(value);
  }
  return candidates.size() == 1 ? candidates.front() : Constant{};
}

Constant Symbols::evaluate(TokenSpan tokens) const {
  const auto integer = [&](const std::string& name) -> std::optional<int64_t> {
    const Constant value = value_of(name);
    return std::holds_alternative<int64_t>(value) ? std::optional(std::get<int64_t>(value)) : std::nullopt;
  };
  if (const std::optional<int64_t> number = evaluate_integer(tokens, integer)) return *number;

  constexpr size_t kLongestName = 1000;
  std::string text;
  while (!tokens.empty() && text.size() < kLongestName) {
    const Token& token = tokens.front();
    const bool is_accessor = token.is(".") && tokens.size() > 1 && (tokens[1].is("c_str") || tokens[1].is("data"));
    if (token.kind == CToken::Kind::string) text += token.text;
    if (token.kind == CToken::Kind::string || token.is("(") || token.is(")") || is_accessor) {
      tokens = tokens.subspan(is_accessor ? 2 : 1);
      continue;
    }
    const std::string name = take_name(tokens);
    const Constant part = name.empty() ? Constant{} : value_of(name);
    if (!std::holds_alternative<std::string>(part)) return {};
    text += std::get<std::string>(part);
  }
  return text.empty() || !tokens.empty() ? Constant{} : text;
}

}  // namespace firn::registrations
