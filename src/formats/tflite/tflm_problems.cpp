// Holds a whole model against the table of TFLM's kernels.
#include <algorithm>
#include <cstring>

#include "formats/tflite/tflm_demands.h"

namespace firn::tflite {
namespace {

TypeSet allowed_types(const TypeRule& rule, TensorType data) {
  if (rule == TypeRule{}) return type_bit(data);
  switch (data) {
    case TensorType::float32:
      return rule.on_float;
    case TensorType::int8:
      return rule.on_int8;
    case TensorType::int16:
      return rule.on_int16;
    case TensorType::int32:
      return rule.on_int32;
    default:
      return rule.on_others;
  }
}

void check_operand(const KernelUse& use, const TensorInfo& tensor, const OperandRule& rule, TensorType data) {
  const std::string kind = use.op.kind();
  if ((allowed_types(rule.types, data) & type_bit(tensor.type)) == 0) {
    if (rule.has(OperandRule::kIsData))
      throw error("tflm-type", "TFLM's {} does not take {}", kind, to_string(tensor.type));
    if (rule.name == "weights" && data == TensorType::float32) {
      throw error("hybrid-quantization", "TFLM cannot run {} weights with float32 activations", to_string(tensor.type));
    }
    throw error("tflm-type", "TFLM's {} on {} cannot have {} for its {}", kind, to_string(data), to_string(tensor.type),
                rule.name);
  }
  if (tensor.rank() < rule.least_rank || tensor.rank() > rule.most_rank) {
    const bool is_over = tensor.rank() > rule.most_rank;
    throw error("tflm-rank", "TFLM's {} takes at {} {} axes in its {}, not {}", kind, is_over ? "most" : "least",
                int{is_over ? rule.most_rank : rule.least_rank}, rule.name, tensor.rank());
  }
  if (rule.has(OperandRule::kConstant) && !use.model.is_constant(tensor)) {
    throw error("tflm-operands", "TFLM's {} needs its {} as a constant", kind, rule.name);
  }
  if (rule.has(OperandRule::kVariable) && !tensor.is_variable) {
    throw error("tflm-operands", "TFLM's {} needs its {} as a variable tensor", kind, rule.name);
  }
  if (tensor.sparsity || tensor.is_blockwise || tensor.is_external) {
    throw error("tflm-weights", "TFLM would misread \"{}\", which is {}", tensor.name,
                tensor.is_external ? "stored after the FlatBuffer" : "sparse or quantized by blocks");
  }
}

void check_operand_list(const KernelUse& use, const std::vector<int32_t>& tensors, std::span<const OperandRule> rules,
                        TensorType data) {
  rules = {rules.begin(), std::ranges::find(rules, std::string_view(), &OperandRule::name)};
  const bool is_open = !rules.empty() && rules.back().has(OperandRule::kRepeated);
  use.need(is_open || tensors.size() <= rules.size(), "tflm-operands", "has fewer inputs or results than this one");
  for (size_t i = 0; i < std::max(tensors.size(), rules.size()); ++i) {
    const OperandRule& rule = rules[std::min(i, rules.size() - 1)];
    if (i < tensors.size() && tensors[i] != kNoTensor) {
      check_operand(use, use.graph.tensors[tensors[i]], rule, data);
    } else if (!rule.has(OperandRule::kOptional) || (i < tensors.size() && rule.types == TypeRule{} && is_open)) {
      throw error("tflm-operands", "TFLM's {} needs its {}", use.op.kind(), rule.name);
    }
  }
}

void check_operator(const KernelUse& use) {
  const Operator& op = use.op;
  if (op.code == Builtin::CUSTOM) {
    const CustomKernel* kernel = find_custom_kernel(op.custom_name);
    if (kernel != nullptr && !kernel->inputs[0].name.empty()) check_operands(use, kernel->inputs, kernel->results);
    return;
  }
  const BuiltinKernel* kernel = find_kernel(op.code);
  if (kernel == nullptr) throw error("tflm-operator", "TFLM has no {} operator", op.kind());
  if (op.custom_options) throw error("tflm-options", "TFLM refuses a builtin operator with custom options");
  for (const int32_t index : op.intermediates) {
    use.need(index == kNoTensor || std::ranges::count(use.graph.tensors[index].shape, 0) != 0, "tflm-operands",
             "takes intermediate tensors only if they are empty");
  }
  check_operands(use, kernel->inputs, kernel->results);
  check_demands(use, *kernel);
}

bool has_stale_plan(const Model& model) {
  const auto plan = model.metadata.find(std::string(kPlanMetadata));
  if (plan == model.metadata.end()) return false;
  uint32_t header[kPlanHeaderWords] = {};
  std::memcpy(header, plan->second.data(), std::min(plan->second.size(), sizeof header));
  size_t tensors = 0;
  for (const Subgraph& graph : model.subgraphs) tensors += graph.tensors.size();
  return header[kPlanHeaderWords - 1] != tensors || plan->second.size() < sizeof header + tensors * sizeof(int32_t);
}

}  // namespace

void check_operands(const KernelUse& use, const InputRules& inputs, const ResultRules& results) {
  TensorType data = TensorType::float32;
  // The data comes first, since the other operands' types follow from its own.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].has(OperandRule::kIsData) || !use.op.has_input(i)) continue;
    data = use.input(i).type;
    check_operand(use, use.input(i), inputs[i], data);
  }
  check_operand_list(use, use.op.inputs, inputs, data);
  check_operand_list(use, use.op.outputs, results, data);
}

std::vector<Diagnostic> tflm_problems(const Model& model) {
  std::vector<Diagnostic> problems;
  if (has_stale_plan(model)) {
    problems.push_back(error("tflm-plan", "TFLM refuses the file's offline memory plan, which is for other tensors"));
  }
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) {
      try {
        check_operator({model, graph, op});
      } catch (Diagnostic& problem) {
        problems.push_back(problem.at(op.origin));
      }
    }
  }
  return problems;
}

}  // namespace firn::tflite
