#include "registrations/scan.h"

#include <algorithm>
#include <cctype>

#include "formats/tflite/tflm_kernels.h"
#include "registrations/unit.h"

namespace firn::registrations {
namespace {

bool is_one_of(const Token& token, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](std::string_view spelling) { return token.is(spelling); });
}

bool is_statement_word(const Token& token) {
  return is_one_of(token, {"if", "else", "for", "while", "switch", "return", "do", "catch", "new", "constexpr"});
}

bool is_resolver_method(const std::string& name) {
  return name == "AddCustom" || name == "AddBuiltin" ||
         std::ranges::count(tflite::builtin_kernels(), name, &tflite::BuiltinKernel::method) > 0 ||
         std::ranges::count(tflite::custom_kernels(), name, &tflite::CustomKernel::method) > 0;
}

class Scanner {
 public:
  Scanner(const Tokens& tokens, Findings& findings)
      : unit_(tokens), findings_(findings), symbols_(findings.constants) {}

  void run() {
    for (size_t at = 0; at < unit_.size(); ++at) {
      const Token& token = unit_[at];
      while (!branches_.empty() && at >= branches_.back().end) branches_.pop_back();
      try {
        if (token.is("{")) open_scope(at);
        if (token.is("}")) close_scope();
        if (token.is_identifier()) read_word(at);
      } catch (Diagnostic& problem) {
        throw problem.in(token.location().text());
      }
      if (is_one_of(token, {";", "{", "}"})) start_statement(at + 1);
    }
  }

 private:
  struct Branch {
    Location place;
    size_t first, middle, end;
  };

  void start_statement(size_t at) {
    statement_ = at;
    words_.clear();
  }

  /// Whether the word has appeared in this statement.
  [[nodiscard]] bool says(std::string_view word) const { return words_.contains(word); }

  // Scopes.

  void open_scope(size_t brace) {
    const size_t open = unit_.find(statement_, "({=");
    const bool in_function = symbols_.kind() == Symbols::Kind::block;
    functions_.push_back(functions_.back());
    if (says("namespace")) return symbols_.open(Symbols::Kind::space, unit_.name_ending_at(brace - 1));
    if (unit_[brace - 1].kind == CToken::Kind::string) return symbols_.open(Symbols::Kind::space, "extern_c");
    if (open == brace && (says("class") || says("struct") || says("enum") || says("union"))) return open_type(brace);
    if (unit_[open].is("(") && !in_function) return open_function(open, unit_.name_ending_at(open - 1));
    // auto name = [](parameters) {
    if (const size_t list = unit_.partner(open + 1) + 1;
        unit_[open + 1].is("[") && unit_[list].is("(") && list < brace) {
      return open_function(list, unit_.name_ending_at(open - 1));
    }
    symbols_.open(Symbols::Kind::block, "");
  }

  void close_scope() {
    symbols_.close();
    if (functions_.size() > 1) functions_.pop_back();
  }

  void open_type(size_t brace) {
    size_t last = brace - 1;
    for (size_t at = brace; at-- > statement_;) {
      if (is_one_of(unit_[at], {"class", "struct", "enum"})) break;
      if (unit_[at].is(":") || unit_[at].is("final")) last = at - 1;
    }
    const std::string name = unit_.name_ending_at(last);
    if (says("enum")) read_enumerators(brace, says("class") || says("struct") ? name + "::" : "");
    symbols_.open(Symbols::Kind::type, name);
    for (size_t at = last + 1; at < brace; ++at) {
      if (const auto base = resolver_type(at)) {
        symbols_.declare("this").key = symbols_.qualified("this");
        describe(symbols_.qualified("this"), last, base->first, Handle::Kind::object);
      }
    }
  }

  void read_enumerators(size_t brace, const std::string& prefix) {
    Constant next = int64_t{0};
    for (const TokenSpan item : unit_.arguments(brace)) {
      if (item.empty()) continue;
      if (item.size() > 2) next = symbols_.evaluate(item.subspan(2));
      symbols_.define_constant(prefix + item[0].text, next);
      if (auto* number = std::get_if<int64_t>(&next)) ++*number;
    }
  }

