#include "import/onnx/prepare.h"

#include <algorithm>

#include "import/onnx/model/model.h"
#include "import/onnx/table.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

int32_t declared_data_type(const ValueInfoProto& info) { return info.type().tensor_type().elem_type(); }

DType input_dtype(const ValueInfoProto& input) {
  if (!input.type().has_tensor_type()) {
    throw error("unsupported-type", "the input is not declared as a tensor")
        .help("export the model with plain tensors as inputs, not lists or dictionaries");
  }
  return onnx::dtype_of(declared_data_type(input));
}

/// Applies --set and --shape, and decides which of the declared inputs remain.
class InputFixer {
 public:
  InputFixer(GraphProto& graph, const ImportOptions& options, Names switches, Diagnostics& diagnostics)
      : graph_(graph),
        options_(options),
        binder_(options),
        switches_(std::move(switches)),
        reads_(count_reads(graph)),
        diagnostics_(diagnostics) {}

  /// `defaulted` are the inputs that have, or had, an initializer.
  void run(const Names& defaulted) {
    google::protobuf::RepeatedPtrField<ValueInfoProto> declared;
    declared.Swap(graph_.mutable_input());
    for (int i = 0; i < declared.size(); ++i) {
      const std::string& name = declared[i].name();
      try {
        fix(declared[i], i < std::ssize(options_.inputs), defaulted.contains(name));
      } catch (Diagnostic& problem) {
        diagnostics_.add(problem.at(fmt::format("input \"{}\"", name)));
      }
    }
    binder_.report_unmatched(diagnostics_);
  }

 private:
  void fix(const ValueInfoProto& input, bool is_listed, bool has_default) {
    const std::string& name = input.name();
    const bool is_needed = reads_.contains(name);
    const bool is_cut_off = !is_needed && !is_listed && (!options_.inputs.empty() || !options_.outputs.empty());
    if (is_cut_off && !input.type().has_tensor_type()) return;
    const DType dtype = input_dtype(input);
    const std::optional<Shape> declared = declared_shape(input);
    if (const std::optional<Tensor> value = binder_.setting(name, dtype, declared)) {
      make_constant(input, *value);
    } else if (is_cut_off || (has_default && !is_listed)) {
      return;
    } else if (switches_.contains(name) && !is_listed) {
      diagnostics_.add(
          remark("training-mode", "the input \"{}\" only steers training, and is set for inference", name));
      if (is_needed) make_constant(input, Tensor(Type{dtype, binder_.shape(name, declared.value_or(Shape{}))}));
    } else if (!is_listed && !options_.inputs.empty()) {
      throw error("bad-option", "the outputs also need the input \"{}\", which --inputs leaves out", name)
          .help("add it to --inputs, or make it constant with --set");
    } else {
      *graph_.add_input() = onnx::to_value_info(name, declared_data_type(input), binder_.shape(name, declared));
    }
  }

  void make_constant(const ValueInfoProto& input, const Tensor& value) {
    erase_where(*graph_.mutable_initializer(), [&](const TensorProto& old) { return old.name() == input.name(); });
    *graph_.add_initializer() = onnx::to_proto(input.name(), value, declared_data_type(input));
  }

  GraphProto& graph_;
  const ImportOptions& options_;
  InputBinder binder_;
  Names switches_;
  std::map<std::string, int64_t> reads_;
  Diagnostics& diagnostics_;
};

Names initializer_names(const GraphProto& graph) {
  Names names;
  for (const TensorProto& initializer : graph.initializer()) names.insert(initializer.name());
  return names;
}

