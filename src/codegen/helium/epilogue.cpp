#include "codegen/helium/epilogue.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace firn::codegen::helium {
namespace {

/// ((sum << left) * mantissa / 2^31) >> right, where the last shift rounds.
struct LaneScale {
  int32_t left = 0;
  int32_t mantissa = 0;
  int32_t right = 0;

  static LaneScale of(const Product& layer, int64_t channel) {
    const auto [mantissa, exponent] = layer.multipliers[channel];
    if (!layer.wide) return {std::max(exponent, 0), mantissa, std::max(-exponent, 0)};
    // One rounding: the product is cut off, so a shift must follow.
    const auto rounded = static_cast<int32_t>(std::min<int64_t>((int64_t{mantissa} + (1 << 15)) >> 16, INT16_MAX));
    return {std::max(exponent + 1, 0), rounded << 16, std::max(-exponent, 1)};
  }
};

int64_t float_bits(float value) { return std::bit_cast<int32_t>(value); }

int64_t bias_bits(const Product& layer, int64_t channel) {
  return layer.is_float() ? float_bits(layer.bias.data<float>()[channel]) : layer.biases[channel];
}

}  // namespace

void clamp_integers(Mve& a, const Reg& x, int64_t lane_bytes, DType dtype, std::pair<int32_t, int32_t> bounds) {
  const auto limit = [&](std::string_view mnemonic, int32_t bound) {
    const Reg bounds = a.vector("");
    a.fill(bounds, lane_bytes, bound);
    a(sized(mnemonic, lane_bytes), x, x, bounds);
  };
  if (bounds.first > range_of(dtype).first) limit("vmax.s", bounds.first);
  if (bounds.second < range_of(dtype).second) limit("vmin.s", bounds.second);
}

void clamp_floats(Mve& a, const Regs& values, std::pair<float, float> bounds) {
  for (const bool is_low : {true, false}) {
    const float value = is_low ? bounds.first : bounds.second;
    if (std::isinf(value)) continue;
    const Reg bound = a.vector("");
    a.fill(bound, 4, std::bit_cast<int32_t>(value));
    for (const Reg& x : values) {
      a("vpt.f32", keyword("gt"), is_low ? bound : x, is_low ? x : bound);
      a("vorrt", x, bound, bound);
    }
  }
}

bool divides_by_reciprocal(const Type& type, int64_t count, const Context& context) {
  if (type.is_float()) return !context.rounds_floats;
  // The excess must not reach the next half.
  return count < 1 << 15 && -range_of(type.dtype).first * count * count < 1 << 30;
}

bool Epilogue::serves(const Product& layer) {
  if (layer.is_float()) return true;
  if (layer.output != DType::i8 && (layer.output != DType::i16 || layer.output_zero != 0)) return false;
  if (!layer.wide) return true;
  int32_t left = 0;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    left = std::max(left, LaneScale::of(layer, channel).left);
  }
  return left < 15 && layer.sums_fit(32 - left, true);
}

bool Epilogue::serves_saturated(const Product& layer) {
  constexpr int32_t kMostRight = 13;  // so that 2^30 gives a result beyond the clamp
  if (!layer.wide || layer.output != DType::i16 || layer.output_zero != 0) return false;
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    const int64_t bias = layer.biases[channel];
    const LaneScale scale = LaneScale::of(layer, channel);
    if (!Product::Range{bias, bias}.fits(32) || scale.left > 0) return false;
    const auto [least, most] = layer.sum_range(channel);
    const Product::Range range{least + bias, most + bias};
    // TFLM lets a result wrap to 32 bits before it clamps.
    if (!range.fits(32) && (scale.right > kMostRight || !range.fits(31 + scale.right))) return false;
  }
  return true;
}

Epilogue::Epilogue(Mve& a, Stream& stream, Layer layer, const Reg& spare)
    : a_(a),
      stream_(stream),
      layer_(std::move(layer)),
      on_grid_(layer_->is_float() && layer_->weight_bits() < 32),
      shifts_left_(!layer_->shifts_right()),
      uniform_(!layer_->is_float() && !shifts_left_ && layer_->has_one_multiplier()),
      breaks_ties_(!layer_->wide && layer_->keeps_negatives()) {
  if (layer_->is_float()) return;
  if (uniform_) {
    const LaneScale scale = LaneScale::of(*layer_, 0);
    mantissa_ = keep("mantissa", scale.mantissa, spare);
    shift_ = keep("shift", -scale.right, spare);
  }
  if (layer_->output == DType::i8 && a.free_registers() == 0 && a.free_registers(Mve::kVectors) > 0) {
    shared_constant(spare, layer_->output_zero);
    zero_.reg = a.vector("zero point");
    a("vdup.16", zero_.reg, spare);
  } else if (layer_->output == DType::i8) {
    zero_ = keep("zero point", layer_->output_zero, spare);
  }
  if (breaks_ties_ && a.free_registers() > 0) {
    one_ = a.take("one");
    a("movs", one_, 1);
  }
}

void Epilogue::shared_constant(const Reg& to, int32_t value) {
  // In the stream, it lets layers share their code; but that of a matrix is made at run time.
  layer_->form == Product::Form::matrices ? a_.constant(to, value) : stream_.word(to, value);
}