  void open_function(size_t open, const std::string& name) {
    const bool is_private = symbols_.is_private() || (says("static") && symbols_.kind() == Symbols::Kind::space);
    const std::string key = unqualified(name) + "()" + (is_private ? unit_[open].location().text() : "");
    if (!name.empty()) symbols_.declare(name).key = key;
    functions_.back() = key;
    symbols_.open(Symbols::Kind::block, name.substr(0, name.rfind("::") == std::string::npos ? 0 : name.rfind("::")));
    int index = 0;
    for (size_t at = open + 1; at < unit_.partner(open); at = unit_.find(at, ",") + 1, ++index) {
      const size_t last = unit_.find(at, ",=[") - 1;
      const std::string parameter = fmt::format("{}#{}", key, index);
      if (!unit_[last].is_identifier()) continue;
      symbols_.declare(unit_[last].text).key = parameter;
      for (size_t word = at; word < last; ++word) {
        if (const auto type = resolver_type(word)) describe(parameter, last, type->first, Handle::Kind::reference);
      }
    }
  }

  // Declarations.

  /// The resolver's type that starts at `at`, and the token after it.
  [[nodiscard]] std::optional<std::pair<ResolverType, size_t>> resolver_type(size_t at) const {
    const Token& token = unit_[at];
    if (!token.is_identifier() || unit_[at + 1].is("::")) return std::nullopt;
    const bool is_tflm = is_one_of(token, {"MicroMutableOpResolver", "MicroOpResolver", "AllOpsResolver"});
    const Symbol* alias = is_tflm ? nullptr : symbols_.find(unit_.name_ending_at(at));
    if (!is_tflm && (alias == nullptr || !alias->names_type)) return std::nullopt;
    ResolverType type = is_tflm ? ResolverType{.has_all_builtins = token.is("AllOpsResolver")} : *alias->names_type;
    if (!unit_[at + 1].is("<")) return std::pair(type, at + 1);
    const size_t close = unit_.find(at + 2, ">;");
    const Constant capacity = symbols_.evaluate(unit_.span(at + 2, close));
    if (const auto* count = std::get_if<int64_t>(&capacity); count != nullptr && is_tflm) type.capacity = *count;
    return std::pair(type, close + 1);
  }

  /// Declares the variable whose name is at `at`, and returns its key.
  std::string declare_variable(size_t at) {
    const std::string name = unit_.name_ending_at(at);
    const bool is_private = symbols_.is_private() || (says("static") && symbols_.kind() == Symbols::Kind::space);
    std::string key = symbols_.qualified(name);
    if (says("extern") && is_private) key = name;
    if (!says("extern") && is_private) key = name + " " + unit_[at].location().text();
    return symbols_.declare(name).key = key;
  }

  void describe(const std::string& key, size_t name, const ResolverType& type, Handle::Kind kind) {
    Handle& handle = findings_.handles[key];
    if (kind <= handle.kind || !unit_[name].is_identifier()) return;
    handle.kind = kind;
    handle.resolver.name = unit_[name].text;
    handle.resolver.location = unit_[name].location();
    handle.resolver.type = type;
  }

  void read_resolver_declaration(size_t at, const ResolverType& type, size_t after) {
    const size_t equals = unit_.find(statement_, "=;{");
    const bool is_assigned = unit_[equals].is("=") && equals < at;
    if (says("using") || says("typedef")) {
      if (is_assigned || says("typedef"))
        symbols_.declare(unit_[is_assigned ? equals - 1 : after].text).names_type = type;
      return;
    }
    // name = new Resolver, name = make_unique<Resolver>(), name = Resolver()
    if (is_assigned && !says("static_cast") && !says("reinterpret_cast") && !unit_[after].is("*")) {
      return describe(key_of(unit_.name_ending_at(equals - 1)), equals - 1, type, Handle::Kind::object);
    }
    if (is_assigned || unit_.find(statement_, "(;{") < at) return;  // a cast or a parameter
    for (size_t name = after; name < unit_.size(); name = unit_.find(name, ",;") + 1) {
      bool refers = says("extern");
      for (; is_one_of(unit_[name], {"*", "&", ">", "const"}); ++name) refers |= !unit_[name].is("const");
      while (unit_[name + 1].is("::")) name += 2;
      // Outside a function, brackets make this one, unless they hold the error reporter that old versions took.
      const bool has_argument =
          unit_[name + 1].is("(") && (symbols_.kind() == Symbols::Kind::block || unit_[name + 2].is("&"));
      if (!unit_[name].is_identifier() || !(has_argument || is_one_of(unit_[name + 1], {";", "=", "{", ","}))) return;
      // A copy of a function's result is the object that the function has filled.
      refers |= unit_[name + 1].is("=") && !unit_[name + 2].is("{");
      describe(declare_variable(name), name, type, refers ? Handle::Kind::reference : Handle::Kind::object);
      declared_ = name;
      if (!unit_[unit_.find(name, ",;")].is(",")) return;
    }
  }

