#include "quantize/weights/weights.h"

#include <cmath>
#include <numeric>
#include <random>

#include "ops/convolution.h"
#include "ops/product.h"
#include "quantize/nodes.h"
#include "quantize/parallel.h"
#include "quantize/weights/rounding.h"

namespace firn::quantize {
namespace {

/// A fixed choice among all patches of all examples.
class PatchPicker {
 public:
  PatchPicker(const ops::Product& layer, int64_t examples) : layer_(layer) {
    constexpr int64_t kMostElements = 1 << 19;
    const int64_t widest = std::max(layer.depth(), layer.group_channels());
    const int64_t wanted = std::clamp<int64_t>(kMostElements / widest, 512, 4096);
    const int64_t total = examples * layer.pixels();
    const int64_t count = std::min(total, wanted);
    std::minstd_rand random;  // the standard fixes its sequence
    for (int64_t i = 0; i < count; ++i) {
      // One from each of `count` equal stretches; a constant step could fall in with the image's width.
      const int64_t first = i * total / count;
      const int64_t patch = first + static_cast<int64_t>(random()) % ((i + 1) * total / count - first);
      examples_.push_back(patch / layer.pixels());
      for (int64_t tap = 0; tap < layer.taps(); ++tap)
        offsets_.push_back(layer.tap_offset(patch % layer.pixels(), tap));
    }
  }

  /// The real values that one group reads, patch after patch.
  [[nodiscard]] std::vector<float> gather(std::span<const Tensor> inputs, int64_t group) const {
    const Type& type = inputs[0].type();
    const float scale = type.is_float() ? 1 : type.quant.scale();
    const auto zero = static_cast<float>(type.is_float() ? 0 : type.quant.zero_point());
    const int64_t channels = layer_.group_inputs();
    const int64_t taps = layer_.taps();
    std::vector<float> patches(offsets_.size() * channels);
    with_storage_type(type.dtype, [&]<typename T>(T) {
      float* out = patches.data();
      const int64_t* offset = offsets_.data();
      const T* input = nullptr;
      for (size_t i = 0; i < examples_.size(); ++i) {
        if (i == 0 || examples_[i] != examples_[i - 1])
          input = inputs[examples_[i]].data<T>().data() + group * channels;
        for (int64_t tap = 0; tap < taps; ++tap, ++offset, out += channels) {
          for (int64_t c = 0; c < channels && *offset >= 0; ++c)
            out[c] = (static_cast<float>(input[*offset + c]) - zero) * scale;
        }
      }
    });
    return patches;
  }

 private:
  const ops::Product& layer_;
  std::vector<int64_t> examples_;
  std::vector<int64_t> offsets_;  // for each patch and tap
};

class WeightQuantizer {
 public:
  WeightQuantizer(const Node& node, const Element& input, const Element& output, WeightFormat format)
      : node_(node),
        layer_(*ops::Product::of(node)),
        input_(input),
        output_(output),
        must_narrow_(format.bits == 4),
        biases_(node.inputs[2].constant()->to_floats()) {
    const std::span<const float> stored = node.inputs[1].constant()->data<float>();
    for (int64_t o = 0; o < layer_.output_channels; ++o) {
      for (int64_t k = 0; k < layer_.depth(); ++k) rows_.push_back(stored[layer_.weight_index(o, k)]);
    }
    const auto is_finite = [](float x) { return std::isfinite(x); };
    if (!std::ranges::all_of(rows_, is_finite) || !std::ranges::all_of(biases_, is_finite)) {
      throw error("bad-weights", "the layer's weights hold NaN or infinity, which no integer can stand for")
          .at(node.origin)
          .help("training may have diverged; export an earlier checkpoint");
    }
    const int64_t sharing = format.one_scale && !has_grid() ? layer_.output_channels : 1;
    for (int64_t o = 0; o < layer_.output_channels; o += sharing)
      scales_.insert(scales_.end(), sharing, choose_scale(o, sharing));
  }

  [[nodiscard]] bool has_grid() const {
    const Quant& grid = node_.inputs[1].quant();
    return !grid.empty() && (!must_narrow_ || came_narrow()) &&
           (!grid.per_axis() || grid.axis == layer_.channel_axis());
  }

