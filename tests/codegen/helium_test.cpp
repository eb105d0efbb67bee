// The Helium kernels against the reference evaluator, where no other kernel may stand in for them.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "codegen/against_evaluator.h"
#include "ops/build.h"

namespace firn::testing {
namespace {

constexpr Arithmetic kHeliumInt8{};
constexpr Arithmetic kHeliumInt16{"int16", DType::i16, DType::i16, 8, DType::i64};
constexpr Arithmetic kHeliumFloat{"float", DType::f32, DType::f32, 32};

struct HeliumRun {
  std::string compiler = "arm-none-eabi-gcc";
  std::vector<std::string> flags = {"-O1"};
  bool reserve_r9 = false;
  std::vector<bench::Sample> samples;  // beside a random one
};

/// Returns the kernels' names.
std::vector<std::string> expect_all_in_helium(RandomLayers& random, HeliumRun run = {}) {
  const Graph graph = random.builder().finish();
  const auto choose = [](const std::vector<codegen::Kernel>& offers) {
    const auto is_helium = [](const codegen::Kernel& offer) { return offer.name.starts_with("helium "); };
    return static_cast<size_t>(std::ranges::find_if(offers, is_helium) - offers.begin()) % offers.size();
  };
  const codegen::Options options{.target = *codegen::find_target("cortex-m55"),
                                 .goal = codegen::Goal::speed,
                                 .reserve_r9 = run.reserve_r9,
                                 .choose = choose};
  const codegen::Program program = codegen::emit(graph, options);
  std::vector<std::string> names;
  for (const codegen::LayerReport& layer : program.layers) {
    if (layer.op == ops::Slice::kName) continue;
    EXPECT_THAT(layer.kernel, ::testing::StartsWith("helium ")) << layer.op << " to " << to_string(layer.output);
    names.push_back(layer.kernel);
  }
  if (run.reserve_r9) {
    EXPECT_THAT(program.source, ::testing::Not(::testing::ContainsRegex("[ []r9")));
  }
  run.samples.push_back(random.sample(graph));
  expect_evaluators_results(graph, run.samples, options, {.compiler = run.compiler, .flags = run.flags});
  return names;
}

/// A grid for values up to `largest`, in the type of `like`.
Element grid_like(Value like, float largest) {
  if (like.type().is_float()) return {};
  return {like.dtype(),
          like.dtype() == DType::i8 ? Quant::uniform(largest / 120, -7) : Quant::uniform(largest / 32'000, 0)};
}

Value arithmetic_within(Builder& b, ops::Binary::Kind kind, Value x, Value y, float largest) {
  return b.add(ops::Binary{kind}, {x, y}, grid_like(x, largest));
}

void keep_each_product(RandomLayers& random) {
  const Shape image = {1, 7, 9, 6};
  for (const ops::Window& window :
       {ops::Window{{3}, {3}}, ops::Window{{5, 2}, {4, 2}}, ops::Window{{2, 1, 2}, {3, 1, 2}}}) {
    random.keep(random.conv(random.input(image), window.padded_same(image), 7));
    random.keep(random.depthwise(random.input(image), window.padded_same(image)));
  }
  for (const int64_t causal : {0, 4}) {
    random.keep(random.conv(random.input({1, 11, 1, 9}), {{3, 1, 2, causal, 0}, {1}}, 8));
  }
  random.keep(random.pointwise(random.input(image), 12));
  random.keep(random.pointwise(random.input({1, 1, 3, 170}), 5));
  random.keep(random.dense(random.input({1, 77})));
  random.keep(random.transposed(random.input({1, 3, 4, 8})));
}

TEST(Helium, HasEachProductWithAndWithoutR9) {
  for (const Arithmetic& arithmetic : {kHeliumInt8, Arithmetic{"int4", DType::i8, DType::i8, 4}, kHeliumFloat,
                                       Arithmetic{"float_on_a_grid", DType::f32, DType::f32, 8}}) {
    for (const bool reserve_r9 : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, reserve_r9: {}", arithmetic.name, reserve_r9));
      RandomLayers random(seed_for(arithmetic.name), arithmetic);
      keep_each_product(random);
      for (const int64_t depth : {5, 16, 40}) random.keep(random.matmul(random.input({2, 3, depth}), depth + 2));
      expect_all_in_helium(random, {.reserve_r9 = reserve_r9});
    }
  }
}

TEST(Helium, PacksTwoNarrowWeightsToAByte) {
  const auto flash_with = [](int bits) {
    RandomLayers random(1, {"", DType::i8, DType::i8, bits});
    random.keep(random.pointwise(random.input({1, 4, 4, 512}), 64));
    return codegen::emit(random.builder().finish(), {.target = *codegen::find_target("cortex-m55")}).flash_bytes;
  };
  EXPECT_NEAR(flash_with(8) - flash_with(4), 512 * 64 * 0.5, 1000);
}

// The kernels change their addressing and looping at these sizes.
TEST(Helium, SizesAtTheLimitsOfImmediates) {
  RandomLayers random(seed_for("helium"));
  for (const int64_t depth : {15, 16, 17, 128, 129, 144, 145, 159, 160, 208, 209, 4080, 4081, 4100, 16'400}) {
    random.keep(random.pointwise(random.input({1, 1, 3, depth}), depth < 5000 ? 6 : 1));
    if (depth < 5000) random.keep(random.pointwise(random.input({1, 1, 1, depth}), depth < 200 ? 13 : 24));
  }
  random.keep(random.pointwise(random.input({1, 1, 3, 2}), 4101));
  for (const int64_t count : {1, 16, 37}) {
    random.keep(ops::unary(random.builder(), ops::Unary::Kind::tanh, random.input({count})));
  }
  expect_all_in_helium(random);
}

TEST(Helium, FactorsOnBothSidesOfOne) {
  RandomLayers random(seed_for("helium"));
  Builder& b = random.builder();
  const auto keep_layer = [&](const Op& op, const Shape& image, const Shape& filter, int64_t axis) {
    const Value x = random.input(image);
    Quant quant{.zero_points = std::vector<int32_t>(filter[axis]), .axis = axis};
    for (int64_t i = 0; i < filter[axis]; ++i) quant.scales.push_back(0.125F * static_cast<float>(1 + i));
    std::vector<int64_t> weights(element_count(filter));
    for (int64_t& weight : weights) weight = random.between(-1, 1);
    const Values inputs{x, b.constant(Tensor::from_ints({DType::i8, filter, quant}, weights)),
                        ops::filled(b, {filter[axis]}, -3, DType::i32)};
    random.keep(b.add(op, inputs, {DType::i8, Quant::uniform(x.quant().scale(), 0)}));
  };
  for (const ops::Activation activation : {ops::Activation::none, ops::Activation::relu}) {
    keep_layer(ops::Conv{{}, 1, activation}, {1, 5, 5, 2}, {19, 1, 1, 2}, 0);
    keep_layer(ops::Dense{activation}, {1, 2}, {19, 2}, 0);
    keep_layer(ops::DepthwiseConv{{{2}, {1}}, activation}, {1, 5, 5, 19}, {1, 2, 1, 19}, 3);
  }
  expect_all_in_helium(random);
}

TEST(Helium, SumsOfInt16MayPass32Bits) {
  RandomLayers random(seed_for("helium"), kHeliumInt16);
  Builder& b = random.builder();
  bench::Sample loud;
  for (const auto& [pixels, depth] : {std::pair{3, 1600}, std::pair{2, 1603}, std::pair{1, 1624}}) {
    const Value x = random.input({pixels, depth});
    loud.push_back(Tensor::filled(x.type(), 32'000));
    // The loud sample takes the first two channels far out, and the third out and back.
    std::vector<int64_t> weights;
    for (const int64_t weight : {127, -127}) weights.insert(weights.end(), depth, weight);
    for (int64_t i = 0; i < depth; ++i) weights.push_back(i < depth / 2 ? 127 : -127);
    for (int64_t i = 0; i < 4 * depth; ++i) weights.push_back(random.between(-127, 127));
    const Values inputs{x, b.constant(Tensor::from_ints({DType::i8, {7, depth}, Quant::uniform(2e-4F, 0)}, weights)),
                        ops::filled(b, {7}, -70'001, DType::i64)};
    random.keep(b.add(ops::Dense{}, inputs, x.type().element()));
  }
  expect_all_in_helium(random, {.samples = {loud}});
}

/// As converters spell it out.
Value spelt_normalization(RandomLayers& random, const Shape& shape) {
  using enum ops::Binary::Kind;
  Builder& b = random.builder();
  const Value x = random.input(shape);
  const ops::Reduce mean{ops::Reduce::Kind::mean, {1}};
  const Value centre = b.add(mean, {x}, grid_like(x, 4));
  const Value spread = b.add(mean, {arithmetic_within(b, squared_difference, x, centre, 50)}, grid_like(x, 20));
  const Value scaled = arithmetic_within(b, mul, arithmetic_within(b, sub, x, centre, 8),
                                         ops::unary(b, ops::Unary::Kind::sigmoid, spread), 8);
  return arithmetic_within(b, add, scaled, random.input({shape[1]}), 10);
}

Value spelt_cell(RandomLayers& random, int64_t units) {
  using enum ops::Binary::Kind;
  Builder& b = random.builder();
  const Values gates = ops::split(b, random.input({2, 3 * units}), 1, Shape(3, units));
  const auto squashed = [&](ops::Unary::Kind kind, Value x) { return ops::unary(b, kind, x); };
  const Value kept =
      arithmetic_within(b, mul, squashed(ops::Unary::Kind::sigmoid, gates[0]), random.input({2, units}), 4);
  const Value added = arithmetic_within(b, mul, squashed(ops::Unary::Kind::sigmoid, gates[1]),
                                        squashed(ops::Unary::Kind::tanh, gates[2]), 1);
  return squashed(ops::Unary::Kind::tanh, arithmetic_within(b, add, kept, added, 4));
}

void keep_each_row_kernel(RandomLayers& random) {
  using enum ops::Binary::Kind;
  Builder& b = random.builder();
  for (const ops::Binary::Kind kind : {add, sub, mul}) {
    for (const Shape& other : {Shape{23, 13}, Shape{13}, Shape{23, 1}}) {
      random.keep(arithmetic_within(b, kind, random.input({23, 13}), random.input(other), 5));
    }
  }
  random.keep(spelt_normalization(random, {5, 70}));
  random.keep(spelt_cell(random, 70));
  for (const int64_t channels : {3, 16, 21}) {
    random.keep(random.pool(random.input({1, 6, 7, channels})));
    const Value image = random.input({1, 3, 5, channels});
    random.keep(b.add(ops::Reduce{ops::Reduce::Kind::mean, {1, 2}}, {image}, grid_like(image, 2)));
    random.keep(b.add(ops::Pool{ops::Pool::Kind::average, {{3}, {5}}}, {image}));
  }
}

TEST(Helium, HasRowsAndPoolsOfEachType) {
  for (const Arithmetic& arithmetic : {kHeliumInt8, kHeliumInt16, kHeliumFloat}) {
    SCOPED_TRACE(arithmetic.name);
    RandomLayers random(seed_for(arithmetic.name), arithmetic);
    keep_each_row_kernel(random);
    EXPECT_THAT(expect_all_in_helium(random, {.reserve_r9 = arithmetic.input == DType::i16}),
                ::testing::IsSupersetOf({::testing::StartsWith("helium fused"), ::testing::StartsWith("helium mean")}));
  }
}

// The factors are the only input whose place the result can take.
TEST(Helium, ReadsARowsFactorBeforeItWritesTheRow) {
  RandomLayers random(seed_for("helium"));
  Builder& b = random.builder();
  const Value x = random.input({9, 40});
  random.keep(arithmetic_within(b, ops::Binary::Kind::mul, x, random.input({9, 1}), 10));
  random.keep(x);
  expect_all_in_helium(random);
}

TEST(Helium, SoftmaxToBytesAndHalfwords) {
  RandomLayers random(seed_for("helium"));
  for (const int64_t depth : {8, 17, 301}) {
    const Value x = random.input({20, depth});
    random.keep(random.builder().add(ops::Softmax{}, {x}));
    random.keep(random.builder().add(ops::Softmax{9}, {x}, {DType::i16, Quant::uniform(0x1p-16F, INT16_MIN)}));
  }
  expect_all_in_helium(random);
}

TEST(Helium, SoftmaxOfFloats) {
  RandomLayers random(seed_for("helium"), kHeliumFloat);
  for (const int64_t depth : {1, 10, 32}) random.keep(random.builder().add(ops::Softmax{}, {random.input({3, depth})}));
  expect_all_in_helium(random, {.reserve_r9 = true});
}

TEST(Helium, SquashesFloatsOfAnySize) {
  RandomLayers random(seed_for("helium"), kHeliumFloat);
  const std::vector<float> values = {0, 1e-20F, -1e-4F, 0.3F, -0.35F, 2, -9, 17, -44, 88, -200, 3e38F, -INFINITY};
  const Value x = random.input({std::ssize(values)});
  Builder& b = random.builder();
  random.keep(ops::unary(b, ops::Unary::Kind::sigmoid, x));
  random.keep(ops::unary(b, ops::Unary::Kind::tanh, x));
  random.keep(b.add(ops::Softmax{0.7F}, {x}));
  random.keep(ops::unary(b, ops::Unary::Kind::gelu_tanh, ops::clamp(b, x, -20, 20)));
  // Each on its own, since errors are measured against the largest result.
  for (const float most : {0.0F, 20.0F, 88.5F})
    random.keep(ops::unary(b, ops::Unary::Kind::exp, ops::clamp(b, x, -INFINITY, most)));
  expect_all_in_helium(random, {.samples = {{Tensor::from_floats(x.shape(), values)}}});
}

TEST(Helium, BuildsWithStrictSettings) {
  const std::vector<std::vector<std::string>> builds = {{"arm-none-eabi-gcc", "-O0", "-mpure-code"},
                                                        {"arm-none-eabi-gcc", "-O3", "-mno-unaligned-access"},
                                                        {"clang-19", "-O0", "-mno-unaligned-access"},
                                                        {"clang-19", "-O2", "-mpure-code"}};
  for (size_t i = 0; i < builds.size(); ++i) {
    SCOPED_TRACE(builds[i][0] + " " + builds[i][1]);
    RandomLayers random(seed_for("builds"), i % 3 == 0 ? kHeliumInt8 : kHeliumFloat);
    keep_each_product(random);
    random.keep(random.matmul(random.input({2, 3, 20}), 9));
    keep_each_row_kernel(random);
    expect_all_in_helium(random,
                         {builds[i][0], {builds[i][1], builds[i][2], "-Wconversion", "-fno-omit-frame-pointer"}});
  }
}

}  // namespace
}  // namespace firn::testing
