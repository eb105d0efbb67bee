#include "codegen/dsp/floats.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace firn::codegen::dsp {

FloatArithmetic::FloatArithmetic(const Product& layer, const Context& context)
    : steps_(layer.weight_bits() <= 8),
      biased_(layer.form != Product::Form::matrices),
      fused_(context.target->timings.float_multiply_add <= 2),
      low_(real_bounds(layer.activation).first),
      high_(real_bounds(layer.activation).second) {}

void FloatArithmetic::pack(Bytes& bytes, const Product& layer, int64_t first, int64_t count,
                           const DepthOrder& order) const {
  for (const int64_t index : order) {
    for (int64_t channel = first; channel < first + count; ++channel) {
      steps_ ? bytes.byte(layer.weight(channel, index)) : bytes.real(layer.float_weight(channel, index));
    }
  }
  bytes.align(4);
  for (int64_t i = 0; steps_ && i < count; ++i) bytes.real(layer.weights.quant().scale(first + i));
  for (int64_t i = 0; i < count; ++i) bytes.real(layer.bias.data<float>()[first + i]);
}

void FloatArithmetic::load_weights(Thumb2& a, const Reg& constants, const Regs& to) const {
  if (!steps_) return a("vldmia", stepping(constants), list(to));
  const Regs bytes = a.take_many("", std::clamp<int64_t>(a.free_registers(), 1, std::ssize(to)));
  for (size_t first = 0; first < to.size(); first += bytes.size()) {
    const size_t count = std::min(bytes.size(), to.size() - first);
    for (size_t i = 0; i < count; ++i) a("ldrsb", bytes[i], then_step(constants, 1));
    for (size_t i = 0; i < count; ++i) a("vmov", to[first + i], bytes[i]);
  }
  for (const Reg& weight : to) a("vcvt.f32.s32", weight, weight);
}

void FloatArithmetic::multiply(Thumb2& a, const Regs& sums, const Regs& x, const Regs& w, const Regs& spares,
                               bool first) const {
  // The additions come last, since the Cortex-M4 stalls on a result that is used at once.
  for (size_t i = 0; i < sums.size(); ++i) {
    a(fused_ && !first ? "vfma.f32" : "vmul.f32", first || fused_ ? sums[i] : spares[i], x[i], w[i]);
  }
  for (size_t i = 0; i < sums.size() && !first && !fused_; ++i) a("vadd.f32", sums[i], sums[i], spares[i]);
}

void FloatArithmetic::finish(Thumb2& a, const Reg& constants, const std::vector<Regs>& sums, const Regs& spares) const {
  const auto apply = [&](std::string_view mnemonic) {
    for (size_t first = 0; first < sums.size(); first += spares.size()) {
      Regs values = spares;
      values.resize(std::min(spares.size(), sums.size() - first));
      a("vldmia", stepping(constants), list(values));
      for (size_t i = 0; i < values.size(); ++i) {
        for (const Reg& sum : sums[first + i]) a(mnemonic, sum, sum, values[i]);
      }
    }
  };
  if (steps_) {
    a("add", constants, constants, 3);
    a("bic", constants, constants, 3);
    apply("vmul.f32");
  }
  if (biased_) apply("vadd.f32");
}

// Floats of one sign are in the order of their bits, and a comparison of those is faster.
void FloatArithmetic::store(Thumb2& a, const Reg& sum, const AsmOperand& address) const {
  const Reg bits = a.take("");
  const auto limit = [&](std::string_view condition, float bound) {
    const Reg edge = a.take("");
    a.constant(edge, std::bit_cast<uint32_t>(bound));
    a("cmp", bits, edge);
    a(fmt::format("it {}", condition));
    a(fmt::format("mov{}", condition), bits, edge);
  };
  a("vmov", bits, sum);
  if (low_ == 0) a("bic", bits, bits, shifted(bits, "asr", 31));
  if (low_ != 0 && std::isfinite(low_)) limit("hi", low_);
  if (std::isfinite(high_)) limit("gt", high_);
  a("str", bits, address);
}

}  // namespace firn::codegen::dsp
