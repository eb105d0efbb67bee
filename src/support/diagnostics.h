// Messages for the user: what is wrong, where, and what to do about it.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace firn {

/// Where something stands in the user's model.
struct Origin {
  std::vector<std::string> names;  // of the source nodes; several after fusion
  std::string kind;                // the source's word for the first: "Conv", "FULLY_CONNECTED"

  /// Adds the names of a node that was fused into this one.
  void merge(const Origin& other);
  /// The first name, or "".
  [[nodiscard]] std::string name() const { return names.empty() ? "" : names.front(); }
  /// As in `node "dense_1" (Gemm)`; empty if nothing is known.
  [[nodiscard]] std::string describe() const;
};

enum class Severity { remark, warning, error };

/// One message. Throw it to give up, or add it to a Diagnostics to go on:
///   throw error("bad-shape", "expected rank 4, got {}", rank).at(origin).help("reshape the input first");
struct Diagnostic : std::exception {
  Severity severity = Severity::error;
  std::string code;  // a stable kebab-case name for the kind of problem
  std::string message;
  std::string file;   // with ":line" where there is one
  std::string place;  // inside the file: a node, a tensor, a row
  std::vector<std::string> notes;
  std::string advice;

  Diagnostic(Severity severity, std::string_view code, std::string message);

  // The first file and place stay, so an outer layer can fill in what an inner one did not know.
  Diagnostic&& in(std::string_view path);
  Diagnostic&& at(std::string_view where);
  Diagnostic&& at(const Origin& origin) { return at(origin.describe()); }
  Diagnostic&& note(std::string text);
  Diagnostic&& help(std::string text);

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }
  /// The lines for a terminal. Control characters from a model's names are escaped.
  [[nodiscard]] std::string render(bool colour = false) const;
};

template <typename... Args>
Diagnostic error(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return {Severity::error, code, fmt::vformat(format, fmt::make_format_args(args...))};
}

template <typename... Args>
Diagnostic warning(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return {Severity::warning, code, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// Something that firn did on its own and the user should know of.
template <typename... Args>
Diagnostic remark(std::string_view code, fmt::format_string<Args...> format, Args&&... args) {
  return {Severity::remark, code, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// A broken invariant: firn's fault, never the input's.
template <typename... Args>
Diagnostic internal_error(fmt::format_string<Args...> format, Args&&... args) {
  return error("internal", format, std::forward<Args>(args)...).help("this is a bug in firn; please report it");
}

/// Thrown to stop after the errors have been added to a Diagnostics.
struct AlreadyReported : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "errors were reported"; }
};

/// Collects messages, so that one run reports every problem.
class Diagnostics {
 public:
  void add(Diagnostic diagnostic);

  /// Runs `work`; if it throws a Diagnostic, keeps that and returns false.
  template <typename Work>
  bool attempt(Work&& work) {
    try {
      std::forward<Work>(work)();
      return true;
    } catch (Diagnostic& diagnostic) {
      add(std::move(diagnostic));
      return false;
    }
  }

  [[nodiscard]] bool has_errors() const { return has_errors_; }
  /// Throws AlreadyReported if there are errors.
  void stop_on_errors() const;
  [[nodiscard]] const std::vector<Diagnostic>& all() const { return all_; }
  /// All messages, rendered one after the other.
  [[nodiscard]] std::string render() const;

 private:
  std::vector<Diagnostic> all_;
  bool has_errors_ = false;
};

}  // namespace firn
