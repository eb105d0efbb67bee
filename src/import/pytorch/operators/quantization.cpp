// The rounding that PyTorch's quantizers leave in a program. It marks the grids; firn's quantizer makes the layers
// between them integer.
#include <algorithm>
#include <cmath>

#include "import/pytorch/operators/table.h"
#include "ops/trained_grid.h"
#include "ops/trained_rounding.h"

namespace firn::pytorch {
namespace {

struct StatedGrid {
  Quant quant;
  int64_t least = 0;
  int64_t most = 0;
  Value scales;  // these two broadcast against the tensor
  Value zeros;

  explicit StatedGrid(Call& call) : least(call.integer("quant_min")), most(call.integer("quant_max")) {
    const std::string_view zero_name = call.has("zero_points") ? "zero_points" : "zero_point";
    scales = call.real(call.has("scales") ? "scales" : "scale");
    zeros = call.has(zero_name) ? call.real(zero_name) : ops::filled(call.b, scales.shape(), 0);
    quant.scales = ops::require_constant(scales, "the scale").to_floats();
    for (const int64_t zero : ops::require_constant(zeros, "the zero point").to_ints()) {
      quant.zero_points.push_back(static_cast<int32_t>(zero));
    }
    const int64_t axis = call.has("axis") ? normalize_axis(call.integer("axis"), call.self().rank()) : 0;
    Shape shape;
    if (quant.per_axis()) {
      quant.axis = axis;
      shape.assign(call.self().rank() - axis, 1);
      shape.at(0) = -1;
    }
    scales = ops::reshape(call.b, scales, shape);
    zeros = ops::reshape(call.b, zeros, shape);
    call.ignore({"out_dtype"});
  }

  /// The IR's element for activations, if it has one.
  [[nodiscard]] std::optional<Element> element() const {
    for (const DType dtype : {DType::i8, DType::u8, DType::i16}) {
      const auto [low, high] = range_of(dtype);
      if (!quant.per_axis() && least >= low && most <= high) return Element{dtype, quant};
    }
    return std::nullopt;
  }
};

/// Whole numbers, as floats or as a quantized tensor.
Value stored_integers(Builder& b, Value x, const StatedGrid& grid) {
  const std::optional<Element> element = grid.element();
  if (x.constant() != nullptr || !element) {
    const Value steps = ops::unary(b, UnaryKind::round, ops::mul(b, x, ops::div(b, 1.0, grid.scales)));
    return ops::clamp(b, ops::add(b, steps, grid.zeros), static_cast<float>(grid.least), static_cast<float>(grid.most));
  }
  const auto real = [&](int64_t stored) {
    return static_cast<float>(stored - grid.quant.zero_point()) * grid.quant.scale();
  };
  x = ops::keep_rounding(b, x, grid.quant.scale(), grid.most - grid.least + 1);
  if (std::pair(grid.least, grid.most) != range_of(element->dtype))
    x = ops::clamp(b, x, real(grid.least), real(grid.most));
  return ops::convert(b, x, *element);
}

Value real_values(Builder& b, Value stored, const StatedGrid& grid) {
  if (stored.type().is_quantized() && stored.quant() == grid.quant) return ops::convert(b, stored, {});
  if (stored.constant() != nullptr && grid.least >= -128 && grid.most <= 127) {
    const int64_t bits = grid.least >= -8 && grid.most <= 7 ? 4 : 8;
    return ops::trained_weights(b, stored.shape(), stored.constant()->to_ints(), grid.quant, bits);
  }
  const Value real = ops::mul(b, ops::sub(b, ops::cast(b, stored, DType::f32), grid.zeros), grid.scales);
  return grid.element() ? ops::fake_quantize(b, real, *grid.element()) : real;
}

Values quantized(Call& call) { return {stored_integers(call.b, call.real_self(), StatedGrid(call))}; }
Values dequantized(Call& call) { return {real_values(call.b, call.self(), StatedGrid(call))}; }

Values fake_quantized(Call& call) {
  const StatedGrid grid(call);
  return {real_values(call.b, stored_integers(call.b, call.real_self(), grid), grid)};
}

}  // namespace

std::span<const OperatorKind> quantization_operators() {
  static constexpr OperatorKind kinds[] = {
      {"quantized_decomposed.quantize_per_tensor quantized_decomposed.quantize_per_channel", quantized},
      {"quantized_decomposed.dequantize_per_tensor quantized_decomposed.dequantize_per_channel", dequantized},
      {"fake_quantize_per_tensor_affine fake_quantize_per_channel_affine fake_quantize_per_tensor_affine_cachemask "
       "fake_quantize_per_channel_affine_cachemask",
       fake_quantized},
  };
  return kinds;
}

}  // namespace firn::pytorch
