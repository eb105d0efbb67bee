// The commands that run a model: on this machine, and on an emulated board.
#include <algorithm>
#include <cmath>
#include <random>

#include "bench/emulator.h"
#include "driver/commands.h"
#include "driver/output.h"
#include "driver/pipeline.h"
#include "ir/interpreter.h"
#include "support/text.h"

namespace firn::driver {
namespace {

/// Floats in [-1, 1], the whole range of narrow integers, and 0 or 1 for what may be an index or a flag.
Tensor noise(const Type& type, std::mt19937& random) {
  if (type.is_float()) {
    std::vector<float> values(type.count());
    for (float& value : values) value = static_cast<float>(random() % 2001) / 1000 - 1;
    return Tensor::from_floats(type.shape, values);
  }
  const bool is_signal = size_of(type.dtype) <= 2;
  const auto [least, greatest] = is_signal ? range_of(type.dtype) : range_of(DType::boolean);
  std::vector<int64_t> values(type.count());
  for (int64_t& value : values) value = least + static_cast<int64_t>(random() % (greatest - least + 1));
  return Tensor::from_ints(type, values);
}

data::Samples bench_samples(const Graph& graph, const Request& request, Console& console) {
  constexpr int64_t kOwnSamples = 3;
  if (!request.data.empty()) return open_data(graph, request.data, "--input", request.quantize, console);
  if (!request.quantize.calibration.empty()) {
    const data::Samples all = open_data(graph, request.quantize.calibration, "--calibrate", request.quantize, console);
    return {std::min(all.count(), kOwnSamples), [all](int64_t index) { return all.at(index); }};
  }
  return {kOwnSamples, [graph](int64_t index) {
            std::mt19937 random(index);
            bench::Sample sample;
            for (const Port& port : graph.inputs()) sample.push_back(noise(port.value.type(), random));
            return sample;
          }};
}

/// Between the model's int64 and the C code's int32.
bench::Sample with_types_of(const std::vector<Port>& ports, bench::Sample sample) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const Type& type = ports[i].value.type();
    if (sample[i].dtype() != type.dtype) sample[i] = Tensor::from_ints(type, sample[i].to_ints());
  }
  return sample;
}

/// Float kernels sum in another order than the evaluator, and the C library rounds in its own way.
bool agrees(const Tensor& got, const Tensor& wanted) {
  constexpr float kTolerance = 2e-4F;  // of the greatest value
  if (wanted.dtype() != DType::f32) return got.bytes() == wanted.bytes();
  float greatest = 0;
  for (const float value : wanted.data<float>()) {
    if (std::isfinite(value)) greatest = std::max(greatest, std::abs(value));
  }
  return std::ranges::equal(got.data<float>(), wanted.data<float>(), [&](float a, float b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= kTolerance * greatest + 1e-7F;
  });
}

void check_outputs(const Graph& graph, const std::vector<bench::Sample>& got,
                   const std::vector<bench::Sample>& wanted) {
  for (size_t sample = 0; sample < wanted.size(); ++sample) {
    const bench::Sample outputs = with_types_of(graph.outputs(), got[sample]);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (agrees(outputs[i], wanted[sample][i])) continue;
      throw error("wrong-output", "on sample {}, the emulated output \"{}\" is not what `firn run` gives", sample,
                  graph.outputs()[i].name)
          .help("unless a --cflag or a custom kernel changes the arithmetic, this is a bug in firn; please report it");
    }
  }
}

bench::Job job_for(const Request& request, const std::string& name, const codegen::Program& program) {
  const std::string& target = request.code.target;
  bench::Job job{.name = name,
                 .header = program.header,
                 .source = program.source,
                 .cpu = request.cpu.value_or(target == "portable" ? "cortex-m4" : target),
                 .estimate_cycles = true};
  job.flags.insert(job.flags.end(), request.cflags.begin(), request.cflags.end());
  return job;
}

/// The hooks cost a little, so the layers come from a build of their own.
std::vector<bench::Cost> measure_layers(const report::Report& model, const Request& request,
                                        const bench::Sample& sample, Console& console) {
  CodeRequest hooked = request.code;
  hooked.timing_hooks = true;
  const codegen::Program program = generate_c(model.graph, model.name, hooked, console).program;
  bench::Job job = job_for(request, model.name, program);
  job.timing_hooks = true;
  console.stage("measuring each layer");
  std::vector<bench::Cost> layers = bench::run_on_emulator(job, model.graph, {sample}).layers;
  layers.resize(model.code->program.layers.size());
  return layers;
}

}  // namespace

void run(const Request& request, Console& console) {
  const Graph graph = prepare(request, CustomOps::must_be_defined, console).graph;
  const data::Samples samples = open_data(graph, request.data, "--input", request.quantize, console);
  console.stage(fmt::format("running {} samples", with_commas(samples.count())));
  Interpreter interpreter(graph);
  data::OutputStack outputs(graph, samples);
  for (int64_t i = 0; i < samples.count(); ++i) outputs.add(interpreter.run(samples.at(i)));
  console.summary(write_outputs(outputs.files(request.output), console));
}

void benchmark(const Request& request, Console& console) {
  bench::require_tools();
  report::Report model = prepare(request, CustomOps::must_be_defined, console);
  const Graph reference = model.graph;
  model.graph = graph_for_c(reference, request.code, console);
  model.code = generate_c(model.graph, model.name, request.code, console);

  const data::Samples samples = bench_samples(reference, request, console);
  Interpreter interpreter(reference);
  std::vector<bench::Sample> inputs;
  std::vector<bench::Sample> wanted;
  for (int64_t i = 0; i < samples.count(); ++i) {
    const bench::Sample sample = samples.at(i);
    wanted.push_back(interpreter.run(sample));
    inputs.push_back(with_types_of(model.graph.inputs(), sample));
  }

  const bench::Job job = job_for(request, model.name, model.code->program);
  console.stage(fmt::format("running {} samples on an emulated {}", with_commas(samples.count()), job.cpu));
  bench::Measurement measured = bench::run_on_emulator(job, model.graph, inputs);
  check_outputs(reference, measured.outputs, wanted);
  measured.layers = measure_layers(model, request, inputs.front(), console);
  model.benchmark = {job.cpu, measured};

  const bool colour = console.colour();
  std::string text =
      report::layer_table(model, colour) + "\n" + report::summary_text(model, colour) +
      report::summary_line("checked", fmt::format("{} samples give the outputs of `firn run`", inputs.size()), colour);
  if (!request.output.empty()) {
    data::OutputStack outputs(reference, samples);
    for (const bench::Sample& sample : measured.outputs) outputs.add(with_types_of(reference.outputs(), sample));
    text += write_outputs(outputs.files(request.output), console);
  }
  console.result(request.json ? report::to_json(model) : text);
}

}  // namespace firn::driver
