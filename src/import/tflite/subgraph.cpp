#include "import/tflite/subgraph.h"

#include <algorithm>

#include "custom/flex_options.h"
#include "custom/opaque.h"
#include "custom/registry.h"
#include "formats/tflite/tflm_kernels.h"
#include "import/tflite/tensor_lists.h"
#include "support/limits.h"

namespace firn::tflite {
namespace {

bool takes_tensor(const Operator& op, const TensorInfo& tensor) {
  const bool is_unsigned = tensor.type == TensorType::uint32 || tensor.type == TensorType::uint64;
  if (is_unsigned && op.code == Builtin::CAST) {
    return tensor.type == TensorType::uint32;  // TFLM casts no uint64
  }
  return is_unsigned ? op.code == Builtin::RESHAPE || op.code == Builtin::SQUEEZE : is_representable(tensor);
}

/// These kernels check the axes that the file declares for a result, or index by them. The others only count elements.
bool needs_true_axes(Builtin code) {
  using enum Builtin;
  static constexpr Builtin kCodes[] = {BATCH_MATMUL,  BROADCAST_TO,
                                       CEIL,          CONCATENATION,
                                       CUMSUM,        EMBEDDING_LOOKUP,
                                       EXP,           EXPAND_DIMS,
                                       FILL,          L2_NORMALIZATION,
                                       LOG_SOFTMAX,   MIRROR_PAD,
                                       PACK,          PAD,
                                       PADV2,         ROUND,
                                       SELECT_V2,     SOFTMAX,
                                       SPLIT_V,       SQUEEZE,
                                       STRIDED_SLICE, TRANSPOSE};
  return std::ranges::count(kCodes, code) != 0;
}

}  // namespace

SubgraphImporter::SubgraphImporter(ImportContext& context, Builder& builder, size_t index, int64_t depth)
    : context_(context),
      b_(builder),
      index_(index),
      graph_(context.model.subgraphs.at(index)),
      depth_(depth),
      slots_(graph_.tensors.size()) {}

std::vector<bool> SubgraphImporter::needed_operators(const std::vector<int32_t>& results) const {
  // Where --inputs cuts the graph, what feeds only variables may lie before the cut.
  std::vector<bool> is_reachable(graph_.tensors.size(), true);
  for (const int32_t input : graph_.inputs) is_reachable[input] = slots_[input].value || depth_ > 0;
  std::vector<bool> can_run;
  for (const Operator& op : graph_.operators) {
    can_run.push_back(std::ranges::all_of(op.inputs, [&](int32_t t) { return t == kNoTensor || is_reachable[t]; }));
    for (const int32_t output : op.outputs) is_reachable[output] = can_run.back() || slots_[output].value;
  }

  std::vector<bool> is_wanted(graph_.tensors.size());
  for (const int32_t tensor : results) is_wanted[tensor] = true;
  std::vector<bool> needed(graph_.operators.size());
  for (size_t i = needed.size(); i-- > 0;) {
    const Operator& op = graph_.operators[i];
    const bool has_effects = op.outputs.empty() || op.code == Builtin::IF || op.code == Builtin::WHILE;
    needed[i] = (has_effects && can_run[i]) ||
                std::ranges::any_of(op.outputs, [&](int32_t t) { return is_wanted[t] && !slots_[t].is_filled(); });
    for (const int32_t input : op.inputs) {
      if (needed[i] && input != kNoTensor) is_wanted[input] = true;
    }
  }
  return needed;
}

void SubgraphImporter::run(const std::vector<int32_t>& results) {
  context_.operators_visited += std::ssize(graph_.operators) + std::ssize(graph_.tensors) / 16 + 1;
  if (depth_ > limits::kNesting || context_.operators_visited > 4 * limits::kNodes) {
    throw error("limit", "the model's subgraphs call each other too deeply or too often")
        .help("use a shorter sequence, or fused recurrent layers");
  }
  const std::vector<bool> needed = needed_operators(results);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) continue;
    b_.set_origin(graph_.operators[i].origin);
    if (depth_ == 0) {
      import_or_report(graph_.operators[i]);
      continue;
    }
    try {
      import_operator(graph_.operators[i]);
    } catch (Diagnostic& problem) {
      throw problem.at(graph_.operators[i].origin);
    }
  }
}

