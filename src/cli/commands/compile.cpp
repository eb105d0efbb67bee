// The command `compile`.
#include "cli/commands/commands.h"
#include "cli/earlier_output.h"
#include "cli/input.h"
#include "cli/output.h"
#include "emit/tflm/emit_tflm.h"

namespace firn::cli::commands {

void compile(const Request& request, Console& console) {
  const pipeline::Model model = prepare(request, request.load, console);
  pipeline::Build build = pipeline::compile(model, request.compile, console);

  const Path& folder = request.output;
  std::vector<OutputFile> files = {{folder / (model.name + ".h"), build.program.header}};
  files.push_back({folder / (model.name + ".c"), std::move(build.program.source)});  // the report needs no text

  std::optional<pipeline::TflmBuild> for_tflm;
  const auto lower = [&](pipeline::Observer& observer) {
    pipeline::TflmBuild lowered = pipeline::lower_for_tflm(model, request.compile, observer);
    for (OutputFile& file : tflm::bundle(lowered.graph, lowered.model, model.name)) {
      files.push_back({folder / "tflm" / file.path, std::move(file.bytes)});
    }
    files.push_back({folder / (model.name + ".tflite"), tflite::write_model(lowered.model)});
    for_tflm = std::move(lowered);
  };
  pipeline::attempt_optional(
      lower, warning("no-tflm", "TFLM cannot run this model, so only the standalone C is written"), console);

  const report::View view{.model = model, .build = &build, .tflm = for_tflm ? &*for_tflm : nullptr};
  const std::string json = report::to_json(view);
  files.push_back({folder / "report.json", json});
  files.push_back({folder / "report.html", report::to_html(view)});

  const std::string written = write_outputs(files, console, earlier_output(folder));
  if (request.json) {
    console.result(json);
  } else {
    console.summary(describe(view, console) + written);
  }
}

}  // namespace firn::cli::commands
