#include <cmath>
#include <mutex>

#include "ir/rewrite.h"
#include "ops/build.h"
#include "ops/product.h"
#include "quantize/analysis/calibrate.h"
#include "quantize/nodes.h"
#include "quantize/prepare.h"
#include "quantize/weights/gains.h"

namespace firn::quantize {
namespace {

using PerChannel = std::vector<float>;

int64_t channels_of(Value value) { return value.rank() == 0 ? 1 : value.size(-1); }

bool is_homogeneous(ops::Activation activation) {
  return activation == ops::Activation::none || activation == ops::Activation::relu;
}

/// Whether scaling a channel of the operands by a positive factor does just that to the result.
bool commutes_with_gains(const Node& node) {
  const auto last = static_cast<size_t>(node.output().rank() - 1);
  if (const auto* op = node.op.as<ops::Pad>()) return op->value == 0 && op->before[last] == 0 && op->after[last] == 0;
  if (const auto* op = node.op.as<ops::Slice>()) return op->steps[last] == 1;
  if (const auto* op = node.op.as<ops::Transpose>()) return op->permutation[last] == node.output().rank() - 1;
  if (const auto* op = node.op.as<ops::Reduce>()) return op->kind != ops::Reduce::Kind::product;
  if (const auto* op = node.op.as<ops::Clamp>()) return op->low == 0 && std::isinf(op->high);
  if (const auto* op = node.op.as<ops::Unary>()) return op->kind == ops::Unary::Kind::leaky_relu;
  return is_homogeneous(fused_activation(node)) &&
         (is_binary(&node, ops::Binary::Kind::add) || is_binary(&node, ops::Binary::Kind::sub) ||
          node.op.as<ops::Pool>() != nullptr || node.op.as<ops::Resize>() != nullptr ||
          node.op.as<ops::Reshape>() != nullptr || node.op.as<ops::Concat>() != nullptr);
}

/// The operands whose gains pass through `node` to its result; none if the node does not allow that.
Values passing_operands(const Node& node) {
  const Value result = node.output();
  if (!result.type().is_float() || result.rank() == 0) return {};
  Values operands;
  if (is_binary(&node, ops::Binary::Kind::prelu)) {
    operands = {node.inputs[0]};
  } else if (is_binary(&node, ops::Binary::Kind::mul) && is_homogeneous(fused_activation(node))) {
    operands = {node.inputs[node.inputs[0].shape() == result.shape() ? 0 : 1]};  // the other is a gate
  } else if (commutes_with_gains(node)) {
    operands = node.inputs;
  }
  // Flattening repeats the channels along the last axis, and the gains with them.
  const auto keeps_channels = [&](Value operand) {
    if (!is_float_activation(operand) || channels_of(operand) == 0) return false;
    if (node.op.as<ops::Reshape>() != nullptr) return channels_of(result) % channels_of(operand) == 0;
    return channels_of(result) == channels_of(operand);
  };
  return std::ranges::all_of(operands, keeps_channels) ? operands : Values{};
}

/// Tensors that must all have the same gains, with what is known of each channel.
struct Family {
  int64_t channels = 0;   // of the layers that make them
  int64_t positions = 0;  // of a channel in one sample
  bool is_free = true;
  bool has_relu6 = false;
  PerChannel peaks;    // the greatest magnitude in calibration
  PerChannel weights;  // the greatest in a reader that mixes channels, relative to its row
  PerChannel gains;
};

class Equalizer {
 public:
  explicit Equalizer(const Graph& graph) : graph_(graph) {
    for (const Node* node : graph.nodes()) {
      for (const Value operand : passing_operands(*node)) partition_.join(operand, node->output());
    }
    for (const Node* node : graph.nodes()) note_constraints(*node);
    for (size_t id = 0; id < graph.value_count(); ++id) {
      const Value value = graph.value(id);
      if (value.producer() == nullptr || graph.is_result(value)) family_of(value).is_free = false;
    }
    for (size_t id = 0; id < graph.value_count(); ++id) {
      Family& family = family_of(graph.value(id));
      if (!family.is_free || family.channels < 2) continue;
      family.peaks = family.weights = PerChannel(family.channels);
      members_[graph.value(id)] = &family;
    }
  }

  [[nodiscard]] bool has_work() const { return !members_.empty(); }

  void measure(const data::Samples& samples, const Options& options) {
    std::mutex mutex;
    observe(graph_, samples, options, "equalizing", [&](int64_t, const Graph&, Value value, const Tensor& tensor) {
      Family* const* family = find_entry(members_, value);
      if (family == nullptr) return;
      const std::scoped_lock lock(mutex);
      raise_channel_peaks((*family)->peaks, tensor);
    });
    for (const Node* node : graph_.nodes()) {
      if (is_weighted(*node)) note_reader(*node);
    }
    for (auto& [leader, family] : families_) {
      if (!family.peaks.empty()) choose_gains(family, samples.count());
    }
  }

