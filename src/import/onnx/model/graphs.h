// Looking at and editing ONNX graphs as the file has them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/tensors.h"
#include "support/diagnostics.h"

namespace firn::onnx_import {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;
using onnx::TensorProto;
using onnx::ValueInfoProto;
using NodeList = google::protobuf::RepeatedPtrField<NodeProto>;
using Names = std::set<std::string>;

inline constexpr std::string_view kQonnxDomain = "qonnx.custom_op.general";

/// "" for the standard operators and kQonnxDomain for QONNX's, however the file spells their domain.
std::string domain_name(const std::string& domain);
/// Whether `node` is the standard operator `op_type`.
bool is_operator(const NodeProto& node, std::string_view op_type);
/// A node without a name goes by its first output's.
Origin origin_of(const NodeProto& node);
const AttributeProto* find_attribute(const NodeProto& node, std::string_view name);
void set_integer_attribute(NodeProto& node, const std::string& name, int64_t value);
NodeProto identity_node(const std::string& input, const std::string& output);

/// With kUnknownSize for open sizes; empty if even the rank is unknown.
std::optional<Shape> declared_shape(const ValueInfoProto& info);

/// Visits `nodes` and those of their subgraphs, each node before its subgraphs.
void for_each_node(NodeList& nodes, const std::function<void(NodeProto&)>& visit);
void for_each_node(const NodeList& nodes, const std::function<void(const NodeProto&)>& visit);
/// Visits each place in a node or graph, subgraphs included, that names a tensor.
void for_each_name(NodeProto& node, const std::function<void(std::string&)>& visit);
void for_each_name(GraphProto& graph, const std::function<void(std::string&)>& visit);

/// The tensors that a node reads, in its subgraphs too.
std::vector<std::string> names_read(const NodeProto& node);
/// How often each tensor is read by a node or as an output, in subgraphs too.
std::map<std::string, int64_t> count_reads(const GraphProto& graph);
/// Drops the nodes and initializers that the outputs do not need. The nodes must be sorted.
void drop_unused(GraphProto& graph);

template <typename T, typename Predicate>
void erase_where(google::protobuf::RepeatedPtrField<T>& items, Predicate&& unwanted) {
  int kept = 0;
  for (int i = 0; i < items.size(); ++i) {
    if (!unwanted(items.Get(i))) items.SwapElements(i, kept++);
  }
  items.DeleteSubrange(kept, items.size() - kept);
}

/// Hands out tensor names that a graph does not have yet.
class NamePool {
 public:
  explicit NamePool(GraphProto& graph);
  std::string fresh(const std::string& wanted);

 private:
  Names taken_;
  int64_t suffix_ = 0;
};

}  // namespace firn::onnx_import
