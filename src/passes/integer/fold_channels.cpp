// Removes the channels of int8 tensors that no result depends on, without changing a bit of any result.
//
// Forwards, the range of every channel is bounded. One whose range is a single value goes into the biases of the
// layers that read it. Backwards, the channels are marked that are still read. Tensors that an operator on single
// channels joins (depthwise convolution, pooling, addition) then keep the same ones.
#include <algorithm>

#include "passes/disjoint_sets.h"
#include "passes/integer/bounded_product.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

constexpr int64_t kChannelMultiple = 4;  // what the kernels handle fastest

bool has_int8_channels(Value value) {
  return value.dtype() == DType::i8 && value.type().is_quantized() && !value.quant().per_axis() && value.rank() > 0 &&
         value.type().count() > 0;
}

/// Whether each channel of the result depends on that channel of the inputs alone, and in the same way for all.
bool keeps_channels_apart(const Node& node) {
  const int64_t last = node.output().rank() - 1;
  if (const auto* reduce = node.op.as<ops::Reduce>()) return reduce->axes.empty() || reduce->axes.back() != last;
  if (const auto* pad = node.op.as<ops::Pad>()) return pad->before[last] == 0 && pad->after[last] == 0;
  if (const auto* binary = node.op.as<ops::Binary>()) return binary->kind != BinaryKind::div;
  if (const auto* unary = node.op.as<ops::Unary>()) return unary->kind != UnaryKind::rsqrt;
  return is_any<ops::Pool, ops::Resize, ops::Clamp, ops::Convert, ops::Lookup>(node.op);
}

/// The ranges of a tensor's `channels` channels.
ChannelRanges ranges_in(const Tensor& tensor, size_t channels) {
  ChannelRanges ranges(channels, {INT8_MAX, INT8_MIN});
  size_t index = 0;
  for (const int8_t value : tensor.data<int8_t>()) {
    ChannelRange& range = ranges[index++ % channels];
    range = {std::min<int32_t>(range.low, value), std::max<int32_t>(range.high, value)};
  }
  return ranges;
}

/// A tensor of `type` with each channel at the low end of its range.
Tensor lowest_tensor(const Type& type, const ChannelRanges& ranges) {
  Tensor tensor(type);
  size_t index = 0;
  for (int8_t& value : tensor.mutable_data<int8_t>()) value = static_cast<int8_t>(ranges[index++ % ranges.size()].low);
  return tensor;
}

class ChannelFolder {
 public:
  explicit ChannelFolder(const Graph& graph)
      : graph_(graph), values_(graph.value_count()), groups_(graph.value_count()), kept_(graph.value_count()) {
    for (size_t id = 0; id < values_.size(); ++id) {
      const Value value = graph.value(id);
      if (has_int8_channels(value) && value.constant() == nullptr) values_[id].ranges.resize(value.size(-1));
    }
  }

  Graph run() {
    for (const Node* node : graph_.nodes()) analyse(*node);
    mark_needed();
    if (!choose_kept()) return graph_;
    Rewriter rewriter(graph_);
    rewriter.copy_inputs();
    rewriter.copy_states();
    for (const Node* node : graph_.nodes()) rebuild(rewriter, *node);
    rewriter.copy_outputs();
    rewriter.copy_state_updates();
    return rewriter.builder().finish();
  }

 private:
  /// How a value is computed.
  enum class Source : uint8_t { opaque, layer, channelwise, reshape };

  struct Channels {
    Source source = Source::opaque;
    ChannelRanges ranges;  // empty unless int8; after a flattening reshape, those of the image
    std::vector<bool> needed;
    std::optional<BoundedProduct> layer;
  };

  Channels& of(Value value) { return values_[value.id()]; }
  const std::vector<int64_t>& kept(Value value) { return kept_[groups_.find(value.id())]; }
  bool has_whole_channels(Value value) {
    return !of(value).ranges.empty() && std::ssize(of(value).ranges) == value.size(-1);
  }

  void analyse(const Node& node) {
    if (node.inputs.empty() || node.outputs.size() != 1 || of(node.output()).ranges.empty()) return;
    const Value input = node.inputs[0];
    Channels& result = of(node.output());
    // Weights that layers share must stay shared.
    if (node.op.traits().weighted && graph_.readers(node.inputs[1]).size() == 1 && !of(input).ranges.empty()) {
      result.layer = BoundedProduct::of(node, of(input).ranges);
    }
    if (result.layer) {
      result.source = Source::layer;
      result.ranges = result.layer->outputs();
      if (result.layer->is_depthwise()) groups_.join(input.id(), node.output().id());
    } else if (is_any<ops::Reshape>(node.op) && !of(input).ranges.empty() &&
               node.output().size(-1) % std::ssize(of(input).ranges) == 0 && keeps_period(node)) {
      result.source = Source::reshape;
      result.ranges = of(input).ranges;
      groups_.join(input.id(), node.output().id());
    } else if (is_channelwise(node)) {
      result.source = Source::channelwise;
      result.ranges = channelwise_ranges(node);
      for (const Value operand : node.inputs) {
        if (operand.constant() == nullptr) groups_.join(operand.id(), node.output().id());
      }
    }
  }

