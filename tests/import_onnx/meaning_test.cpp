// What imported and frozen models compute. The expected values are ONNX Runtime's, or worked out by hand.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

#include "import_onnx/models.h"
#include "ir/interpreter.h"
#include "ir/loop.h"
#include "ir/verify.h"
#include "ops/build.h"

namespace firn::onnx_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Not;
using ::testing::Pointwise;

Tensor test_data(const onnx::ModelProto& model, const std::string& name) {
  for (const onnx::TensorProto& tensor : model.graph().initializer()) {
    if (tensor.name() == name) return onnx::to_tensor(tensor);
  }
  throw internal_error("the fixture lacks {}", name);
}

void expect_runtime_results(const Graph& graph, const onnx::ModelProto& source) {
  verify(graph);
  std::vector<Tensor> inputs;
  for (const Port& input : graph.inputs())
    inputs.push_back(test_data(source, "given:" + input.name).viewed_as(input.value.type()));
  std::vector<Tensor> results = evaluate(graph, inputs);
  size_t counts = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto count = std::ranges::find(graph.outputs(), graph.outputs()[i].name + "_count", &Port::name);
    if (count == graph.outputs().end()) continue;
    Builder b;
    const int64_t rows = results[count - graph.outputs().begin()].to_ints()[0];
    results[i] = *ops::slice(b, b.constant(results[i]), 0, 0, rows).constant();
    ++counts;
  }
  ASSERT_EQ(results.size() - counts, static_cast<size_t>(source.graph().output_size()));
  for (size_t i = 0; i < results.size() - counts; ++i) {
    SCOPED_TRACE(graph.outputs()[i].name);
    const Tensor expected = test_data(source, "expected:" + graph.outputs()[i].name);
    EXPECT_EQ(results[i].dtype(), expected.dtype());
    EXPECT_EQ(results[i].shape(), expected.shape());
    EXPECT_THAT(results[i].to_floats(), Pointwise(FloatNear(2e-5F), expected.to_floats()));
  }
}

Strings fixture_names() {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator("tests/import_onnx/data")) {
    if (entry.path().extension() == ".onnx") names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

template <typename T>
int64_t count_nodes(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [](const Node* node) { return node->op.as<T>() != nullptr; });
}

class OnnxFixture : public ::testing::TestWithParam<std::string> {};

TEST_P(OnnxFixture, GivesOnnxRuntimesResults) {
  const onnx::ModelProto model = fixture(GetParam());
  expect_runtime_results(imported(model), model);
}

TEST_P(OnnxFixture, GivesThemWhenFrozen) {
  const onnx::ModelProto model = fixture(GetParam());
  expect_runtime_results(imported(frozen(model)), model);
}

TEST_P(OnnxFixture, IsImportedOrRefusedWhenDamaged) {
  const std::string whole = fixture(GetParam()).SerializeAsString();
  const TemporaryFolder folder;
  for (size_t at = 0; at < whole.size(); at += 1 + whole.size() / 24) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 4);
    Diagnostics diagnostics;
    try {
      verify(import_onnx(folder.write(std::to_string(at), bytes), {}, diagnostics));
    } catch (const AlreadyReported&) {
      EXPECT_TRUE(diagnostics.has_errors());
      EXPECT_THAT(diagnostics.render(), Not(::testing::HasSubstr("[internal]")));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, OnnxFixture, ::testing::ValuesIn(fixture_names()),
                         [](const auto& each) { return each.param; });

TEST(OnnxImport, KeepsLoopsUnlessTheBodyNeedsItsStep) {
  EXPECT_EQ(count_nodes<Loop>(imported(fixture("loop_kept"))), 1);
  EXPECT_EQ(count_nodes<Loop>(imported(fixture("scan"))), 1);
  EXPECT_EQ(count_nodes<Loop>(imported(fixture("loop_unrolled"))), 0);
}

TEST(OnnxImport, UsesResizeWhereItSamplesAlike) {
  EXPECT_EQ(count_nodes<ops::Resize>(imported(fixture("resizing"), {.outputs = {"corners"}})), 1);
  EXPECT_EQ(count_nodes<ops::Resize>(imported(fixture("resizing"), {.outputs = {"cubic"}})), 0);
}

