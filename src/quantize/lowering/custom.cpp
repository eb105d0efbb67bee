// Custom operators follow the quantization rules of their definitions.
#include <array>

#include "custom/call.h"
#include "quantize/grid.h"
#include "quantize/lowering/operators.h"

namespace firn::quantize {

Values OperatorLowering::lower_custom(const Node& node) {
  const custom::Definition& definition = *node.op.as<custom::Call>()->definition;
  const Value selecting = node.inputs[definition.selecting_input()];
  const bool is_wide = home(selecting).dtype() == DType::i16 || plan_.precision(node.output()) != Precision::int8;
  const bool has_float_kernel = definition.kernel_for(DType::f32) != nullptr;
  if (has_float_kernel && plan_.chooses(node.output(), Precision::float32)) return lower_as_float(node);
  for (const DType dtype : is_wide ? std::array{DType::i16, DType::i8} : std::array{DType::i8, DType::i16}) {
    if (definition.kernel_for(dtype) == nullptr) continue;
    if (std::optional<Values> results = custom_as_integer(node, dtype)) return *results;
  }
  return lower_as_float(node);
}

std::optional<Values> OperatorLowering::custom_as_integer(const Node& node, DType dtype) {
  const auto& call = *node.op.as<custom::Call>();
  Values inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value input = node.inputs[i];
    if (call.definition->inputs[i].dtype) {
      inputs.push_back(fetch(input, input.type().element()));
    } else if (const Tensor* constant = input.constant()) {
      inputs.push_back(builder_.constant(quantize_constant(*constant, dtype, Interval::everything())));
    } else if (const std::optional<Element> grid = natural_grid(input, dtype)) {
      inputs.push_back(fetch(input, *grid));
    } else {
      return std::nullopt;
    }
    if (inputs.back().quant().per_axis() && !call.definition->inputs[i].dtype) return std::nullopt;
  }

  std::vector<Element> results;
  for (const Type& type : call.infer(types_of(inputs))) {
    const custom::TensorSpec& spec = call.definition->outputs[results.size()];
    const bool is_calibrated = !spec.dtype && spec.quant.is_calibrated();
    const std::optional<Element> grid =
        is_calibrated ? plan_.grid(node.outputs[results.size()], dtype) : type.element();
    if (!grid) return std::nullopt;
    results.push_back(*grid);
  }
  return builder_.add_many(node.op, inputs, results);
}

}  // namespace firn::quantize
