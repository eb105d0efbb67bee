#include <cmath>

#include "ops/build.h"
#include "ops/fixed_point.h"
#include "quantize/lowering/operators.h"
#include "quantize/nodes.h"
#include "quantize/weights/weights.h"

namespace firn::quantize {
namespace {

/// Whether TFLM's accumulators could overflow, or its kernel abort.
bool is_too_long(const Node& node, DType dtype) {
  constexpr int64_t kSoftmaxRow = 512;
  const Value input = node.inputs[0];
  if (node.op.as<ops::Softmax>() != nullptr) return dtype == DType::i8 && input.size(-1) >= kSoftmaxRow;
  const auto* reduce = node.op.as<ops::Reduce>();
  if (reduce == nullptr || !reduce->rescales()) return false;
  return input.type().count() / node.output().type().count() > (dtype == DType::i8 ? 1 << 22 : 1 << 16);
}

/// A finer step for the result would hold nothing more, and would need a multiplier that TFLM cannot apply.
float finest_result_scale(const Node& node, const Values& inputs) {
  if (inputs.size() != 2 || !inputs[0].type().is_quantized() || !inputs[1].type().is_quantized()) return 0;
  const float a = inputs[0].quant().scale();
  const float b = inputs[1].quant().scale();
  if (is_binary(&node, ops::Binary::Kind::add) || is_binary(&node, ops::Binary::Kind::sub)) {
    return std::max(a, b) / 8192;
  }
  if (is_binary(&node, ops::Binary::Kind::squared_difference))
    return 4.01F * std::max(a * a, b * b) / (inputs[0].dtype() == DType::i8 ? 16384.0F : 1.0F);
  return is_binary(&node, ops::Binary::Kind::mul) || node.op.as<ops::MatMul>() != nullptr ? 1.01F * a * b : 0;
}

// Some versions of TFLM divide scales in float and others in double. In int16 that shows in the results of SUB, RELU,
// LEAKY_RELU and ABS, so the next two functions avoid the difference.

/// The scale next above `result` for which both ways give the same multipliers.
float unambiguous_scale(const Node& node, float input, float result) {
  const auto* unary = node.op.as<ops::Unary>();
  const float slope = unary != nullptr && unary->kind == ops::Unary::Kind::leaky_relu ? unary->alpha : 1;
  const auto agrees = [&](float factor, float scale) {
    const float in_float = input * factor / scale;
    return ops::to_multiplier(in_float) == ops::to_multiplier(double{input} * factor / scale);
  };
  constexpr int kMostSteps = 1 << 18;  // of one bit each; about one in a hundred suits one ratio
  float scale = result;
  for (int step = 0; step < kMostSteps; ++step, scale = std::nextafter(scale, Interval::kInfinity)) {
    if (agrees(1, scale) && agrees(slope, scale)) return scale;
  }
  return result;
}

Value difference_as_sum(Builder& builder, const Node& node, const Values& inputs, const Element& result) {
  const Value minus_one = builder.constant(Tensor::filled({DType::i16, {}, Quant::uniform(0x1p-14F, 0)}, -16384));
  const Value negated =
      builder.add(ops::Binary{ops::Binary::Kind::mul}, {inputs[1], minus_one}, inputs[1].type().element());
  return builder.add(ops::Binary{ops::Binary::Kind::add, fused_activation(node)}, {inputs[0], negated}, result);
}

}  // namespace

std::optional<Value> OperatorLowering::as_integer(const Node& node, DType dtype) {
  if (!has_integer_form(node, dtype) || is_too_long(node, dtype)) return std::nullopt;
  if (is_weighted(node)) return as_weighted(node, dtype);
  return keeps_grid(node) ? on_shared_grid(node, dtype) : with_own_grids(node, dtype);
}

std::optional<Value> OperatorLowering::as_weighted(const Node& node, DType dtype) {
  const std::optional<Element> from = natural_grid(node.inputs[0], dtype);
  const std::optional<Element> to = plan_.grid(node.output(), dtype);
  if (!from || !to || node.inputs[1].type().count() == 0) return std::nullopt;
  const Value input = fetch(node.inputs[0], *from);
  LayerExamples examples;
  if (const size_t count = trace_.fitted(); count > 0) {
    examples = {std::span(trace_.of(node.inputs[0])).first(count), std::span(trace_.of(input)).first(count)};
  }
  const WeightFormat format{dtype == DType::i8 && plan_.chooses(node.output(), Precision::int4) ? 4 : 8,
                            plan_.one_scale.contains(node.output())};
  const IntegerWeights integer = quantize_weights(node, *from, *to, format, examples, context_.options.threads);
  if (integer.regridded) context_.regridded.push_back(node.origin);
  return builder_.add(node.op, {input, builder_.constant(integer.weights), builder_.constant(integer.bias)}, *to);
}

std::optional<Value> OperatorLowering::on_shared_grid(const Node& node, DType dtype) {
  std::optional<Element> grid;
  const auto* pad = node.op.as<ops::Pad>();
  bool can_inherit = pad == nullptr || pad->value == 0;
  for (const Value input : node.inputs) {
    if (!input.type().is_float()) continue;
    const std::optional<Element> own = input.constant() != nullptr ? std::nullopt : natural_grid(input, dtype);
    can_inherit = can_inherit && own && (!grid || grid == own);
    grid = own;
  }
  // Without calibration, an average may be rounded only where the model rounds it too.
  const std::optional<Element> planned = plan_.grid(node.output(), dtype);
  if (!planned && !selects_elements(node)) return std::nullopt;
  if (!can_inherit) grid = planned;
  if (!grid) return std::nullopt;

  Values inputs;
  for (const Value input : node.inputs)
    inputs.push_back(fetch(input, input.type().is_float() ? *grid : input.type().element()));
  return builder_.add(node.op, inputs);
}

std::optional<Value> OperatorLowering::with_own_grids(const Node& node, DType dtype) {
  const Value result = node.output();
  std::optional<Element> grid = plan_.grid(result, dtype);
  if (result.type().is_float() && !grid) return std::nullopt;
  Values inputs;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value input = node.inputs[i];
    const std::optional<Element> own = is_float_activation(input) ? natural_grid(input, dtype) : input.type().element();
    if (!own) return std::nullopt;
    inputs.push_back(own->dtype == DType::f32 ? constant_operand(node, i, dtype) : fetch(input, *own));
  }
  if (!grid || !node.op.rescales() || has_fixed_grid(node)) {
    const Value added = builder_.add(node.op, inputs);
    return node.op.as<ops::Softmax>() != nullptr ? softmax_on_finer_grid(node, added) : added;
  }
  if (!plan_.pinned.contains(result)) {
    float& scale = grid->quant.scales[0];
    scale = std::max(scale, finest_result_scale(node, inputs));
    const bool divides_scales = node.op.as<ops::Unary>() != nullptr || node.op.as<ops::Clamp>() != nullptr;
    if (dtype == DType::i16 && divides_scales) scale = unambiguous_scale(node, inputs[0].quant().scale(), scale);
  }
  if (dtype == DType::i16 && is_binary(&node, ops::Binary::Kind::sub))
    return difference_as_sum(builder_, node, inputs, *grid);
  return builder_.add(node.op, inputs, *grid);
}

