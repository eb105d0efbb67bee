#include "ops/trained_rounding.h"

#include <algorithm>
#include <optional>

namespace firn::ops {
namespace {

/// How far apart the values lie that a tensor can take. A kernel that rescales them misrounds about one in as many as
/// there are of these gaps in a step of its result.
struct Spacing {
  double gap = 0;           // the mean over the channels
  bool is_binary = true;    // every channel's is a power of two, so ties are exact
  bool has_offset = false;  // a bias may move the values off the multiples of the gap
  bool is_of_int4 = false;  // of sums that the quantizer makes finer if they are coarse
};

Spacing spacing_of_factors(const std::vector<float>& factors) {
  Spacing spacing;
  for (const float factor : factors) {
    spacing.gap += std::abs(factor) / static_cast<double>(factors.size());
    spacing.is_binary = spacing.is_binary && is_power_of_two(std::abs(factor));
  }
  return spacing;
}

/// Follows a value back to the grids that it is computed from.
class SpacingFinder {
 public:
  /// Nothing if the values are not evenly spaced, or if those grids are too far back.
  std::optional<Spacing> of(Value x) {
    if (!x.quant().empty()) {
      Spacing spacing = spacing_of_factors(x.quant().scales);
      spacing.is_of_int4 = x.quant().bits == 4;
      return spacing;
    }
    const Node* node = x.producer();
    if (node == nullptr || x.constant() != nullptr || ++visits_ > kMostVisits) return std::nullopt;
    const Op& op = node->op;
    if (op.traits().weighted || op.as<MatMul>() != nullptr) {
      const std::optional<Spacing> input = of(node->inputs[0]);
      return with_offset(product(input, of(node->inputs[1])));
    }
    if (const auto* binary = op.as<Binary>()) return of_binary(*node, binary->kind);
    if (const double count = averaged(*node); count > 0)
      return product(of(node->inputs[0]), Spacing{1 / count, is_power_of_two(count)});
    if (op.traits().grid == Grid::picked) return of_any(node->inputs);
    const auto* unary = op.as<Unary>();
    const bool keeps_gaps = op.as<Convert>() != nullptr || op.as<Clamp>() != nullptr ||
                            (unary != nullptr && unary->kind == Unary::Kind::leaky_relu);
    if (!keeps_gaps) return std::nullopt;
    return unary != nullptr ? with_offset(of(node->inputs[0])) : of(node->inputs[0]);
  }

 private:
  static constexpr int kMostVisits = 64;

  /// Of how many values the node takes the mean; 0 if it does something else.
  static double averaged(const Node& node) {
    if (const auto* pool = node.op.as<Pool>(); pool != nullptr && pool->kind == Pool::Kind::average)
      return static_cast<double>(pool->window.y.size * pool->window.x.size);
    const auto* reduce = node.op.as<Reduce>();
    if (reduce == nullptr || reduce->kind != Reduce::Kind::mean || node.output().type().count() == 0) return 0;
    return static_cast<double>(node.inputs[0].type().count()) / static_cast<double>(node.output().type().count());
  }

  static std::optional<Spacing> with_offset(std::optional<Spacing> spacing) {
    if (spacing) spacing->has_offset = true;
    return spacing;
  }

  static std::optional<Spacing> product(const std::optional<Spacing>& x, const std::optional<Spacing>& y) {
    if (!x || !y) return std::nullopt;
    return Spacing{x->gap * y->gap, x->is_binary && y->is_binary, x->has_offset || y->has_offset,
                   x->is_of_int4 || y->is_of_int4};
  }

  /// Of a choice among the computed real values, or of their sum.
  std::optional<Spacing> of_any(const Values& values) {
    std::optional<Spacing> finest;
    for (const Value value : values) {
      if (value.constant() != nullptr || (!value.type().is_float() && value.quant().empty())) continue;
      const std::optional<Spacing> own = of(value);
      if (!own) return std::nullopt;
      const Spacing other = finest.value_or(*own);
      finest = {std::min(own->gap, other.gap), own->is_binary && other.is_binary, own->has_offset || other.has_offset,
                own->is_of_int4 && other.is_of_int4};
    }
    return finest;
  }

  std::optional<Spacing> of_factor(Value x) {
    return x.constant() != nullptr && x.quant().empty() ? spacing_of_factors(x.constant()->to_floats()) : of(x);
  }

  std::optional<Spacing> of_binary(const Node& node, Binary::Kind kind) {
    const Value x = node.inputs[0];
    const Value y = node.inputs[1];
    if (kind == Binary::Kind::mul) {
      const std::optional<Spacing> left = of_factor(x);
      return product(left, of_factor(y));
    }
    if (kind == Binary::Kind::div && y.constant() != nullptr) {
      std::vector<float> inverses = y.constant()->to_floats();
      for (float& inverse : inverses) inverse = 1 / inverse;
      return product(of(x), spacing_of_factors(inverses));
    }
    const bool adds = kind == Binary::Kind::add || kind == Binary::Kind::sub;
    if (!adds && node.op.traits().grid != Grid::picked) return std::nullopt;
    std::optional<Spacing> spacing = of_any(node.inputs);
    if (x.constant() != nullptr || y.constant() != nullptr) return with_offset(spacing);
    // Sums of unrelated steps lie anywhere, and their kernel has 20 bits to spare.
    if (spacing && adds && !spacing->is_binary) spacing->gap = 0;
    return spacing;
  }

  int visits_ = 0;
};

bool kernels_would_misround(Value x, float scale, int64_t levels) {
  constexpr double kTolerableError = 0x1p-12;      // on average, as a share of the grid's range
  constexpr double kTolerableNearTies = 1.0 / 32;  // as a share of the values
  constexpr double kInt4Refinement = 16;
  const bool is_coarse = levels < UINT8_MAX;
  const std::optional<Spacing> spacing = SpacingFinder().of(x);
  if (!spacing) return is_coarse && is_power_of_two(scale);

  const double share = spacing->gap / scale;
  if (!spacing->has_offset && share == std::floor(share)) return false;
  if (spacing->is_binary && is_power_of_two(scale))
    return std::min(share, 0.5) > kTolerableError * static_cast<double>(levels);
  // Other scales have no ties. What is misrounded lies so near to one that either neighbour is about as good.
  return is_coarse && share > kTolerableNearTies * (spacing->is_of_int4 ? kInt4Refinement : 1);
}

Value rounded_if_misrounded(Builder& b, Value x, float scale, int64_t levels, const StepRounding& rounding) {
  if (x.constant() != nullptr || !x.type().is_float() || !kernels_would_misround(x, scale, levels)) return x;
  const Value steps = div(b, x, double{scale});
  return mul(b, rounding ? rounding(steps) : unary(b, Unary::Kind::round, steps), double{scale});
}

}  // namespace

Value keep_rounding(Builder& b, Value x, float scale, int64_t levels, const StepRounding& rounding) {
  const auto* joined = x.made_by<Concat>();
  if (joined == nullptr) return rounded_if_misrounded(b, x, scale, levels, rounding);
  // Part by part, so that they are joined as integers.
  const int64_t axis = joined->axis;
  const Values given = x.producer()->inputs;
  Values parts;
  for (const Value part : given) parts.push_back(rounded_if_misrounded(b, part, scale, levels, rounding));
  return parts == given ? x : concat(b, parts, axis);
}

}  // namespace firn::ops
