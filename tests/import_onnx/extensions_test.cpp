// What ONNX Runtime's fixtures cannot show: QONNX, the width of weights, named classes, and rows that are filled up.
#include "import_onnx/models.h"
#include "ir/interpreter.h"

namespace firn::onnx_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

void set_int(onnx::NodeProto& node, const std::string& name, int64_t value) {
  add_attribute(node, name, onnx::AttributeProto::INT).set_i(value);
}

onnx::NodeProto& add_quant(onnx::ModelProto& model, const std::string& from, const std::string& to, const Tensor& scale,
                           float bits) {
  add_initializer(model, to + "_scale", scale);
  add_initializer(model, to + "_zero", Tensor::scalar(0));
  add_initializer(model, to + "_bits", Tensor::scalar(bits));
  onnx::NodeProto& node = add_node(model, "Quant", {from, to + "_scale", to + "_zero", to + "_bits"}, {to});
  node.set_domain("qonnx.custom_op.general");
  return node;
}

std::vector<float> quant_results(float bits, bool is_signed, bool narrow, const std::string& rounding) {
  onnx::ModelProto model = empty_model({5});
  onnx::NodeProto& node = add_quant(model, "x", "y", Tensor::scalar(0.5F), bits);
  set_int(node, "signed", is_signed ? 1 : 0);
  set_int(node, "narrow", narrow ? 1 : 0);
  add_attribute(node, "rounding_mode", onnx::AttributeProto::STRING).set_s(rounding);
  return evaluate(imported(model), {Tensor::from_floats({5}, {-9, -0.6F, 0.1F, 0.9F, 9})})[0].to_floats();
}

int64_t four_bit_constants(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [](const Node* node) {
    return std::ranges::any_of(node->inputs, [](Value input) { return input.quant().bits == 4; });
  });
}

TEST(Qonnx, RoundsAndLimitsAsItsDefinitionSays) {
  EXPECT_THAT(quant_results(3, true, false, "ROUND"), ElementsAre(-2, -0.5, 0, 1, 1.5));
  EXPECT_THAT(quant_results(3, true, true, "FLOOR"), ElementsAre(-1.5, -1, 0, 0.5, 1.5));
  EXPECT_THAT(quant_results(2, false, false, "CEIL"), ElementsAre(0, 0, 0.5, 1, 1.5));
  EXPECT_THAT(quant_results(2, false, true, "ROUND"), ElementsAre(0, 0, 0, 1, 1));
  EXPECT_THAT(quant_results(1, true, false, "ROUND"), ElementsAre(-0.5, -0.5, 0.5, 0.5, 0.5));
}

TEST(Qonnx, TakesTiesToEvenAfterAddingTheZeroPoint) {
  onnx::ModelProto model = empty_model({4});
  onnx::NodeProto& node = add_quant(model, "x", "y", Tensor::scalar(0.5F), 4);
  const Tensor ties = Tensor::from_floats({4}, {-1.25F, 0.25F, 0.75F, 1.25F});
  EXPECT_THAT(evaluate(imported(model), {ties})[0].to_floats(), ElementsAre(-1, 0, 1, 1));
  add_initializer(model, "one", Tensor::scalar(1));
  node.set_input(2, "one");
  EXPECT_THAT(evaluate(imported(model), {ties})[0].to_floats(), ElementsAre(-1.5, 0.5, 0.5, 1.5));
}

TEST(Qonnx, KeepsWeightsAtFourBitsWithAScaleForEachOutput) {
  onnx::ModelProto model = empty_model({1, 2});
  add_initializer(model, "w", Tensor::from_floats({2, 2}, {0.6F, -9, 3.1F, 1}));
  add_quant(model, "w", "rounded", Tensor::from_floats({2, 1}, {0.5F, 1}), 4);
  set_int(add_node(model, "Gemm", {"x", "rounded"}, {"y"}), "transB", 1);
  const Graph graph = imported(model);
  EXPECT_EQ(four_bit_constants(graph), 1);
  EXPECT_THAT(evaluate(graph, {Tensor::from_floats({1, 2}, {2, 1})})[0].to_floats(), ElementsAre(-2.5, 7));
}

TEST(Qonnx, TakesUnsignedWeights) {
  onnx::ModelProto model = empty_model({2});
  add_initializer(model, "w", Tensor::from_floats({2}, {100.1F, 0.6F}));
  onnx::NodeProto& node = add_quant(model, "w", "rounded", Tensor::scalar(0.5F), 8);
  set_int(node, "signed", 0);
  add_node(model, "Mul", {"x", "rounded"}, {"y"});
  EXPECT_THAT(evaluate(imported(model), {Tensor::from_floats({2}, {1, 2})})[0].to_floats(), ElementsAre(100, 1));
}