  void read_registration_declaration(size_t at) {
    if (!unit_[at].file->is_header() || symbols_.kind() != Symbols::Kind::space) return;
    if (says("inline") || says("using") || says("typedef") || unit_.find(statement_, "(;") < at) return;
    size_t name = at + 1;
    while (is_one_of(unit_[name], {"*", "&", "const"})) ++name;
    const bool is_variable = is_one_of(unit_[name + 1], {"=", "{"}) || (unit_[name + 1].is(";") && !says("extern"));
    const bool is_function = unit_[name + 1].is("(") && unit_[unit_.partner(name + 1) + 1].is("{") && !says("static");
    if (unit_[name].is_identifier() && (is_variable || is_function)) {
      findings_.defined_in_headers[unit_[name].location()] = unit_[name].text;
    }
  }

  /// `name = value`, `name[] = value` and `name{value}`, declared here or before.
  void read_initializer(size_t at) {
    const size_t sign = unit_[at + 1].is("[") ? unit_.partner(at + 1) + 1 : at + 1;
    const bool is_declaration = at > statement_ && !is_statement_word(unit_[at - 1]) &&
                                (unit_[at - 1].is_identifier() || is_one_of(unit_[at - 1], {"*", "&", ">", ","}));
    const bool is_constant = says("const") || says("constexpr") || says("char");
    if (!unit_[sign].is("=") && !(unit_[sign].is("{") && is_declaration && is_constant)) return;
    if (unit_.find(statement_, "(;") < at && symbols_.kind() != Symbols::Kind::block) return;  // a default argument
    const size_t first = unit_[sign].is("=") ? sign + 1 : sign;
    const TokenSpan value =
        unit_[first].is("{") ? unit_.span(first + 1, unit_.partner(first)) : unit_.span(first, unit_.find(first, ",;"));
    const std::string target = handle_in(value);
    const std::string name = unit_.name_ending_at(at);
    const Constant constant = is_constant ? symbols_.evaluate(value) : Constant{};
    if ((is_declaration && declared_ != at && !says("using")) || (is_constant && unit_[at - 1].is("::"))) {
      declare_variable(at);
      symbols_.define_constant(name, constant);
    }
    bind(key_of(name), target);
  }

  // Uses.

  [[nodiscard]] std::string key_of(const std::string& name) const {
    const Symbol* symbol = symbols_.find(name);
    return symbol != nullptr && !symbol->key.empty() ? symbol->key : name;
  }

  [[nodiscard]] std::string function_key(const std::string& name) const {
    const Symbol* symbol = symbols_.find(name);
    return symbol != nullptr && symbol->key.find("()") != std::string::npos ? symbol->key : unqualified(name) + "()";
  }

  /// The key for `x`, `&x`, `*x`, `a.x` or `f(...)`; else "".
  [[nodiscard]] std::string handle_in(TokenSpan tokens) const {
    std::string name;
    while (!tokens.empty()) {
      if (!name.empty() && tokens[0].is("(")) return name == "get" ? "" : function_key(name);
      if (is_one_of(tokens[0], {"&", "*", ".", "->"})) tokens = tokens.subspan(1);
      name = take_name(tokens);
      if (name.empty()) return "";
    }
    return name.empty() ? "" : key_of(name);
  }

  void bind(const std::string& key, const std::string& target) {
    if (!target.empty()) findings_.handles[key].targets.insert(target);
  }

