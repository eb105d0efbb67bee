// The only file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "cli/command.h"
#include "support/text.h"

namespace firn::cli {
namespace {

std::string examples_footer(const std::vector<std::string>& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  " + example;
  return text;
}

/// Shows an option as `--name VALUE`, without CLI11's notes on counts and validators.
struct PlainFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_expected_max() == 0 ? "" : " " + option->get_type_name();
  }
};

void declare(CLI::App& app, const Option& option) {
  if (option.value.empty()) {
    app.add_flag_callback(option.names, [&option] { option.apply(""); }, option.help)->group(option.group);
    return;
  }
  const auto apply_all = [&option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) {
        if (value.empty()) throw UsageError("the value is empty");
        option.apply(value);
      }
    } catch (const UsageError& problem) {
      throw UsageError(option.names + ": " + problem.what());
    }
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, apply_all, option.help);
  declared->type_name(option.value)->group(option.group)->required(option.occurs == Occurs::required);
  declared->trigger_on_parse(option.is_early);
  if (option.occurs == Occurs::repeated) declared->take_all();
}

/// The subcommand for "compile" or "op new".
CLI::App* subcommand_for(CLI::App& app, const Command& command) {
  const size_t space = command.name.find(' ');
  if (space == std::string::npos) return app.add_subcommand(command.name, command.summary)->group("Commands");
  CLI::App* family = app.add_subcommand(command.name.substr(0, space), command.summary)->group("Commands");
  return family->require_subcommand(1)->add_subcommand(command.name.substr(space + 1), command.summary);
}

/// Throws if one of `words`, which CLI11 could not place, looks like a misspelt command or option.
void refuse_unknown_words(const Program& program, const std::vector<std::string>& words) {
  std::vector<std::string> known;
  for (const Command& command : program.commands) {
    known.push_back(command.name);
    for (const Option& option : command.options) known.push_back(split(option.names, ',').back());
  }
  for (const std::string& word : words) {
    const std::vector<std::string> near = near_matches(word, known);
    if (std::ranges::find(known, word) != known.end()) throw UsageError("this command does not take " + word);
    if (!near.empty()) throw UsageError("unknown word " + word + "; did you mean " + near.front() + "?");
  }
}

}  // namespace

const Command* parse(const Program& program, int argc, const char* const* argv) {
  CLI::App app(program.summary, "firn");
  app.allow_windows_style_options(false);  // they would take a path that starts with "/"
  app.formatter(std::make_shared<PlainFormatter>());
  app.get_formatter()->column_width(26);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "firn " + program.version, "Print the version and exit");
  std::map<const CLI::App*, const Command*> commands;
  for (const Command& command : program.commands) {
    CLI::App* subcommand = subcommand_for(app, command)->footer(examples_footer(command.examples));
    for (const Option& option : command.options) declare(*subcommand, option);
    commands[subcommand] = &command;
  }
  app.footer(examples_footer(program.examples))->require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& problem) {
    refuse_unknown_words(program, app.remaining(true));
    throw UsageError(problem.what());
  }
  for (const auto& [subcommand, command] : commands) {
    if (subcommand->parsed()) return command;
  }
  throw UsageError("a command is required");
}

}  // namespace firn::cli
