// Builds small ONNX models for tests, and takes them through the front end.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "formats/onnx/tensors.h"
#include "import/onnx/freeze.h"
#include "import/onnx/import.h"

namespace firn::onnx_test {

using Strings = std::vector<std::string>;

/// The model of that name in data/.
onnx::ModelProto fixture(const std::string& name);

/// A model with the float input "x" and the output "y", and no nodes yet.
onnx::ModelProto empty_model(const Shape& input = {1, 4}, int64_t opset = 13);
/// The node is named after its first output, as "y_node".
onnx::NodeProto& add_node(onnx::ModelProto& model, const std::string& op_type, const Strings& inputs,
                          const Strings& outputs);
void add_initializer(onnx::ModelProto& model, const std::string& name, const Tensor& tensor);
onnx::AttributeProto& add_attribute(onnx::NodeProto& node, const std::string& name,
                                    onnx::AttributeProto::AttributeType type);

/// Fails the test if the model is refused.
Graph imported(const onnx::ModelProto& model, const ImportOptions& options = {});
onnx::ModelProto frozen(const onnx::ModelProto& model, const ImportOptions& options = {});
/// The messages for a model that must be refused.
std::string refusal(const Path& path, const ImportOptions& options = {});
std::string refusal(const onnx::ModelProto& model, const ImportOptions& options = {});

Strings operators_of(const onnx::ModelProto& model);

}  // namespace firn::onnx_test