  [[nodiscard]] Graph apply() const {
    return rewrite(graph_, [&](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
      if (!is_weighted(node) || (!members_.contains(node.inputs[0]) && !members_.contains(node.output()))) {
        return std::nullopt;
      }
      return Values{add_with_gains(rewriter, node, gains_of(node.inputs[0]), gains_of(node.output()))};
    });
  }

 private:
  Family& family_of(Value value) { return families_[partition_.leader(value)]; }

  [[nodiscard]] PerChannel gains_of(Value value) const {
    Family* const* family = find_entry(members_, value);
    return family != nullptr ? (*family)->gains : PerChannel{1};
  }

  void note_constraints(const Node& node) {
    // Weights that came with a grid stay on it.
    if (is_weighted(node) && node.inputs[1].quant().empty() && node.inputs[1].type().count() > 0) {
      Family& made = family_of(node.output());
      const ops::Activation activation = fused_activation(node);
      if (made.channels != 0 && made.channels != channels_of(node.output())) made.is_free = false;
      made.channels = channels_of(node.output());
      made.positions = ops::Product::of(node)->pixels();
      made.has_relu6 = made.has_relu6 || activation == ops::Activation::relu6;
      made.is_free = made.is_free && activation != ops::Activation::relu1;
      return;
    }
    Values passing = passing_operands(node);
    for (const Value output : node.outputs) family_of(output).is_free &= !passing.empty();
    for (const Value input : node.inputs) {
      const auto found = std::ranges::find(passing, input);
      if (found == passing.end()) {
        family_of(input).is_free = false;
      } else {
        passing.erase(found);  // in x * x, the second x does not pass
      }
    }
  }

  void note_reader(const Node& node) {
    Family* const* found = find_entry(members_, node.inputs[0]);
    const ops::Product layer = *ops::Product::of(node);
    if (found == nullptr || layer.group_inputs() == 1) return;
    Family& family = **found;
    const std::span<const float> weights = node.inputs[1].constant()->data<float>();
    for (int64_t o = 0; o < layer.output_channels; ++o) {
      const auto magnitude = [&](int64_t k) { return std::abs(weights[layer.weight_index(o, k)]); };
      const auto channel = [&](int64_t k) { return layer.input_channel(o, k) % family.channels; };
      float largest_term = 0;
      for (int64_t k = 0; k < layer.depth(); ++k)
        largest_term = std::max(largest_term, magnitude(k) * family.peaks[channel(k)]);
      for (int64_t k = 0; k < layer.depth() && largest_term > 0; ++k) {
        family.weights[channel(k)] = std::max(family.weights[channel(k)], magnitude(k) / largest_term);
      }
    }
  }

  /// A channel that counts for much in the readers gets the whole range. One that counts for little gets less: its
  /// weights would otherwise round to nothing, and calibration may have caught it asleep.
  static void choose_gains(Family& family, int64_t samples) {
    constexpr float kMostGain = 4096;
    constexpr float kShareExponent = 0.3F;  // 0 would suit the activations best, 1 the weights
    const float top = std::ranges::max(family.peaks);
    family.gains.assign(family.channels, 1);
    if (!std::isnormal(top)) return;
    // The fewer values a peak comes from, the further it will be exceeded. Neighbouring positions are much alike.
    const double independent = static_cast<double>(samples) * std::sqrt(static_cast<double>(family.positions));
    const auto headroom = static_cast<float>(1 + std::max(0.0, std::log(50'000 / independent)) * 0.08);
    const bool mixes = std::ranges::max(family.weights) > 0;
    for (int64_t c = 0; c < family.channels; ++c) {
      const float peak = family.peaks[c];
      // In double, since C libraries differ in the last bit of a power.
      const float share = mixes ? static_cast<float>(std::pow(double{peak} * family.weights[c], kShareExponent)) : 1;
      if (peak == 0 || share == 0) continue;
      const float filling = top * share / peak;
      family.gains[c] =
          std::clamp(filling > 1 ? std::max(1.0F, filling / headroom) : filling, 1 / kMostGain, kMostGain);
      // Growing up to the peak of all moves ReLU6's limit no lower than the grid's own end. Shrinking would lift it.
      if (family.has_relu6)
        family.gains[c] = std::clamp(family.gains[c], 1.0F, std::max(1.0F, std::min(top, 6.0F) / peak));
    }
  }

  const Graph& graph_;
  Partition partition_;
  ValueMap<Family> families_;  // by leader
  ValueMap<Family*> members_;  // of the families that may be scaled
};

}  // namespace

Graph equalize(const Graph& graph, const data::Samples& samples, const Options& options) {
  Equalizer equalizer(graph);
  if (!equalizer.has_work()) return graph;
  equalizer.measure(samples, options);
  return equalizer.apply();
}

}  // namespace firn::quantize
