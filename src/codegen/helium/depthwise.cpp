// Depthwise convolutions with one output for each input channel. The lanes are channels.
//
// Helium multiplies integer vectors lane by lane but cannot add as it does so. The products of bytes are therefore
// added while they are 16 bits wide, as many as the weights allow, and widened once. Widening takes even and odd lanes
// apart; narrowing puts them back in order.
#include <algorithm>

#include "codegen/helium/epilogue.h"
#include "codegen/helium/helium.h"
#include "codegen/helium/sweep.h"

namespace firn::codegen::helium {
namespace {

/// Whether the products of so many taps at a time add up in 16 bits.
bool groups_fit_halfwords(const Product& layer, int64_t group) {
  for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
    for (int64_t first = 0; first < layer.taps(); first += group) {
      Product::Range range;
      for (int64_t tap = first; tap < first + group; ++tap) {
        const int64_t weight = layer.weight(channel, tap);
        range.least += std::min(weight * INT8_MIN, weight * INT8_MAX);
        range.most += std::max(weight * INT8_MIN, weight * INT8_MAX);
      }
      if (!range.fits(16)) return false;
    }
  }
  return true;
}

class Depthwise {
 public:
  Depthwise(const Layer& layer, const SweepShape& shape, const Context& context)
      : sweep_("depthwise", shape, context),
        a_(sweep_.a),
        layer_(layer),
        lane_bytes_(shape.input.lane_bytes),
        weights_(a_, sweep_.stream, layer, lane_bytes_, lane_bytes_ > 1) {}

  std::optional<Kernel> kernel() {
    // The epilogue must not keep anything in these. The sums of bytes need every vector.
    Regs reserved = a_.vectors("", lane_bytes_ == 1 ? 8 : 0);
    for (const Reg& reg : sweep_.working_registers()) reserved.push_back(reg);
    Epilogue epilogue(a_, sweep_.stream, layer_, reserved.back());
    reserved.clear();
    sweep_.run([&] {
      const int64_t count = 4 / lane_bytes_;
      sums_ = a_.vectors("sums", count);
      for (int64_t i = 0; i < count; ++i) epilogue.start({sums_[i]}, {i, count});
      if (lane_bytes_ == 1) {
        half_ = a_.take("");
        a_.constant(half_, 1 << 15);
      }
      sweep_.take_taps([&](int64_t first, int64_t taps, const Sweep::LoadTap& load) {
        lane_bytes_ == 1 ? multiply_bytes(first, taps, load) : multiply_wider(first, taps, load);
      });
      half_ = {};
      for (int64_t i = 0; i < count; ++i) epilogue.rescale({sums_[i]}, {i, count});
      sweep_.store(sums_[0], epilogue.narrow(sums_));
    });
    return sweep_.kernel("depthwise");
  }

 private:
  void load_weights(const Reg& to, int64_t tap) { weights_.load(to, {0, tap}, {1, 0}, kVectorBytes / lane_bytes_); }

  void multiply_bytes(int64_t first, int64_t count, const Sweep::LoadTap& load) {
    const Reg x = a_.vector("");
    const Reg w = a_.vector("");
    const Regs products = a_.vectors("", 2);
    for (int64_t tap = 0; tap < count; ++tap) {
      load_weights(w, first + tap);
      for (const int odd : {0, 1}) {
        // After the first tap there is no register to keep the input in, so it is loaded twice.
        if (tap > 0 || odd == 0) load(x, tap, tap == 0 || odd == 1);
        a_(odd == 0 ? "vmullb.s8" : "vmullt.s8", tap == 0 ? products[odd] : x, x, w);
        if (tap > 0) a_("vadd.i16", products[odd], products[odd], x);
      }
    }
    for (const int odd : {0, 1}) {
      a_("vmovlb.s16", x, products[odd]);
      a_("vqdmlah.s32", sums_[2 + odd], products[odd], half_);  // adds the upper halves
      a_("vadd.i32", sums_[odd], sums_[odd], x);
    }
  }

  void multiply_wider(int64_t first, int64_t count, const Sweep::LoadTap& load) {
    const Reg x = a_.vector("");
    const Reg w = a_.vector("");
    for (int64_t tap = 0; tap < count; ++tap) {
      load(x, tap, true);
      load_weights(w, first + tap);
      if (layer_->is_float()) {
        a_("vfma.f32", sums_[0], x, w);
        continue;
      }
      const Reg product = a_.vector("");
      for (const int odd : {0, 1}) {
        a_(odd == 0 ? "vmullb.s16" : "vmullt.s16", product, x, w);
        a_("vadd.i32", sums_[odd], sums_[odd], product);
      }
    }
  }

  Sweep sweep_;
  Mve& a_;
  Layer layer_;
  int64_t lane_bytes_;
  Weights weights_;
  Regs sums_;  // the ith starts with channel i
  Reg half_;
};

}  // namespace

std::vector<Kernel> depthwise_kernels(const Product& layer, const Context& context) {
  if (layer.form != Product::Form::depthwise || !Sweep::serves(layer) || !Epilogue::serves(layer)) return {};
  SweepShape shape{layer, {size_of(layer.input)}, size_of(layer.output), layer.input_zero, 4};
  // Sums of bytes saturate, and go to bytes.
  if (layer.input == DType::i8 && (layer.output != DType::i8 || !layer.sums_fit(32, true))) shape.input.lane_bytes = 2;
  if (shape.input.lane_bytes == 1) {
    // Only some sizes, so that layers share their code.
    shape.group = layer.weight_bits() == 4 ? 9 : groups_fit_halfwords(layer, 2) ? 2 : 1;
  }
  const std::optional<Kernel> kernel = Depthwise(std::make_shared<const Product>(layer), shape, context).kernel();
  return kernel ? std::vector{*kernel} : std::vector<Kernel>{};
}

}  // namespace firn::codegen::helium
