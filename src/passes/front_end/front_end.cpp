// Gathers an audio front end into one ops::Spectrogram, however it was spelt.
//
//     x * c -> any moves -> spectrogram                   =>   moves -> spectrogram, with c in its window
//     [dequantize or cast] -> spectrogram -> [quantize]   =>   spectrogram, from and to integers
#include "passes/front_end/front_end.h"

#include <algorithm>

#include "ir/loop.h"
#include "ops/composite/spectrogram.h"
#include "passes/front_end/element_trace.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

bool has_spectrogram(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    const Loop* loop = node->op.as<Loop>();
    return loop != nullptr ? has_spectrogram(loop->body) : is_any<ops::Spectrogram>(node->op);
  });
}

Value without_reshapes(Value x) {
  while (x.made_by<ops::Reshape>() != nullptr) x = x.producer()->inputs[0];
  return x;
}

/// The nodes before a spectrogram that only move its samples, or multiply all by one number.
struct LeadIn {
  Value samples;
  std::vector<const Node*> moves;
  double gain = 1;

  explicit LeadIn(const Node& spectrogram) : samples(spectrogram.inputs[0]) {
    while (const Node* node = samples.producer()) {
      const auto* pad = node->op.as<ops::Pad>();
      if (moves_elements(*node) || (pad != nullptr && pad->mode != ops::Pad::Mode::constant)) {
        moves.insert(moves.begin(), node);
        samples = node->inputs[0];
        continue;
      }
      const std::optional<Scaling> scaling = scaling_by(*node);
      if (!scaling) return;
      const auto [least, most] = std::ranges::minmax(scaling->factors.data<float>());
      if (least != most) return;
      gain *= least;
      samples = scaling->value;
    }
  }

  /// The spectrogram again, with the gain in its window, and with `start` in place of the samples.
  Value rebuilt(Rewriter& rewriter, const Node& spectrogram, Value start) const {
    Values inputs = rewriter[spectrogram.inputs];
    inputs[0] = moved_again(rewriter, moves, rewriter[start]);
    inputs[1] = ops::mul(rewriter.builder(), inputs[1], gain);
    ops::Spectrogram op = *spectrogram.op.as<ops::Spectrogram>();
    op.quantized_signal = start.type().is_quantized();
    return rewriter.builder().add(op, inputs);
  }
};

Graph join_gains(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!is_any<ops::Spectrogram>(node.op)) return std::nullopt;
    const LeadIn lead_in(node);
    return replace_with(lead_in.gain != 1 ? lead_in.rebuilt(rewriter, node, lead_in.samples) : Value());
  });
}

Value with_integer_samples(Rewriter& rewriter, const Node& node) {
  const LeadIn lead_in(node);
  const Node* widening = lead_in.samples.producer();
  if (widening == nullptr || !lead_in.samples.type().is_float()) return {};
  const Type& samples = widening->inputs[0].type();
  const bool keeps_value = samples.is_quantized() ? is_any<ops::Convert>(widening->op) && !samples.quant.per_axis() &&
                                                        samples.quant.zero_point() == 0
                                                  : is_any<ops::Cast>(widening->op);
  return samples.dtype == DType::i16 && keeps_value ? lead_in.rebuilt(rewriter, node, widening->inputs[0]) : Value();
}

Value with_integer_result(Rewriter& rewriter, const Node& node) {
  const Element result = node.output().type().element();
  if ((result.dtype != DType::i8 && result.dtype != DType::i16) || result.quant.per_axis()) return {};
  for (Value x = node.inputs[0];; x = x.producer()->inputs[0]) {
    if (rewriter.source().sole_reader(x) == nullptr) return {};
    if (x.made_by<ops::Reshape>() == nullptr) break;
  }
  const Value spectrum = without_reshapes(rewriter[node.inputs[0]]);
  const auto* made = spectrum.made_by<ops::Spectrogram>();
  if (made == nullptr || made->kind == ops::Spectrogram::Kind::complex || !spectrum.type().is_float()) return {};
  ops::Spectrogram joined = *made;
  joined.result = result;
  Builder& b = rewriter.builder();
  b.set_origin(spectrum.producer()->origin);
  return ops::reshape(b, b.add(joined, spectrum.producer()->inputs), node.output().shape());
}

Graph with_neighbours_joined(Graph graph) {
  if (!has_spectrogram(graph)) return graph;
  for (const auto step : {join_framing, join_gains, join_magnitudes, join_filter_banks, join_logarithms})
    graph = step(graph);
  return graph;
}

bool feeds_only_layers(const Graph& graph, Value x) {
  return !graph.readers(x).empty() && std::ranges::all_of(graph.readers(x), [&](const Node* reader) {
    const bool moves = moves_elements(*reader) || is_any<ops::Pad>(reader->op);
    return moves ? feeds_only_layers(graph, reader->output()) : is_any<ops::Conv, ops::Dense>(reader->op);
  });
}

/// Magnitudes that go straight into a layer keep as many digits as any other activation.
bool bears_integer_layers(const Graph& graph, const Node& node) {
  const auto* spectrogram = node.op.as<ops::Spectrogram>();
  return spectrogram == nullptr || (spectrogram->kind == ops::Spectrogram::Kind::magnitude && !spectrogram->logarithm &&
                                    node.inputs.size() == 2 && feeds_only_layers(graph, node.output()));
}

}  // namespace

Graph recognize_front_ends(const Graph& graph) { return with_neighbours_joined(recognize_fourier_weights(graph)); }

Graph recognize_front_ends_to_quantize(const Graph& graph) {
  Graph joined = recognize_front_ends(graph);
  // As layers they give TFLM's bytes, which an FFT cannot.
  const bool keeps_layers = has_spectrogram(joined) && std::ranges::all_of(joined.nodes(), [&](const Node* node) {
                              return bears_integer_layers(joined, *node);
                            });
  return keeps_layers ? with_neighbours_joined(graph) : joined;
}

Graph join_front_end_conversions(const Graph& graph) {
  if (!has_spectrogram(graph)) return graph;
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (is_any<ops::Spectrogram>(node.op)) return replace_with(with_integer_samples(rewriter, node));
    return is_any<ops::Convert>(node.op) ? replace_with(with_integer_result(rewriter, node)) : std::nullopt;
  });
}

}  // namespace firn::passes
