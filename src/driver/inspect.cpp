// The command `inspect`.
#include "driver/commands.h"
#include "driver/output.h"
#include "driver/pipeline.h"
#include "support/text.h"

namespace firn::driver {

void inspect(const Request& request, Console& console) {
  report::Report model = prepare(request, CustomOps::may_be_undefined, console);
  const auto plan = [&](Diagnostics&) {
    const Graph graph = graph_for_c(model.graph, request.code, console);
    model.code = generate_c(graph, model.name, request.code, console);
    model.graph = graph;
  };
  attempt_optional(plan, warning("no-code", "RAM and flash are unknown, since firn cannot write C for this model"),
                   console);

  const std::string written = request.html ? write_outputs({{*request.html, report::to_html(model)}}, console) : "";
  const bool colour = console.colour();
  if (request.json) {
    console.result(report::to_json(model));
  } else if (request.html) {
    console.summary(describe(model, console) + written);
  } else {
    console.result(report::layer_table(model, colour) + "\n" + report::summary_text(model, colour));
  }
}

}  // namespace firn::driver
