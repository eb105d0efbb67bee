// The command `bench`.
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/input.h"
#include "cli/output.h"

namespace firn::cli::commands {
namespace {

data::Samples bench_samples(const pipeline::Model& model, const Request& request, Console& console) {
  constexpr int64_t kOwnSamples = 3;
  if (!request.inputs.empty()) return open_data(model, request.inputs, "--input", request, console);
  if (request.calibration.empty()) return pipeline::noise_samples(model.graph, kOwnSamples);
  const data::Samples all = open_data(model, request.calibration, "--calibrate", request, console);
  return {std::min(all.count(), kOwnSamples), [all](int64_t index) { return all.at(index); }};
}

}  // namespace

void benchmark(const Request& request, Console& console) {
  bench::require_tools(request.benchmark.cpu_for(request.compile.code.target));
  const pipeline::Model model = prepare(request, request.load, console);
  const pipeline::Build build = pipeline::compile(model, request.compile, console);
  const data::Samples samples = bench_samples(model, request, console);
  const pipeline::Benchmark result = pipeline::benchmark(model, build, samples, request.benchmark, console);

  const report::View view{.model = model, .build = &build, .benchmark = &result};
  const bool colour = console.colour();
  std::string text = report::layer_table(view, colour) + "\n" + report::summary_text(view, colour) +
                     report::summary_line(
                         "checked", fmt::format("{} samples give the outputs of `firn run`", samples.count()), colour);
  if (!request.output.empty()) {
    data::OutputStack outputs(model.graph, samples);
    for (const bench::Sample& sample : result.measured.outputs) outputs.add(sample);
    text += write_outputs(outputs.files(request.output), console);
  }
  console.result(request.json ? report::to_json(view) : text);
}

}  // namespace firn::cli::commands
