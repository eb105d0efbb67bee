// QONNX, as Brevitas and QKeras export it. Its operators round floats to a grid of any width. Wherever the IR has that
// grid, the result carries it, so that the layers around become integer.
#include <algorithm>
#include <cmath>

#include "import/onnx/operators/shared.h"
#include "ops/trained_grid.h"
#include "ops/trained_rounding.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

/// real = scale * (integer - zero), for integers from `least` to `most`.
struct QonnxGrid {
  Value scale;
  Value zero;
  int64_t bits = 8;
  double least = 0;
  double most = 0;
};

int64_t bit_width(const Site& n, size_t index) {
  const std::vector<float> widths = n.constant(index, "the bit width").to_floats();
  const auto is_other = [&](float width) { return width != std::floor(widths[0]); };
  if (widths.empty() || !(widths[0] >= 1 && widths[0] <= 64) || std::ranges::any_of(widths, is_other)) {
    throw unsupported("this bit width", "train with one whole width from 1 to 64 for each tensor");
  }
  return static_cast<int64_t>(widths[0]);
}

QonnxGrid grid_of_width(const Site& n, Value scale, Value zero, int64_t bits, bool narrow_by_default) {
  const double narrow = n.flag("narrow", narrow_by_default) ? 1 : 0;
  const double half = std::ldexp(1.0, static_cast<int>(bits) - 1);
  if (n.flag("signed", true)) return {scale, zero, bits, narrow - half, half - 1};
  return {scale, zero, bits, 0, 2 * half - 1 - narrow};
}

std::string rounding_of(const Site& n, const std::string& fallback) {
  return n.has_attribute("rounding_mode") ? to_upper(n.text("rounding_mode")) : fallback;
}

Value rounded_as(Builder& b, const std::string& mode, Value x) {
  using enum ops::Unary::Kind;
  if (mode == "ROUND" || mode == "HALF_EVEN") return ops::unary(b, round, x);
  if (mode == "FLOOR" || mode == "CEIL") return ops::unary(b, mode == "FLOOR" ? floor : ceil, x);
  const auto by_size = [&](ops::Unary::Kind kind, double shift) {
    const Value size = ops::unary(b, kind, ops::add(b, ops::unary(b, abs, x), shift));
    return ops::mul(b, ops::unary(b, sign, x), size);
  };
  if (mode == "UP" || mode == "DOWN") return by_size(mode == "UP" ? ceil : floor, 0);
  if (mode == "HALF_UP") return by_size(floor, 0.5);
  if (mode == "HALF_DOWN") return by_size(ceil, -0.5);
  throw invalid("\"{}\" is not a rounding mode", mode);
}

/// The element of an activation on that grid, if the IR has one. In int8 the grid ends at 127, so that saturation
/// bounds it from above, and at most a ReLU is left of the clamp.
std::optional<Element> activation_element(const QonnxGrid& grid, const Shape& shape) {
  const Quant quant = grid_along_one_axis(shape, grid.scale, grid.zero);
  if (quant.empty() || quant.per_axis()) return std::nullopt;
  const double zero = quant.zero_point();
  if (grid.most - grid.least <= UINT8_MAX && zero <= grid.most && zero >= grid.most - UINT8_MAX) {
    return Element{DType::i8, Quant::uniform(quant.scale(), static_cast<int32_t>(INT8_MAX - grid.most + zero))};
  }
  if (zero == 0 && grid.least >= INT16_MIN && grid.most <= INT16_MAX) return Element{DType::i16, quant};
  return std::nullopt;
}

/// The real values of `integers`, which are floats.
Value real_values(Builder& b, Value integers, const QonnxGrid& grid) {
  if (const Tensor* known = integers.constant(); known != nullptr && grid.bits <= 16) {
    const Quant quant = grid_along_one_axis(integers.shape(), grid.scale, grid.zero);
    if (!quant.empty()) return ops::trained_weights(b, integers.shape(), known->to_ints(), quant, grid.bits);
  }
  const Value real = ops::mul(b, ops::sub(b, integers, grid.zero), grid.scale);
  const std::optional<Element> element = activation_element(grid, real.shape());
  return element && real.constant() == nullptr ? ops::fake_quantize(b, real, *element) : real;
}

Value in_steps(Builder& b, Value x, Value scale, Value zero) { return ops::add(b, ops::div(b, x, scale), zero); }

