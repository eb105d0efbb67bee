#include "quantize/advice.h"

#include <cmath>

#include "ir/loop.h"
#include "ops/convert.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/roles.h"
#include "support/text.h"

namespace firn::quantize {
namespace {

constexpr size_t kMostNamed = 4;

std::vector<const Node*> nodes_where(const Graph& graph, const std::function<bool(const Node&)>& holds) {
  std::vector<const Node*> nodes;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) {
      if (holds(*node)) nodes.push_back(node);
    }
  });
  return nodes;
}

std::string first_names(const std::vector<const Node*>& nodes) {
  std::vector<std::string> names;
  for (const Node* node : nodes) {
    const std::string name =
        fmt::format("\"{}\"", node->origin.names.empty() ? node->op.name() : node->origin.names[0]);
    if (std::ranges::count(names, name) > 0) continue;
    if (names.size() == kMostNamed) return join(names) + ", ...";
    names.push_back(name);
  }
  return join(names);
}

std::vector<const Node*> operators_in(const Graph& graph, DType dtype) {
  return nodes_where(graph, [&](const Node& node) {
    if (node.op.as<ops::Convert>() != nullptr || node.op.as<Loop>() != nullptr || selects_elements(node)) return false;
    return node.inputs[0].dtype() == dtype && is_real(node.inputs[0]);
  });
}

}  // namespace

void review_calibration(const Graph& graph, const Statistics& statistics, int64_t samples, Diagnostics& diagnostics) {
  constexpr int64_t kFewSamples = 32;
  if (samples < kFewSamples && !graph.inputs().empty()) {
    diagnostics.add(warning("few-samples", "calibration has only {} sample{}, so other data may be clipped", samples,
                            samples == 1 ? "" : "s")
                        .help("give 100 to 500 real samples that cover all classes and conditions"));
  }
  const Examples& examples = statistics.examples;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port& input = graph.inputs()[i];
    const Histogram* histogram = find_entry(statistics.values, input.value);
    const auto repeats = [&](const std::vector<Tensor>& example) { return example[i] == examples[0][i]; };
    if (histogram == nullptr) continue;
    if (histogram->extremes().width() == 0 || (examples.size() > 1 && std::ranges::all_of(examples, repeats))) {
      diagnostics.add(warning("constant-data", "the calibration data for the input \"{}\" is constant", input.name)
                          .help("give real samples; for a recurrent state, those that a float run passes back in"));
    }
  }
  const std::vector<const Node*> undefined = nodes_where(graph, [&](const Node& node) {
    const Histogram* histogram = find_entry(statistics.values, node.output());
    return histogram != nullptr && histogram->has_nan();
  });
  if (!undefined.empty()) {
    diagnostics.add(warning("not-a-number", "the float model computes NaN on the calibration data")
                        .at(undefined.front()->origin)
                        .help("check that the data is prepared as in training"));
  }
}

void review_types(const Graph& quantized, const Options& options, Diagnostics& diagnostics) {
  if (const auto wide = operators_in(quantized, DType::i16); !wide.empty() && !options.int16) {
    diagnostics.add(remark("int16-operators", "operators in int16: {} ({})", wide.size(), first_names(wide)));
  }
  if (const auto floats = operators_in(quantized, DType::f32); !floats.empty()) {
    diagnostics.add(remark("float-operators", "operators left in float, for want of an accurate integer form: {} ({})",
                           floats.size(), first_names(floats)));
  }
}

void review_errors(const Graph& graph, const Report& report, const Options& options, Diagnostics& diagnostics) {
  constexpr double kPoorDb = 20;
  const auto worst = std::ranges::min_element(report.outputs, {}, &TensorError::sqnr_db);
  if (worst == report.outputs.end() || worst->sqnr_db >= kPoorDb) return;
  Diagnostic poor = warning("low-accuracy", "the output \"{}\" is only {:.1f} dB above its quantization noise",
                            worst->name, worst->sqnr_db);
  // A fall from 90 dB to 40 harms nothing, so layers are ranked by the noise that they add.
  const auto added_noise = [](const TensorError& layer) {
    return std::pow(10, -layer.sqnr_db / 10) * (1 - std::pow(10, -layer.loss_db / 10));
  };
  std::vector<TensorError> layers = report.layers;
  std::ranges::stable_sort(layers, std::greater(), added_noise);
  layers.resize(std::min(layers.size(), kMostNamed));
  for (const TensorError& layer : layers) {
    poor.note(
        fmt::format("\"{}\" ({}) loses {:.1f} dB, leaving {:.1f}", layer.name, layer.op, layer.loss_db, layer.sqnr_db));
  }
  std::string advice = options.int16 ? "measure the effect with --validate and --labels"
                                     : "try --activations int16, for all layers or for these and those before them";
  if (const auto preparation = input_preparation(graph); !preparation.empty() && !options.float_io) {
    advice =
        fmt::format("try --io float, which rounds the inputs only after {}; or {}", first_names(preparation), advice);
  }
  diagnostics.add(poor.help(advice));
}

void review_float_layers(const Graph& integerized, Diagnostics& diagnostics) {
  const std::vector<const Node*> layers = nodes_where(integerized, is_weighted);
  std::vector<const Node*> floats = layers;
  std::erase_if(floats, [](const Node* node) { return !node->output().type().is_float(); });
  if (floats.empty()) return;
  diagnostics.add(remark("partly-quantized", "the model gives no ranges for {} of its {} weighted layers: {}",
                         floats.size(), layers.size(), first_names(floats))
                      .help("they stay float, unless --calibrate gives data to measure the ranges on"));
}

}  // namespace firn::quantize
