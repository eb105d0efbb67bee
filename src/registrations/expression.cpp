#include "registrations/expression.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace firn::registrations {
namespace {

struct InfixOperator {
  int precedence;
  int64_t (*apply)(int64_t, int64_t);
};

const InfixOperator* find_infix(const Token& token) {
  using N = int64_t;
  static const std::map<std::string, InfixOperator> operators = {
      {"||", {1, [](N a, N b) -> N { return a != 0 || b != 0; }}},
      {"&&", {2, [](N a, N b) -> N { return a != 0 && b != 0; }}},
      {"|", {3, [](N a, N b) { return a | b; }}},
      {"&", {4, [](N a, N b) { return a & b; }}},
      {"==", {5, [](N a, N b) -> N { return a == b; }}},
      {"!=", {5, [](N a, N b) -> N { return a != b; }}},
      {"<", {6, [](N a, N b) -> N { return a < b; }}},
      {">", {6, [](N a, N b) -> N { return a > b; }}},
      {"<=", {6, [](N a, N b) -> N { return a <= b; }}},
      {">=", {6, [](N a, N b) -> N { return a >= b; }}},
      {"<<", {7, [](N a, N b) { return a << std::clamp<N>(b, 0, 31); }}},
      {"+", {8, [](N a, N b) { return a + b; }}},
      {"-", {8, [](N a, N b) { return a - b; }}},
      {"*", {9, [](N a, N b) { return a * b; }}},
      {"/", {9, [](N a, N b) { return b != 0 ? a / b : INT64_MAX; }}},
      {"%", {9, [](N a, N b) { return b != 0 ? a % b : INT64_MAX; }}},
  };
  const auto found = token.kind == CToken::Kind::punctuation ? operators.find(token.text) : operators.end();
  return found != operators.end() ? &found->second : nullptr;
}

bool is_integer_type(std::string_view name) {
  return name == "int" || name == "unsigned" || name == "long" || name.ends_with("_t");
}

class IntegerParser {
 public:
  IntegerParser(TokenSpan tokens, const IntegerLookup& lookup) : rest_(tokens), lookup_(lookup) {}

  std::optional<int64_t> run() {
    const int64_t value = conditional();
    return failed_ || !rest_.empty() ? std::nullopt : std::optional(value);
  }

 private:
  bool accept(std::string_view spelling) {
    const bool found = !rest_.empty() && rest_.front().is(spelling);
    if (found) rest_ = rest_.subspan(1);
    return found;
  }

  /// Values stay within 31 bits, so that no operator overflows.
  int64_t checked(std::optional<int64_t> value) {
    failed_ |= !value || *value > INT32_MAX || *value < -INT32_MAX;
    return failed_ ? 0 : *value;
  }

  int64_t conditional() {
    const int64_t condition = infix(1);
    if (!accept("?")) return condition;
    const int64_t first = conditional();
    failed_ |= !accept(":");
    const int64_t second = conditional();
    return condition != 0 ? first : second;
  }

  int64_t infix(int least_precedence) {
    int64_t value = operand();
    while (!failed_ && !rest_.empty()) {
      const InfixOperator* op = find_infix(rest_.front());
      if (op == nullptr || op->precedence < least_precedence) break;
      rest_ = rest_.subspan(1);
      value = checked(op->apply(value, infix(op->precedence + 1)));
    }
    return value;
  }

  int64_t operand() {
    if (accept("!")) return operand() == 0 ? 1 : 0;
    if (accept("-")) return -operand();
    if (accept("+")) return operand();
    if (rest_.size() > 3 && rest_[0].is("(") && is_integer_type(rest_[1].text) && rest_[2].is(")"))
      rest_ = rest_.subspan(3);
    if (accept("static_cast")) {
      while (!rest_.empty() && !rest_.front().is("(")) rest_ = rest_.subspan(1);
    }
    if (accept("(")) {
      const int64_t value = conditional();
      failed_ |= !accept(")");
      return value;
    }
    if (!rest_.empty() && rest_.front().kind == CToken::Kind::number) return literal();
    const std::string name = take_name(rest_);
    if (name == "true" || name == "false") return name == "true" ? 1 : 0;
    return checked(name.empty() ? std::nullopt : lookup_(name));
  }

  int64_t literal() {
    std::string digits = rest_.front().text;
    rest_ = rest_.subspan(1);
    std::erase(digits, '\'');
    char* suffix = nullptr;
    const int64_t value = std::strtoll(digits.c_str(), &suffix, 0);
    failed_ |= std::string_view(suffix).find_first_not_of("uUlL") != std::string_view::npos;
    return checked(value);
  }

  TokenSpan rest_;
  const IntegerLookup& lookup_;
  bool failed_ = false;
};

}  // namespace

std::string take_name(TokenSpan& tokens) {
  if (tokens.size() > 1 && tokens[0].is("::")) tokens = tokens.subspan(1);
  std::string name;
  while (!tokens.empty() && tokens[0].is_identifier()) {
    name += tokens[0].text;
    tokens = tokens.subspan(1);
    if (tokens.size() < 2 || !tokens[0].is("::") || !tokens[1].is_identifier()) break;
    name += "::";
    tokens = tokens.subspan(1);
  }
  return name;
}

std::optional<int64_t> evaluate_integer(TokenSpan tokens, const IntegerLookup& lookup) {
  constexpr size_t kLongestExpression = 256;  // bounds the recursion
  return tokens.size() > kLongestExpression ? std::nullopt : IntegerParser(tokens, lookup).run();
}

}  // namespace firn::registrations