Value within(Builder& b, Value steps, const QonnxGrid& grid) {
  return ops::clamp(b, steps, static_cast<float>(grid.least), static_cast<float>(grid.most));
}

Value bipolar(Builder& b, Value steps, Value scale, Value zero) {
  const Value is_upper = ops::binary(b, ops::Binary::Kind::greater_equal, steps, 0.0);
  const Value signs = ops::select(b, is_upper, ops::scalar_like(b, steps, 1), ops::scalar_like(b, steps, -1));
  return real_values(b, signs, {scale, zero, 2, -1, 1});
}

Value import_quant(Site& n) {
  const QonnxGrid grid = grid_of_width(n, n[1], n[2], bit_width(n, 3), true);
  const std::string mode = rounding_of(n, "ROUND");
  const Value steps = in_steps(n.b, n[0], n[1], n[2]);
  if (grid.bits == 1 && n.flag("signed", true)) return bipolar(n.b, steps, n[1], n[2]);
  const std::optional<Element> element = activation_element(grid, steps.shape());
  const bool to_nearest = mode == "ROUND" || mode == "HALF_EVEN" || mode == "HALF_UP";
  if (!element || !to_nearest || steps.constant() != nullptr || steps.shape() != n[0].shape()) {
    return real_values(n.b, rounded_as(n.b, mode, within(n.b, steps, grid)), grid);
  }
  const double zero = n[2].constant()->to_floats()[0];
  const Value x = ops::keep_rounding(
      n.b, n[0], element->quant.scale(), static_cast<int64_t>(grid.most - grid.least) + 1,
      [&](Value centred) { return ops::sub(n.b, rounded_as(n.b, mode, ops::add(n.b, centred, zero)), zero); });
  const auto [least, most] = range_of(element->dtype);
  const auto bound = [&](double integer, int64_t stored_end, float none) {
    const double centred = integer - zero;
    const bool saturates = centred + element->quant.zero_point() == static_cast<double>(stored_end);
    return saturates ? none : static_cast<float>(centred) * element->quant.scale();
  };
  const Value bounded = ops::clamp(n.b, x, bound(grid.least, least, -INFINITY), bound(grid.most, most, INFINITY));
  return ops::fake_quantize(n.b, bounded, *element);
}

/// Drops low bits. The first version keeps the scale, and has no input for the result's.
Value import_trunc(Site& n) {
  Builder& b = n.b;
  const std::string mode = rounding_of(n, "FLOOR");
  const Value whole = ops::unary(b, ops::Unary::Kind::round, in_steps(b, n[0], n[1], n[2]));
  if (!n.has(5)) {
    const int64_t bits = bit_width(n, 4);
    const Value kept =
        rounded_as(b, mode, ops::div(b, whole, std::ldexp(1.0, static_cast<int>(bit_width(n, 3) - bits))));
    // It does not say whether they are signed.
    const double end = std::ldexp(1.0, static_cast<int>(bits));
    return real_values(b, kept, {n[1], n[2], bits + 1, -end, end - 1});
  }
  const Value ratio = ops::div(b, n[4], n[1]);
  const Value shift = ops::div(b, ops::unary(b, ops::Unary::Kind::log, ratio), std::log(2.0));
  const Value divisor = ops::binary(b, ops::Binary::Kind::pow, 2.0, ops::unary(b, ops::Unary::Kind::round, shift));
  const QonnxGrid grid = grid_of_width(n, n[4], ops::div(b, n[2], divisor), bit_width(n, 5), false);
  return real_values(b, rounded_as(b, mode, within(b, ops::div(b, whole, divisor), grid)), grid);
}

constexpr std::string_view kQuantInputs = "X:F scale:R zeropt:R bitwidth:U";
constexpr std::string_view kQuantAttributes = "narrow:int rounding_mode:string signed:int";

constexpr OperatorRow kQonnxRows[] = {
    {"BipolarQuant", 1, "X:F scale:R", "", [](Site& n) { return bipolar(n.b, n[0], n[1], ops::filled(n.b, {}, 0)); }},
    {"IntQuant", 1, kQuantInputs, kQuantAttributes, import_quant},
    {"Quant", 1, kQuantInputs, kQuantAttributes, import_quant},
    {"Trunc", 1, "X:F scale:R zeropt:R in_bitwidth:U out_scale_or_bitwidth:R out_bitwidth:U?", kQuantAttributes,
     import_trunc},
};

}  // namespace

OperatorRows qonnx_operators() { return kQonnxRows; }

}  // namespace firn::onnx_import
