#include "data/fixture.h"

namespace firn::data {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(DataTest, ReadsEveryEncodingOfSound) {
  const Samples reals = open({floats({1, 4})}, {fixture("sounds")});
  const Samples pcm = open({{DType::i16, {4, 1}}}, {fixture("sounds")});
  const Samples unit_grid = open({{DType::i16, {4}, Quant::uniform(1, 0)}}, {fixture("sounds")});
  ASSERT_EQ(reals.count(), 7);
  for (int64_t i = 0; i < reals.count(); ++i) {
    EXPECT_THAT(reals.at(i)[0].to_floats(), ElementsAre(0, 0.5, -1, 0.25)) << i;
    EXPECT_THAT(pcm.at(i)[0].to_ints(), ElementsAre(0, 16384, -32768, 8192)) << i;
    EXPECT_EQ(unit_grid.at(i)[0].to_ints(), pcm.at(i)[0].to_ints()) << i;
  }
  const Type bytes{DType::i8, {4}, Quant::uniform(1.0F / 128, 0)};
  EXPECT_THAT(read_all(bytes, fixture("sounds/pcm16.wav")), ElementsAre(0, 64, -128, 32));
}

TEST_F(DataTest, LaysOutOrAveragesChannels) {
  const Path stereo = fixture("stereo.wav");
  EXPECT_THAT(read_all(floats({1, 4, 2}), stereo), ElementsAre(0, 0, 0.5, 0.25, -1, -0.5, 0.25, 0.125));
  EXPECT_THAT(read_all(floats({1, 2, 4}), stereo), ElementsAre(0, 0.5, -1, 0.25, 0, 0.25, -0.5, 0.125));
  EXPECT_THAT(read_all(floats({1, 4}), stereo), ElementsAre(0, 0.375, -0.75, 0.1875));
  EXPECT_THAT(diagnostics.render(), HasSubstr("averaged"));
  EXPECT_THAT(refusal(floats({1, 4, 3}), stereo), HasSubstr("takes 3 channels"));
}

TEST_F(DataTest, ASoundIsManyStepsOfAModelWithState) {
  Builder b;
  const Value x = b.input("x", floats({2}));
  const Value before = b.state("s", Tensor(floats({2})));
  b.update_state(before, x);
  b.output("y", before);
  const Samples steps = open_samples(b.finish(), {fixture("sounds/pcm24.wav")}, "--input", options, diagnostics);
  ASSERT_EQ(steps.count(), 2);
  EXPECT_THAT(steps.at(1)[0].to_floats(), ElementsAre(-1, 0.25));
}

TEST_F(DataTest, SaysWhatSoundWouldFit) {
  const Path clip = fixture("sounds/pcm16.wav");
  EXPECT_THAT(refusal(floats({1, 8000}), clip), AllOf(HasSubstr("has 4 samples"), HasSubstr("8,000 samples (1 s)")));
  EXPECT_THAT(refusal(floats({1, 2}), clip), HasSubstr("trim 0 2s"));
  EXPECT_THAT(refusal(floats({1, 49, 40}), clip), HasSubstr("not plainly a waveform"));
  folder.write("a.wav", read_file(clip));
  folder.write("b.wav", read_file(fixture("stereo.wav")));
  EXPECT_THAT(refusal(floats({4}), folder.path()),
              AllOf(HasSubstr("b.wav"), HasSubstr("16000 Hz"), HasSubstr("8000 Hz")));
  const std::string whole = read_file(clip);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(refusal(floats({4}), folder.write("cut.wav", whole.substr(0, size))), HasSubstr("cut.wav")) << size;
  }
  options.expected.sample_rates = {16000};
  EXPECT_THAT(refusal(floats({4}), clip), AllOf(HasSubstr("at 8000 Hz"), HasSubstr("made for 16000 Hz")));
}

}  // namespace
}  // namespace firn::data
