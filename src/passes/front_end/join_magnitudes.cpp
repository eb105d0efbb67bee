//     re * re + im * im, or a sum of squares   =>   a spectrogram of powers
//     sqrt(power), magnitude * magnitude       =>   one of the other kind
//
// The parts may be moved about and scaled in between, so each element carries a label: which cell it is of, and what.
#include <algorithm>
#include <cmath>
#include <map>

#include "ops/composite/spectrogram.h"
#include "ops/strides.h"
#include "passes/front_end/element_trace.h"
#include "passes/front_end/front_end.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

/// A label is kAspects * cell + aspect. Signs are not tracked, since only squares are of use.
enum Aspect : int32_t { kUnknown, kReal, kImaginary, kRealSquared, kImaginarySquared, kPower, kMagnitude, kAspects };

struct Labelled {
  const Node* spectrogram = nullptr;
  Tensor labels;
  double gain = 1;  // as if on the samples
};

Labelled labels_of_spectrogram(const Node& node, ops::Spectrogram::Kind kind) {
  Tensor labels(Type{DType::i32, node.output().shape()});
  int32_t index = 0;
  for (int32_t& label : labels.mutable_data<int32_t>()) {
    label = kind == ops::Spectrogram::Kind::complex
                ? index / 2 * kAspects + kReal + index % 2
                : index * kAspects + (kind == ops::Spectrogram::Kind::power ? kPower : kMagnitude);
    ++index;
  }
  return {&node, labels};
}

/// Nothing unless `changes` has each label's aspect.
std::optional<Labelled> with_aspects(Labelled x, const std::map<int32_t, Aspect>& changes) {
  for (int32_t& label : x.labels.mutable_data<int32_t>()) {
    const auto change = changes.find(label % kAspects);
    if (change == changes.end()) return std::nullopt;
    label += change->second - change->first;
  }
  return x;
}

std::optional<Labelled> sum_of_squares(Labelled x, const Labelled& y) {
  if (x.spectrogram != y.spectrogram || x.gain != y.gain || x.labels.shape() != y.labels.shape()) return std::nullopt;
  const int32_t* other = y.labels.data<int32_t>().data();
  for (int32_t& label : x.labels.mutable_data<int32_t>()) {
    const int32_t low = std::min(label, *other);
    if (low % kAspects != kRealSquared || std::max(label, *other++) != low + 1) return std::nullopt;
    label = low - kRealSquared + kPower;
  }
  return x;
}

std::optional<Labelled> summed_along(const Labelled& x, const Axes& axes) {
  const Shape& shape = x.labels.shape();
  if (axes.size() != 1 || shape[axes[0]] != 2) return std::nullopt;
  Builder b;
  Labelled first = x;
  Labelled second = x;
  first.labels = *ops::slice(b, b.constant(x.labels), axes[0], 0, 1).constant();
  second.labels = *ops::slice(b, b.constant(x.labels), axes[0], 1, 2).constant();
  return sum_of_squares(first, second);
}

std::optional<Labelled> scaled_by(Labelled x, const Tensor& factors) {
  const int32_t* label = x.labels.data<int32_t>().data();
  std::optional<double> gain;
  for (const float factor : factors.data<float>()) {
    const int32_t aspect = *label++ % kAspects;
    const bool is_linear = aspect == kReal || aspect == kImaginary;
    if (!is_linear && !(factor > 0)) return std::nullopt;
    const double own = is_linear || aspect == kMagnitude ? std::abs(factor) : std::sqrt(factor);
    if (gain.value_or(own) != own) return std::nullopt;
    gain = own;
  }
  x.gain *= gain.value_or(1);
  return x;
}

/// The cells of `labels` from a spectrum [B, F, K], if they are some of its bins with its axes in any order.
Value arranged_as(Builder& b, Value spectrum, const Tensor& labels) {
  const std::span<const int32_t> cells = labels.data<int32_t>();
  const int64_t rows = spectrum.size(0) * spectrum.size(1);
  if (cells.empty() || labels.count() % rows != 0) return {};
  const Shape sizes = {spectrum.size(0), spectrum.size(1), labels.count() / rows};
  Axes order = {0, 1, 2};
  do {
    const Shape strides = permuted(strides_of(permuted(sizes, order)), inverse_order(order));
    std::vector<int64_t> bins;
    for (int64_t k = 0; k < sizes[2]; ++k) bins.push_back(cells[k * strides[2]] / kAspects % spectrum.size(2));
    bool fits = true;
    for (int64_t i = 0; fits && i < labels.count(); ++i) {
      const int64_t row = i / sizes[2];
      const int64_t at = row / sizes[1] * strides[0] + row % sizes[1] * strides[1] + i % sizes[2] * strides[2];
      fits = cells[at] / kAspects == row * spectrum.size(2) + bins[i % sizes[2]];
    }
    if (!fits) continue;
    const Value picked = ops::gather(b, spectrum, ops::int_constant(b, {sizes[2]}, bins, DType::i32), 2);
    return ops::reshape(b, ops::transpose(b, picked, order), labels.shape());
  } while (std::next_permutation(order.begin(), order.end()));
  return {};
}