/// The types of the tensors that --inputs names, as the part of the model that is cut off computes them. That part
/// may well be what firn cannot import; then there are fewer.
std::map<std::string, ValueInfoProto> infer_cut_inputs(ModelProto head, const ImportOptions& options,
                                                       Diagnostics& diagnostics) {
  ImportOptions head_options = options;
  head_options.outputs = std::exchange(head_options.inputs, {});
  GraphProto& graph = *head.mutable_graph();
  select_outputs(graph, head_options.outputs, diagnostics);
  const Names defaulted = initializer_names(graph);
  Diagnostics ignored;
  Names switches = leave_training_mode(graph, opset_version(head, ""), ignored);
  InputFixer(graph, head_options, std::move(switches), ignored).run(defaulted);
  Builder builder;
  Scope scope(builder);
  Importer importer = Importer(head, head_options, diagnostics).trial(ignored);
  bind_inputs(graph, scope, importer);
  importer.import_graph(graph, scope);
  std::map<std::string, ValueInfoProto> types;
  for (const ValueInfoProto& output : graph.output()) {
    const Item item = scope.find(output.name());
    if (item.value) types[output.name()] = onnx::to_value_info(output.name(), item.data_type, item.value.shape());
  }
  return types;
}

void cut_at_inputs(ModelProto& model, const ImportOptions& options, Diagnostics& diagnostics) {
  const ModelProto whole = model;
  GraphProto& graph = *model.mutable_graph();
  select_inputs(graph, options.inputs, diagnostics);
  const auto inferred = infer_cut_inputs(whole, options, diagnostics);
  for (int i = 0; i < std::ssize(options.inputs); ++i) {
    ValueInfoProto& input = *graph.mutable_input(i);
    const auto known = inferred.find(input.name());
    if (known != inferred.end() && !options.shapes.contains(input.name())) {
      input = known->second;
    } else if (!input.type().has_tensor_type()) {
      const int32_t data_type = known != inferred.end() ? declared_data_type(known->second) : TensorProto::FLOAT;
      input.mutable_type()->mutable_tensor_type()->set_elem_type(data_type);
    }
  }
}

/// An integer input that is only ever dequantized, and in one way, has that quantization as part of its type.
Quant input_quantization(const GraphProto& graph, const ValueInfoProto& input) {
  const DType dtype = input_dtype(input);
  if (dtype != DType::i8 && dtype != DType::u8) return {};
  const auto number = [&](const NodeProto& node, int index) -> std::optional<float> {
    if (index >= node.input_size() || node.input(index).empty()) return 0;
    for (const TensorProto& initializer : graph.initializer()) {
      if (initializer.name() != node.input(index)) continue;
      const Tensor tensor = onnx::to_tensor(initializer);
      if (tensor.count() == 1) return tensor.to_floats().front();
    }
    return std::nullopt;
  };
  Quant found;
  for (const NodeProto& node : graph.node()) {
    if (std::ranges::count(names_read(node), input.name()) == 0) continue;
    const bool dequantizes = node.op_type() == "DequantizeLinear" || node.op_type() == "QLinearConv" ||
                             node.op_type() == "QLinearMatMul" || node.op_type() == "QGemm";
    if (!dequantizes || node.input().empty() || node.input(0) != input.name()) return {};
    const std::optional<float> scale = number(node, 1);
    const std::optional<float> zero_point = number(node, 2);
    if (!scale || !zero_point || !(*scale > 0)) return {};
    const Quant quant = Quant::uniform(*scale, static_cast<int32_t>(saturate_to_int64(*zero_point)));
    if (!found.empty() && found != quant) return {};
    found = quant;
  }
  return found;
}

/// How the declaration differs from `item`, or "".
std::string contradiction(const ValueInfoProto& info, const Item& item) {
  if (!item.value) return "";
  const int32_t data_type = declared_data_type(info);
  if (data_type != 0 && data_type != item.data_type) {
    return fmt::format("is declared as {}, but is {}", onnx::data_type_name(data_type),
                       onnx::data_type_name(item.data_type));
  }
  const std::optional<Shape> declared = declared_shape(info);
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == kUnknownSize || wanted == size; };
  if (!declared || std::ranges::equal(*declared, item.value.shape(), fits)) return "";
  std::vector<std::string> sizes;
  for (const int64_t size : *declared) sizes.push_back(size == kUnknownSize ? "?" : std::to_string(size));
  return fmt::format("is declared with shape {}, but has shape {}", sizes.empty() ? "scalar" : join(sizes, "x"),
                     to_string(item.value.shape()));
}

}  // namespace

