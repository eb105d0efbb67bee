// The command line as data. One table drives parsing, --help, the manual page and shell completion.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace firn::cli {

/// A malformed command line.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Occurs { optional, required, repeated };

struct Option {
  std::string names;  // "-o,--output", or a positional argument's "MODEL"
  std::string value;  // what --help calls its value; empty for a flag
  std::string help;
  std::function<void(const std::string& value)> apply;  // may throw a UsageError
  Occurs occurs = Occurs::optional;
  std::vector<std::string> choices;
  std::string group = "Options";
  bool is_early = false;  // applied as soon as it is seen, so that it bears on errors in later options

  [[nodiscard]] bool is_positional() const { return !names.starts_with('-'); }
};

struct Command {
  std::string name;  // "compile", or two words: "op new"
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::function<void()> run;
};

struct Program {
  std::string version;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Command> commands;
};

/// Applies the options and returns the command to run, or null once --help or --version has been answered.
const Command* parse(const Program& program, int argc, const char* const* argv);

}  // namespace firn::cli
