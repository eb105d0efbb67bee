// The command `inspect`.
#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/output.h"

namespace firn::cli::commands {

void inspect(const Request& request, Console& console) {
  const pipeline::Model model = prepare(request, with_undefined_ops(request), console);
  std::optional<pipeline::Build> build;
  pipeline::attempt_optional(
      [&](pipeline::Observer& observer) { build = pipeline::compile(model, request.compile, observer); },
      warning("no-code", "RAM and flash are unknown, since firn cannot write C for this model"), console);
  const report::View view{.model = model, .build = build ? &*build : nullptr};

  const std::string written = request.html ? write_outputs({{*request.html, report::to_html(view)}}, console) : "";
  const bool colour = console.colour();
  if (request.json) {
    console.result(report::to_json(view));
  } else if (request.html) {
    console.summary(describe(view, console) + written);
  } else {
    console.result(report::layer_table(view, colour) + "\n" + report::summary_text(view, colour));
  }
}

}  // namespace firn::cli::commands
