//     spectrogram -> any moves, + c, * c, max(x, c) and sqrt -> log or log1p   =>   spectrogram with a logarithm -> a x
//     + b
//
// Energies span too many decades for any grid, so they must stay inside the operator when the model is quantized.
#include <cmath>

#include "ops/composite/functions.h"
#include "ops/composite/spectrogram.h"
#include "passes/front_end/element_trace.h"
#include "passes/front_end/front_end.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

/// bias + gain * ln(max(x + offset, floor))
struct ScaledLogarithm {
  double bias = 0;
  double gain = 1;
  double offset = 0;
  double floor = 0;

  /// Makes x the input of `node`, which computes x, and returns that input; empty if the form cannot hold it.
  Value take_in(const Node& node) {
    const Value x = node.output();
    if (const auto* clamp = node.op.as<ops::Clamp>(); clamp != nullptr && clamp->high == INFINITY) {
      floor = std::max(floor, clamp->low + offset);
      return node.inputs[0];
    }
    if (offset == 0 && unary_operand(x, UnaryKind::sqrt)) {
      gain /= 2;
      floor *= floor;
      return node.inputs[0];
    }
    if (!is_any<ops::Binary>(node.op)) return {};
    const size_t side = node.inputs[0].constant() != nullptr ? 1 : 0;
    const double c = scalar_value(node.inputs[1 - side]).value_or(-1);
    if (!(c >= 0) || node.inputs[side].shape() != x.shape()) return {};
    if (binary_producer(x, BinaryKind::add) != nullptr) {
      offset += c;
      return node.inputs[side];
    }
    if (c == 0 || !scaling_by(node)) return {};
    const double factor = binary_producer(x, BinaryKind::div) != nullptr ? 1 / c : c;
    bias += gain * std::log(factor);
    offset /= factor;
    floor /= factor;
    return node.inputs[side];
  }

  /// Squaring a tiny floor may take it out of the range of floats.
  [[nodiscard]] bool fits_floats() const {
    const auto fits = [](double c) { return c == 0 || std::isnormal(static_cast<float>(c)); };
    return fits(offset) && fits(floor);
  }
};

}  // namespace

Graph join_logarithms(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    Value x = unary_operand(node.output(), UnaryKind::log);
    ScaledLogarithm form;
    if (const auto* function = node.op.as<ops::Function>(); function && function->kind == ops::Function::Kind::log1p) {
      x = node.inputs[0];
      form.offset = 1;
    }
    std::vector<const Node*> moves;
    for (;;) {
      if (!x || !x.type().is_float() || x.producer() == nullptr || rewriter.source().sole_reader(x) == nullptr) {
        return std::nullopt;
      }
      const Node& step = *x.producer();
      if (is_any<ops::Spectrogram>(step.op)) break;
      const bool only_moves = moves_elements(step) && !is_any<ops::Pad>(step.op);
      if (only_moves) moves.insert(moves.begin(), &step);
      x = only_moves ? step.inputs[0] : form.take_in(step);
    }
    ops::Spectrogram joined = *x.made_by<ops::Spectrogram>();
    if (joined.kind == ops::Spectrogram::Kind::complex || joined.logarithm || !form.fits_floats()) return std::nullopt;
    joined.logarithm = {static_cast<float>(form.offset), static_cast<float>(form.floor)};
    Builder& b = rewriter.builder();
    set_fused_origin(b, *x.producer(), node);
    Value y = moved_again(rewriter, moves, b.add(joined, rewriter[x.producer()->inputs]));
    b.set_origin(node.origin);
    if (form.gain != 1) y = ops::mul(b, y, form.gain);
    return replace_with(form.bias != 0 ? ops::add(b, y, form.bias) : y);
  });
}

}  // namespace firn::passes
