// Splits C or C++ text into tokens, for tools that look at sources without compiling them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace firn {

struct CToken {
  enum class Kind : uint8_t {
    identifier,
    number,
    string,  // the text is what stands between the quotes, with simple escapes resolved
    character,
    punctuation,    // one character, or one of :: -> ## && || == != <= >= <<
    directive,      // the # that starts one
    directive_end,  // the end of its line
  };

  Kind kind = Kind::punctuation;
  std::string text;
  int line = 1;
  bool follows_space = false;

  /// Whether this is the word or the punctuation `spelling`.
  [[nodiscard]] bool is(std::string_view spelling) const {
    return (kind == Kind::identifier || kind == Kind::punctuation) && text == spelling;
  }
  [[nodiscard]] bool is_identifier() const { return kind == Kind::identifier; }
};

using CTokens = std::vector<CToken>;

/// Drops comments and joins continued lines. Takes any bytes.
CTokens tokenize_c(std::string_view source);

}  // namespace firn
