// An elementwise operator with one 8-bit input has 256 cases, which the evaluator can compute in advance.
#include "codegen/portable/int8/int8.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/unary.h"

namespace firn::codegen {
namespace {

/// The one input that varies, if the node maps each of its elements on its own and in the same way.
std::optional<size_t> tabulated_input(const Node& node) {
  const bool converts = node.op.as<ops::Convert>() != nullptr && node.output().type().is_quantized();
  if (converts || node.op.as<ops::Unary>() != nullptr || node.op.as<ops::Clamp>() != nullptr ||
      node.op.as<ops::Lookup>() != nullptr) {
    return 0;
  }
  if (node.op.as<ops::Binary>() == nullptr) return std::nullopt;
  for (const size_t index : {0, 1}) {
    const Value other = node.inputs[1 - index];
    if (other == node.inputs[index] || (other.constant() != nullptr && other.type().count() == 1)) return index;
  }
  return std::nullopt;
}

Tensor tabulate(const Node& node, Value varying) {
  std::string all_bytes;
  for (int byte = 0; byte < 256; ++byte) all_bytes += static_cast<char>(byte);
  std::vector<Tensor> inputs;
  for (const Value input : node.inputs) {
    inputs.push_back(input == varying ? Tensor::from_bytes(input.type().with_shape({256}), all_bytes)
                                      : input.constant()->reshaped({input.type().count()}));
  }
  Tensor table(node.output().type().with_shape({256}));
  node.op.evaluate(inputs, {&table, 1});
  return table;
}

}  // namespace

std::optional<ByteTable> ByteTable::of(const Node& node) {
  const std::optional<size_t> index = tabulated_input(node);
  if (!index) return std::nullopt;
  const Value input = node.inputs[*index];
  const bool is_byte = input.dtype() == DType::i8 || input.dtype() == DType::u8;
  if (!is_byte || input.quant().per_axis() || node.output().quant().per_axis() || input.constant() != nullptr) {
    return std::nullopt;
  }
  Tensor table;
  // Some operators refuse part of the range, as a square root does; those need a kernel that can fail.
  if (!Diagnostics().attempt([&] { table = tabulate(node, input); })) return std::nullopt;
  return ByteTable{table, *index};
}

Kernel ByteTable::kernel(const Node& node, std::function<std::string(Module&)> lookup, int64_t cycles) const {
  const auto define = [table = *this, lookup = std::move(lookup)](Module& module) {
    return fmt::format("{}({}, $in{}, $out0, $count)", lookup(module), module.array(table.entries), table.input);
  };
  const bool twice = node.inputs.size() == 2 && node.inputs[0] == node.inputs[1];
  return {.name = "table",
          .define = define,
          .access = Items{node.inputs[input].type().count(), twice ? std::vector<size_t>{0, 1} : std::vector{input}},
          .write_lead = 0,
          .stack_bytes = 40,
          .cycles = cycles,
          .code_bytes = 100};
}

std::optional<Kernel> select_table(const Node& node, const Context& /*context*/) {
  const std::optional<ByteTable> table = ByteTable::of(node);
  if (!table) return std::nullopt;
  const auto lookup = [type = c_type(table->entries.dtype())](Module& module) {
    return module.function("portable/int8/lookup.c", {{"FIRN_OUT", type}}, 100);
  };
  return table->kernel(node, lookup, 5 * node.output().type().count());
}

}  // namespace firn::codegen