  /// The bias is rounded to a unit of the sum, and TFLM's rescaling errs by up to another. With 4-bit weights and few
  /// taps that is much of a trained output step, so the same weights are then stored in finer steps, as int8.
  void refine_coarse_sums() {
    constexpr float kCoarsestUnit = 1.0F / 32;  // in output steps
    const float mean = std::accumulate(scales_.begin(), scales_.end(), 0.0F) / static_cast<float>(scales_.size());
    if (must_narrow_ || output_.dtype != DType::i8 || rounds_nothing()) return;
    if (input_.quant.scale() * mean <= kCoarsestUnit * output_.quant.scale()) return;
    constexpr float kFiner = 16;
    for (int64_t o = 0; o < layer_.output_channels; ++o) {
      if (std::abs(biases_[o]) * kFiner > bias_limit() * input_.quant.scale() * scales_[o]) return;
      for (const float weight : std::span(rows_).subspan(o * layer_.depth(), layer_.depth())) {
        const float steps = std::round(weight / scales_[o]);
        if (kNarrowSteps.clamp(steps) != steps) return;
      }
    }
    for (float& scale : scales_) scale /= kFiner;
  }

  void fit(const LayerExamples& examples, int threads) {
    const PatchPicker picker(layer_, std::ssize(examples.exact));
    const auto [low, high] = ops::real_bounds(fused_activation(node_));
    const Interval span = span_of(output_);
    const int64_t outputs = layer_.group_channels();
    parallel_for(layer_.groups, threads, [&, passed = Interval{span.clamp(low), span.clamp(high)}](int64_t group) {
      RoundingProblem problem{
          .depth = layer_.depth(),
          .weights = std::span(rows_).subspan(group * outputs * layer_.depth(), outputs * layer_.depth()),
          .biases = std::span(biases_).subspan(group * outputs, outputs),
          .scales = std::span(scales_).subspan(group * outputs, outputs),
          .exact = picker.gather(examples.exact, group),
          .approximate = picker.gather(examples.approximate, group),
          .passed = passed,
          .steps = must_narrow_ ? kNarrowSteps : Interval{-127, 127},
      };
      if (std::ranges::all_of(problem.exact, [](float x) { return std::abs(x) < kHuge; }))
        round_for_least_error(problem);
    });
  }

  [[nodiscard]] IntegerWeights result() const { return {stored_weights(), stored_bias(), regridded_}; }

 private:
  static constexpr Interval kNarrowSteps{-8, 7};

  /// Whether each bias is a whole number of its sum's units, and each unit a whole number of output steps.
  [[nodiscard]] bool rounds_nothing() const {
    for (int64_t o = 0; o < layer_.output_channels; ++o) {
      const double unit = double{input_.quant.scale()} * scales_[o];
      if (std::fmod(biases_[o], unit) != 0 || std::fmod(unit, output_.quant.scale()) != 0) return false;
    }
    return true;
  }

  [[nodiscard]] bool came_narrow() const {
    const int bits = node_.inputs[1].quant().bits;
    return bits > 0 && bits <= 4;
  }

  /// With so few steps it pays to clip the greatest weights.
  static float narrow_scale(std::span<const float> weights, Interval range) {
    constexpr int kCandidates = 24;
    constexpr float kShrink = 0.97F;
    float scale = std::max(range.low / kNarrowSteps.low, range.high / kNarrowSteps.high);
    float best = scale;
    float least = Interval::kInfinity;
    for (int i = 0; i < kCandidates && scale > 0; ++i, scale *= kShrink) {
      float sum = 0;
      for (const float weight : weights) {
        const float miss = weight - scale * kNarrowSteps.clamp(std::round(weight / scale));
        sum += miss * miss;
      }
      if (sum < least) std::tie(best, least) = std::pair(scale, sum);
    }
    return best;
  }

  [[nodiscard]] double bias_limit() const { return input_.dtype == DType::i8 ? 0x1p30 : 0x1p44; }