TEST(OnnxImport, GivesAQuantizedInputItsScale) {
  EXPECT_EQ(imported(fixture("qoperator")).inputs()[0].value.quant(), Quant::uniform(0.01F, 120));
}

TEST(OnnxImport, SortsNodes) {
  onnx::ModelProto model = empty_model({2});
  add_node(model, "Relu", {"t"}, {"y"});
  add_node(model, "Neg", {"x"}, {"t"});
  EXPECT_THAT(evaluate(imported(model), {Tensor::from_floats({2}, {-3, 4})})[0].to_floats(), ElementsAre(3, 0));
}

TEST(OnnxImport, CutsOffWhatItCannotImport) {
  onnx::ModelProto model = empty_model({2, 2});
  add_node(model, "Det", {"x"}, {"t"});
  add_node(model, "Neg", {"t"}, {"y"});
  const Graph graph = imported(model, {.inputs = {"t"}, .shapes = {{"t", {3}}}});
  ASSERT_EQ(graph.inputs().size(), 1);
  EXPECT_EQ(graph.inputs()[0].name, "t");
  EXPECT_EQ(graph.outputs()[0].value.shape(), Shape{3});
}

TEST(OnnxImport, InfersTheTypeAtACut) {
  const Graph graph = imported(fixture("convolutions"), {.inputs = {"line"}, .outputs = {"causal"}});
  ASSERT_EQ(graph.inputs().size(), 1);
  EXPECT_EQ(graph.inputs()[0].value.shape(), (Shape{1, 4, 16}));
}

TEST(OnnxImport, SetsAnInputThatHasADefault) {
  onnx::ModelProto model = empty_model({1});
  *model.mutable_graph()->add_input() = onnx::to_value_info("gain", onnx::TensorProto::FLOAT, {});
  add_initializer(model, "gain", Tensor::scalar(2));
  add_node(model, "Mul", {"x", "gain"}, {"y"});
  const Tensor three = Tensor::from_floats({1}, {3});
  EXPECT_THAT(evaluate(imported(model), {three})[0].to_floats(), ElementsAre(6));
  EXPECT_THAT(evaluate(imported(model, {.settings = {{"gain", Tensor::scalar(5)}}}), {three})[0].to_floats(),
              ElementsAre(15));
}

onnx::ModelProto model_with_dropout_inputs() {
  onnx::ModelProto model = empty_model();
  *model.mutable_graph()->add_input() = onnx::to_value_info("rate", onnx::TensorProto::FLOAT, {});
  *model.mutable_graph()->add_input() = onnx::to_value_info("flag", onnx::TensorProto::BOOL, {});
  add_node(model, "Relu", {"x"}, {"t"});
  add_node(model, "Dropout", {"t", "rate", "flag"}, {"y", "mask"});
  return model;
}

TEST(OnnxImport, DropsInputsThatSteerTraining) {
  const Graph graph = imported(model_with_dropout_inputs());
  EXPECT_EQ(graph.inputs().size(), 1);
  EXPECT_EQ(graph.nodes().size(), 1);
}

TEST(OnnxFreeze, DropsDropoutAndKeepsTheOutputsName) {
  const onnx::ModelProto model = frozen(model_with_dropout_inputs());
  ASSERT_THAT(operators_of(model), ElementsAre("Relu"));
  EXPECT_EQ(model.graph().input_size(), 1);
  EXPECT_EQ(model.graph().node(0).output(0), "y");
}

TEST(OnnxFreeze, FoldsBatchNormalizationUnlessTheLayerHasOtherReaders) {
  EXPECT_THAT(operators_of(frozen(fixture("batch_normalization"))),
              ElementsAre("Conv", "ConvTranspose", "Flatten", "Gemm", "Add", "Gemm", "Conv", "BatchNormalization"));
}

TEST(OnnxFreeze, ResolvesConstantBranchesOnly) {
  EXPECT_THAT(operators_of(frozen(fixture("branches"))), ElementsAre("Relu", "ReduceMean", "Greater", "If"));
}

