#include "pipeline/benchmark.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/interpreter.h"
#include "ops/build.h"
#include "support/text.h"

namespace firn::pipeline {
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

/// Between the model's int64 and the C code's int32.
bench::Sample with_types_of(const std::vector<Port>& ports, bench::Sample sample) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const Type type = ports[i].value.type().with_shape(sample[i].shape());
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
    const bench::Sample& outputs = got[sample];
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (agrees(outputs[i], wanted[sample][i])) continue;
      throw error("wrong-output", "on sample {}, the emulated output \"{}\" is not what `firn run` gives", sample,
                  graph.outputs()[i].name)
          .help("unless a --cflag or a custom kernel changes the arithmetic, this is a bug in firn; please report it");
    }
  }
}

/// The invocations that give the outputs for `sample`. If the C streams, they bring its window in step by step.
std::vector<bench::Sample> invocations_for(const Build& build, const bench::Sample& sample) {
  if (!build.streaming) return {sample};
  const auto [axis, step] = build.streaming->slide;
  std::vector<bench::Sample> invocations(build.streaming->warm_up(), sample);
  Builder b;
  const Value window = b.constant(sample[0]);
  const Value lead_in = ops::slice(b, window, axis, 0, std::ssize(invocations) * step - window.size(axis));
  const Value signal = ops::concat(b, {lead_in, window}, axis);
  for (int64_t i = 0; i < std::ssize(invocations); ++i) {
    invocations[i][0] = *ops::slice(b, signal, axis, i * step, (i + 1) * step).constant();
  }
  return invocations;
}

bench::Job job_for(const codegen::Options& code, const codegen::Program& program, const BenchmarkOptions& options) {
  bench::Job job{.name = code.name,
                 .header = program.header,
                 .source = program.source,
                 .cpu = options.cpu_for(code.target),
                 .timing_hooks = code.timing_hooks,
                 .input_rows = code.input_rows,
                 .estimate_cycles = true};
  job.flags.insert(job.flags.end(), options.cflags.begin(), options.cflags.end());
  return job;
}

/// The hooks cost a little, so the layers come from a build of their own.
std::vector<bench::Cost> measure_layers(const Build& build, const BenchmarkOptions& options,
                                        const bench::Sample& sample) {
  codegen::Options hooked = build.options;
  hooked.timing_hooks = true;
  hooked.with_plain_c = false;
  const bench::Job job = job_for(hooked, codegen::emit(build.graph, hooked), options);
  std::vector<bench::Cost> layers = bench::run_on_emulator(job, build.graph, {sample}).layers;
  layers.resize(build.program.layers.size());
  return layers;
}

}  // namespace

data::Samples noise_samples(const Graph& graph, int64_t count) {
  return {count, [graph](int64_t index) {
            std::mt19937 random(index);
            bench::Sample sample;
            for (const Port& port : graph.inputs()) sample.push_back(noise(port.value.type(), random));
            return sample;
          }};
}

Benchmark benchmark(const Model& model, const Build& build, const data::Samples& samples,
                    const BenchmarkOptions& options, Observer& observer) {
  const Graph reference = reference_graph(model);
  Interpreter interpreter(reference);
  std::vector<bench::Sample> inputs;
  std::vector<bench::Sample> wanted;
  for (int64_t i = 0; i < samples.count(); ++i) {
    const bench::Sample sample = samples.at(i);
    wanted.push_back(interpreter.run(sample));
    for (bench::Sample& invocation : invocations_for(build, with_types_of(build.graph.inputs(), sample))) {
      inputs.push_back(std::move(invocation));
    }
    observer.progress("computing the expected outputs", i + 1, samples.count());
  }

  const bench::Job job = job_for(build.options, build.program, options);
  observer.stage(fmt::format("running {} samples on an emulated {}", with_commas(samples.count()), job.cpu));
  bench::Measurement measured = bench::run_on_emulator(job, build.graph, inputs);
  const size_t for_each = inputs.size() / wanted.size();
  for (size_t i = 0; i < wanted.size(); ++i) {
    measured.outputs[i] = with_types_of(model.graph.outputs(), measured.outputs[(i + 1) * for_each - 1]);
  }
  measured.outputs.resize(wanted.size());
  check_outputs(model.graph, measured.outputs, wanted);
  observer.stage("measuring each layer");
  measured.layers = measure_layers(build, options, inputs.front());
  return {job.cpu, measured};
}

}  // namespace firn::pipeline
