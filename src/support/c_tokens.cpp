#include "support/c_tokens.h"

#include <algorithm>
#include <cctype>

namespace firn {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class CLexer {
 public:
  explicit CLexer(std::string_view source) {
    if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
    for (int line = 1; !source.empty();) {
      const size_t splice = source.starts_with("\\\n") ? 2 : source.starts_with("\\\r\n") ? 3 : 0;
      if (splice == 0) {
        text_ += source.front();
        lines_.push_back(line);
      }
      if (splice > 0 || source.front() == '\n') ++line;
      source.remove_prefix(std::max<size_t>(splice, 1));
    }
  }

  CTokens run() {
    while (at_ < text_.size()) {
      if (!skip_space()) read_token();
    }
    end_line();
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  [[nodiscard]] bool sees(std::string_view text) const { return text_.compare(at_, text.size(), text) == 0; }

  /// Moves past the next `end`, and returns what was before it.
  std::string take_until(std::string_view end) {
    const size_t start = at_;
    const size_t found = std::min(text_.find(end, at_), text_.size());
    at_ = std::min(found + end.size(), text_.size());
    return text_.substr(start, found - start);
  }

  void end_line() {
    if (in_directive_) tokens_.push_back({CToken::Kind::directive_end, "", tokens_.back().line});
    in_directive_ = false;
    at_line_start_ = true;
  }

  bool skip_space() {
    if (sees("//") || peek() == '\n') {
      take_until("\n");
      end_line();
    } else if (sees("/*")) {
      at_ += 2;
      take_until("*/");
    } else if (std::isspace(static_cast<unsigned char>(peek())) != 0) {
      ++at_;
    } else {
      return false;
    }
    after_space_ = true;
    return true;
  }

  /// One that is not closed ends with its line.
  std::string quoted() {
    const char quote = text_[at_++];
    std::string content;
    while (at_ < text_.size() && peek() != quote && peek() != '\n') {
      const bool is_escape = peek() == '\\' && at_ + 1 < text_.size();
      if (is_escape && std::isalnum(static_cast<unsigned char>(peek(1))) == 0) ++at_;
      content += text_[at_++];
    }
    if (peek() == quote) ++at_;
    return content;
  }

  void read_word(CToken& token) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(peek())) != 0;
    while (is_word_character(peek()) ||
           (is_number && (peek() == '.' || peek() == '\'') && is_word_character(peek(1)))) {
      token.text += text_[at_++];
    }
    token.kind = is_number ? CToken::Kind::number : CToken::Kind::identifier;
    if (peek() != '"') return;
    const std::string& prefix = token.text;
    if (prefix == "R" || prefix == "u8R" || prefix == "LR" || prefix == "uR" || prefix == "UR") {
      ++at_;
      token.text = take_until(")" + take_until("(") + "\"");
      token.kind = CToken::Kind::string;
    } else if (prefix == "u8") {
      token.text = quoted();
      token.kind = CToken::Kind::string;
    }
  }

  void read_token() {
    CToken token{.line = lines_[at_], .follows_space = after_space_};
    if (is_word_character(peek())) {
      read_word(token);
    } else if (peek() == '"' || peek() == '\'') {
      token.kind = peek() == '"' ? CToken::Kind::string : CToken::Kind::character;
      token.text = quoted();
    } else {
      token.text = peek();
      for (const std::string_view pair : {"::", "->", "##", "&&", "||", "==", "!=", "<=", ">=", "<<"}) {
        if (sees(pair)) token.text = pair;
      }
      at_ += token.text.size();
      if (token.text == "#" && at_line_start_) {
        token.kind = CToken::Kind::directive;
        in_directive_ = true;
      }
    }
    at_line_start_ = after_space_ = false;
    tokens_.push_back(std::move(token));
  }

  std::string text_;        // with continued lines joined
  std::vector<int> lines_;  // of each character
  size_t at_ = 0;
  bool at_line_start_ = true;
  bool after_space_ = false;
  bool in_directive_ = false;
  CTokens tokens_;
};

}  // namespace

CTokens tokenize_c(std::string_view source) { return CLexer(source).run(); }

}  // namespace firn
