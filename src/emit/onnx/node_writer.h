// Adds ONNX nodes and initializers to a graph, under names that are unique in the model.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/onnx/onnx.pb.h"
#include "ir/graph.h"
#include "ops/activation.h"

namespace firn::onnx {

using Names = std::vector<std::string>;

AttributeProto int_attribute(const std::string& name, int64_t value);
AttributeProto ints_attribute(const std::string& name, const std::vector<int64_t>& values);
AttributeProto float_attribute(const std::string& name, float value);
AttributeProto floats_attribute(const std::string& name, const std::vector<float>& values);
AttributeProto text_attribute(const std::string& name, const std::string& value);
AttributeProto texts_attribute(const std::string& name, const Names& values);

/// What a model's graphs share: one name space, and the initializers, which all stand in the main graph.
class ModelScope {
 public:
  explicit ModelScope(ModelProto& model) : model_(model) {}

  /// Declares the domain of trees and support vector machines, and returns its name.
  std::string use_classical_domain();

  /// `wanted` if that is usable and free, else a name like it.
  std::string claim(std::string_view wanted);
  /// The name of an initializer with this content.
  std::string constant(const Tensor& tensor);

 private:
  ModelProto& model_;
  std::unordered_map<std::string, int64_t> uses_;                              // of each name that is taken
  std::unordered_multimap<size_t, std::pair<Tensor, std::string>> constants_;  // by a hash of the bytes
};

class NodeWriter {
 public:
  NodeWriter(ModelScope& scope, GraphProto& graph) : scope_(scope), graph_(graph) {}

  /// Adds a node with one result, and returns the name of that.
  std::string add(const std::string& type, const Names& inputs, const std::vector<AttributeProto>& attributes = {});
  Names add_many(const std::string& type, const Names& inputs, size_t results,
                 const std::vector<AttributeProto>& attributes = {});
  /// Adds a node of the domain ai.onnx.ml, and returns the name of its last result.
  std::string add_classical(const std::string& type, const std::string& input, size_t results,
                            const std::vector<AttributeProto>& attributes);
  /// Adds a node whose results are yet to be named.
  NodeProto& add_node(const std::string& type, const Names& inputs, const std::vector<AttributeProto>& attributes);

  /// Floats that lie on an 8-bit grid are stored as integers, and dequantized.
  std::string constant(const Tensor& tensor);
  std::string scalar(double value, DType dtype = DType::f32) { return constant(Tensor::filled({dtype, {}}, value)); }
  std::string ints(const std::vector<int64_t>& values);

  /// A QuantizeLinear or DequantizeLinear to or from `integers`.
  std::string convert(const std::string& type, const std::string& x, const Element& integers);
  std::string cast(const std::string& x, DType to);
  std::string clamp(const std::string& x, float low, float high, DType dtype = DType::f32);
  std::string activate(const std::string& x, ops::Activation activation, DType dtype = DType::f32);

 private:
  ModelScope& scope_;
  GraphProto& graph_;
};

}  // namespace firn::onnx
