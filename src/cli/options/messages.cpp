#include "cli/options/options.h"

namespace firn::cli {

Options console_options(Console& console) {
  const auto setter = [&console](Verbosity level) {
    return [&console, level](const std::string&) { console.verbosity = level; };
  };
  Option format = choice("--diagnostics", "FORMAT", "How to print errors, warnings and notes", {"text", "json"},
                         [&console](const std::string& text) { console.json_messages = text == "json"; });
  format.is_early = true;
  return grouped("Message options",
                 {{"-q,--quiet", "", "Print no summary and no notes", setter(Verbosity::quiet)},
                  {"-v,--verbose", "", "Print each stage, and a line for each layer", setter(Verbosity::verbose)},
                  format,
                  {"--json-progress", "", "Print progress as lines of JSON, for another program to show",
                   [&console](const std::string&) { console.json_progress = true; }},
                  flag("--print-graphs", "Print the graph after each pass, on standard error", console.print_graphs)});
}

}  // namespace firn::cli