void SubgraphImporter::import_or_report(const Operator& op) {
  try {
    import_operator(op);
    return;
  } catch (Diagnostic& problem) {
    if (problem.code == "limit") throw problem.at(op.origin);
    if (problem.code == kUnsupported && context_.options.allow_undefined_custom_ops)
      problem.severity = Severity::warning;
    context_.diagnostics.add(problem.at(op.origin));
  }
  // The file declares the results, so the operators after this one can still be checked.
  import_opaque(op);
}

void SubgraphImporter::import_operator(const Operator& op) {
  if (op.code == Builtin::CUSTOM) return import_custom(op);
  if (import_control_flow(op)) return;
  std::string kind = op.kind();
  for (const auto* tensors : {&op.inputs, &op.outputs}) {
    for (const int32_t index : *tensors) {
      if (index == kNoTensor || takes_tensor(op, graph_.tensors[index])) continue;
      const TensorInfo& tensor = graph_.tensors[index];
      kind = fmt::format("{} on {}", op.kind(), tensor.is_blockwise ? "blockwise weights" : to_string(tensor.type));
    }
  }
  if (const Handler* handler = kind == op.kind() ? find_handler(op.code) : find_handler(kind)) {
    return import_with(op, *handler);
  }
  context_.unsupported[kind].push_back(op.origin);
  import_opaque(op);
}

void SubgraphImporter::note_missing_kernel(const Operator& op) {
  if (!context_.options.allow_undefined_custom_ops || find_custom_kernel(op.custom_name) != nullptr) return;
  context_.tflm_problems.push_back(error("tflm-operator", "TFLM has no {} operator", op.kind()).at(op.origin));
}

void SubgraphImporter::import_custom(const Operator& op) {
  const auto definition = custom::find_definition(context_.options.custom_ops, op.custom_name);
  if (!definition) {
    if (import_list_operator(op)) return note_missing_kernel(op);
    if (const Handler* handler = find_handler(op.custom_name)) {
      note_missing_kernel(op);
      return import_with(op, *handler);
    }
    context_.unsupported[op.custom_name].push_back(op.origin);
    return import_opaque(op);
  }
  if (op.version != definition->version) {
    throw error("custom-op-mismatch", "the model uses version {} of {}, but version {} is defined", op.version,
                definition->name, definition->version)
        .help(fmt::format("convert the model again, or update {}", definition->file.string()));
  }
  const Call call = call_for(op);
  custom::Use use{.attributes = custom::decode_options(op.custom_options.value_or(""))};
  for (size_t i = 0; i < call.result_count(); ++i)
    use.results.push_back(call.declared(i).with_element(call.element(i)));
  const Values results = custom::add_call(b_, definition, use, call.all());
  for (size_t i = 0; i < results.size(); ++i) bind_result(op.outputs[i], results[i]);
}

void SubgraphImporter::import_opaque(const Operator& op) {
  custom::Opaque opaque{.name = op.kind(), .version = op.version, .options = op.custom_options.value_or("")};
  for (const int32_t output : op.outputs) opaque.results.push_back(type_of(graph_.tensors[output]));
  // Its constants are left out, so that it is never folded; so are the scratch tensors that nothing writes.
  Values inputs;
  for (const int32_t input : op.inputs) {
    if (input != kNoTensor && slots_[input].value && slots_[input].value.constant() == nullptr)
      inputs.push_back(read(input));
  }
  if (op.outputs.empty()) return;
  const Values results = b_.add_many(opaque, inputs);
  for (size_t i = 0; i < results.size(); ++i) bind(op.outputs[i], results[i]);
}

