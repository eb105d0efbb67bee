#include "data/fixture.h"
#include "ops/build.h"

namespace firn::data {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

TEST_F(DataTest, ResizesAndNormalizesImages) {
  options = {.mean = {0, 10, 20}, .deviation = {10}};
  const Samples planar = open({floats({1, 3, 2, 2})}, {fixture("images")});
  ASSERT_EQ(planar.count(), 2);
  EXPECT_THAT(planar.at(0)[0].to_floats(), ElementsAre(0, 3, 6, 9, 0, 3, 6, 9, 0, 3, 6, 9));
  const std::vector<float> colour{20, 9, 3, 20, 9, 3};
  EXPECT_THAT(open({floats({1, 2, 1, 3})}, {fixture("images")}).at(1)[0].to_floats(),
              Pointwise(FloatNear(0.21F), colour));
  EXPECT_TRUE(diagnostics.all().empty());
}

TEST_F(DataTest, MakesImagesGrey) {
  options.deviation = {255};
  const float luma = (0.299F * 200 + 0.587F * 100 + 0.114F * 50) / 255;
  EXPECT_THAT(read_all(floats({1, 4, 4, 1}), fixture("images/10.jpg")), testing::Each(FloatNear(luma, 0.01F)));
  EXPECT_THAT(refusal(floats({1, 3, 8, 3}), fixture("images")), HasSubstr("not plainly"));
}

TEST_F(DataTest, TurnsPhotosUpright) {
  options.deviation = {1};
  std::vector<float> upright;
  for (int64_t i = 0; i < 3 * 16 * 24; ++i) {
    const int64_t block = i / 24 % 16 / 8 * 3 + i % 24 / 8;
    upright.push_back(static_cast<float>(50 * block));
  }
  const Samples photos = open({floats({1, 3, 16, 24})}, {fixture("turned")});
  ASSERT_EQ(photos.count(), 16);
  for (int64_t i = 0; i < 16; ++i) EXPECT_THAT(photos.at(i)[0].to_floats(), Pointwise(FloatNear(2), upright)) << i;
}

TEST_F(DataTest, AsksHowToScalePixelsUnlessTheInputsTypeSays) {
  const Path image = fixture("images/2.png");  // its bytes are 0, 10, 20 and so on
  const Shape shape{1, 2, 2, 3};
  EXPECT_THAT(refusal(floats(shape), image), testing::AllOf(HasSubstr("--mean"), HasSubstr("--std")));
  EXPECT_THAT(refusal({DType::i8, shape, Quant::uniform(0.0187F, -14)}, image), HasSubstr("--std"));
  EXPECT_EQ(read_all({DType::u8, shape}, image).at(11), 110);
  EXPECT_EQ(read_all({DType::u8, shape, Quant::uniform(1.0F / 128, 128)}, image).at(11), 110);
  EXPECT_EQ(read_all({DType::i8, shape, Quant::uniform(1.0F / 255, -128)}, image).at(11), 110 - 128);
  EXPECT_EQ(read_all({DType::i8, shape, Quant::uniform(2.0F / 255, -1)}, image).at(11), 110 - 128);
  EXPECT_EQ(read_all({DType::i8, shape, Quant::uniform(1, -128)}, image).at(11), 110 - 128);
}

TEST(Expectations, ComeFromWhatAModelDoesFirst) {
  using Step = std::function<Value(Builder&, Value)>;
  const auto expected = [](const std::vector<Step>& steps) {
    Builder b;
    Value x = b.input("x", floats({1, 2, 2, 3}));
    for (const Step& step : steps) x = step(b, x);
    b.output("y", x);
    return input_expectations(b.finish()).at(0);
  };
  const auto by = [](Value (*function)(Builder&, Value, Value), const std::vector<float>& numbers) -> Step {
    return [=](Builder& b, Value x) {
      return function(b, x, b.constant(Tensor::from_floats({std::ssize(numbers)}, numbers)));
    };
  };
  const Step flatten = [](Builder& b, Value x) { return ops::reshape(b, x, {1, 12}); };
  for (const std::vector<Step>& raw : std::vector<std::vector<Step>>{
           {by(ops::div, {255})},
           {flatten, by(ops::mul, {1 / 127.5F}), by(ops::sub, {1})},
           {by(ops::sub, {103.9F, 116.8F, 123.7F})},
           {by(ops::div, {255}), by(ops::sub, {0.485F}), by(ops::div, {0.229F})},
       }) {
    const std::optional<PixelScaling> pixels = expected(raw).pixels;
    EXPECT_TRUE(pixels && pixels->mean == 0 && pixels->deviation == 1) << raw.size();
  }
  EXPECT_FALSE(expected({}).pixels);
  EXPECT_FALSE(expected({by(ops::mul, {2}), by(ops::sub, {1})}).pixels);
  EXPECT_FALSE(expected({by(ops::sub, {0.485F}), by(ops::div, {0.229F})}).pixels);
  EXPECT_FALSE(expected({[](Builder& b, Value x) { return ops::mul(b, x, x); }, by(ops::div, {255})}).pixels);
  EXPECT_TRUE(expected({by(ops::div, {32768})}).takes_pcm);
  EXPECT_FALSE(expected({by(ops::div, {255})}).takes_pcm);
}

}  // namespace
}  // namespace firn::data