  /// For `count` outputs from `o` on.
  float choose_scale(int64_t o, int64_t count) {
    const std::span<const float> weights = std::span(rows_).subspan(o * layer_.depth(), count * layer_.depth());
    Interval range{0, 0};
    for (const float weight : weights) range = range.with(weight);
    float bias = 0;
    for (const float own : std::span(biases_).subspan(o, count)) bias = std::max(bias, std::abs(own));
    // The bias must fit its accumulator, and the multiplier must not vanish.
    const double least_product = std::max(bias / bias_limit(), output_.quant.scale() * 0x1p-30);
    const auto least = static_cast<float>(least_product / input_.quant.scale());
    if (has_grid()) {
      const float own = node_.inputs[1].quant().scale(o);
      if (range.low > -128.5F * own && range.high < 127.5F * own) return std::max(own, least);
      regridded_ = true;
    }
    const float scale = std::max(must_narrow_ ? narrow_scale(weights, range) : range.magnitude() / 127, least);
    return layer_.output_channels == count ? short_scale(scale) : scale;
  }

  /// With one scale where all are equal.
  static Quant symmetric(std::vector<float> scales, int64_t axis) {
    if (std::ranges::count(scales, scales[0]) == std::ssize(scales)) return Quant::uniform(scales[0], 0);
    std::vector<int32_t> zeros(scales.size());
    return {std::move(scales), std::move(zeros), axis};
  }

  [[nodiscard]] Tensor stored_weights() const {
    Tensor weights(Type{DType::i8, node_.inputs[1].shape()});
    const std::span<int8_t> stored = weights.mutable_data<int8_t>();
    const Interval allowed = must_narrow_ && !has_grid() ? kNarrowSteps : Interval{-128, 127};
    Interval used;
    for (int64_t o = 0; o < layer_.output_channels; ++o) {
      for (int64_t k = 0; k < layer_.depth(); ++k) {
        const float steps = allowed.clamp(std::round(rows_[o * layer_.depth() + k] / scales_[o]));
        stored[layer_.weight_index(o, k)] = static_cast<int8_t>(steps);
        used = used.with(steps);
      }
    }
    Quant grid = symmetric(scales_, layer_.channel_axis());
    const bool fits = used.low >= kNarrowSteps.low && used.high <= kNarrowSteps.high;
    if ((must_narrow_ || came_narrow()) && fits && input_.dtype == DType::i8 && takes_int4(node_)) grid.bits = 4;
    return weights.viewed_as({DType::i8, weights.shape(), grid});
  }

  [[nodiscard]] Tensor stored_bias() const {
    std::vector<float> scales;
    std::vector<int64_t> stored;
    for (int64_t o = 0; o < layer_.output_channels; ++o) {
      const double scale = double{input_.quant.scale()} * scales_[o];
      const double limit = 1.5 * bias_limit();
      scales.push_back(static_cast<float>(scale));
      stored.push_back(saturate_to_int64(std::clamp(std::round(biases_[o] / scale), -limit, limit)));
    }
    const DType dtype = input_.dtype == DType::i8 ? DType::i32 : DType::i64;
    return Tensor::from_ints({dtype, {layer_.output_channels}, symmetric(scales, 0)}, stored);
  }

  const Node& node_;
  ops::Product layer_;
  const Element& input_;
  const Element& output_;
  bool must_narrow_;
  std::vector<float> rows_;
  std::vector<float> biases_;
  std::vector<float> scales_;
  bool regridded_ = false;
};

}  // namespace

bool takes_int4(const Node& node) { return is_weighted(node) && node.op.as<ops::TransposeConv>() == nullptr; }

IntegerWeights quantize_weights(const Node& node, const Element& input, const Element& output, WeightFormat format,
                                const LayerExamples& examples, int threads) {
  WeightQuantizer quantizer(node, input, output, format);
  if (!quantizer.has_grid() && !examples.exact.empty()) quantizer.fit(examples, threads);
  if (quantizer.has_grid() && examples.exact.empty()) quantizer.refine_coarse_sums();
  return quantizer.result();
}

}  // namespace firn::quantize
