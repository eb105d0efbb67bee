#include "import_onnx/models.h"

namespace firn::onnx_test {
namespace {

template <typename Result>
Result accepted(Result (*front_end)(const Path&, const ImportOptions&, Diagnostics&), const onnx::ModelProto& model,
                const ImportOptions& options) {
  const TemporaryFolder folder;
  Diagnostics diagnostics;
  try {
    return front_end(folder.write("model.onnx", model.SerializeAsString()), options, diagnostics);
  } catch (const AlreadyReported&) {
    ADD_FAILURE() << diagnostics.render();
    throw;
  }
}

}  // namespace

onnx::ModelProto fixture(const std::string& name) {
  onnx::ModelProto model;
  EXPECT_TRUE(model.ParseFromString(read_file("tests/import_onnx/data/" + name + ".onnx")));
  return model;
}

onnx::ModelProto empty_model(const Shape& input, int64_t opset) {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(opset);
  *model.mutable_graph()->add_input() = onnx::to_value_info("x", onnx::TensorProto::FLOAT, input);
  onnx::ValueInfoProto& output = *model.mutable_graph()->add_output();
  output.set_name("y");
  output.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  return model;
}

onnx::NodeProto& add_node(onnx::ModelProto& model, const std::string& op_type, const Strings& inputs,
                          const Strings& outputs) {
  onnx::NodeProto& node = *model.mutable_graph()->add_node();
  node.set_op_type(op_type);
  node.set_name(outputs.front() + "_node");
  for (const std::string& name : inputs) node.add_input(name);
  for (const std::string& name : outputs) node.add_output(name);
  return node;
}

void add_initializer(onnx::ModelProto& model, const std::string& name, const Tensor& tensor) {
  *model.mutable_graph()->add_initializer() = onnx::to_proto(name, tensor);
}

onnx::AttributeProto& add_attribute(onnx::NodeProto& node, const std::string& name,
                                    onnx::AttributeProto::AttributeType type) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

Graph imported(const onnx::ModelProto& model, const ImportOptions& options) {
  return accepted(import_onnx, model, options);
}

onnx::ModelProto frozen(const onnx::ModelProto& model, const ImportOptions& options) {
  onnx::ModelProto result;
  EXPECT_TRUE(result.ParseFromString(accepted(freeze_onnx, model, options).bytes));
  return result;
}

std::string refusal(const Path& path, const ImportOptions& options) {
  Diagnostics diagnostics;
  EXPECT_THROW(import_onnx(path, options, diagnostics), AlreadyReported);
  return diagnostics.render();
}

std::string refusal(const onnx::ModelProto& model, const ImportOptions& options) {
  const TemporaryFolder folder;
  return refusal(folder.write("model.onnx", model.SerializeAsString()), options);
}

Strings operators_of(const onnx::ModelProto& model) {
  Strings names;
  for (const onnx::NodeProto& node : model.graph().node()) names.push_back(node.op_type());
  return names;
}

}  // namespace firn::onnx_test
