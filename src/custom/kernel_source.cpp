#include "custom/kernel_source.h"

#include <algorithm>

#include "support/c_tokens.h"
#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::custom {
namespace {

class KernelScanner {
 public:
  explicit KernelScanner(const Path& path) : source_{.path = path} {}

  KernelSource run() {
    const std::string text = read_file(source_.path);
    lines_ = split(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text, '\n');
    CTokens directive;
    for (const CToken& token : tokenize_c(text)) {
      if (token.kind == CToken::Kind::directive_end) {
        read_directive(directive);
        directive.clear();
      } else if (token.kind == CToken::Kind::directive || !directive.empty()) {
        directive.push_back(token);
      } else {
        read_code(token);
      }
    }
    source_.text = join(lines_, "\n") + "\n";
    for (const std::string& macro : macros_) source_.text += fmt::format("#undef {}\n", macro);
    return std::move(source_);
  }

 private:
  [[nodiscard]] Diagnostic bad(const CToken& token, const std::string& message) const {
    return error("bad-kernel", "{}", message).in(fmt::format("{}:{}", source_.path.string(), token.line));
  }

  void read_directive(const CTokens& words) {
    if (words.size() < 3) return;
    if (words[1].is("define")) macros_.insert(words[2].text);
    if (!words[1].is("include") || words[2].kind != CToken::Kind::string) return;
    if (words[2].text != "firn_op.h") {
      throw bad(words[2], fmt::format("a kernel's file cannot include \"{}\"", words[2].text))
          .help("it is copied into the generated C, so put all the code in it; <system> headers are allowed");
    }
    // The line stays, so that the compiler's messages have the right numbers.
    std::string& line = lines_.at(words[2].line - 1);
    line.erase(0, line.find("firn_op.h\"") + words[2].text.size() + 1);
  }

  /// Collects the tokens of a declaration that stand outside all brackets, and the opening brackets.
  void read_code(const CToken& token) {
    if (token.is(")") || token.is("]") || token.is("}")) {
      depth_ = std::max(depth_ - 1, 0);
      return;
    }
    if (depth_ == 0) {
      const bool starts_body = token.is("{") && !declaration_.empty() && declaration_.back().is("(") && !has("=");
      declaration_.push_back(token);
      if (starts_body || token.is(";")) end_declaration(starts_body);
    }
    if (token.is("(") || token.is("[") || token.is("{")) ++depth_;
  }

  [[nodiscard]] bool has(std::string_view word) const {
    return std::ranges::any_of(declaration_, [&](const CToken& token) { return token.is(word); });
  }

  void end_declaration(bool is_function) {
    bool in_initializer = false;
    for (size_t i = 1; i + 1 < declaration_.size() && !has("extern"); ++i) {
      const CToken& name = declaration_[i];
      const CToken& next = declaration_[i + 1];
      if (name.is("=") || name.is(",")) in_initializer = name.is("=");
      const bool is_tag = declaration_[i - 1].is("struct") || declaration_[i - 1].is("union");
      if (in_initializer || is_tag || !name.is_identifier() || name.text.starts_with("__")) continue;
      if (is_function ? next.is("(") : next.is("[") || next.is("=") || next.is(",") || next.is(";")) {
        define(name, is_function);
      }
    }
    declaration_.clear();
  }

  void define(const CToken& name, bool is_function) {
    if (!has("static") && !has("typedef")) {
      throw bad(name, fmt::format("\"{}\" is not static", name.text))
          .help("make it static: otherwise two models with this operator could not link into one firmware");
    }
    if (!is_function && !has("const") && !has("typedef")) {
      throw bad(name, fmt::format("\"{}\" is a mutable global", name.text))
          .help("make it const or local: generated code keeps all its state in the arena");
    }
    if (name.text.starts_with("firn_")) throw bad(name, "names that start with firn_ are those of the generated code");
    source_.names.insert(name.text);
  }

  KernelSource source_;
  std::vector<std::string> lines_;
  std::set<std::string> macros_;
  CTokens declaration_;
  int depth_ = 0;
};

}  // namespace

KernelSource read_kernel_source(const Path& path) { return KernelScanner(path).run(); }

}  // namespace firn::custom
