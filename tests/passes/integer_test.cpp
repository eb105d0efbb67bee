#include "ir/verify.h"
#include "passes/graphs.h"
#include "passes/passes.h"

namespace firn::testing {
namespace {

Element int8_grid(float scale, int32_t zero_point) { return {DType::i8, Quant::uniform(scale, zero_point)}; }

/// Builds int8 layers in which many channels are constant or unread.
struct IntegerSketch : Sketch {
  Element any_grid() {
    return int8_grid(dice.real(0.02F, 0.2F), dice.one_in(2) ? -128 : static_cast<int32_t>(dice.between(-50, 50)));
  }
  Value image(const Shape& shape, const Element& grid) { return b.input("x", {DType::i8, shape, grid.quant}); }

  /// The channels are along `axis`.
  Value sparse_weights(const Shape& shape, int64_t axis) {
    Quant quant = Quant::uniform(0.002F, 0);
    if (dice.one_in(2)) {
      quant = {std::vector<float>(shape[axis]), std::vector<int32_t>(shape[axis]), axis};
      for (float& scale : quant.scales) scale = dice.real(0.0005F, 0.004F);
    }
    std::vector<int64_t> values = dice.tensor({DType::i8, shape}).to_ints();
    const int64_t dead_rows = dice.between(0, 0xFFFF) | dice.between(0, 0xFFFF);
    const int64_t dead_columns = axis == 0 ? dice.between(0, 0xFFFF) & dice.between(0, 0xFFFF) : 0;
    const int64_t stride = strides_of(shape)[axis];
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (((dead_rows >> (i / stride % shape[axis] % 16) | dead_columns >> (i % shape.back() % 16)) & 1) != 0)
        values[i] = 0;
    }
    return b.constant(Tensor::from_ints({DType::i8, shape, quant}, values));
  }

  Value bias(int64_t count) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = dice.one_in(8) ? -10'000'000 : dice.between(-9000, 9000);
    return b.constant(Tensor::from_ints({DType::i32, {count}}, values));
  }

  Value grow(Value x) {
    const int64_t channels = x.size(3);
    const int64_t size = dice.between(1, 3);
    const ops::WindowAxis axis{.size = size, .stride = dice.between(1, 2)};
    const ops::Window window = ops::Window{axis, axis}.padded_same(x.shape());
    const auto activation = static_cast<ops::Activation>(dice.between(0, 2));
    const auto conv_to = [&](int64_t outputs, const ops::Window& shape) {
      return b.add(ops::Conv{shape, 1, activation},
                   {x, sparse_weights({outputs, shape.y.size, shape.x.size, channels}, 0), bias(outputs)}, any_grid());
    };
    switch (dice.between(0, 9)) {
      case 0:
      case 1:
        return b.add(ops::DepthwiseConv{window, activation},
                     {x, sparse_weights({1, size, size, channels}, 3), bias(channels)}, any_grid());
      case 2:
        return b.add(ops::Pool{static_cast<ops::Pool::Kind>(dice.between(0, 1)), window}, {x});
      case 3:
        return b.add(ops::Binary{dice.one_in(2) ? ops::Binary::Kind::add : ops::Binary::Kind::mul},
                     {x, dice.one_in(2) ? conv_to(channels, {})
                                        : b.constant(dice.tensor({DType::i8, {channels}, any_grid().quant}))},
                     int8_grid(0.3F, 5));
      case 4:
        return ops::pad(b, x, {{0, 1, 0, 0}, {0, 0, 1, 0}});
      case 5:
        return b.add(ops::Clamp{0, 6}, {x}, dice.one_in(2) ? x.type().element() : any_grid());
      case 6:
        return b.add(ops::Binary{ops::Binary::Kind::mul}, {x, ops::unary(b, ops::Unary::Kind::sigmoid, x)}, any_grid());
      default:
        return conv_to(dice.between(5, 16), window);
    }
  }

  Graph random_network() {
    Values layers{image({1, 5, 4, dice.between(1, 6)}, any_grid())};
    for (int64_t count = dice.between(3, 8); count > 0; --count) layers.push_back(grow(layers.back()));
    Value x = layers.back();
    if (dice.one_in(2)) x = b.add(ops::Reduce{ops::Reduce::Kind::mean, {1, 2}}, {x}, any_grid());
    x = ops::reshape(b, x, {1, -1});
    x = b.add(ops::Dense{}, {x, sparse_weights({16, x.size(1)}, 0), bias(16)}, any_grid());
    return dice.one_in(3) ? finish({x, layers[dice.between(1, 3)]}) : finish({x});
  }
};

TEST(OptimizeInteger, EveryPassKeepsEveryBitOfRandomGraphs) {
  int64_t shrunk = 0;
  for (uint32_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    const Graph graph = IntegerSketch{{.dice = Dice(seed)}}.random_network();
    const auto check = [&](std::string_view pass, const Graph& after) {
      SCOPED_TRACE(fmt::format("seed {}, after {}", seed, pass));
      verify(after);
      if (!HasFailure()) expect_same_results(after, graph);
    };
    check("optimize", passes::optimize(graph));
    shrunk += passes::optimize_integer(graph, {.observer = check}).macs() < graph.macs() ? 1 : 0;
  }
  EXPECT_GT(shrunk, 150);
}

