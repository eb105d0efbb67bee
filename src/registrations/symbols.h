// The names of one translation unit, by scope.
#pragma once

#include <map>
#include <variant>

#include "registrations/expression.h"

namespace firn::registrations {

using Constant = std::variant<std::monostate, int64_t, std::string>;

/// What a variable's type says.
struct ResolverType {
  std::optional<int64_t> capacity;
  bool has_all_builtins = false;  // the AllOpsResolver of old
};

struct Symbol {
  std::string key;  // the same in all units for one variable, parameter or function
  Constant value;
  std::optional<ResolverType> names_type;  // for an alias of a resolver's type
};

/// The constants outside functions, by qualified name: how `extern const char kName[];` gets its value.
using SharedConstants = std::map<std::string, Constant>;

/// "c" for "a::b::c".
std::string unqualified(const std::string& name);

class Symbols {
 public:
  enum class Kind { space, type, block };

  explicit Symbols(SharedConstants& shared) : shared_(shared) {}

  /// An empty name is an anonymous namespace or, for a block, stands for a fresh one.
  void open(Kind kind, const std::string& name);
  void close();
  [[nodiscard]] Kind kind() const { return scopes_.back().kind; }
  /// Whether only this unit sees what is declared here.
  [[nodiscard]] bool is_private() const { return scopes_.back().is_private; }
  [[nodiscard]] std::string qualified(const std::string& name) const { return scopes_.back().prefix + name; }

  Symbol& declare(const std::string& name);
  void define_constant(const std::string& name, const Constant& value);
  /// Looks outwards, and then for the only name that ends so, which stands in for `using` and for inheritance.
  [[nodiscard]] const Symbol* find(const std::string& name) const;

  /// An integer expression, or strings and names of strings side by side.
  [[nodiscard]] Constant evaluate(TokenSpan tokens) const;

 private:
  struct Scope {
    Kind kind = Kind::space;
    std::string prefix;
    bool is_private = false;
  };

  [[nodiscard]] Constant value_of(const std::string& name) const;

  SharedConstants& shared_;
  std::vector<Scope> scopes_ = {{}};
  std::map<std::string, Symbol> symbols_;
  std::multimap<std::string, std::string> by_last_part_;  // of those outside functions
  int blocks_ = 0;
};

}  // namespace firn::registrations
