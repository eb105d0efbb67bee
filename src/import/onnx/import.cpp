#include "import/onnx/import.h"

#include "import/common/open_rows.h"
#include "import/onnx/model/model.h"
#include "import/onnx/prepare.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

Graph import_model(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  ModelProto model = read_model(path, options, diagnostics);
  prepare(model, options, diagnostics);
  const GraphProto& graph = model.graph();
  Builder builder;
  Scope scope(builder);
  Importer importer(model, options, diagnostics);
  bind_inputs(graph, scope, importer);
  const Items outputs = importer.import_graph(graph, scope);
  check_declarations(graph, scope, options, importer);
  diagnostics.stop_on_errors();
  std::vector<Port> ports;
  for (int i = 0; i < graph.output_size(); ++i) {
    if (outputs[i].sequence) {
      throw error("unsupported-type", "the output \"{}\" is a sequence, not a tensor", graph.output(i).name())
          .help("return a tuple of tensors from the model, or choose tensors with --outputs");
    }
    ports.push_back({graph.output(i).name(), outputs[i].value});
    if (outputs[i].data_type != TensorProto::STRING) continue;
    diagnostics.add(remark("string-classes", "the output \"{}\" gives a class as its index in: {}", ports.back().name,
                           join(importer.listed_strings())));
  }
  add_outputs_and_counts(builder, ports, diagnostics);
  options.note_classes(importer.listed_strings());
  return builder.finish();
}

}  // namespace
}  // namespace firn::onnx_import

namespace firn {

Graph import_onnx(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  std::optional<Graph> graph;
  onnx_import::with_file_name(path, diagnostics,
                              [&](Diagnostics& found) { graph = onnx_import::import_model(path, options, found); });
  return *graph;
}

}  // namespace firn