class MagnitudeJoiner {
 public:
  Replacement operator()(Rewriter& rewriter, const Node& node) {
    std::optional<Labelled> labelled = labels_after(node);
    if (!labelled) return std::nullopt;
    const Labelled& x = known_.emplace(&node, *std::move(labelled)).first->second;
    if (x.spectrogram == &node || moves_elements(node) || is_any<ops::Concat>(node.op) || x.labels.count() == 0)
      return std::nullopt;
    const std::span<const int32_t> labels = x.labels.data<int32_t>();
    const int32_t aspect = labels[0] % kAspects;
    if (aspect < kPower || std::ranges::any_of(labels, [&](int32_t label) { return label % kAspects != aspect; })) {
      return std::nullopt;
    }
    Builder& b = rewriter.builder();
    set_fused_origin(b, *x.spectrogram, node);
    ops::Spectrogram joined = *x.spectrogram->op.as<ops::Spectrogram>();
    joined.kind = aspect == kPower ? ops::Spectrogram::Kind::power : ops::Spectrogram::Kind::magnitude;
    const Values inputs = rewriter[x.spectrogram->inputs];
    return replace_with(arranged_as(b, b.add(joined, {inputs[0], ops::mul(b, inputs[1], x.gain)}), x.labels));
  }

 private:
  [[nodiscard]] const Labelled* find(Value value) const {
    const auto found = known_.find(value.producer());
    return found != known_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] std::optional<Labelled> labels_of_concat(const Node& node) const {
    const Labelled* first = find(node.inputs[0]);
    std::vector<Tensor> parts;
    for (const Value input : node.inputs) {
      const Labelled* part = find(input);
      if (part == nullptr || part->spectrogram != first->spectrogram || part->gain != first->gain) return std::nullopt;
      parts.push_back(part->labels);
    }
    Labelled joined{first->spectrogram, Tensor(Type{DType::i32, node.output().shape()}), first->gain};
    node.op.evaluate(parts, {&joined.labels, 1});
    return joined;
  }

  [[nodiscard]] std::optional<Labelled> labels_after(const Node& node) const {
    if (const auto* op = node.op.as<ops::Spectrogram>()) {
      if (node.inputs.size() > 2 || op->logarithm || op->result != Element{}) return std::nullopt;
      return labels_of_spectrogram(node, op->kind);
    }
    if (is_any<ops::Concat>(node.op)) return labels_of_concat(node);
    const auto labelled = std::ranges::find_if(node.inputs, [&](Value input) { return find(input) != nullptr; });
    if (labelled == node.inputs.end()) return std::nullopt;
    const Labelled& x = *find(*labelled);
    if (moves_elements(node) && *labelled == node.inputs[0])
      return Labelled{x.spectrogram, moved_labels(node, x.labels), x.gain};
    if (const std::optional<Scaling> scaling = scaling_by(node)) return scaled_by(x, scaling->factors);
    if (unary_operand(node.output(), UnaryKind::sqrt)) return with_aspects(x, {{kPower, kMagnitude}});
    if (unary_operand(node.output(), UnaryKind::abs)) {
      return with_aspects(x, {{kReal, kReal}, {kImaginary, kImaginary}, {kMagnitude, kMagnitude}, {kPower, kPower}});
    }
    if (unary_operand(node.output(), UnaryKind::neg))
      return with_aspects(x, {{kReal, kReal}, {kImaginary, kImaginary}});
    if (binary_producer(node.output(), BinaryKind::mul) != nullptr && node.inputs[0] == node.inputs[1]) {
      return with_aspects(x, {{kReal, kRealSquared}, {kImaginary, kImaginarySquared}, {kMagnitude, kPower}});
    }
    if (binary_producer(node.output(), BinaryKind::add) != nullptr && find(node.inputs[0]) && find(node.inputs[1])) {
      return sum_of_squares(x, *find(node.inputs[1]));
    }
    const auto* reduce = node.op.as<ops::Reduce>();
    return reduce != nullptr && reduce->kind == ops::Reduce::Kind::sum ? summed_along(x, reduce->axes) : std::nullopt;
  }

  std::map<const Node*, Labelled> known_;
};

}  // namespace

Graph join_magnitudes(const Graph& graph) {
  MagnitudeJoiner joiner;
  return rewrite(graph, std::ref(joiner));
}

}  // namespace firn::passes
