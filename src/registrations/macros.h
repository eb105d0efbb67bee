// C's macros, with parameters, # and ##.
#pragma once

#include <map>

#include "registrations/expression.h"

namespace firn::registrations {

class Macros {
 public:
  /// From what follows `#define`.
  void define(TokenSpan words);
  void undefine(const std::string& name) { macros_.erase(name); }
  [[nodiscard]] bool has(const std::string& name) const { return macros_.contains(name); }

  /// Appends `tokens` to `out` with all macros replaced. Throws if they grow without bounds.
  void expand(TokenSpan tokens, Tokens& out);
  /// Lets them grow as much again, for another unit.
  void renew_allowance() { produced_ = 0; }

 private:
  struct Macro {
    bool has_parameters = false;
    std::vector<std::string> parameters;  // "__VA_ARGS__" for the dots
    Tokens body;
    bool is_active = false;
  };

  /// The arguments in the brackets at the front of `tokens`, which are dropped there. Empty if they never close.
  static std::vector<TokenSpan> take_arguments(const Macro& macro, TokenSpan& tokens);
  Tokens substitute(const Macro& macro, const std::vector<TokenSpan>& arguments, const Token& use);

  std::map<std::string, Macro> macros_;
  int depth_ = 0;
  size_t produced_ = 0;
};

}  // namespace firn::registrations
