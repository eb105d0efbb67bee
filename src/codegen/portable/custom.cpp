// Custom operators: the user's C file goes into the generated one, and the node calls its kernel.
#include "codegen/portable/portable.h"
#include "custom/c_code.h"
#include "custom/call.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

std::string custom_tensor(Module& module, std::string_view c_struct, const std::string& pointer, const Type& type) {
  return fmt::format("&(const {}){{{}, {}, {}, {}, {}}}", c_struct, pointer, module.array(DType::i32, type.shape),
                     type.rank(), Text(type.is_quantized() ? type.quant.scale() : 0.0F).text,
                     type.is_quantized() ? type.quant.zero_point() : 0);
}

std::string custom_attribute(Module& module, const custom::AttributeValue& value) {
  if (value.type == custom::AttributeType::text) return custom::c_string(value.text);
  const std::vector<float> reals(value.numbers.begin(), value.numbers.end());
  if (value.is_real() && !value.is_list()) return Text(reals.front()).text;
  if (value.is_real()) {
    return fmt::format("(firn_op_floats){{{}, {}}}", module.array(Tensor::from_floats({std::ssize(reals)}, reals)),
                       reals.size());
  }
  const std::vector<int64_t> integers(value.numbers.begin(), value.numbers.end());
  if (!value.is_list()) return std::to_string(integers.front());
  return fmt::format("(firn_op_ints){{{}, {}}}", module.array(DType::i32, integers), integers.size());
}

std::string define_custom(Module& module, const Node& node, const custom::KernelSpec& kernel) {
  const auto& call = *node.op.as<custom::Call>();
  const custom::Definition& definition = *call.definition;
  module.verbatim(custom::fill_template("firn_op.h"), 1);
  module.verbatim(definition.source.text);
  module.verbatim(custom::kernel_declarations(definition), 1);

  std::vector<std::string> arguments;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    arguments.push_back(custom_tensor(module, "firn_op_input", fmt::format("$in{}", i), node.inputs[i].type()));
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    arguments.push_back(custom_tensor(module, "firn_op_output", fmt::format("$out{}", i), node.outputs[i].type()));
  }
  for (const custom::AttributeValue& value : call.values) arguments.push_back(custom_attribute(module, value));
  // Naming the file's other kernels keeps the compiler from warning that they are unused.
  std::string others;
  for (const custom::KernelSpec& other : definition.kernels) {
    if (other.function != kernel.function) others += fmt::format("(void){}, ", other.function);
  }
  return fmt::format("({}{}({}))", others, kernel.function, join(arguments));
}

std::optional<Kernel> select_custom(const Node& node, const Context& /*context*/) {
  // firn cannot see into the kernel, so these are allowances.
  constexpr int64_t kStackBytes = 512;
  constexpr int64_t kCyclesPerElement = 10;
  const auto* call = node.op.as<custom::Call>();
  if (call == nullptr) return std::nullopt;
  const Value selecting = node.inputs[call->definition->selecting_input()];
  const custom::KernelSpec* kernel = call->definition->kernel_for(selecting.dtype());
  return Kernel{.name = kernel->function,
                .define = [&node, kernel](Module& module) { return define_custom(module, node, *kernel); },
                .stack_bytes = kStackBytes,
                .can_fail = true,
                .cycles = kCyclesPerElement * (selecting.type().count() + node.output().type().count())};
}

}  // namespace

const Family& custom_family() {
  static const Family family{.selectors = {select_custom}};
  return family;
}

}  // namespace firn::codegen