Value OperatorLowering::constant_operand(const Node& node, size_t index, DType dtype) {
  const Interval needed = plan_.needed_of_constant(node, dtype);
  const bool is_slope = index == 1 && is_binary(&node, ops::Binary::Kind::prelu);  // int8 in TFLM, even for int16
  return builder_.constant(quantize_constant(*node.inputs[index].constant(), is_slope ? DType::i8 : dtype, needed));
}

bool OperatorLowering::suits(Value old, const Element& fixed_grid) const {
  if (const Element* pinned = find_entry(plan_.pinned, old)) return *pinned == fixed_grid;
  // Firmware expects the usual grid for probabilities, so an output leaves it only when it is nearly empty.
  const float tolerance = source_.is_result(old) ? 8 : 2.5F;
  const std::optional<Element> planned = plan_.grid(old, fixed_grid.dtype);
  return !planned || planned->quant.scale() * tolerance >= fixed_grid.quant.scale();
}

/// Probabilities that are all small take few of the 256 steps. The kernel can give int16 instead.
Value OperatorLowering::softmax_on_finer_grid(const Node& node, Value coarse) {
  const std::optional<Element> planned = plan_.grid(node.output(), DType::i8);
  if (coarse.dtype() != DType::i8 || node.op.as<ops::Softmax>()->log || !planned ||
      planned->quant.scale() * 1.5F > coarse.quant().scale() || suits(node.output(), coarse.type().element())) {
    return coarse;
  }
  const Value fine = builder_.add(node.op, coarse.producer()->inputs, {DType::i16, Quant::uniform(0x1p-16F, -32768)});
  return builder_.add(ops::Convert{*planned}, {fine});
}

std::optional<Value> OperatorLowering::as_table(const Node& node, const Chain& chain) {
  const Value result = node.output();
  const bool is_narrow = plan_.precision(result) == Precision::int8;
  if (!result.type().is_float() || result.type().count() == 0) return std::nullopt;
  const bool must_narrow = is_narrow && plan_.chooses(result, Precision::int8);
  if (chain.has_int16_kernels && !must_narrow && (!is_narrow || (in_loop_ && plan_.calibrated))) return std::nullopt;
  // A wide operand is narrowed only where the alternative is float, and rounding does no special harm.
  const bool may_narrow = plan_.calibrated && is_narrow && !chain.has_int16_kernels && !chain.is_sensitive;
  if (home(chain.root).dtype() != DType::i8 && !may_narrow && !must_narrow) return std::nullopt;
  const std::optional<Element> from = natural_grid(chain.root, DType::i8);
  const std::optional<Element> to = is_narrow ? plan_.grid(result, DType::i8) : Element{};
  if (!from || !to) return std::nullopt;

  // TFLM has no table operator, so one of its own kernels is better where that does as well.
  if (chain.length == 1 && is_narrow) {
    const std::optional<Value> native = as_integer(node, DType::i8);
    if (native && (!has_fixed_grid(node) || suits(result, native->type().element()))) return native;
  }
  const float least = chain.is_sensitive ? positive_floor(chain.root, *from) : -Interval::kInfinity;
  std::vector<float> points;
  for (int32_t stored = -128; stored < 128; ++stored) {
    points.push_back(std::max(least, from->quant.scale() * static_cast<float>(stored - from->quant.zero_point())));
  }
  std::vector<float> entries = tabulate(chain.root, result, points);
  for (float& entry : entries) entry = std::isnan(entry) ? 0 : Interval{-kHuge, kHuge}.clamp(entry);
  const Tensor table = Tensor::from_floats({256}, entries);
  return builder_.add(ops::Lookup{},
                      {fetch(chain.root, *from), builder_.constant(is_narrow ? ops::converted(table, *to) : table)});
}

}  // namespace firn::quantize
