#include "quantize/advice.h"

#include <algorithm>
#include <set>

#include "quantize/graphs.h"
#include "quantize/nodes.h"
#include "support/text.h"

namespace firn::quantize {
namespace {

std::vector<const Node*> nodes_where(const Graph& graph, const std::function<bool(const Node&)>& holds) {
  std::vector<const Node*> nodes;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) {
      if (holds(*node)) nodes.push_back(node);
    }
  });
  return nodes;
}

std::string first_names(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    const std::string text = fmt::format("\"{}\"", name);
    if (std::ranges::count(quoted, text) > 0) continue;
    if (quoted.size() == kMostNamed) return join(quoted) + ", ...";
    quoted.push_back(text);
  }
  return join(quoted);
}

std::string name_of(const TensorError& place) { return place.name.empty() ? place.op : place.name; }

/// As in `2 layers ("a", "b")`. One of the user's layers can be several nodes.
std::string counted(const std::vector<std::string>& names, std::string_view kind) {
  const size_t count = std::set(names.begin(), names.end()).size();
  return fmt::format("{} {}{} ({})", count, kind, count == 1 ? "" : "s", first_names(names));
}

}  // namespace

void review_calibration(const Graph& graph, const Statistics& statistics, int64_t samples, Diagnostics& diagnostics) {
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

void review_types(const Report& report, Diagnostics& diagnostics) {
  const auto unchosen = [&](Precision precision) {
    std::vector<std::string> names;
    for (const TensorError& layer : report.layers) {
      const Reason reason = layer.choice->reason;
      const bool is_chosen = reason == Reason::pinned || reason == Reason::accuracy || reason == Reason::float_io ||
                             reason == Reason::front_end;
      if (layer.choice->precision == precision && !is_chosen) names.push_back(name_of(layer));
    }
    return names;
  };
  if (const auto wide = unchosen(Precision::int16); !wide.empty()) {
    diagnostics.add(remark("int16-operators", "operators in int16: {} ({})", wide.size(), first_names(wide)));
  }
  if (const auto floats = unchosen(Precision::float32); !floats.empty()) {
    diagnostics.add(remark("float-operators", "operators left in float, for want of an accurate integer form: {} ({})",
                           floats.size(), first_names(floats)));
  }
}

std::string list_choices(const Report& report, Reason reason) {
  std::vector<std::string> parts;
  for (const Precision precision : {Precision::int4, Precision::int16, Precision::float32}) {
    std::vector<std::string> kinds;
    for (const auto& [kind, list] :
         {std::pair{"input", &report.inputs}, {"layer", &report.layers}, {"output", &report.outputs}}) {
      std::vector<std::string> names;
      for (const TensorError& place : *list) {
        if (place.choice->reason == reason && place.choice->precision == precision) names.push_back(name_of(place));
      }
      if (!names.empty()) kinds.push_back(counted(names, kind));
    }
    if (!kinds.empty()) parts.push_back(fmt::format("{} to {}", join(kinds, " and "), to_string(precision)));
  }
  std::vector<std::string> names;
  for (const TensorError& layer : report.layers) {
    if (layer.choice->reason == reason && layer.choice->one_scale) names.push_back(name_of(layer));
  }
  if (!names.empty()) parts.push_back(counted(names, "layer") + " to one scale for all channels");
  return join(parts, "; ");
}

void review_regridded(const std::vector<Origin>& layers, Diagnostics& diagnostics) {
  if (layers.empty()) return;
  diagnostics.add(
      warning("asymmetric-weights", "the weights of {} layers are asymmetric, and were rounded again", layers.size())
          .at(layers.front())
          .note("integer kernels need symmetric int8 weights, so results can differ by a few steps")
          .help("quantize with symmetric int8 weights, or give firn the float model and --calibrate"));
}

void review_float_layers(const Graph& integerized, Diagnostics& diagnostics) {
  const std::vector<const Node*> layers = nodes_where(integerized, is_weighted);
  std::vector<std::string> floats;
  for (const Node* node : layers) {
    if (node->output().type().is_float()) floats.push_back(node->origin.name());
  }
  if (floats.empty()) return;
  diagnostics.add(remark("partly-quantized", "{} of the {} weighted layers stay float: {}", floats.size(),
                         layers.size(), first_names(floats))
                      .note("the model gives them no ranges, or integer kernels would round otherwise than it does")
                      .help("--calibrate makes them integer"));
}

}  // namespace firn::quantize
