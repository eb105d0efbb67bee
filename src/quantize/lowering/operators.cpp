// Decides the form of each operator. integer_forms.cpp builds the integer ones.
#include "quantize/lowering/operators.h"

#include "custom/call.h"
#include "ops/build.h"
#include "quantize/cycles.h"
#include "quantize/nodes.h"

namespace firn::quantize {

Value OperatorLowering::home(Value old) {
  if (const Value* known = known_home(old)) return *known;
  if (const Tensor* constant = old.constant()) return builder_.constant(*constant);
  const Node& node = *old.producer();
  const Origin outer = builder_.origin();
  builder_.set_origin(node.origin);
  const Values results = lower(node);
  builder_.set_origin(outer);
  for (size_t i = 0; i < results.size(); ++i) homes_[node.outputs[i]] = results[i];
  record(node, results);
  return homes_.at(old);
}

void OperatorLowering::record(const Node& node, const Values& results) {
  const Node* made = results[0].producer();
  const bool is_own = made != nullptr && node.op.as<ops::Convert>() == nullptr;
  const Value typical = is_real(results[0]) || !is_own ? results[0] : made->inputs[0];
  Outcome& outcome = context_.layers[node.output()];
  outcome.precision = precision_of(typical.dtype());
  if (!is_own) return;
  if (is_weighted(*made) && typical.dtype() == DType::i8 && made->inputs[1].quant().bits == 4) {
    outcome.precision = Precision::int4;
  }
  outcome.bytes = results.back().type().bytes();
  for (const Value input : made->inputs) outcome.bytes += input.constant() != nullptr ? input.type().bytes() : 0;
  if (context_.counts_cycles) outcome.cycles = cycles_of(*made, context_.options.device);
}

Value OperatorLowering::fetch(Value old, const Element& element) {
  const Value value = home(old);
  return value.type().element() == element ? value : builder_.add(ops::Convert{element}, {value});
}

std::optional<Element> OperatorLowering::natural_grid(Value old, DType dtype) {
  const Value value = home(old);
  if (value.dtype() != dtype) return plan_.grid(old, dtype);
  const Range* range = find_entry(plan_.ranges, old);
  const float scale = value.quant().scale();
  const bool is_too_long = range != nullptr && range->needs_short_scale && scale != short_scale(scale);
  return is_too_long && dtype == DType::i16 ? plan_.grid(old, dtype) : value.type().element();
}

Values OperatorLowering::lower(const Node& node) {
  if (node.op.as<ops::Convert>() != nullptr) return {lower_convert(node)};
  const auto is_float = [](Value value) { return value.type().is_float(); };
  const auto is_quantized = [](Value value) { return value.type().is_quantized(); };
  if (std::ranges::none_of(node.inputs, is_float) || std::ranges::any_of(node.inputs, is_quantized)) {
    return lower_unchanged(node);
  }
  if (node.op.as<custom::Call>() != nullptr) return lower_custom(node);
  if (const Chain* chain = find_entry(plan_.chains, node.output())) {
    if (const std::optional<Value> table = as_table(node, *chain)) return {*table};
  }
  for (const DType dtype : candidates(node)) {
    if (const std::optional<Value> result = as_integer(node, dtype)) return {*result};
  }
  return lower_as_float(node);
}

Value OperatorLowering::lower_convert(const Node& node) {
  const Value input = node.inputs[0];
  const Element to = node.output().type().element();
  if (to.dtype == DType::f32 && is_activation_grid(input.type().element())) return home(input);
  if (is_activation_grid(to) && (input.type().is_float() || is_activation_grid(input.type().element()))) {
    return fetch(input, made_signed(to));
  }
  return lower_unchanged(node).front();
}

Values OperatorLowering::lower_unchanged(const Node& node) {
  Values inputs;
  for (const Value input : node.inputs) {
    const Element element = input.type().element();
    inputs.push_back(fetch(input, keeps_grid(node) && is_activation_grid(element) ? made_signed(element) : element));
  }
  return keeps_grid(node) ? builder_.add_many(node.op, inputs) : builder_.add_like(node, inputs);
}

Values OperatorLowering::lower_as_float(const Node& node) {
  Values inputs;
  for (const Value input : node.inputs) {
    Value value = fetch(input, input.type().element());
    if (sensitive_operand(node) == input && home(input).type().is_quantized()) {
      const float least = positive_floor(input, home(input).type().element());
      if (least > 0) value = ops::clamp(builder_, value, least, Interval::kInfinity);
    }
    inputs.push_back(value);
  }
  return builder_.add_many(node.op, inputs);
}

/// A divisor that is always positive must not become zero by rounding. Gives what to take in place of zero.
float OperatorLowering::positive_floor(Value old, const Element& grid) const {
  const Range* range = find_entry(plan_.ranges, old);
  if (range == nullptr || range->seen.low <= 0) return -Interval::kInfinity;
  return std::clamp(range->seen.low, grid.quant.scale() / 4, grid.quant.scale() / 2);
}

std::vector<DType> OperatorLowering::candidates(const Node& node) {
  if (node.outputs.size() != 1 || node.output().type().count() == 0) return {};
  int64_t narrow = 0;
  int64_t wide = 0;
  int64_t floats = 0;
  for (const Value input : node.inputs) {
    if (!is_float_activation(input)) continue;
    const DType dtype = home(input).dtype();
    narrow += dtype == DType::i8 ? 1 : 0;
    wide += dtype == DType::i16 ? 1 : 0;
    floats += dtype == DType::f32 ? 1 : 0;
  }
  if (!plan_.calibrated) {
    if (floats > 0 || (narrow > 0) == (wide > 0)) return {};
    return {narrow > 0 ? DType::i8 : DType::i16};
  }
  const Precision least = plan_.precision(node.output());
  if (is_weighted(node) || node.op.as<ops::MatMul>() != nullptr) {
    if (plan_.chooses(node.output(), Precision::float32)) return {};
    return {least == Precision::int8 ? DType::i8 : DType::i16};
  }
  const bool is_chosen = plan_.choices.contains(node.output());
  // Moving data loses nothing, so it is done in the type that the data has, or in a narrower one that was chosen.
  if (selects_elements(node) && narrow + wide + floats > 0 && (!is_chosen || only_moves(node))) {
    if (is_chosen && least == Precision::int8) return {DType::i8};
    if (narrow + wide == 0 && !(is_chosen && least == Precision::int16)) return {};
    if (wide + floats == 0 || (narrow > 0 && least == Precision::int8)) return {DType::i8};
    return {DType::i16, DType::i8};
  }
  if (least == Precision::float32) return {};
  if (least == Precision::int16) return {DType::i16};
  // What has been widened stays so until a layer narrows it. In a loop, rounding errors would pile up. But the
  // wide forms of a softmax and of a composite cost far more than their narrow ones.
  const bool stays_wide =
      !is_chosen && (wide + floats > 0 || in_loop_) && node.op.as<ops::Softmax>() == nullptr && !node.op.is_composite();
  if (stays_wide) return {DType::i16, DType::i8};
  return {DType::i8, DType::i16};
}

}  // namespace firn::quantize