TEST(OnnxFreeze, InlinesFunctions) {
  const onnx::ModelProto model = frozen(fixture("functions"));
  EXPECT_TRUE(model.functions().empty());
  EXPECT_THAT(operators_of(model), Not(Contains("Leaky")));
}

TEST(OnnxFreeze, KeepsWeightsQuantized) {
  EXPECT_EQ(operators_of(frozen(fixture("qdq"))), operators_of(fixture("qdq")));
}

TEST(OnnxFreeze, KeepsOperatorsThatFirnLacks) {
  onnx::ModelProto model = empty_model({2, 2});
  add_node(model, "Det", {"x"}, {"t"});
  add_node(model, "Dropout", {"t"}, {"y"});
  EXPECT_THAT(operators_of(frozen(model)), ElementsAre("Det"));
}

Tensor decoded(onnx::TensorProto::DataType data_type, int64_t count, const std::vector<int32_t>& stored) {
  onnx::TensorProto proto;
  proto.set_data_type(data_type);
  proto.add_dims(count);
  for (const int32_t bits : stored) proto.add_int32_data(bits);
  return onnx::to_tensor(proto);
}

TEST(OnnxTensors, DecodesNarrowTypes) {
  EXPECT_THAT(decoded(onnx::TensorProto::FLOAT16, 5, {0x3c00, 0xc000, 0x7bff, 0x0001, 0x7c00}).to_floats(),
              ElementsAre(1, -2, 65504, 0x1p-24F, INFINITY));
  EXPECT_THAT(decoded(onnx::TensorProto::BFLOAT16, 1, {0x4049}).to_floats(), ElementsAre(3.140625F));
  EXPECT_THAT(decoded(onnx::TensorProto::INT4, 3, {0x87, 0x0f}).to_ints(), ElementsAre(7, -8, -1));
}

TEST(OnnxTensors, RoundsToFloat16WithTiesToEven) {
  const onnx::TensorProto narrow =
      onnx::to_proto("", Tensor::from_floats({3}, {2049, 2051, 65520}), onnx::TensorProto::FLOAT16);
  EXPECT_THAT(onnx::to_tensor(narrow).to_floats(), ElementsAre(2048, 2052, INFINITY));
}

RC_GTEST_PROP(OnnxTensors, Float16SurvivesReadingAndWriting, (uint16_t bits)) {
  const Tensor tensor = decoded(onnx::TensorProto::FLOAT16, 1, {bits});
  RC_PRE(!std::isnan(tensor.to_floats()[0]));
  RC_ASSERT(onnx::to_tensor(onnx::to_proto("", tensor, onnx::TensorProto::FLOAT16)) == tensor);
}

TEST(OnnxZipMap, GivesItsScoresAndStaysWhenFrozen) {
  onnx::ModelProto model = empty_model({1, 2});
  onnx::OperatorSetIdProto& opset = *model.add_opset_import();
  opset.set_domain("ai.onnx.ml");
  opset.set_version(1);
  add_node(model, "Neg", {"x"}, {"scores"});
  add_node(model, "ZipMap", {"scores"}, {"y"}).set_domain("ai.onnx.ml");
  const std::string sequence_type("\x22\x00", 2);  // field 4 of TypeProto, which firn's schema leaves out
  ASSERT_TRUE(model.mutable_graph()->mutable_output(0)->mutable_type()->ParseFromString(sequence_type));
  EXPECT_THAT(evaluate(imported(model), {Tensor::from_floats({1, 2}, {1, -2})})[0].to_floats(), ElementsAre(-1, 2));
  EXPECT_THAT(operators_of(frozen(model)), Contains("ZipMap"));
  EXPECT_EQ(frozen(model).graph().output(0).type().SerializeAsString(), sequence_type);
}

TEST(OnnxManual, HasTheImportersTable) {
  EXPECT_NE(read_file("docs/onnx.md").find(onnx_operator_table()), std::string::npos)
      << "replace the table in docs/onnx.md by:\n"
      << onnx_operator_table();
}

}  // namespace
}  // namespace firn::onnx_test
