// A translation unit's tokens, with its brackets paired.
#pragma once

#include "registrations/expression.h"

namespace firn::registrations {

class Unit {
 public:
  explicit Unit(const Tokens& tokens);

  [[nodiscard]] size_t size() const { return tokens_.size(); }
  /// Outside the unit, a token that is nothing. So `at - 1` and `at + 1` need no checks.
  const Token& operator[](size_t at) const;
  /// The other bracket of a pair; for any other token, itself.
  [[nodiscard]] size_t partner(size_t at) const { return at < size() ? partners_[at] : at; }
  [[nodiscard]] TokenSpan span(size_t first, size_t end) const;

  /// The first of the `stops`, each one character, outside brackets; else the bracket that closes around `at`.
  [[nodiscard]] size_t find(size_t at, std::string_view stops) const;
  /// What the commas divide inside the bracket at `open`.
  [[nodiscard]] std::vector<TokenSpan> arguments(size_t open) const;
  /// Just after the statement that starts at `at`.
  [[nodiscard]] size_t statement_end(size_t at) const;
  /// The name that ends at `last`, with its qualifiers.
  [[nodiscard]] std::string name_ending_at(size_t last) const;

 private:
  const Tokens& tokens_;
  std::vector<size_t> partners_;
};

}  // namespace firn::registrations