Epilogue::Kept Epilogue::keep(std::string_view role, int32_t value, const Reg& spare) {
  const Reg reg = a_.free_registers() > 0 ? a_.take(role) : nullptr;
  shared_constant(reg ? reg : spare, value);
  return reg ? Kept{reg, {}} : Kept{{}, a_.saved(spare)};
}

Reg Epilogue::fetch(const Kept& kept) {
  if (kept.reg) return kept.reg;
  Reg reg = a_.take("");
  a_("ldr", reg, *kept.place);
  return reg;
}

void Epilogue::load(const Reg& to, Lanes lanes, int64_t bytes, std::function<int64_t(const Product&, int64_t)> value) {
  stream_.load(to, {bytes, 4}, 4 * bytes, [=, layer = layer_, value = std::move(value)](Position start, Bytes& out) {
    for (int64_t lane = 0; lane < 4; ++lane) {
      const int64_t bits = value(*layer, (start.channel + lanes.first + lane * lanes.step) % layer->output_channels);
      bytes == 1 ? out.byte(bits) : out.word(bits);
    }
  });
}

void Epilogue::start(const Regs& sums, Lanes lanes) {
  on_grid_ || layer_->form == Product::Form::matrices ? a_.fill(sums[0], 4, 0) : load(sums[0], lanes, 4, bias_bits);
  for (const Reg& sum : std::span(sums).subspan(1)) a_("vmov", sum, sums[0]);
}

void Epilogue::add_biases(const Regs& sums, Lanes lanes) {
  const Reg biases = a_.vector("");
  load(biases, lanes, 4, bias_bits);
  for (const Reg& sum : sums) a_(layer_->is_float() ? "vadd.f32" : "vadd.i32", sum, sum, biases);
}

void Epilogue::rescale(const Regs& sums, Lanes lanes) {
  if (!layer_->is_float()) return rescale_integers(sums, lanes);
  if (on_grid_) {
    Reg steps = a_.vector("");
    load(steps, lanes, 4, [](const Product& layer, int64_t at) { return float_bits(layer.weights.quant().scale(at)); });
    for (const Reg& sum : sums) a_("vmul.f32", sum, sum, steps);
    steps = {};
    add_biases(sums, lanes);
  }
  clamp_floats(a_, sums, ops::real_bounds(layer_->activation));
}

void Epilogue::rescale_integers(const Regs& sums, Lanes lanes) {
  const Reg factors = uniform_ ? nullptr : a_.vector("");
  const auto multiply = [&](const Reg& mantissas) {
    for (const Reg& sum : sums) a_(layer_->wide ? "vqdmulh.s32" : "vqrdmulh.s32", sum, sum, mantissas);
  };
  if (shifts_left_) {
    load(factors, lanes, 1, [](const Product& layer, int64_t at) { return LaneScale::of(layer, at).left; });
    for (const Reg& sum : sums) a_("vshl.s32", sum, sum, factors);
  }
  if (!uniform_) {
    load(factors, lanes, 4, [](const Product& layer, int64_t at) { return LaneScale::of(layer, at).mantissa; });
  }
  multiply(uniform_ ? fetch(mantissa_) : factors);

  // The shift rounds ties upward. Adding x / 2^31, which is -1 if x is negative, turns them away from zero.
  if (breaks_ties_) {
    const Reg one = one_ ? one_ : a_.take("");
    if (!one_) a_("movs", one, 1);
    for (const Reg& sum : sums) {
      // Only lanes that are shifted have ties.
      if (shifts_left_) {
        a_.load(factors, {1, 4}, at(stream_.pointer()));
        a_("vand", factors, factors, sum);
      }
      a_("vqdmlah.s32", sum, shifts_left_ ? factors : sum, one);
    }
  }
  if (uniform_) {
    const Reg shift = fetch(shift_);
    for (const Reg& sum : sums) a_("vrshl.s32", sum, shift);
  } else {
    load(factors, lanes, 1, [](const Product& layer, int64_t at) { return -LaneScale::of(layer, at).right; });
    for (const Reg& sum : sums) a_("vrshl.s32", sum, sum, factors);
  }
}

Access Epilogue::narrow(const Regs& sums) {
  const auto count = std::ssize(sums);
  const int64_t size = size_of(layer_->output);
  if (layer_->is_float()) return {size};
  const int64_t halves = count == 4 ? 2 : 1;
  for (int64_t i = 0; i < count; ++i) a_(i < halves ? "vqmovnb.s32" : "vqmovnt.s32", sums[i % halves], sums[i]);
  if (size == 1) {
    const Reg zero = fetch(zero_);
    for (int64_t i = 0; i < halves; ++i) a_("vqadd.s16", sums[i], sums[i], zero);
    for (int64_t i = 0; i < halves; ++i) a_(i == 0 ? "vqmovnb.s16" : "vqmovnt.s16", sums[0], sums[i]);
  }
  clamp_integers(a_, sums[0], size, layer_->output, {layer_->low, layer_->high});
  return {size, 4 / count};
}

}  // namespace firn::codegen::helium