  /// The key and the name of what stands before the `.` or `->` of the method at `at`.
  [[nodiscard]] std::pair<std::string, std::string> receiver(size_t at) const {
    if (!is_one_of(unit_[at - 1], {".", "->"})) return {symbols_.find("this") != nullptr ? key_of("this") : "", "this"};
    if (is_one_of(unit_[at - 3], {".", "->"}) && symbols_.find(unit_[at - 2].text) == nullptr) {
      // A member of one of several classes: its owner tells it from the others.
      const std::string path = unit_[at - 4].text + unit_[at - 3].text + unit_[at - 2].text;
      return {path, path};
    }
    if (!unit_[at - 2].is(")")) return {key_of(unit_.name_ending_at(at - 2)), unit_[at - 2].text};
    const size_t open = unit_.partner(at - 2);
    if (!unit_[open - 1].is_identifier() || is_statement_word(unit_[open - 1])) {
      return {handle_in(unit_.span(open + 1, at - 2)), unit_[at - 3].text};
    }
    return {function_key(unit_.name_ending_at(open - 1)), unit_[open - 1].text + "()"};
  }

  /// False if the call is of something else.
  bool read_registration(size_t at) {
    const Token& method = unit_[at];
    if (!method.text.starts_with("Add") || method.text.size() < 4 || std::isupper(method.text[3]) == 0) return false;
    const auto [key, name] = receiver(at);
    const auto known = findings_.handles.find(key);
    // A resolver of another version of TFLM has other methods.
    const bool is_declared = known != findings_.handles.end() && known->second.kind != Handle::Kind::unknown;
    if (key.empty() || !(is_resolver_method(method.text) || (is_declared && name != "this"))) return false;

    Registration registration{method.location(), ordinals_[method.location()]++, method.text};
    if (const std::vector<TokenSpan> arguments = unit_.arguments(at + 1); !arguments.empty() && !arguments[0].empty()) {
      constexpr std::string_view kEnumerator = "BuiltinOperator_";
      const std::string& last = arguments[0].back().text;
      const Constant text = symbols_.evaluate(arguments[0]);
      if (method.is("AddBuiltin") && last.starts_with(kEnumerator)) registration.name = last.substr(kEnumerator.size());
      if (method.is("AddCustom") && std::holds_alternative<std::string>(text))
        registration.name = std::get<std::string>(text);
    }
    for (const Branch& branch : branches_) {
      if (at >= branch.first) registration.branches[{branch.place, branch.first}] = at < branch.middle;
    }
    Resolver& resolver = findings_.handles[key].resolver;
    if (resolver.name.empty()) std::tie(resolver.name, resolver.location) = std::pair(name, method.location());
    resolver.registrations.insert(std::move(registration));
    return true;
  }

  void read_call(size_t at) {
    size_t open = at + 1;
    if (unit_[open].is("<") && unit_[open + 2].is(">")) open += 3;
    if (!unit_[open].is("(") || is_statement_word(unit_[at]) || read_registration(at)) return;
    const std::string function = function_key(unit_.name_ending_at(at));
    int index = 0;
    for (const TokenSpan argument : unit_.arguments(open))
      bind(fmt::format("{}#{}", function, index++), handle_in(argument));
  }

  void read_if(size_t at) {
    constexpr size_t kDeepestIf = 256;
    const size_t first = unit_.partner(unit_.find(at, "(")) + 1;
    const size_t middle = unit_.statement_end(first);
    if (unit_[middle].is("else") && branches_.size() < kDeepestIf) {
      branches_.push_back({unit_[at].location(), first, middle, unit_.statement_end(middle + 1)});
    }
  }

  void read_word(size_t at) {
    const Token& word = unit_[at];
    words_.insert(word.text);
    if (word.is("if")) return read_if(at);
    if (word.is("return")) return bind(functions_.back(), handle_in(unit_.span(at + 1, unit_.find(at, ";"))));
    if (is_one_of(word, {"TFLMRegistration", "TfLiteRegistration", "TfLiteRegistration_V1"})) {
      return read_registration_declaration(at);
    }
    if (const auto type = resolver_type(at)) return read_resolver_declaration(at, type->first, type->second);
    read_initializer(at);
    read_call(at);
  }

  Unit unit_;
  Findings& findings_;
  Symbols symbols_;
  size_t statement_ = 0;                       // where the current one starts
  std::set<std::string_view> words_;           // of it, so far
  size_t declared_ = 0;                        // the name of the last resolver that was declared
  std::vector<std::string> functions_ = {""};  // for each open scope, the key of its function
  std::vector<Branch> branches_;
  std::map<Location, int> ordinals_;
};

}  // namespace

void scan_unit(const Tokens& tokens, Findings& findings) { Scanner(tokens, findings).run(); }

}  // namespace firn::registrations
