#include "custom/definition.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/diagnostics.h"

namespace firn::custom {

std::string_view to_string(AttributeType type) {
  static constexpr std::string_view kNames[] = {"int", "float", "bool", "string", "ints", "floats"};
  return kNames[static_cast<size_t>(type)];
}

AttributeValue AttributeSpec::accept(AttributeValue given) const {
  // Integers serve as floats, and as flags, which ONNX lacks.
  const AttributeValue wanted{.type = type};
  const bool same_kind = given.is_list() == wanted.is_list() &&
                         (given.type == AttributeType::text) == (type == AttributeType::text) &&
                         (wanted.is_real() || !given.is_real() || given.numbers.empty());
  if (!same_kind) {
    throw error("bad-attribute", "the attribute \"{}\" should be {}, not {}", name, to_string(type),
                to_string(given.type));
  }
  if (given.text.find('\0') != std::string::npos) throw error("bad-attribute", "\"{}\" holds a null character", name);

  double low = wanted.is_real() ? -std::numeric_limits<float>::max() : -std::numeric_limits<int32_t>::max();
  double high = -low;
  if (type == AttributeType::flag) std::tie(low, high) = std::pair(0, 1);
  low = std::max(low, least.value_or(low));
  high = std::min(high, greatest.value_or(high));
  // Bounds are rounded like the values, so that a float of 0.1 meets a maximum of 0.1.
  const auto stored = [&](double number) { return wanted.is_real() ? static_cast<float>(number) : number; };
  for (double& number : given.numbers) {
    number = stored(number);
    if (std::isnan(number) || number < stored(low) || number > stored(high)) {
      throw error("bad-attribute", "the attribute \"{}\" is {}, but must be from {} to {}", name, number, low, high);
    }
  }
  given.type = type;
  return given;
}

const KernelSpec* Definition::kernel_for(DType dtype) const {
  const auto kernel = std::ranges::find(kernels, dtype, &KernelSpec::dtype);
  return kernel != kernels.end() ? &*kernel : nullptr;
}

size_t Definition::selecting_input() const {
  return std::ranges::find_if(inputs, [](const TensorSpec& input) { return !input.dtype; }) - inputs.begin();
}

}  // namespace firn::custom
