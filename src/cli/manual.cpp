#include "cli/manual.h"

#include <fmt/core.h>

#include <map>

#include "support/text.h"

namespace firn::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // so that a leading dot is text
  for (const char letter : text) escaped += letter == '-' ? std::string("\\-") : std::string(1, letter);
  return escaped;
}

std::string roff_option(const Option& option) {
  const std::string value = option.is_positional() ? "" : option.value;
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(split(option.names, ','))), roff(value),
                     roff(option.help));
}

/// Options in a group of their own are shared by several commands, and are described once.
using SharedOptions = std::map<std::string, std::string>;

std::string roff_command(const Command& command, SharedOptions& shared) {
  std::string text = fmt::format(".SS firn {}\n{}.\n", command.name, roff(command.summary));
  SharedOptions groups;
  for (const Option& option : command.options) {
    (option.group == Option().group ? text : groups[option.group]) += roff_option(option);
  }
  std::vector<std::string> titles;
  for (const auto& [title, options] : groups) titles.push_back(to_lower(title));
  if (!titles.empty()) text += fmt::format(".PP\nIt also takes the {}.\n", join(titles, ", the "));
  shared.merge(groups);
  text += ".PP\n.RS\n.EX\n";
  for (const std::string& example : command.examples) text += roff(example) + "\n";
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string manual_page(const Program& program) {
  std::string text = fmt::format(
      ".TH FIRN 1 \"\" \"firn {}\" \"User Commands\"\n.SH NAME\nfirn \\- a model compiler for microcontrollers\n"
      ".SH SYNOPSIS\n.B firn\n.I command\n.RI [ model ]\n.RI [ options ]\n.SH DESCRIPTION\n{}.\n.SH COMMANDS\n",
      program.version, roff(program.summary));
  SharedOptions shared;
  for (const Command& command : program.commands) text += roff_command(command, shared);
  for (const auto& [title, options] : shared) text += fmt::format(".SH {}\n{}", to_upper(title), options);
  return text +
         ".SH EXIT STATUS\n0 for success, warnings included; 1 if the model, the data or the sources are at fault;\n"
         "2 for a malformed command line.\n"
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH SEE ALSO\nThe pages in\n.IR share/doc/firn ,\nbelow the installation's prefix.\n";
}

std::string bash_completion(const Program& program) {
  std::vector<std::string> commands;
  std::string choice_cases;
  std::string option_cases;
  for (const Command& command : program.commands) {
    const std::vector<std::string> words = split(command.name, ' ');
    commands.push_back(words.front());
    if (words.size() > 1) choice_cases += fmt::format("    '{0} {0}') words='{1}' ;;\n", words[0], words[1]);
    std::vector<std::string> names = {"--help"};
    for (const Option& option : command.options) {
      if (option.is_positional()) continue;
      names.push_back(split(option.names, ',').back());
      if (option.choices.empty()) continue;
      choice_cases += fmt::format("    '{} {}') words='{}' ;;\n", words[0], names.back(), join(option.choices, " "));
    }
    option_cases += fmt::format("    {}) words='{}' ;;\n", words[0], join(names, " "));
  }
  return fmt::format(R"(# Bash completion for firn. Where there are no words to offer, Bash completes file names.
_firn() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac
  [[ $word == -* ]] && case ${{COMP_WORDS[1]}} in
{}  esac
  ((COMP_CWORD == 1)) && words='{} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _firn firn
)",
                     choice_cases, option_cases, join(commands, " "));
}

}  // namespace firn::cli
