#include "custom/size_expression.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "support/c_tokens.h"
#include "support/diagnostics.h"

namespace firn::custom {
namespace {

/// Recursive descent. Without `attributes` it only checks the text, and every value is 1.
class SizeParser {
 public:
  SizeParser(std::string_view text, const Definition& definition, Types inputs,
             const std::vector<AttributeValue>* attributes)
      : text_(text), tokens_(tokenize_c(text)), definition_(definition), inputs_(inputs), attributes_(attributes) {}

  int64_t run() {
    constexpr size_t kMostTokens = 200;  // bounds the recursion
    if (tokens_.size() > kMostTokens) throw bad("it is too long");
    if (text_.find("//") != std::string_view::npos) throw bad("the division that rounds down is /");
    const int64_t value = sum();
    if (at_ < tokens_.size()) throw bad(fmt::format("unexpected \"{}\"", tokens_[at_].text));
    return value;
  }

 private:
  [[nodiscard]] Diagnostic bad(const std::string& why) const {
    return error("bad-definition", "the shape rule \"{}\" fails: {}", text_, why);
  }

  bool accept(std::string_view spelling) {
    const bool found = at_ < tokens_.size() && tokens_[at_].is(spelling);
    if (found) ++at_;
    return found;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) throw bad(fmt::format("expected \"{}\"", spelling));
  }

  [[nodiscard]] int64_t bounded(int64_t value) const {
    if (attributes_ == nullptr) return 1;
    if (std::abs(value) > INT32_MAX) throw bad("a value is beyond 32 bits");
    return value;
  }

  [[nodiscard]] int64_t floor_quotient(int64_t a, int64_t b) const {
    if (b == 0) throw bad("it divides by zero");
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }

  int64_t sum() {
    int64_t value = product();
    while (true) {
      const int64_t sign = accept("+") ? 1 : accept("-") ? -1 : 0;
      if (sign == 0) return value;
      value = bounded(value + sign * product());
    }
  }

  int64_t product() {
    int64_t value = factor();
    while (true) {
      if (accept("*")) {
        value = bounded(value * factor());
      } else if (accept("/")) {
        value = bounded(floor_quotient(value, factor()));
      } else if (accept("%")) {
        const int64_t divisor = factor();
        value = bounded(value - divisor * floor_quotient(value, divisor));
      } else {
        return value;
      }
    }
  }

  int64_t factor() {
    if (accept("-")) return bounded(-factor());
    if (accept("(")) {
      const int64_t value = sum();
      expect(")");
      return value;
    }
    if (at_ == tokens_.size()) throw bad("it ends too early");
    const CToken& token = tokens_[at_++];
    if (token.is_identifier()) return bounded(accept("(") ? function(token.text) : variable(token.text));
    int32_t value = 0;
    const char* end = token.text.data() + token.text.size();
    const auto [stop, failure] = std::from_chars(token.text.data(), end, value);
    if (token.kind != CToken::Kind::number || stop != end || failure != std::errc()) {
      throw bad(fmt::format("unexpected \"{}\"", token.text));
    }
    return bounded(value);
  }

  int64_t function(const std::string& name) {
    const int64_t a = sum();
    expect(",");
    const int64_t b = sum();
    expect(")");
    if (name == "ceil_div") return -floor_quotient(-a, b);
    if (name == "min") return std::min(a, b);
    if (name == "max") return std::max(a, b);
    throw bad(fmt::format("\"{}\" is not one of ceil_div, min and max", name));
  }

  /// values[index], counted from the end if negative.
  int64_t element(const std::string& name, const Shape& values) {
    expect("[");
    const int64_t index = sum();
    expect("]");
    if (attributes_ == nullptr) return 1;
    const int64_t count = std::ssize(values);
    if (index < -count || index >= count) throw bad(fmt::format("\"{}\" has no entry {}", name, index));
    return values[index < 0 ? index + count : index];
  }

  int64_t variable(const std::string& name) {
    for (size_t i = 0; i < definition_.inputs.size(); ++i) {
      if (definition_.inputs[i].name == name) return element(name, attributes_ != nullptr ? inputs_[i].shape : Shape{});
    }
    for (size_t i = 0; i < definition_.attributes.size(); ++i) {
      const AttributeSpec& spec = definition_.attributes[i];
      if (spec.name != name || spec.type == AttributeType::text || AttributeValue{spec.type}.is_real()) continue;
      const std::vector<double> numbers = attributes_ != nullptr ? (*attributes_)[i].numbers : std::vector{1.0};
      const Shape values(numbers.begin(), numbers.end());
      return spec.type == AttributeType::integers ? element(name, values) : values.front();
    }
    throw bad(fmt::format("\"{}\" is neither an input defined above nor an integer attribute", name));
  }

  std::string_view text_;
  CTokens tokens_;
  size_t at_ = 0;
  const Definition& definition_;
  Types inputs_;
  const std::vector<AttributeValue>* attributes_;
};

}  // namespace

void check_size_expression(std::string_view expression, const Definition& definition) {
  SizeParser(expression, definition, {}, nullptr).run();
}

int64_t evaluate_size(std::string_view expression, const Definition& definition, Types inputs,
                      const std::vector<AttributeValue>& attributes) {
  return SizeParser(expression, definition, inputs, &attributes).run();
}

}  // namespace firn::custom