void prepare(ModelProto& model, const ImportOptions& options, Diagnostics& diagnostics) {
  inline_functions(model);
  GraphProto& graph = *model.mutable_graph();
  resolve_names(graph, diagnostics);
  if (!options.inputs.empty()) cut_at_inputs(model, options, diagnostics);
  select_outputs(graph, options.outputs, diagnostics);
  const Names defaulted = initializer_names(graph);
  // In a broken graph, what seems dead may hold further problems.
  Names switches;
  if (!diagnostics.has_errors()) {
    drop_unused(graph);
    switches = leave_training_mode(graph, opset_version(model, ""), diagnostics);
  }
  InputFixer(graph, options, std::move(switches), diagnostics).run(defaulted);
}

void bind_inputs(const GraphProto& graph, Scope& scope, Importer& importer) {
  for (const ValueInfoProto& input : graph.input()) {
    try {
      const int32_t data_type = declared_data_type(input);
      const Type type{input_dtype(input), *declared_shape(input), input_quantization(graph, input)};
      if (!type.is_float() && onnx::data_type_of(type.dtype) != data_type) {
        throw error("unsupported-type", "firn has no inputs of type {}", onnx::data_type_name(data_type))
            .help(fmt::format("export the model with an {} input", to_string(type.dtype)));
      }
      if (type.is_float() && data_type != TensorProto::FLOAT) {
        importer.report(remark("widened-type", "firn takes the {} input \"{}\" as float32",
                               onnx::data_type_name(data_type), input.name()));
      }
      scope.bind(input.name(), {scope.builder().input(input.name(), type), data_type});
    } catch (Diagnostic& problem) {
      importer.report(problem.at(fmt::format("input \"{}\"", input.name())));
    }
  }
}

void check_declarations(const GraphProto& graph, Scope& scope, const ImportOptions& options, Importer& importer) {
  // skl2onnx declares one column for a regressor of any number of targets, and double for trees that give float.
  const bool is_classical =
      std::ranges::any_of(graph.node(), [](const NodeProto& node) { return node.domain() == kClassicalDomain; });
  for (const ValueInfoProto& output : graph.output()) {
    const std::string difference = contradiction(output, scope.find(output.name()));
    if (difference.empty()) continue;
    if (is_classical) {
      importer.report(remark("bad-declaration", "the output \"{}\" {}", output.name(), difference));
      continue;
    }
    Diagnostic problem = error("bad-declaration", "the output \"{}\" {}", output.name(), difference);
    // Exporters write the sizes of their example where they were not told that an output varies, and some tools
    // write no sizes for "unknown".
    if (!options.shapes.empty() || declared_shape(output) == Shape{}) problem.severity = Severity::warning;
    importer.report(problem.help("correct the declaration, or export the model again"));
  }
  if (!options.shapes.empty()) return;
  for (const ValueInfoProto& info : graph.value_info()) {
    const std::string difference = contradiction(info, scope.find(info.name()));
    if (difference.empty()) continue;
    importer.report(warning("bad-declaration", "the tensor \"{}\" {}", info.name(), difference)
                        .note("firn uses what it infers, and shows the first such tensor only"));
    return;
  }
}

void with_file_name(const Path& path, Diagnostics& diagnostics, const std::function<void(Diagnostics&)>& work) {
  Diagnostics found;
  const auto pass_on = [&] {
    for (Diagnostic diagnostic : found.all()) diagnostics.add(diagnostic.in(path.string()));
  };
  try {
    found.attempt([&] { work(found); });
  } catch (const AlreadyReported&) {
    pass_on();
    throw;
  }
  pass_on();
  found.stop_on_errors();
}

}  // namespace firn::onnx_import
