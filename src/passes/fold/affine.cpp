#include "passes/fold/affine.h"

#include <algorithm>
#include <cmath>

#include "passes/match.h"

namespace firn::passes {
namespace {

// (x + 2^23) - 2^23 rounds x, so additions of such a size must stay as they are written.
constexpr double kRoundingShift = 0x1p20;

}  // namespace

double Affine::largest_shift() const {
  double largest = 0;
  for (const double shift : shifts) largest = std::max(largest, std::abs(shift));
  return largest;
}

Affine Affine::after(const Affine& first) const {
  Affine both{.input = first.input, .steps = steps + first.steps};
  for (size_t channel = 0; channel < std::max(scales.size(), first.scales.size()); ++channel) {
    both.scales.push_back(scale(channel) * first.scale(channel));
    both.shifts.push_back(scale(channel) * first.shift(channel) + shift(channel));
  }
  return both;
}

std::optional<Affine> as_affine(const Node& node) {
  const auto* binary = node.op.as<ops::Binary>();
  if (binary == nullptr || binary->kind > BinaryKind::div || !node.output().type().is_float()) return std::nullopt;
  const bool constant_first = node.inputs[0].constant() != nullptr;
  const Value x = node.inputs[constant_first ? 1 : 0];
  const Tensor* constant = node.inputs[constant_first ? 0 : 1].constant();
  if (constant == nullptr || x.shape() != node.output().shape() || !all_finite(*constant)) return std::nullopt;
  if (constant->count() != 1 && constant->count() != constant->shape().back()) return std::nullopt;

  Affine affine{.input = x};
  for (const double c : constant->data<float>()) {
    double scale = 1;
    double shift = 0;
    if (binary->kind == BinaryKind::add) {
      shift = c;
    } else if (binary->kind == BinaryKind::sub) {
      scale = constant_first ? -1 : 1;
      shift = -scale * c;
    } else if (binary->kind == BinaryKind::mul) {
      scale = c;
    } else {
      if (constant_first || c == 0) return std::nullopt;
      scale = 1 / c;
    }
    affine.scales.push_back(scale);
    affine.shifts.push_back(shift);
  }
  if (affine.largest_shift() >= kRoundingShift) return std::nullopt;
  return affine;
}

std::optional<Affine> affine_chain(const Graph& graph, Value value) {
  std::optional<Affine> chain;
  while (value.producer() != nullptr && activation_of(value.producer()->op) == ops::Activation::none) {
    const std::optional<Affine> step = as_affine(*value.producer());
    if (!step) break;
    chain = chain ? chain->after(*step) : *step;
    value = step->input;
    if (graph.sole_reader(value) == nullptr) break;
  }
  return chain;
}

bool is_float_layer(const Node& node) {
  return node.op.traits().weighted && node.output().type().is_float() && node.inputs[1].type().count() > 0;
}

bool owns_weights(const Graph& graph, const Node& layer) { return graph.readers(layer.inputs[1]).size() == 1; }

bool all_finite(const Tensor& tensor) {
  for (const float value : tensor.data<float>()) {
    if (!std::isfinite(value)) return false;
  }
  return true;
}

}  // namespace firn::passes
