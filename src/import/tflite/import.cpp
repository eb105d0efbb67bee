#include "import/tflite/import.h"

#include <algorithm>

#include "custom/registry.h"
#include "formats/tflite/tflm_kernels.h"
#include "import/tflite/subgraph.h"

namespace firn {
namespace tflite {
namespace {

/// The tensors that `names` choose; without names, `declared`.
std::vector<int32_t> chosen_tensors(const Subgraph& graph, const std::vector<std::string>& names,
                                    std::string_view option, const std::vector<int32_t>& declared) {
  if (names.empty()) return declared;
  std::vector<std::string> known;
  for (const TensorInfo& tensor : graph.tensors) known.push_back(tensor.name);
  std::vector<int32_t> tensors;
  for (const std::string& name : names) {
    auto found = std::ranges::find(known, name);
    if (found == known.end())
      found = std::ranges::find(known, name.ends_with(":0") ? name.substr(0, name.size() - 2) : name + ":0");
    if (found == known.end()) throw unknown_name(option, name, known);
    tensors.push_back(static_cast<int32_t>(found - known.begin()));
  }
  return tensors;
}

std::string port_name(const TensorInfo& tensor, std::string_view kind, size_t position) {
  return tensor.name.empty() ? fmt::format("{}_{}", kind, position) : tensor.name;
}

void bind_inputs(ImportContext& context, SubgraphImporter& importer) {
  const Subgraph& graph = context.model.subgraphs.front();
  const ImportOptions& options = context.options;
  InputBinder binder(options);
  size_t position = 0;
  for (const int32_t tensor : chosen_tensors(graph, options.inputs, "--inputs", graph.inputs)) {
    const TensorInfo& info = graph.tensors[tensor];
    const std::string name = port_name(info, "input", position++);
    Type type = type_of(info);
    if (!is_representable(info) && !options.allow_undefined_custom_ops) {
      throw unsupported_form(fmt::format("the {} input \"{}\"", to_string(info.type), name));
    }
    if (const std::optional<Tensor> setting = binder.setting(name, type.dtype, type.shape)) {
      importer.bind(tensor, context.builder.constant(setting->viewed_as(setting->type().with_element(type.element()))));
      continue;
    }
    // The file's own shape stands unless --shape replaces it.
    const bool is_given = options.shapes.contains(name) || options.shapes.contains(name.substr(0, name.rfind(":0")));
    type.shape = binder.shape(name, is_given && !info.open_shape.empty() ? info.open_shape : info.shape);
    context.is_resized |= type.shape != info.shape;
    importer.bind(tensor, context.builder.input(name, type));
  }
  binder.report_unmatched(context.diagnostics);
}

void report_unsupported(const ImportContext& context) {
  const std::vector<NeededOperator> needed = needed_operators(context.model);
  for (const auto& [kind, origins] : context.unsupported) {
    const auto entry = std::ranges::find(needed, kind, &NeededOperator::name);
    const bool is_custom = entry != needed.end() && entry->code == Builtin::CUSTOM;
    Diagnostic problem = error(kUnsupported, "the {}operator {} is not supported", is_custom ? "custom " : "", kind);
    if (origins.size() > 1) problem.note(fmt::format("{} more nodes use it", origins.size() - 1));
    if (kind == "ethos-u" || kind == "edgetpu-custom-op") {
      problem.note(fmt::format("{} has turned the layers into commands for its accelerator",
                               kind == "ethos-u" ? "Arm's Vela" : "the Edge TPU compiler"));
      problem.help("give firn the .tflite that this one was made from");
    } else if (is_custom && !entry->method.empty()) {
      problem.help(fmt::format("TFLM has a kernel for it: run the file there, with {}()", entry->method));
    } else if (is_custom && !kind.starts_with("Flex")) {
      problem = custom::undefined_operator(context.options.custom_ops, kind);
    } else {
      problem.help("replace it in the model, or cut the graph before it with --outputs");
    }
    if (context.options.allow_undefined_custom_ops) problem.severity = is_custom ? Severity::remark : Severity::warning;
    context.diagnostics.add(problem.at(origins.front()));
  }
}

/// One warning for each kind of problem.
void warn_of_tflm_problems(const ImportContext& context) {
  std::vector<Diagnostic> problems = tflm_problems(context.model);
  problems.insert(problems.end(), context.tflm_problems.begin(), context.tflm_problems.end());
  std::map<std::string, size_t> counts;
  for (const Diagnostic& problem : problems) ++counts[problem.message];
  for (Diagnostic& problem : problems) {
    const size_t count = std::exchange(counts[problem.message], 0);
    if (count == 0) continue;
    if (count > 1) problem.note(fmt::format("{} more nodes have this problem", count - 1));
    problem.severity = Severity::warning;
    context.diagnostics.add(problem.help("`firn convert` rewrites a model into what TFLM runs"));
  }
}

void update_states(ImportContext& context) {
  for (const auto& [name, variable] : context.variables) {
    if (!variable.state) continue;
    const Value next = relabel(context.builder, variable.latest, variable.state.type().element());
    context.builder.update_state(variable.state, ops::reshape(context.builder, next, variable.state.shape()));
  }
}

}  // namespace
}  // namespace tflite

Graph import_tflite(const tflite::Model& model, const ImportOptions& options, Diagnostics& diagnostics) {
  const tflite::Subgraph& graph = model.subgraphs.at(0);
  tflite::ImportContext context{model, options, diagnostics};
  tflite::SubgraphImporter importer(context, context.builder, 0);
  const std::vector<int32_t> outputs = tflite::chosen_tensors(graph, options.outputs, "--outputs", graph.outputs);
  if (outputs.empty()) throw error("no-outputs", "the model has no outputs").help("name some with --outputs");
  tflite::bind_inputs(context, importer);
  importer.run(outputs);
  tflite::report_unsupported(context);
  if (options.allow_undefined_custom_ops) tflite::warn_of_tflm_problems(context);
  diagnostics.stop_on_errors();

  for (size_t i = 0; i < outputs.size(); ++i) {
    context.builder.output(tflite::port_name(graph.tensors[outputs[i]], "output", i), importer.read(outputs[i]));
  }
  tflite::update_states(context);
  return context.builder.finish();
}

Graph import_tflite(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  try {
    return import_tflite(tflite::read_model(read_file(path)), options, diagnostics);
  } catch (Diagnostic& problem) {
    throw problem.in(path.string());
  }
}

}  // namespace firn
