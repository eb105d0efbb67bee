// The command `run`.
#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/output.h"
#include "ir/interpreter.h"
#include "support/text.h"

namespace firn::cli::commands {

void run(const Request& request, Console& console) {
  const pipeline::Model model = prepare_within_budgets(request, console);
  const data::Samples samples = open_data(model, request.inputs, "--input", request, console);
  const std::string activity = fmt::format("running {} samples", with_commas(samples.count()));
  console.stage(activity);
  const Graph reference = pipeline::reference_graph(model);
  Interpreter interpreter(reference);
  data::OutputStack outputs(model.graph, samples);
  for (int64_t i = 0; i < samples.count(); ++i) {
    outputs.add(interpreter.run(samples.at(i)));
    console.progress(activity, i + 1, samples.count());
  }
  console.summary(write_outputs(outputs.files(request.output), console));
}

}  // namespace firn::cli::commands
