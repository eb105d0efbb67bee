// The operator against the sums that define a Fourier transform, and all its other forms against the operator.
#include "ops/composite/spectrogram.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "bench/emulator.h"
#include "codegen/on_host.h"
#include "ir/interpreter.h"
#include "ir/rewrite.h"
#include "ops/build.h"
#include "ops/composite/fourier.h"
#include "ops/composite/mel.h"
#include "passes/passes.h"
#include "passes/stream/stream.h"

namespace firn::testing {
namespace {

using ops::Spectrogram;
using ::testing::FloatNear;
using ::testing::Pointwise;

Element pcm_element() { return {DType::i16, Quant::uniform(0x1p-15F, 0)}; }

/// A tone in noise, with a peak of about `level`.
Tensor noisy_tone(const Type& type, double level) {
  std::mt19937 random(static_cast<uint32_t>(type.count()));
  std::vector<float> samples;
  for (int64_t i = 0; i < type.count(); ++i) {
    const double noise = static_cast<double>(random()) / 0x1p31 - 1;
    samples.push_back(static_cast<float>(level * (0.8 * std::sin(0.7 * static_cast<double>(i)) + 0.2 * noise)));
  }
  const Tensor tone = Tensor::from_floats(type.shape, samples);
  return type.is_float() ? tone : ops::converted(tone, type.element());
}

Value add_spectrogram(Builder& b, Value signal, Spectrogram op, int64_t bands) {
  op.quantized_signal = signal.type().is_quantized();
  Values inputs = {signal, ops::cosine_window(b, op.length - 1, op.length, 0.54, 0.46)};
  if (bands > 0) inputs.push_back(ops::mel_bank(b, {bands, 16000, 100, 7000}, op.bins()));
  return b.add(op, inputs);
}

/// Every radix, kind and ending.
Graph assorted_spectrograms(const Element& samples) {
  Builder b;
  const Value x = b.input("x", Type{.shape = {2, 600}}.with_element(samples));
  const Spectrogram::Logarithm logarithm{1e-9F, 1e-8F};
  using enum Spectrogram::Kind;
  for (const int64_t length : {4, 16, 28, 120})
    b.output(std::to_string(length), add_spectrogram(b, x, {length, 250}, 0));
  b.output("magnitude", add_spectrogram(b, x, {64, 200, magnitude}, 0));
  b.output("mel", add_spectrogram(b, x, {400, 160, power}, 20));
  b.output("log", add_spectrogram(b, x, {512, 80, power, logarithm}, 40));
  b.output("int8", add_spectrogram(b, x, {256, 99, magnitude, logarithm, {DType::i8, Quant::uniform(0.04F, 50)}}, 16));
  b.output("int16", add_spectrogram(b, x, {32, 300, magnitude, {}, {DType::i16, Quant::uniform(2e-4F, 0)}}, 0));
  return b.finish();
}

/// Quiet, clipped, silent, and at the lowest value throughout.
std::vector<bench::Sample> extreme_samples(const Type& type) {
  return {{noisy_tone(type, 0.001)}, {noisy_tone(type, 3)}, {Tensor(type)}, {Tensor::filled(type, -32768)}};
}

void expect_near_evaluator(const Graph& graph, const std::vector<Tensor>& sample, const std::vector<Tensor>& got,
                           float share) {
  const std::vector<Tensor> wanted = evaluate(graph, sample);
  for (size_t k = 0; k < wanted.size(); ++k) {
    const std::vector<float> values = wanted[k].to_floats();
    const float largest = std::max(std::ranges::max(values), -std::ranges::min(values));
    EXPECT_THAT(got[k].to_floats(), Pointwise(FloatNear(wanted[k].type().is_float() ? share * largest : 1), values))
        << graph.outputs()[k].name;
  }
}

bench::Measurement run_spectrograms(const Graph& graph, const std::string& cpu, const std::string& kernel,
                                    const std::vector<bench::Sample>& samples) {
  const codegen::Program program = codegen::emit(graph, {.target = *codegen::find_target(cpu)});
  for (const codegen::LayerReport& layer : program.layers) EXPECT_EQ(layer.kernel, kernel);
  bench::Job job{.header = program.header, .source = program.source, .cpu = cpu, .estimate_cycles = true};
  job.flags = {"-O2", "-std=c99", "-ffp-contract=fast", "-Wall", "-Wextra", "-Wconversion", "-Werror"};
  bench::Measurement measured = bench::run_on_emulator(job, graph, samples);
  EXPECT_LE(measured.stack_bytes, program.stack_bytes);
  return measured;
}

TEST(Spectrogram, IsTheSumThatDefinesIt) {
  for (const int64_t length : {1, 2, 7, 12, 30, 64, 74}) {
    Builder b;
    const Tensor x = noisy_tone({DType::f32, {length}}, 1);
    std::vector<float> wanted(2 * length);
    for (int64_t i = 0; i < length * length; ++i) {
      const int64_t steps = i / length * (i % length);
      const double turns = static_cast<double>(steps) / static_cast<double>(length);
      wanted[i / length * 2] +=
          static_cast<float>(x.data<float>()[i % length] * std::cos(2 * std::numbers::pi * turns));
      wanted[i / length * 2 + 1] -=
          static_cast<float>(x.data<float>()[i % length] * std::sin(2 * std::numbers::pi * turns));
    }
    const Value got = ops::interleaved(b, ops::fourier(b, {b.constant(x)}, length, length));
    EXPECT_THAT(got.constant()->to_floats(), Pointwise(FloatNear(2e-5F), wanted)) << length;
  }
}

TEST(Spectrogram, ItsExpansionAndItsPlainCAgree) {
  const Graph graph = assorted_spectrograms({});
  const std::vector<Tensor> sample = {noisy_tone(graph.inputs()[0].value.type(), 0.5)};
  expect_near_evaluator(graph, sample, evaluate(expand_composites(graph), sample), 2e-5F);
  const std::vector<Tensor> got = run_on_host(codegen::emit(graph, {}), graph, {sample})[0];
  expect_near_evaluator(graph, sample, got, 2e-5F);
  EXPECT_EQ(got.back(), evaluate(graph, sample).back()) << "a quantized result is exact, even of float samples";
}

TEST(Spectrogram, FixedPointIsAsExactWhenQuietAsAtFullScale) {
  const Graph graph = assorted_spectrograms(pcm_element());
  const Graph in_float = expand_composites(graph);
  for (const double level : {0.001, 3.0}) {
    const std::vector<Tensor> sample = {noisy_tone(graph.inputs()[0].value.type(), level)};
    expect_near_evaluator(in_float, sample, evaluate(graph, sample), 1e-4F);
  }
}

TEST(Spectrogram, FixedPointGivesTheSameBytesOnEveryProcessor) {
  const Graph graph = assorted_spectrograms(pcm_element());
  const std::vector<bench::Sample> samples = extreme_samples(graph.inputs()[0].value.type());
  std::vector<bench::Sample> wanted;
  for (const bench::Sample& sample : samples) wanted.push_back(evaluate(graph, sample));
  EXPECT_TRUE(run_on_host(codegen::emit(graph, {}), graph, samples) == wanted);
  for (const std::string cpu : {"cortex-m0plus", "cortex-m4"}) {
    EXPECT_TRUE(run_spectrograms(graph, cpu, "fft_fixed", samples).outputs == wanted) << cpu;
  }
}

TEST(Spectrogram, ALogMelFrameIsSmallAndFastOnTheCortexM4) {
  for (const auto& [element, kernel] : {std::pair{Element{}, "fft_float"}, {pcm_element(), "fft_fixed"}}) {
    Builder b;
    const Value x = b.input("x", Type{.shape = {1, 512}}.with_element(element));
    b.output("y", add_spectrogram(b, x, {512, 512, Spectrogram::Kind::power, {{1e-6F, 0}}}, 40));
    const Graph graph = b.finish();
    const bench::Sample sample = {noisy_tone(x.type(), 0.1)};
    const bench::Measurement measured = run_spectrograms(graph, "cortex-m4", kernel, {sample});
    expect_near_evaluator(graph, sample, measured.outputs[0], 2e-5F);
    EXPECT_LT(measured.flash_bytes, 10'000) << kernel;
    EXPECT_LT(measured.invoke.instructions, 32'000) << kernel;
  }
}

TEST(Spectrogram, StreamsOneFrameAtATime) {
  Builder b;
  const Value x = b.input("x", {DType::f32, {1, 1000}});
  b.output("y", add_spectrogram(b, x, {64, 40, Spectrogram::Kind::power}, 8));
  const Graph whole = b.finish();
  const Graph streamed = passes::stream(whole, {1, 40}).graph;
  EXPECT_EQ(streamed.macs() * 24, whole.macs());

  Builder constants;
  const Value signal = constants.constant(noisy_tone({DType::f32, {1, 1200}}, 1));
  Interpreter interpreter(streamed);
  for (int64_t end = 40; end <= 1200; end += 40) {
    const auto last = [&](int64_t count) {
      return std::vector{*ops::slice(constants, signal, 1, end - count, end).constant()};
    };
    const std::vector<Tensor> got = interpreter.run(last(40));
    EXPECT_TRUE(end < 1000 || got == evaluate(whole, last(1000))) << end;
  }

  Diagnostics diagnostics;
  diagnostics.attempt([&] { passes::stream(whole, {1, 50}); });
  EXPECT_THAT(diagnostics.render(), ::testing::HasSubstr("--stream 1:40"));
}

TEST(Spectrogram, IsFoundInAMatrixUnlessThatWasTrained) {
  for (const float drift : {0.0F, 0.01F}) {
    std::vector<float> weights;
    for (int64_t i = 0; i < int64_t{34} * 32; ++i) {
      const int64_t turns = i / 64 * (i % 32);
      const double angle = std::numbers::pi * static_cast<double>(turns) / 16;
      weights.push_back(static_cast<float>(i / 32 % 2 == 0 ? std::cos(angle) : std::sin(angle)));
    }
    weights[300] += drift;
    Builder b;
    const Value frames = ops::frames_of(b, b.input("x", {DType::f32, {1, 200}}), 32, 24);
    b.output("y", ops::dense(b, frames, b.constant(Tensor::from_floats({34, 32}, weights)), {}));
    const Graph spelt = b.finish();
    const Graph found = passes::optimize(spelt);
    EXPECT_EQ(found.nodes()[0]->op.as<Spectrogram>() != nullptr, drift == 0);
    const std::vector<Tensor> sample = {noisy_tone({DType::f32, {1, 200}}, 1)};
    expect_near_evaluator(spelt, sample, evaluate(found, sample), 1e-5F);
  }
}

TEST(Spectrogram, MagnitudesThatFeedALayerStayLayersForTheQuantizer) {
  std::vector<float> cosines;
  std::vector<float> sines;
  for (int64_t i = 0; i < int64_t{17} * 32; ++i) {
    const int64_t turns = i / 32 * (i % 32);
    cosines.push_back(static_cast<float>(std::cos(std::numbers::pi * static_cast<double>(turns) / 16)));
    sines.push_back(static_cast<float>(-std::sin(std::numbers::pi * static_cast<double>(turns) / 16)));
  }
  cosines.insert(cosines.end(), sines.begin(), sines.end());
  for (const bool has_logarithm : {false, true}) {
    Builder b;
    const Value frames = ops::frames_of(b, b.input("x", {DType::f32, {1, 200}}), 32, 24);
    const Value parts = ops::dense(b, frames, b.constant(Tensor::from_floats({34, 32}, cosines)), {});
    const Value real = ops::slice(b, parts, 2, 0, 17);
    const Value imaginary = ops::slice(b, parts, 2, 17, 34);
    const Value real_squared = ops::mul(b, real, real);
    Value x = ops::unary(b, ops::Unary::Kind::sqrt, ops::add(b, real_squared, ops::mul(b, imaginary, imaginary)));
    if (has_logarithm) x = ops::unary(b, ops::Unary::Kind::log, x);
    b.output("y", ops::dense(b, x, b.constant(noisy_tone({DType::f32, {3, 17}}, 1)), {}));
    const Graph found = passes::optimize(b.finish(), {.to_quantize = true});
    EXPECT_EQ(found.nodes()[0]->op.as<Spectrogram>() != nullptr, has_logarithm);
  }
}

}  // namespace
}  // namespace firn::testing