TEST(Qonnx, HasLayersWhoseChannelsComeLast) {
  onnx::ModelProto model = empty_model({1, 3, 2});
  add_initializer(model, "w", Tensor::from_floats({2, 2, 2}, {1, 10, 100, 1000, 0, -1, 0, 0}));
  add_initializer(model, "scale", Tensor::from_floats({2}, {1, 3}));
  add_initializer(model, "zeros", Tensor::from_floats({2}, {0, 0}));
  add_initializer(model, "ones", Tensor::from_floats({2}, {1, 1}));
  add_node(model, "Conv", {"x", "w"}, {"sums"});
  onnx::NodeProto& norm =
      add_node(model, "BatchNormalization", {"sums", "scale", "zeros", "zeros", "ones"}, {"scaled"});
  add_attribute(norm, "epsilon", onnx::AttributeProto::FLOAT).set_f(0);
  onnx::NodeProto& pool = add_node(model, "MaxPool", {"scaled"}, {"y"});
  add_attribute(pool, "kernel_shape", onnx::AttributeProto::INTS).add_ints(2);
  set_int(pool, "ceil_mode", 0);  // which the first opset lacks
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) node.set_domain("qonnx.custom_op.channels_last");
  const Tensor y = evaluate(imported(model), {Tensor::from_floats({1, 3, 2}, {1, 2, 3, 4, 5, 6})})[0];
  EXPECT_THAT(y.shape(), ElementsAre(1, 1, 2));
  EXPECT_THAT(y.to_floats(), ElementsAre(6543, -6));
}

TEST(OnnxInt4, StaysFourBitsUnlessARowHasSeveralScales) {
  EXPECT_EQ(four_bit_constants(imported(fixture("four_bits"), {.outputs = {"rows"}})), 1);
  EXPECT_EQ(four_bit_constants(imported(fixture("four_bits"), {.outputs = {"columns"}})), 1);
  EXPECT_EQ(four_bit_constants(imported(fixture("four_bits"), {.outputs = {"blocks"}})), 0);
}

TEST(OnnxClasses, ThatAreStringsBecomeIndicesWithNames) {
  onnx::ModelProto model = empty_model({2, 1});
  onnx::OperatorSetIdProto& opset = *model.add_opset_import();
  opset.set_domain("ai.onnx.ml");
  opset.set_version(1);
  onnx::NodeProto& node = add_node(model, "LinearClassifier", {"x"}, {"y", "scores"});
  node.set_domain("ai.onnx.ml");
  onnx::AttributeProto& labels = add_attribute(node, "classlabels_strings", onnx::AttributeProto::STRINGS);
  for (const char* name : {"walk", "idle", "run"}) labels.add_strings(name);
  onnx::AttributeProto& weights = add_attribute(node, "coefficients", onnx::AttributeProto::FLOATS);
  for (const float weight : {0.0F, -1.0F, 1.0F}) weights.add_floats(weight);
  // A wrong declaration, as skl2onnx writes some.
  *model.mutable_graph()->mutable_output(0) = onnx::to_value_info("y", onnx::TensorProto::STRING, {1});
  Strings names;
  const Graph graph = imported(model, {.note_classes = [&](const Strings& noted) { names = noted; }});
  EXPECT_THAT(names, ElementsAre("walk", "idle", "run"));
  EXPECT_THAT(evaluate(graph, {Tensor::from_floats({2, 1}, {3, -3})})[0].to_ints(), ElementsAre(2, 1));
}

TEST(OnnxMask, ThatIsComputedIsRefusedWithAWayRound) {
  onnx::ModelProto model = empty_model();
  add_node(model, "IsNaN", {"x"}, {"mask"});
  add_node(model, "NonZero", {"mask"}, {"y"});
  EXPECT_THAT(refusal(model), HasSubstr("torch.where"));
}

TEST(OnnxSuppression, IsRefusedWhereItsFillingWouldShow) {
  onnx::ModelProto model = fixture("suppression");
  add_node(model, "ReduceMax", {"kept"}, {"largest"});
  EXPECT_THAT(refusal(model, {.outputs = {"largest"}}),
              ::testing::AllOf(HasSubstr("largest_node"), HasSubstr("depends on how many boxes")));
}

}  // namespace
}  // namespace firn::onnx_test
