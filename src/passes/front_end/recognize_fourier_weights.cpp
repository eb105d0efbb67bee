//     a convolution along one axis, or a dense layer, whose rows are window * cos or sin(2 pi k n / N)
//         =>   spectrogram -> those parts of its bins
//
// The cosines and the sines may be in one layer, in any interleaving, or in two layers that read the same samples.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/composite/fourier.h"
#include "passes/front_end/front_end.h"
#include "passes/match.h"

namespace firn::passes {
namespace {

constexpr int64_t kFewestFourierRows = 8;
/// Of the window's peak. Exporters compute angles in float32, up to pi for each sample of a frame.
constexpr double kFourierTolerance = 2e-5;
constexpr double kFourierTolerancePerSample = 1.5e-6;

using FourierRow = ops::BinPart;

struct FourierRows {
  std::span<const float> window;
  int64_t length = 0;
  std::vector<FourierRow> rows;
};

/// The axis along which a float layer's rows run over single samples: 1 or 2 of a convolution, and 0 if it is dense.
std::optional<int64_t> axis_of_samples(const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  if ((conv == nullptr && !is_any<ops::Dense>(node.op)) || !node.output().type().is_float()) return std::nullopt;
  const Value weights = node.inputs[1];
  const int64_t size = weights.size(0) < kFewestFourierRows ? 0 : weights.type().count() / weights.size(0);
  if (size < kFewestFourierRows || node.inputs[0].type().count() == 0 ||
      *node.op.part<ops::Activation>() != ops::Activation::none || uniform_value(node.inputs[2]) != 0) {
    return std::nullopt;
  }
  if (conv == nullptr || (conv->window == ops::Window{} && conv->groups == 1)) return 0;
  const auto runs_along = [&](const ops::WindowAxis& along, const ops::WindowAxis& across) {
    return node.inputs[0].size(3) == 1 && along.dilation == 1 && across == ops::WindowAxis{};
  };
  if (runs_along(conv->window.y, conv->window.x)) return 1;
  return runs_along(conv->window.x, conv->window.y) ? std::optional<int64_t>(2) : std::nullopt;
}

std::span<const float> weight_row(const Node& node, int64_t row) {
  const Tensor& weights = *node.inputs[1].constant();
  const int64_t size = weights.count() / weights.shape()[0];
  return weights.data<float>().subspan(row * size, size);
}

bool is_fourier_row(std::span<const float> weights, const FourierRows& form, const FourierRow& row, double tolerance) {
  // From the middle, where the window is large, so that other weights fail at once.
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto n = static_cast<int64_t>((i + weights.size() / 2) % weights.size());
    const double angle =
        2 * std::numbers::pi * static_cast<double>(row.bin * n % form.length) / static_cast<double>(form.length);
    const double expected = row.factor * form.window[n] * (row.is_imaginary ? -std::sin(angle) : std::cos(angle));
    if (!(std::abs(weights[n] - expected) <= tolerance)) return false;
  }
  return true;
}

/// Reads each row as the next cosine or the next sine; those may start at bin 0 or 1.
bool read_fourier_rows(const Node& node, FourierRows& form, double tolerance) {
  int64_t cosine = 0;
  int64_t sine = 0;
  float sign = 1;
  form.rows.clear();
  for (int64_t index = 0; index < node.inputs[1].size(0); ++index) {
    const int64_t moving = std::max<int64_t>(sine, 1);
    const FourierRow choices[] = {{cosine}, {sine, true, sign}, {moving, true, sign}, {moving, true, -sign}};
    const auto* row = std::ranges::find_if(choices, [&](const FourierRow& choice) {
      return choice.bin < form.length && is_fourier_row(weight_row(node, index), form, choice, tolerance);
    });
    if (row == std::end(choices)) return false;
    form.rows.push_back(*row);
    (row->is_imaginary ? sine : cosine) = row->bin + 1;
    if (row->is_imaginary) sign = row->factor;
  }
  return true;
}

/// The cosine of bin 0 is the window. It is the first row, of this layer or of another on the same samples.
std::optional<FourierRows> fourier_rows_of(const Graph& graph, const Node& node) {
  const auto root = [](Value x) {
    while (x.made_by<ops::Reshape>() != nullptr || x.made_by<ops::Transpose>() != nullptr) x = x.producer()->inputs[0];
    return x;
  };
  const auto peak_of = [](std::span<const float> row) {
    return std::max(std::ranges::max(row), -std::ranges::min(row));
  };
  std::vector<const Node*> holders = {&node};
  if (peak_of(weight_row(node, 0)) == 0) {
    std::ranges::copy_if(graph.nodes(), std::back_inserter(holders), [&](const Node* other) {
      return other->op.name() == node.op.name() && other->inputs[1].type() == node.inputs[1].type() &&
             root(other->inputs[0]) == root(node.inputs[0]);
    });
  }
  for (const Node* holder : holders) {
    FourierRows form{weight_row(*holder, 0)};
    const double peak = peak_of(form.window);
    const int64_t size = std::ssize(form.window);
    const double tolerance = peak * (kFourierTolerance + kFourierTolerancePerSample * static_cast<double>(size));
    for (form.length = size; peak > 0 && form.length <= 8 * size; ++form.length) {
      if (read_fourier_rows(node, form, tolerance)) return form;
    }
  }
  return std::nullopt;
}

Value as_spectrogram(Builder& b, const Node& node, Value x, int64_t axis, const FourierRows& form) {
  const int64_t size = std::ssize(form.window);
  ops::WindowAxis along{size, size};
  if (axis != 0) {
    along = axis == 1 ? node.op.part<ops::Window>()->y : node.op.part<ops::Window>()->x;
    x = ops::move_axis(b, ops::squeeze(b, x, {3}), axis, 2);
    x = ops::pad(b, x, {{0, 0, along.pad_before}, {0, 0, along.pad_after}});
  }
  const Value window = b.constant(Tensor::from_floats({size}, {form.window.begin(), form.window.end()}));
  const Value y = ops::fourier_parts(b, x, {window, along.stride, form.length}, form.rows);
  return axis == 0 ? ops::reshape(b, y, node.output().shape()) : ops::move_axis(b, y, 2, axis);
}

}  // namespace

Graph recognize_fourier_weights(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    const std::optional<int64_t> axis = axis_of_samples(node);
    if (!axis) return std::nullopt;
    const std::optional<FourierRows> form = fourier_rows_of(rewriter.source(), node);
    if (!form) return std::nullopt;
    return replace_with(as_spectrogram(rewriter.builder(), node, rewriter[node.inputs[0]], *axis, *form));
  });
}

}  // namespace firn::passes
