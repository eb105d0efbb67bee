// The written models are read back by the ONNX importer, which shares no lowering with the writer.
#include "emit/onnx/emit_onnx.h"

#include "formats/onnx/tensors.h"
#include "import/onnx/import.h"
#include "passes/graphs.h"

namespace firn::testing {
namespace {

Graph written_and_read(const Graph& graph, bool external_data = false) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "model.onnx";
  for (const OutputFile& file : emit_onnx(graph, path, external_data)) folder.write(file.path.filename(), file.bytes);
  Diagnostics diagnostics;
  try {
    return import_onnx(path, {}, diagnostics);
  } catch (const AlreadyReported&) {
    throw std::runtime_error(diagnostics.render() + to_string(graph));
  }
}

onnx::GraphProto written_graph(const Graph& graph) {
  onnx::ModelProto model;
  EXPECT_TRUE(model.ParseFromString(emit_onnx(graph, "model.onnx").front().bytes));
  return model.graph();
}

TEST(EmitOnnx, RandomGraphsKeepTheirResults) {
  for (uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = RandomFloatGraph(seed).build();
    expect_same_results(written_and_read(graph), graph);
  }
}

TEST(EmitOnnx, TreesMachinesAndFourBitWeightsKeepTheirResults) {
  for (const std::string name : {"trees", "tree_sets", "machines", "four_bits"}) {
    SCOPED_TRACE(name);
    Diagnostics diagnostics;
    const Graph graph = import_onnx("tests/import_onnx/data/" + name + ".onnx", {}, diagnostics);
    expect_same_results(written_and_read(graph), graph);
  }
}

TEST(EmitOnnx, EveryBinaryOperatorKeepsItsResults) {
  using Kind = ops::Binary::Kind;
  for (const DType dtype : {DType::f32, DType::i32, DType::i8}) {
    Sketch s;
    const Value x = s.b.input("x", {dtype, {32}});
    const Value y = s.b.constant(Tensor::from_ints({dtype, {4, 1}}, {-3, -1, 2, 3}));
    Values results;
    for (int code = 0; code <= static_cast<int>(Kind::greater_equal); ++code) {
      const auto kind = static_cast<Kind>(code);
      if (dtype == DType::f32 || (kind != Kind::atan2 && kind != Kind::pow))
        results.push_back(ops::binary(s.b, kind, x, y));
    }
    const Graph graph = s.finish(results);
    expect_same_results(written_and_read(graph), graph);
  }
}

TEST(EmitOnnx, AChannelsFirstNetworkHasNoTranspose) {
  Sketch s;
  const Value x = ops::relu(s.b, s.torch_conv(s.input({1, 4, 4, 4}), 4, 3, 1));
  const onnx::GraphProto graph = written_graph(s.finish({ops::add(s.b, x, s.torch_conv(x, 4))}));
  std::vector<std::string> types;
  for (const onnx::NodeProto& node : graph.node()) types.push_back(node.op_type());
  EXPECT_EQ(types, (std::vector<std::string>{"Conv", "Relu", "Conv", "Add"}));
  EXPECT_EQ(graph.node(3).output(0), "y0");
}

TEST(EmitOnnx, AnOutputMayBeAnInputAConstantOrAnotherOutput) {
  Sketch s;
  const Value x = s.input({3});
  const Value y = ops::relu(s.b, x);
  const Graph graph = s.finish({x, s.random({2}), y, y});
  expect_same_results(written_and_read(graph), graph);
}

TEST(EmitOnnx, ExternalDataHoldsTheWeights) {
  Sketch s;
  const Graph graph = s.finish({s.dense(s.input({1, 64}), 32)});
  const std::vector<OutputFile> files = emit_onnx(graph, "out/net.onnx", true);
  ASSERT_EQ(files.size(), 2);
  EXPECT_LT(files[0].bytes.size(), 1024);
  EXPECT_EQ(files[1].path, "out/net.onnx.data");
  EXPECT_EQ(files[1].bytes.size(), 64 * 32 * sizeof(float));
  expect_same_results(written_and_read(graph, true), graph);
}

TEST(EmitOnnx, StateBecomesAnInputAndAnOutput) {
  Sketch s;
  const Value x = s.input({2});
  const Value total = s.b.state("total", Tensor::from_floats({2}, {1, 2}));
  s.b.update_state(total, ops::add(s.b, total, x));
  const onnx::GraphProto graph = written_graph(s.finish({ops::mul(s.b, total, x)}));
  EXPECT_EQ(graph.input(1).name(), "total");
  EXPECT_EQ(onnx::to_tensor(graph.initializer(0)).to_floats(), (std::vector<float>{1, 2}));
  EXPECT_EQ(graph.output(1).name(), "total_next");
}

TEST(EmitOnnx, AQuantizedLayerKeepsItsIntegers) {
  Sketch s;
  const Value x = ops::convert(s.b, s.input({1, 2}), {DType::i8, Quant::uniform(0.5F, 3)});
  const Value weights = s.b.constant(Tensor::from_ints({DType::i8, {2, 2}, {{0.5F, 2}, {0, 0}}}, {2, 4, -1, 3}));
  const Value bias = ops::int_constant(s.b, {2}, {8, 1}, DType::i32);
  // With a power of two, the reader would keep ONNX's rounding of ties.
  const Value y = s.b.add(ops::Dense{}, {x, weights, bias}, {DType::i8, Quant::uniform(0.2F, -5)});
  const Graph read = written_and_read(s.finish({ops::convert(s.b, y, {})}));
  // 1 * 1 + 2 * 2 + 8 * 0.25, and 1 * -2 + 2 * 6 + 1.
  EXPECT_EQ(evaluate(read, {Tensor::from_floats({1, 2}, {1, 2})})[0].to_floats(), (std::vector<float>{7, 11}));
  ASSERT_EQ(operators_of(read), "convert convert dense convert convert");
  EXPECT_EQ(read.nodes()[2]->inputs[1].quant().scales, (std::vector<float>{0.5F, 2}));
}

TEST(EmitOnnx, RefusesSixteenBitActivationsByNode) {
  Sketch s;
  s.b.set_origin({{"quantize_input"}, "QUANTIZE"});
  const Graph graph = s.finish({ops::convert(s.b, s.input({2}), {DType::i16, Quant::uniform(0.5F, 0)})});
  Diagnostics diagnostics;
  EXPECT_FALSE(diagnostics.attempt([&] { emit_onnx(graph, "model.onnx"); }));
  EXPECT_NE(diagnostics.render().find("quantize_input"), std::string::npos);
}

}  // namespace
}  // namespace firn::testing
