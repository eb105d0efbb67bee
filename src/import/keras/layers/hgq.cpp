// The layers of HGQ's proxy models, which imitate the fixed-point types of an FPGA. Each element of a tensor may have a
// type of its own, which no grid of the IR can hold, so they compute in float.
#include <cmath>

#include "import/keras/layers/shared.h"

namespace firn::keras {
namespace {

/// The modes have the names of the HLS type ap_fixed.
Value whole_steps(Call& call, Value steps) {
  Builder& b = call.b;
  const std::string mode = call.required("RND").text();
  if (mode == "RND_CONV") return ops::unary(b, UnaryKind::round, steps);
  // The other modes round either the value or its size.
  const bool by_size = mode == "TRN_ZERO" || mode == "RND_ZERO" || mode == "RND_INF";
  Value x = by_size ? ops::unary(b, UnaryKind::abs, steps) : steps;
  if (mode == "TRN" || mode == "TRN_ZERO") {
    x = ops::unary(b, UnaryKind::floor, x);
  } else if (mode == "RND" || mode == "RND_INF") {
    x = ops::unary(b, UnaryKind::floor, ops::add(b, x, 0.5));
  } else if (mode == "RND_MIN_INF" || mode == "RND_ZERO") {
    x = ops::unary(b, UnaryKind::ceil, ops::sub(b, x, 0.5));
  } else {
    throw call.unsupported(fmt::format("the rounding \"{}\"", mode));
  }
  return by_size ? ops::mul(b, x, ops::unary(b, UnaryKind::sign, steps)) : x;
}

/// Brings whole numbers into the `count` that start at `least`.
Value without_overflow(Call& call, Value x, Value least, Value count) {
  Builder& b = call.b;
  const std::string mode = call.required("SAT").text();
  const auto lesser = [&](Value p, Value q) { return ops::binary(b, BinaryKind::min, p, q); };
  if (mode == "WRAP") return ops::add(b, ops::binary(b, BinaryKind::floor_mod, ops::sub(b, x, least), count), least);
  if (mode == "WRAP_SM") {  // reflects at both ends
    const Value period = ops::mul(b, count, 2.0);
    const Value phase = ops::binary(b, BinaryKind::floor_mod, ops::sub(b, x, least), period);
    return ops::add(b, lesser(phase, ops::sub(b, ops::sub(b, period, 1.0), phase)), least);
  }
  const Value most = ops::add(b, least, ops::sub(b, count, 1.0));
  if (mode == "SAT_SYM") least = ops::binary(b, BinaryKind::max, least, ops::mul(b, most, -1.0));
  const Value limited = ops::binary(b, BinaryKind::max, lesser(x, most), least);
  if (mode == "SAT" || mode == "SAT_SYM") return limited;
  if (mode != "SAT_ZERO") throw call.unsupported(fmt::format("the overflow \"{}\"", mode));
  return ops::select(b, ops::binary(b, BinaryKind::equal, limited, x), x, ops::filled(b, {}, 0));
}

Signals fixed_point_layer(Call& call) {
  Builder& b = call.b;
  call.ignore({"overrides", "fusible"});  // hints for hls4ml
  const Shape shape = call.integers(call.required("shape"));
  const Value is_signed = call.weight(shape);
  const Value bits = call.weight(shape);
  const Value integer_bits = call.weight(shape);
  const Value count = ops::binary(b, BinaryKind::pow, 2.0, bits);
  const Value step = ops::binary(b, BinaryKind::pow, 2.0, ops::sub(b, integer_bits, bits));
  const Value least = ops::mul(b, ops::mul(b, count, -0.5), is_signed);
  const Value steps = without_overflow(call, whole_steps(call, ops::div(b, call.input(), step)), least, count);
  // An element without bits is pruned.
  return {ops::mul(b, steps, ops::mul(b, step, ops::unary(b, UnaryKind::sign, bits)))};
}

/// An activation as a table, whose index is the input's bits in two's complement.
Signals fixed_point_table_layer(Call& call) {
  Builder& b = call.b;
  call.ignore({"kif_out"});                                  // the entries are rounded already
  const Shape widths = call.required("kif_in").integers(3);  // of the sign, the integer and the fraction
  const Value table = call.weight({-1});
  const Value per_unit = ops::filled(b, {}, std::exp2(static_cast<double>(widths[2])));
  const Value steps = ops::unary(b, UnaryKind::round, ops::mul(b, call.input(), per_unit));
  const Value index = ops::binary(b, BinaryKind::floor_mod, steps, static_cast<double>(table.size(0)));
  return {ops::gather(b, table, ops::cast(b, index, DType::i32), 0)};
}

template <size_t Count>
WeightCount untrained_weights(const Config& /*config*/) {
  return {.statistics = Count};
}

}  // namespace

std::span<const LayerKind> hgq_layers() {
  static constexpr LayerKind kinds[] = {
      {"FixedPointQuantizer HGQ>FixedPointQuantizer", fixed_point_layer, Masking::own, untrained_weights<3>},
      {"UnaryLUT HGQ>UnaryLUT", fixed_point_table_layer, Masking::own, untrained_weights<1>},
  };
  return kinds;
}

}  // namespace firn::keras
