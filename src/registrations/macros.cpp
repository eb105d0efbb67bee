#include "registrations/macros.h"

#include <algorithm>

#include "support/diagnostics.h"

namespace firn::registrations {
namespace {

constexpr int kMacroDepth = 200;
constexpr size_t kMacroTokens = 4'000'000;

Token stringized(TokenSpan tokens, Token place) {
  place.kind = CToken::Kind::string;
  place.text.clear();
  for (const Token& token : tokens) place.text += (token.follows_space && !place.text.empty() ? " " : "") + token.text;
  return place;
}

}  // namespace

void Macros::define(TokenSpan words) {
  if (words.empty()) return;
  Macro macro{.has_parameters = words.size() > 1 && words[1].is("(") && !words[1].follows_space};
  size_t at = 1;
  for (; macro.has_parameters && at < words.size() && !words[at - 1].is(")"); ++at) {
    if (words[at].is_identifier()) macro.parameters.push_back(words[at].text);
    if (words[at].is(".") && !words[at - 1].is(".")) macro.parameters.emplace_back("__VA_ARGS__");
  }
  macro.body.assign(words.begin() + static_cast<ptrdiff_t>(at), words.end());
  macros_[words[0].text] = std::move(macro);
}

std::vector<TokenSpan> Macros::take_arguments(const Macro& macro, TokenSpan& tokens) {
  std::vector<TokenSpan> arguments;
  int depth = 0;
  size_t start = 1;
  for (size_t at = 0; at < tokens.size(); ++at) {
    depth += tokens[at].is("(") ? 1 : tokens[at].is(")") ? -1 : 0;
    const bool takes_the_rest = arguments.size() + 1 >= macro.parameters.size();
    if (depth == 0 || (depth == 1 && tokens[at].is(",") && !takes_the_rest)) {
      arguments.push_back(tokens.subspan(start, at - start));
      start = at + 1;
    }
    if (depth == 0) {
      tokens = tokens.subspan(start);
      arguments.resize(std::max(arguments.size(), macro.parameters.size()));
      return arguments;
    }
  }
  return {};
}

Tokens Macros::substitute(const Macro& macro, const std::vector<TokenSpan>& arguments, const Token& use) {
  const Tokens& body = macro.body;
  Tokens result;
  for (size_t at = 0; at < body.size(); ++at) {
    if (body[at].is("##") || body[at].is("#")) continue;
    Token token = body[at];
    token.file = use.file;
    token.line = use.line;
    const bool joins_last = at > 0 && body[at - 1].is("##") && !result.empty();
    const size_t parameter = std::ranges::find(macro.parameters, token.text) - macro.parameters.begin();
    Tokens piece;
    if (!token.is_identifier() || parameter == macro.parameters.size()) {
      piece = {token};
    } else if (at > 0 && body[at - 1].is("#")) {
      piece = {stringized(arguments[parameter], token)};
    } else if (joins_last || (at + 1 < body.size() && body[at + 1].is("##"))) {
      piece.assign(arguments[parameter].begin(), arguments[parameter].end());
    } else {
      expand(arguments[parameter], piece);
    }
    const bool joins = joins_last && !piece.empty() && !result.back().is(",");
    if (joins) result.back().text += piece.front().text;
    result.insert(result.end(), piece.begin() + (joins ? 1 : 0), piece.end());
    for (const Token& added : piece) produced_ += 1 + added.text.size() / 16;
    if (produced_ > kMacroTokens)
      throw error("limit", "the macros here expand without bounds").in(use.location().text());
  }
  return result;
}

void Macros::expand(TokenSpan tokens, Tokens& out) {
  while (!tokens.empty()) {
    const Token& use = tokens.front();
    tokens = tokens.subspan(1);
    const auto found = use.is_identifier() && depth_ < kMacroDepth ? macros_.find(use.text) : macros_.end();
    Macro* macro = found == macros_.end() || found->second.is_active ? nullptr : &found->second;
    std::vector<TokenSpan> arguments;
    if (macro != nullptr && macro->has_parameters) {
      if (!tokens.empty() && tokens.front().is("(")) arguments = take_arguments(*macro, tokens);
      if (arguments.empty()) macro = nullptr;
    }
    if (macro == nullptr) {
      out.push_back(use);
      continue;
    }
    ++depth_;
    const Tokens replacement = substitute(*macro, arguments, use);
    macro->is_active = true;
    expand(replacement, out);
    macro->is_active = false;
    --depth_;
  }
}

}  // namespace firn::registrations