/// A pointwise layer of 8 channels, of which the last 6 hold the real value `level`, then a 3x3 convolution.
Graph constant_channels_before_a_convolution(int64_t level, int64_t pad) {
  IntegerSketch s;
  const auto weights = [&](const Shape& shape, const std::vector<int64_t>& values) {
    return s.b.constant(Tensor::from_ints({DType::i8, shape, Quant::uniform(1, 0)}, values));
  };
  const Value first_bias = ops::int_constant(s.b, {8}, {0, 0, level, level, level, level, level, level}, DType::i32);
  const Value x =
      s.b.add(ops::Conv{},
              {s.image({1, 4, 4, 1}, int8_grid(1, 0)), weights({8, 1, 1, 1}, {1, -2, 0, 0, 0, 0, 0, 0}), first_bias},
              int8_grid(1, 9));
  const ops::WindowAxis axis{.size = 3, .pad_before = pad, .pad_after = pad};
  const Values inputs{x, weights({1, 3, 3, 8}, std::vector<int64_t>(72, 1)),
                      ops::int_constant(s.b, {1}, {0}, DType::i32)};
  return s.finish({s.b.add(ops::Conv{{axis, axis}}, inputs, int8_grid(16, 0))});
}

int64_t channels_left(const Graph& graph, const passes::IntegerOptions& options = {}) {
  const Graph result = passes::optimize_integer(graph, options);
  expect_same_results(result, graph);
  return result.nodes().front()->output().size(3);
}

TEST(FoldChannels, KeepsAMultipleOfFour) { EXPECT_EQ(channels_left(constant_channels_before_a_convolution(20, 0)), 4); }

TEST(FoldChannels, UnderPaddingOnlyRealZeroIsConstant) {
  EXPECT_EQ(channels_left(constant_channels_before_a_convolution(20, 1)), 8);
  EXPECT_EQ(channels_left(constant_channels_before_a_convolution(0, 1)), 4);
}

TEST(FoldChannels, CanBeTurnedOff) {
  EXPECT_EQ(channels_left(constant_channels_before_a_convolution(20, 0), {.fold_channels = false}), 8);
}

TEST(TabulateFunctions, AChainThroughFloatsBecomesOneLookup) {
  IntegerSketch s;
  const Value x = s.image({256}, int8_grid(0.05F, -7));
  const Value real = ops::convert(s.b, x, {});
  const Value mish =
      ops::mul(s.b, real, ops::unary(s.b, ops::Unary::Kind::tanh, ops::unary(s.b, ops::Unary::Kind::softplus, real)));
  const Graph graph =
      s.finish({s.b.add(ops::Binary{}, {x, ops::convert(s.b, mish, int8_grid(0.03F, -100))}, int8_grid(0.1F, 0))});

  const Graph result = passes::optimize_integer(graph);
  EXPECT_EQ(operators_of(result), "lookup");
  std::vector<int64_t> every(256);
  std::iota(every.begin(), every.end(), -128);
  const Tensor input = Tensor::from_ints(graph.inputs()[0].value.type(), every);
  expect_same_tensors(evaluate(result, {input}), evaluate(graph, {input}));
  EXPECT_EQ(count_of<ops::Lookup>(passes::optimize_integer(graph, {.lookup_tables = false})), 0);
}

Graph int64_arithmetic(ops::Binary::Kind kind, int64_t constant) {
  Sketch s;
  s.b.set_origin({{"offset"}, "Add"});
  const Value x = s.b.input("ids", {DType::i64, {2}});
  return s.finish({ops::binary(s.b, kind, x, ops::int_constant(s.b, {}, {constant}))});
}

TEST(NarrowInt64, NarrowsPortsAndConstants) {
  const Graph result = passes::narrow_int64(int64_arithmetic(ops::Binary::Kind::add, -5));
  expect_same_tensors(evaluate(result, {Tensor::from_ints({DType::i32, {2}}, {7, 1})}),
                      {Tensor::from_ints({DType::i32, {2}}, {2, -4})});
}

TEST(NarrowInt64, NamesTheNodeOfAConstantThatDoesNotFit) {
  Diagnostics diagnostics;
  EXPECT_FALSE(
      diagnostics.attempt([] { passes::narrow_int64(int64_arithmetic(ops::Binary::Kind::add, int64_t{1} << 31)); }));
  EXPECT_NE(diagnostics.render().find("2147483648"), std::string::npos);
  EXPECT_NE(diagnostics.render().find("offset"), std::string::npos);
}

TEST(NarrowInt64, SaturatesABoundThatLimitsNothing) {
  const Graph result = passes::narrow_int64(int64_arithmetic(ops::Binary::Kind::min, INT64_MAX));
  const Tensor input = Tensor::from_ints({DType::i32, {2}}, {INT32_MAX, -1});
  expect_same_tensors(evaluate(result, {input}), {input});
}

TEST(NarrowInt64, KeepsTheBiasOfASixteenBitLayer) {
  IntegerSketch s;
  const Value x = s.b.input("x", {DType::i16, {1, 4}, Quant::uniform(0.001F, 0)});
  const Graph graph = s.finish(
      {s.b.add(ops::Dense{}, {x, s.sparse_weights({2, 4}, 0), ops::int_constant(s.b, {2}, {int64_t{1} << 33, 5})})});
  expect_same_results(passes::narrow_int64(graph), graph);
}

}  // namespace
}  // namespace firn::testing
