#include "import/onnx/freeze.h"

#include <algorithm>

#include "import/onnx/freeze/steps.h"
#include "import/onnx/model/model.h"
#include "import/onnx/prepare.h"

namespace firn::onnx_import {
namespace {

std::map<std::string, int64_t> operator_counts(const ModelProto& model) {
  std::map<std::string, int64_t> counts;
  const auto count = [&](const NodeProto& node) { ++counts[node.op_type()]; };
  for_each_node(model.graph().node(), count);
  for (const FunctionProto& function : model.functions()) for_each_node(function.node(), count);
  return counts;
}

/// Outputs get the shapes that were inferred. The other declarations may no longer hold, and nothing needs them.
void declare_outputs(GraphProto& graph, Scope& scope) {
  graph.clear_value_info();
  for (ValueInfoProto& output : *graph.mutable_output()) {
    const Item item = scope.find(output.name());
    if (item.value) output = onnx::to_value_info(output.name(), item.data_type, item.value.shape());
    if (output.has_type()) continue;
    throw error("unknown-type", "the type of the output \"{}\" is neither declared nor can firn infer it",
                output.name())
        .help("choose an output before the operators that firn lacks, or run ONNX's shape inference on the model");
  }
}

void drop_unused_opsets(ModelProto& model) {
  Names domains{""};
  for_each_node(model.graph().node(), [&](const NodeProto& node) { domains.insert(domain_name(node.domain())); });
  erase_where(*model.mutable_opset_import(),
              [&](const auto& opset) { return !domains.contains(domain_name(opset.domain())); });
}

FrozenOnnx freeze_model(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  ModelProto model = read_model(path, options, diagnostics);
  FrozenOnnx frozen{.operators_before = operator_counts(model)};
  prepare(model, options, diagnostics);
  diagnostics.stop_on_errors();

  GraphProto& graph = *model.mutable_graph();
  Builder builder;
  Scope scope(builder);
  Importer importer(model, options, diagnostics, Importer::Unsupported::warning);
  bind_inputs(graph, scope, importer);
  fold_constants(graph, importer, scope);
  check_declarations(graph, scope, options, importer);
  diagnostics.stop_on_errors();
  declare_outputs(graph, scope);
  fold_batch_normalization(graph, scope);
  remove_identities(graph);
  drop_unused(graph);

  drop_unused_opsets(model);
  model.clear_training_info();
  // Version 3 demands that every initializer be an input too.
  model.set_ir_version(std::max<int64_t>(model.ir_version(), 4));
  if (graph.name().empty()) graph.set_name("main");
  frozen.operators_after = operator_counts(model);
  frozen.bytes = model.SerializeAsString();
  return frozen;
}

}  // namespace
}  // namespace firn::onnx_import

namespace firn {

FrozenOnnx freeze_onnx(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  FrozenOnnx frozen;
  onnx_import::with_file_name(path, diagnostics,
                              [&](Diagnostics& found) { frozen = onnx_import::freeze_model(path, options, found); });
  return frozen;
}

}  // namespace firn
