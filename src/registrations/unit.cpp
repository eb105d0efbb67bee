#include "registrations/unit.h"

#include <algorithm>
#include <numeric>

namespace firn::registrations {
namespace {

bool is_among(const Token& token, std::string_view characters) {
  return token.kind == CToken::Kind::punctuation && token.text.size() == 1 &&
         characters.find(token.text[0]) != std::string_view::npos;
}

}  // namespace

Unit::Unit(const Tokens& tokens) : tokens_(tokens), partners_(tokens.size()) {
  std::iota(partners_.begin(), partners_.end(), 0);
  std::vector<size_t> open;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (is_among(tokens[at], "([{")) open.push_back(at);
    if (is_among(tokens[at], ")]}") && !open.empty()) {
      std::swap(partners_[at], partners_[open.back()]);
      open.pop_back();
    }
  }
}

const Token& Unit::operator[](size_t at) const {
  static const Token nothing;
  return at < size() ? tokens_[at] : nothing;
}

TokenSpan Unit::span(size_t first, size_t end) const {
  return first < end && end <= size() ? TokenSpan(tokens_).subspan(first, end - first) : TokenSpan();
}

size_t Unit::find(size_t at, std::string_view stops) const {
  while (at < size() && !is_among(tokens_[at], stops) && partner(at) >= at) at = partner(at) + 1;
  return std::min(at, size());
}

std::vector<TokenSpan> Unit::arguments(size_t open) const {
  std::vector<TokenSpan> parts;
  for (size_t at = open + 1; at < partner(open);) {
    const size_t end = find(at, ",");
    parts.push_back(span(at, end));
    at = end + 1;
  }
  return parts;
}

size_t Unit::statement_end(size_t at) const {
  // An `else` belongs to the statement as long as an `if` in it has none.
  for (int open_ifs = 0;; --open_ifs, ++at) {
    while ((*this)[at].is("if") || (*this)[at].is("for") || (*this)[at].is("while")) {
      open_ifs += (*this)[at].is("if") ? 1 : 0;
      const size_t open = find(at, "(");
      at = std::max(open, partner(open)) + 1;  // in broken code, that may be a closing bracket
    }
    at = ((*this)[at].is("{") ? partner(at) : find(at, ";")) + 1;
    if (open_ifs == 0 || !(*this)[at].is("else")) return at;
  }
}

std::string Unit::name_ending_at(size_t last) const {
  if (!(*this)[last].is_identifier()) return "";
  size_t first = last;
  while ((*this)[first - 1].is("::") && (*this)[first - 2].is_identifier()) first -= 2;
  TokenSpan name = span(first, last + 1);
  return take_name(name);
}

}  // namespace firn::registrations