  /// Whether a reshape keeps the last axis, or flattens an image for a dense layer.
  [[nodiscard]] bool keeps_period(const Node& reshape) const {
    const Node* reader = graph_.sole_reader(reshape.output());
    return reshape.output().size(-1) == reshape.inputs[0].size(-1) ||
           (reader != nullptr && is_any<ops::Dense>(reader->op));
  }

  bool is_channelwise(const Node& node) {
    return keeps_channels_apart(node) && std::ranges::all_of(node.inputs, [&](Value input) {
             return input.constant() != nullptr ||
                    (has_whole_channels(input) && input.size(-1) == node.output().size(-1));
           });
  }

  /// Where all inputs are constant, the operator itself says what the channel holds.
  ChannelRanges channelwise_ranges(const Node& node) {
    ChannelRanges ranges(node.output().size(-1));
    std::vector<size_t> known;
    for (size_t channel = 0; channel < ranges.size(); ++channel) {
      const auto is_known = [&](Value x) { return x.constant() != nullptr || of(x).ranges[channel].is_constant(); };
      if (std::ranges::all_of(node.inputs, is_known)) known.push_back(channel);
    }
    if (known.empty()) return ranges;
    std::vector<Tensor> inputs;
    for (const Value x : node.inputs) {
      inputs.push_back(x.constant() != nullptr ? *x.constant() : lowest_tensor(x.type(), of(x).ranges));
    }
    const ChannelRanges found = ranges_in(evaluate_on(node, inputs, node.output().shape()), ranges.size());
    for (const size_t channel : known) ranges[channel] = found[channel];
    return ranges;
  }

  void mark_needed() {
    for (size_t id = 0; id < values_.size(); ++id) {
      values_[id].needed.assign(values_[id].ranges.size(), graph_.is_result(graph_.value(id)));
    }
    for (size_t index = graph_.nodes().size(); index-- > 0;) {
      const Node& node = *graph_.nodes()[index];
      const Channels& result = of(node.output());
      if (result.layer) {
        result.layer->mark_inputs(result.needed, of(node.inputs[0]).needed);
        continue;
      }
      for (const Value input : node.inputs) {
        std::vector<bool>& needed = of(input).needed;
        for (size_t channel = 0; channel < needed.size(); ++channel) {
          if (result.source == Source::opaque || result.needed[channel]) needed[channel] = true;
        }
      }
    }
  }

  /// Returns whether any channel goes.
  bool choose_kept() {
    std::vector<std::vector<bool>> in_group(values_.size());
    for (size_t id = 0; id < values_.size(); ++id) {
      const Channels& channels = values_[id];
      std::vector<bool>& needed = in_group[groups_.find(id)];
      needed.resize(channels.needed.size());
      for (size_t channel = 0; channel < needed.size(); ++channel) {
        // What an opaque operator or the caller writes cannot shrink.
        if (channels.needed[channel] || channels.source == Source::opaque) needed[channel] = true;
      }
    }
    bool any = false;
    for (size_t id = 0; id < values_.size(); ++id) {
      kept_[id] = rounded_up(in_group[id]);
      any = any || kept_[id].size() < in_group[id].size();
    }
    return any;
  }

  /// The needed channels, and as many of the others as make a whole multiple.
  static std::vector<int64_t> rounded_up(const std::vector<bool>& needed) {
    const int64_t count = std::count(needed.begin(), needed.end(), true);
    int64_t fillers = count == 0 ? kChannelMultiple : (kChannelMultiple - count % kChannelMultiple) % kChannelMultiple;
    std::vector<int64_t> channels;
    for (int64_t channel = 0; channel < std::ssize(needed); ++channel) {
      if (needed[channel] || fillers-- > 0) channels.push_back(channel);
    }
    return channels;
  }

  void rebuild(Rewriter& rewriter, const Node& node) {
    const Channels& result = of(node.output());
    if (result.source == Source::opaque) {
      rewriter.copy(node);
      return;
    }
    Builder& b = rewriter.builder();
    b.set_origin(node.origin);
    const std::vector<int64_t>& channels = kept(node.output());
    Values inputs = rewriter[node.inputs];
    Op op = node.op;
    if (result.layer) {
      inputs[1] = b.constant(result.layer->weights(channels, kept(node.inputs[0])));
      inputs[2] = b.constant(result.layer->bias(channels));
    } else if (result.source == Source::reshape) {
      Shape shape = node.output().shape();
      shape.back() = shape.back() / std::ssize(result.ranges) * std::ssize(channels);
      op = ops::Reshape{shape};
    } else if (is_any<ops::Binary>(op)) {
      for (Value& input : inputs) {
        if (input.constant() == nullptr || input.rank() == 0 || input.size(-1) == 1) continue;
        input = b.constant(pick(*input.constant(), input.rank() - 1, channels));
      }
    }
    rewriter.bind(node.outputs, b.add_like(node, op, inputs));
  }

  const Graph& graph_;
  std::vector<Channels> values_;            // by value id
  DisjointSets groups_;                     // of values that keep the same channels
  std::vector<std::vector<int64_t>> kept_;  // by group
};

}  // namespace

Graph fold_channels(const Graph& graph) { return ChannelFolder(graph).run(); }

}  // namespace firn::passes
