// Each faulty model gets a message that names the place and the cause.
#include <limits>

#include "import_onnx/models.h"

namespace firn::onnx_test {
namespace {

void expect_mentions(const std::string& messages, const Strings& words) {
  for (const std::string& word : words) EXPECT_THAT(messages, ::testing::HasSubstr(word));
}

onnx::ModelProto one_node(const std::string& op_type, int64_t opset = 13) {
  onnx::ModelProto model = empty_model({1, 4}, opset);
  add_node(model, op_type, {"x"}, {"y"});
  return model;
}

TEST(OnnxRefusal, OfBrokenFiles) {
  const TemporaryFolder folder;
  const std::string whole = fixture("convolutions").SerializeAsString();
  expect_mentions(refusal(folder.write("none.onnx", "")), {"none.onnx", "empty"});
  expect_mentions(refusal(folder.write("half.onnx", whole.substr(0, whole.size() / 2))), {"half.onnx", "cut short"});
}

TEST(OnnxRefusal, OfVersions) {
  onnx::ModelProto model = one_node("Relu", 87);
  model.set_ir_version(99);
  expect_mentions(refusal(model), {"IR version 99", "opset 87"});
  expect_mentions(refusal(one_node("HardSwish", 13)), {"HardSwish needs opset 14"});
}

TEST(OnnxRefusal, OfAnAttributeThatTheImportLeavesUnread) {
  onnx::ModelProto model = empty_model();
  onnx::NodeProto& constant = add_node(model, "Constant", {}, {"y"});
  add_attribute(constant, "value_float", onnx::AttributeProto::FLOAT);
  add_attribute(constant, "value_int", onnx::AttributeProto::INT);
  expect_mentions(refusal(model), {"y_node", "the attribute value_int"});
}

TEST(OnnxRefusal, ListsAllStructuralProblems) {
  onnx::ModelProto model = empty_model();
  add_node(model, "Add", {"x", "b"}, {"a"});
  add_node(model, "Relu", {"a"}, {"b"});
  add_node(model, "Relu", {"ghost"}, {"c"});
  add_node(model, "Neg", {"x"}, {"c"});
  expect_mentions(refusal(model), {"cycle", "\"a_node\" -> \"b_node\"", "\"ghost\"", "\"c\" is defined twice",
                                   "nothing produces the output \"y\""});
}

TEST(OnnxRefusal, TellsInvalidOperatorsFromLackingOnes) {
  onnx::ModelProto model = empty_model();
  add_node(model, "Det", {"x"}, {"a"});
  add_node(model, "Rellu", {"a"}, {"b"});
  add_node(model, "MaxPool", {"b"}, {"y"});
  expect_mentions(refusal(model), {"does not support the operator Det", "\"Rellu\" is not an operator",
                                   "did you mean Relu", "kernel_shape is missing"});
}

TEST(OnnxRefusal, OfAnInfiniteScale) {
  onnx::ModelProto model = empty_model();
  add_initializer(model, "scale", Tensor::scalar(std::numeric_limits<float>::infinity()));
  add_node(model, "QuantizeLinear", {"x", "scale"}, {"q"});
  add_node(model, "DequantizeLinear", {"q", "scale"}, {"y"});
  expect_mentions(refusal(model), {"q_node", "scale is infinite", "--calibrate"});
}

TEST(OnnxRefusal, ChecksSignaturesByOpset) {
  onnx::ModelProto model = one_node("Squeeze", 13);
  add_attribute(*model.mutable_graph()->mutable_node(0), "axes", onnx::AttributeProto::INTS).add_ints(0);
  expect_mentions(refusal(model), {"y_node", "no attribute \"axes\" in opset 13"});
  model.mutable_opset_import(0)->set_version(11);
  EXPECT_EQ(imported(model).outputs()[0].value.shape(), Shape{4});
  model.mutable_graph()->mutable_node(0)->mutable_attribute(0)->set_type(onnx::AttributeProto::FLOATS);
  expect_mentions(refusal(model), {"axes must be ints, but is floats"});
  expect_mentions(refusal(one_node("Add")), {"lacks its input 1 (B)"});
}

TEST(OnnxRefusal, OfMixedTypes) {
  onnx::ModelProto model = empty_model();
  add_initializer(model, "count", Tensor::from_ints({DType::i64}, {1}));
  add_node(model, "Add", {"x", "count"}, {"y"});
  expect_mentions(refusal(model), {"y_node", "\"count\" is int64"});
}

TEST(OnnxRefusal, OfShapesKnownOnlyAtRunTime) {
  onnx::ModelProto model = empty_model();
  *model.mutable_graph()->add_input() = onnx::to_value_info("sizes", onnx::TensorProto::INT64, {2});
  add_node(model, "Reshape", {"x", "sizes"}, {"y"});
  expect_mentions(refusal(model), {"\"sizes\"", "--set"});
}

TEST(OnnxRefusal, OfWrongDeclarations) {
  onnx::ModelProto model = one_node("Relu");
  *model.mutable_graph()->mutable_output(0) = onnx::to_value_info("y", onnx::TensorProto::FLOAT, {1, 1000});
  expect_mentions(refusal(model), {"\"y\" is declared with shape 1x1000, but has shape 1x4"});
}

TEST(OnnxRefusal, OfUnknownNames) {
  expect_mentions(refusal(fixture("convolutions"), {.outputs = {"groupd"}}), {"--outputs", "did you mean grouped"});
  expect_mentions(refusal(fixture("scan"), {.inputs = {"x"}}), {"\"start\", which --inputs leaves out"});
}

TEST(OnnxRefusal, OfAFunctionThatCallsItself) {
  onnx::ModelProto model = fixture("functions");
  *model.mutable_functions(0)->mutable_node(0) = model.functions(1).node(1);
  expect_mentions(refusal(model), {"calls itself"});
}

TEST(OnnxExternalData, IsReadFromInsideTheFolderAndWithinBounds) {
  const TemporaryFolder folder;
  const Tensor weights = Tensor::from_floats({4}, {1, 2, 3, 4});
  folder.write("model/weights", "skip" + std::string(weights.bytes()));
  folder.write("outside", "skip" + std::string(weights.bytes()));
  const auto model_reading = [&](const std::string& location, const std::string& offset) {
    onnx::ModelProto model = empty_model();
    add_node(model, "Identity", {"w"}, {"y"});
    add_initializer(model, "w", weights);
    onnx::TensorProto& tensor = *model.mutable_graph()->mutable_initializer(0);
    tensor.clear_raw_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", location}, {"offset", offset}}) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return folder.write(fmt::format("model/{}_{}.onnx", location.size(), offset), model.SerializeAsString());
  };
  Diagnostics diagnostics;
  EXPECT_EQ(*import_onnx(model_reading("weights", "4"), {}, diagnostics).outputs()[0].value.constant(), weights);
  expect_mentions(refusal(model_reading("weights", "5")), {"\"weights\" has 20 bytes", "initializer \"w\""});
  expect_mentions(refusal(model_reading("weights", "-4")), {"offset is \"-4\""});
  expect_mentions(refusal(model_reading("../outside", "4")), {"\"../outside\", which cannot be used"});
}

}  // namespace
}  // namespace firn::onnx_test
