#include "import/tflite/call.h"

#include <algorithm>
#include <limits>

namespace firn::tflite {

Value Call::raw(size_t i) const {
  if (!has(i)) throw malformed("input {} is missing", i);
  return inputs_[i];
}

Value Call::in(size_t i) const {
  const Value value = raw(i);
  if (!value.type().is_quantized()) return value;
  if (uses_floats_) return ops::convert(b, value, {});
  const Element element = signed_element(value.type().element());
  if (element.dtype == value.dtype()) return value;
  if (value.constant() == nullptr) return ops::convert(b, value, element);
  std::vector<int64_t> stored = value.constant()->to_ints();
  for (int64_t& number : stored) number -= 128;
  return b.constant(Tensor::from_ints(value.type().with_element(element), stored));
}

Value Call::in(size_t i, int64_t rank) const {
  if (raw(i).rank() != rank)
    throw malformed("input {} has shape {}, but needs {} axes", i, to_string(raw(i).shape()), rank);
  return in(i);
}

Values Call::all() const {
  Values values = {in(0)};
  for (size_t i = 1; i < count(); ++i) values.push_back(in(i));
  return values;
}

std::vector<int64_t> Call::ints(size_t i, std::string_view what, std::optional<int64_t> length) const {
  if (raw(i).constant() == nullptr) {
    throw error(kUnsupported, "the {} is computed at run time, but must be constant", what)
        .help("convert the model with fixed shapes, or give the input that it depends on with --set");
  }
  std::vector<int64_t> values = raw(i).constant()->to_ints();
  if (length && std::ssize(values) != *length)
    throw malformed("the {} has {} values, not {}", what, values.size(), *length);
  // Sizes, bounds and axes beyond this mean the same as at it, and sums and products of two cannot overflow.
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  for (int64_t& value : values) value = std::clamp(value, -kMost, kMost);
  return values;
}

Element Call::element(size_t i) const {
  return uses_floats_ && declared(i).is_quantized() ? Element{} : signed_element(declared(i).element());
}

ops::Activation Call::activation() const {
  switch (options.activation) {
    case kNoActivation:
      return ops::Activation::none;
    case kRelu:
      return ops::Activation::relu;
    case kRelu1:
      return ops::Activation::relu1;
    case kRelu6:
      return ops::Activation::relu6;
    default:
      throw unsupported_form(fmt::format("the fused activation {}", options.activation == kTanh ? "TANH" : "SIGN_BIT"));
  }
}

Value Call::add(const Op& operation, const Values& inputs) const {
  const bool is_rescaled = operation.rescales() && inputs.front().type().is_quantized() && declared().is_quantized();
  return is_rescaled ? b.add(operation, inputs, element()) : b.add(operation, inputs);
}

Value Call::activated(Value x) const {
  if (options.activation == kTanh) return ops::unary(b, ops::Unary::Kind::tanh, x);
  if (options.activation == kNoActivation) return x;
  const auto [low, high] = ops::real_bounds(activation());
  return b.add(ops::Clamp{low, high}, {x});
}

Diagnostic unsupported_form(std::string_view what) {
  return error(kUnsupported, "{} is not supported", what).help("change this layer and convert the model again");
}

const Handler* find_handler(const OperatorKey& key) {
  static const Handlers handlers = [] {
    Handlers all;
    for (const auto add : {add_detection, add_elementwise, add_indexing, add_layers, add_mediapipe, add_movement,
                           add_recurrent, add_signal, add_spectra})
      add(all);
    return all;
  }();
  const auto found = handlers.find(key);
  return found != handlers.end() ? &found->second : nullptr;
}

}  // namespace firn::tflite