Call SubgraphImporter::call_for(const Operator& op) {
  if (op.outputs.empty()) throw malformed("the operator has no result");
  Values inputs;
  const bool takes_lists = !list_operator_name(op).empty();
  for (const int32_t input : op.inputs) {
    inputs.push_back(input == kNoTensor || (takes_lists && slots_[input].list) ? Value() : value_in(input));
  }
  std::vector<Type> results;
  for (const int32_t output : op.outputs) results.push_back(type_of(graph_.tensors[output]));
  Call call(b_, op, std::move(inputs), std::move(results));
  call.note_sample_rate = context_.options.note_sample_rate;
  call.is_resized = context_.is_resized || depth_ > 0;
  call.state = [this, result = op.outputs[0]](std::string_view what, const Tensor& initial) -> Value& {
    const std::string name = fmt::format("{}/{}", variable_tensor_name(result), what);
    read_variable(name, initial);
    return context_.variables[name].latest;
  };
  return call;
}

void SubgraphImporter::import_with(const Operator& op, const Handler& handler) {
  Call call = call_for(op);
  const Values results = handler(call);
  if (results.size() != op.outputs.size())
    throw malformed("it has {} results, not {}", results.size(), op.outputs.size());
  const auto stored = [&](Value value, const Type& type) {
    const bool must_quantize = call.uses_floats() && value.type().is_float() && type.is_quantized();
    return must_quantize ? ops::convert(b_, value, signed_element(type.element())) : value;
  };
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& declared = call.declared(i);
    if (!context_.is_resized && needs_true_axes(op.code) && results[i].shape() != declared.shape &&
        results[i].type().count() == declared.count()) {
      context_.tflm_problems.push_back(error("tflm-shape", "TFLM's {} needs its result declared as {}, not {}",
                                             op.kind(), to_string(results[i].shape()), to_string(declared.shape))
                                           .at(op.origin));
    }
    bind_result(op.outputs[i], stored(results[i], declared));
  }
  for (const auto& [input, value] : call.updates) {
    if (!graph_.tensors[op.inputs[input]].is_variable) throw malformed("input {} must be a variable tensor", input);
    context_.variables[variable_tensor_name(op.inputs[input])].latest = stored(value, call.raw(input).type());
  }
}

void SubgraphImporter::bind_result(int32_t tensor, Value value) {
  if (slots_[tensor].value) return;  // by --inputs
  const TensorInfo& info = graph_.tensors[tensor];
  const Type type = type_of(info);
  if (value.type().element() != type.element()) value = relabel(b_, value, signed_element(type.element()));
  // Converters leave out the shapes that they could not infer, and write 1 for sizes that may change.
  const bool is_binding = !context_.is_resized && depth_ == 0 && !type.shape.empty();
  if (is_binding && value.shape() != type.shape) {
    if (value.type().count() == type.count()) {
      value = ops::reshape(b_, value, type.shape);
    } else if (info.open_shape.empty()) {
      throw malformed("the result has shape {}, but the file declares {}", to_string(value.shape()),
                      to_string(type.shape));
    }
  }
  if (context_.options.allow_undefined_custom_ops && !context_.is_resized && value.type().count() != type.count()) {
    context_.tflm_problems.push_back(
        error("tflm-shape", "TFLM goes by the shapes that the file declares, which the converter has left open")
            .at(b_.origin()));
  }
  bind(tensor, value);
}

Value SubgraphImporter::value_in(int32_t tensor) {
  const TensorInfo& info = graph_.tensors[tensor];
  if (slots_[tensor].value) return slots_[tensor].value;
  if (!is_representable(info))
    throw unsupported_form(fmt::format("the {} tensor \"{}\"", to_string(info.type), info.name));
  if (info.is_variable) return read_variable(variable_tensor_name(tensor), cleared_variable(type_of(info)));
  if (!context_.model.is_constant(info) && !info.sparsity && type_of(info).count() != 0) {
    const bool is_input = std::ranges::find(graph_.inputs, tensor) != graph_.inputs.end();
    throw error("undefined-tensor", "the tensor \"{}\" is read, but nothing has written it", info.name)
        .help(is_input ? "add it to --inputs" : "the file is inconsistent; convert the model again");
  }
  return slots_[tensor].value = b_.constant(constant_of(context_.model, info));
}

Value SubgraphImporter::read(int32_t tensor) {
  return ops::convert(b_, value_in(tensor), type_of(graph_.tensors[tensor]).element());
}

}  // namespace firn::tflite
