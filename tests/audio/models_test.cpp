// Front ends as their frameworks save them. data/make*.py write the models, and the frameworks' outputs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/emulator.h"
#include "data/npy.h"
#include "ir/interpreter.h"
#include "ir/print.h"
#include "ops/composite/spectrogram.h"
#include "ops/convert.h"
#include "pipeline/compile.h"
#include "pipeline/load.h"
#include "pipeline/quantize.h"
#include "support/text.h"

namespace firn::testing {
namespace {

struct SavedFrontEnd {
  std::string file;
  int64_t inputs_of_spectrogram = 0;  // 3 with a filter bank; 0 unless the model is one front end with a logarithm
  int64_t sample_rate = 0;            // if the model states it
};

Path audio_fixture(const std::string& name) { return Path(__FILE__).parent_path() / "data" / name; }

class AudioModels : public ::testing::TestWithParam<SavedFrontEnd> {
 protected:
  pipeline::Observer observer_;
  pipeline::Model model_ = pipeline::load(audio_fixture(GetParam().file), {}, observer_);
};

TEST_P(AudioModels, GiveTheFrameworksOutputs) {
  std::vector<float> got;
  for (const Tensor& output : evaluate(model_.graph, std::vector{data::read_npy(audio_fixture("samples.npy"))})) {
    got.insert(got.end(), output.data<float>().begin(), output.data<float>().end());
  }
  const std::vector<float> wanted = data::read_npy(audio_fixture(GetParam().file + ".npy")).to_floats();
  const float largest = std::max(std::ranges::max(wanted), -std::ranges::min(wanted));
  EXPECT_THAT(got, ::testing::Pointwise(::testing::FloatNear(1e-4F * largest), wanted));
  EXPECT_EQ(model_.expected.sample_rates,
            GetParam().sample_rate > 0 ? std::set{GetParam().sample_rate} : std::set<int64_t>{});
  EXPECT_GT(pipeline::lower_for_tflm(model_, {}, observer_).arena_bytes, 0);

  if (GetParam().inputs_of_spectrogram == 0) return;
  SCOPED_TRACE(to_string(model_.graph));
  std::vector<const Node*> found = model_.graph.nodes();
  std::erase_if(found, [](const Node* node) { return node->op.as<ops::Spectrogram>() == nullptr; });
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(std::ssize(found[0]->inputs), GetParam().inputs_of_spectrogram);
  EXPECT_TRUE(found[0]->op.as<ops::Spectrogram>()->logarithm);
  EXPECT_GT(found[0]->output().size(1), 1) << "it cuts the frames itself";
}

TEST(AudioQuantization, TakesPcmAndKeepsQuietSoundsApart) {
  pipeline::Observer observer;
  const pipeline::Model model = pipeline::load(audio_fixture("decibels.onnx"), {}, observer);
  const Tensor loud = data::read_npy(audio_fixture("samples.npy"));
  const data::Samples samples(24, [&](int64_t index) {
    std::vector<float> values = loud.to_floats();
    std::ranges::rotate(values, values.begin() + 20 * index);
    for (float& value : values) value = std::ldexp(value, -static_cast<int>(index % 8));
    return std::vector{Tensor::from_floats(loud.shape(), values)};
  });
  const pipeline::CompileOptions options{.code = {.target = *codegen::find_target("cortex-m0plus"), .self_test = true}};
  const pipeline::Model quantized = pipeline::quantize(model, samples, {}, options, observer);
  const Element pcm{DType::i16, Quant::uniform(0x1p-15F, 0)};
  ASSERT_EQ(quantized.graph.inputs()[0].value.type().element(), pcm);

  const pipeline::Build build = pipeline::compile(quantized, options, observer);
  EXPECT_EQ(std::ranges::count(build.program.layers, "fft_fixed", &codegen::LayerReport::kernel), 1);
  const std::vector<Tensor> quietest = samples.at(7);
  const bench::Job job{.name = model.name,
                       .header = build.program.header,
                       .source = build.program.source,
                       .cpu = "cortex-m0plus",
                       .self_test = true};
  const Tensor got = bench::run_on_emulator(job, build.graph, {{ops::converted(quietest[0], pcm)}}).outputs[0][0];
  EXPECT_EQ(got, evaluate(pipeline::reference_graph(quantized), std::vector{ops::converted(quietest[0], pcm)})[0]);
  EXPECT_THAT(ops::converted(got, {}).to_floats(),
              ::testing::Pointwise(::testing::FloatNear(1), evaluate(model.graph, quietest)[0].to_floats()))
      << "in decibels";
  EXPECT_GT(pipeline::lower_for_tflm(quantized, {}, observer).arena_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(, AudioModels,
                         ::testing::ValuesIn(std::vector<SavedFrontEnd>{{"decibels.onnx", 3, 8000},
                                                                        {"convolutions.onnx", 2},
                                                                        {"log_mel.pb", 3},
                                                                        {"log_mel.tflite", 3},
                                                                        {"cepstra.pb", 3, 8000},
                                                                        {"cepstra.tflite", 3, 8000},
                                                                        {"dct.pb"},
                                                                        {"complex.pb"},
                                                                        {"plane.tflite"},
                                                                        {"mel.keras", 3, 8000},
                                                                        {"log_stft.keras", 2},
                                                                        {"modes.keras"},
                                                                        {"log_power.pt2", 2},
                                                                        {"magnitudes.pt2", 2},
                                                                        {"decibels.pt2", 3},
                                                                        {"mfcc.pt2", 3},
                                                                        {"mfcc_core.pt2", 3}}),
                         [](const auto& info) { return identifier(info.param.file); });

}  // namespace
}  // namespace firn::testing
