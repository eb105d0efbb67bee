#include "registrations/preprocess.h"

#include <algorithm>
#include <set>
#include <utility>

#include "registrations/macros.h"
#include "support/diagnostics.h"

namespace firn::registrations {
namespace {

/// What the units of one firmware share.
struct SourceTree {
  std::multimap<std::string, const SourceFile*> by_name;
  std::set<std::string> defined_somewhere;
  std::set<const SourceFile*> included;
  UnknownMacros unknown;

  SourceTree(const std::vector<SourceFile>& files, UnknownMacros unknown) : unknown(unknown) {
    for (const SourceFile& file : files) {
      by_name.emplace(file.path.filename().string(), &file);
      const CTokens& tokens = file.tokens;
      for (size_t i = 2; i < tokens.size(); ++i) {
        if (tokens[i - 2].kind == CToken::Kind::directive && tokens[i - 1].is("define"))
          defined_somewhere.insert(tokens[i].text);
      }
    }
  }

  /// The include paths are unknown, so after the includer's own folder any will do.
  [[nodiscard]] const SourceFile* find(const SourceFile& from, const Path& name) const {
    const SourceFile* found = nullptr;
    for (auto [entry, end] = by_name.equal_range(name.filename().string()); entry != end; ++entry) {
      const Path& path = entry->second->path;
      if (path == (from.path.parent_path() / name).lexically_normal()) return entry->second;
      if (found == nullptr && ("/" + path.generic_string()).ends_with("/" + name.generic_string()))
        found = entry->second;
    }
    return found;
  }
};

class Preprocessor {
 public:
  /// With `reads_files_once`, a header counts only for the first unit that includes it, and its macros stay.
  explicit Preprocessor(SourceTree& tree, bool reads_files_once = false)
      : tree_(tree), reads_files_once_(reads_files_once) {}

  Tokens unit_of(const std::vector<const SourceFile*>& parts) {
    read_ = 0;
    macros_.renew_allowance();
    for (const SourceFile* part : parts) read(*part);
    return std::exchange(output_, {});
  }

 private:
  enum class Branch { taken, waiting, done };

  void read(const SourceFile& file) {
    constexpr size_t kIncludeDepth = 100;
    constexpr size_t kUnitTokens = 8'000'000;
    if (once_.contains(&file) || open_.size() > kIncludeDepth || !open_.insert(&file).second) return;
    if (reads_files_once_) once_.insert(&file);
    read_ += file.tokens.size();
    if (read_ > kUnitTokens) throw error("limit", "the includes here expand without bounds").in(file.path.string());

    std::vector<Branch> branches;
    Tokens pending;
    for (const CToken& token : file.tokens) {
      const bool is_active = branches.empty() || branches.back() == Branch::taken;
      if (token.kind == CToken::Kind::directive) {
        if (is_active) macros_.expand(pending, output_);
        pending.clear();
      } else if (token.kind == CToken::Kind::directive_end) {
        if (!pending.empty() && !conditional(pending, branches) && is_active) directive(pending, file);
        pending.clear();
      } else {
        pending.push_back({token, &file});
      }
    }
    macros_.expand(pending, output_);
    open_.erase(&file);
  }

  [[nodiscard]] bool is_assumed(const std::string& name) const {
    return name == "__cplusplus" ||
           (tree_.unknown == UnknownMacros::defined && !tree_.defined_somewhere.contains(name));
  }

  [[nodiscard]] bool is_defined(const std::string& name) const { return macros_.has(name) || is_assumed(name); }

  bool holds(const Tokens& words) {
    const std::string& kind = words[0].text;
    if (kind == "else") return true;
    if (kind.ends_with("def")) return words.size() > 1 && is_defined(words[1].text) != kind.ends_with("ndef");
    Tokens plain;
    for (size_t at = 1; at < words.size(); ++at) {
      plain.push_back(words[at]);
      if (!words[at].is("defined") || at + 1 == words.size()) continue;
      const bool has_brackets = words[at + 1].is("(") && at + 2 < words.size();
      plain.back().text = is_defined(words[at + (has_brackets ? 2 : 1)].text) ? "true" : "false";
      at += has_brackets ? 3 : 1;
    }
    Tokens expanded;
    macros_.expand(plain, expanded);
    const auto value = evaluate_integer(expanded, [&](const std::string& name) { return is_assumed(name) ? 1 : 0; });
    return value ? *value != 0 : tree_.unknown == UnknownMacros::defined;
  }

  /// False if the directive is of another kind.
  bool conditional(const Tokens& words, std::vector<Branch>& branches) {
    const std::string& kind = words[0].text;
    if (kind.starts_with("if")) {
      const bool is_active = branches.empty() || branches.back() == Branch::taken;
      branches.push_back(!is_active ? Branch::done : holds(words) ? Branch::taken : Branch::waiting);
    } else if (kind.starts_with("el") && !branches.empty()) {
      branches.back() = branches.back() != Branch::waiting ? Branch::done
                        : holds(words)                     ? Branch::taken
                                                           : Branch::waiting;
    } else if (kind == "endif" && !branches.empty()) {
      branches.pop_back();
    } else {
      return false;
    }
    return true;
  }

  void directive(const Tokens& words, const SourceFile& file) {
    if (words.size() < 2) return;
    if (words[0].is("define")) macros_.define(TokenSpan(words).subspan(1));
    if (words[0].is("undef")) macros_.undefine(words[1].text);
    if (words[0].is("pragma") && words[1].is("once")) once_.insert(&file);
    if (!words[0].is("include")) return;
    std::string name;
    for (const Token& part : TokenSpan(words).subspan(1)) name += part.is("<") || part.is(">") ? "" : part.text;
    if (const SourceFile* header = tree_.find(file, name)) {
      tree_.included.insert(header);
      read(*header);
    }
  }

  SourceTree& tree_;
  bool reads_files_once_;
  Macros macros_;
  std::set<const SourceFile*> open_;
  std::set<const SourceFile*> once_;
  size_t read_ = 0;
  Tokens output_;
};

}  // namespace

void for_each_unit(const std::vector<SourceFile>& files, UnknownMacros unknown,
                   const std::function<void(const Tokens&)>& visit) {
  SourceTree tree(files, unknown);
  const auto visit_files = [&](const std::vector<const SourceFile*>& parts) {
    visit(Preprocessor(tree).unit_of(parts));
  };
  // C has no resolvers, only constants for them. A vendor's drivers are hundreds of files with the same huge headers.
  Preprocessor plain_c(tree, /*reads_files_once=*/true);
  // Arduino joins a folder's tabs, starting with the one that is named after the folder.
  std::map<Path, std::vector<const SourceFile*>> sketches;
  for (const SourceFile& file : files) {
    if (file.is_sketch()) {
      std::vector<const SourceFile*>& tabs = sketches[file.path.parent_path()];
      tabs.insert(file.path.stem() == file.path.parent_path().filename() ? tabs.begin() : tabs.end(), &file);
    } else if (file.path.extension() == ".c") {
      visit(plain_c.unit_of({&file}));
    } else if (!file.is_header()) {
      visit_files({&file});
    }
  }
  for (const auto& [folder, tabs] : sketches) visit_files(tabs);
  for (const SourceFile& file : files) {
    if (file.is_header() && !tree.included.contains(&file)) visit_files({&file});
  }
}

}  // namespace firn::registrations
