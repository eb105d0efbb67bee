// The command `compile`.
#include "cli/commands/commands.h"
#include "cli/earlier_output.h"
#include "cli/input.h"
#include "cli/output.h"
#include "emit/tflm/emit_tflm.h"
#include "package/package.h"

namespace firn::cli::commands {

void compile(const Request& request, Console& console) {
  for (const package::Sdk* sdk : request.packages) package::check_target(*sdk, request.compile.code.target);
  const pipeline::Model model = prepare(request, request.load, console);
  for (const package::Sdk* sdk : request.packages) package::check_name(*sdk, model.name);
  pipeline::Build build = pipeline::compile(model, request.compile, console);

  const Path& folder = request.output;
  std::vector<OutputFile> files = {{folder / (model.name + ".h"), build.program.header}};
  for (const package::Sdk* sdk : request.packages) {
    for (OutputFile& file : package::write(*sdk, build.graph, build.options, build.program)) {
      files.push_back({folder / sdk->name / file.path, std::move(file.bytes)});
    }
  }
  // The report needs no text.
  files.insert(files.begin() + 1, {folder / (model.name + ".c"), std::move(build.program.source)});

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
