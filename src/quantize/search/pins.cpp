#include "quantize/search/pins.h"

#include <algorithm>

#include "ir/loop.h"
#include "ops/classical/support_vectors.h"
#include "ops/classical/trees.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/analysis/waveforms.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"
#include "quantize/weights/weights.h"
#include "support/text.h"

namespace firn::quantize {
namespace {

/// Whether `given` is the name of one of the node's sources, or of a scope around it.
bool names_layer(const std::string& given, const Node& node) {
  return std::ranges::any_of(node.origin.names, [&](const std::string& name) {
    return name == given || name.starts_with(given.ends_with('/') ? given : given + '/');
  });
}

/// The layers of that name, and all inside the loops among them; or else the inputs and outputs.
std::vector<size_t> named_places(const std::vector<Place>& places, const std::string& name) {
  std::vector<size_t> layers;
  std::vector<size_t> ports;
  for (size_t i = 0; i < places.size(); ++i) {
    const Node* node = places[i].layer();
    if (node == nullptr && places[i].name == name) ports.push_back(i);
    if (node == nullptr || !names_layer(name, *node)) continue;
    size_t first = i;
    if (const Loop* loop = node->op.as<Loop>()) {
      for_each_graph(loop->body, [&](const Graph& part) { first -= part.nodes().size(); });
    }
    for (; first <= i; ++first) layers.push_back(first);
  }
  return layers.empty() ? ports : layers;
}

bool can_be_int4(const Place& place) { return place.layer() != nullptr && takes_int4(*place.layer()); }

Diagnostic unknown_layer(const std::vector<Place>& places, const std::string& name) {
  std::vector<std::string> known;
  for (const Place& place : places) {
    const std::vector<std::string> names =
        place.layer() != nullptr ? place.layer()->origin.names : std::vector{place.name};
    known.insert(known.end(), names.begin(), names.end());
  }
  const std::vector<std::string> near = near_matches(name, known);
  return error("unknown-name", "a precision is given for the layer \"{}\", which the model lacks", name)
      .help(near.empty() ? "`firn inspect` lists the layers" : fmt::format("did you mean {}?", join(near, " or ")));
}

/// With --io float, the arithmetic at the model's two ends is float, and the inputs are rounded right after it.
void add_float_edges(const Calibration& calibration, Precisions& precisions) {
  const Graph& graph = calibration.graph();
  ValueSet floats = float_output_values(graph, calibration.statistics());
  ValueSet prepared;
  for (const Port& port : graph.inputs()) prepared.insert(port.value);
  for (const Node* node : input_preparation(graph)) {
    floats.insert(node->output());
    prepared.insert(node->output());
  }
  for (size_t i = 0; i < precisions.size(); ++i) {
    const Node* node = calibration.places()[i].layer();
    if (node == nullptr) continue;
    if (floats.contains(node->output())) {
      precisions[i] = {Precision::float32, Reason::float_io};
    } else if (precisions[i].reason == Reason::none && node->op.as<Loop>() == nullptr &&
               std::ranges::any_of(node->inputs, [&](Value input) { return prepared.contains(input); })) {
      precisions[i].reason = Reason::neighbours;
    }
  }
}

/// Trees and support vectors run in float. With no layer or front end beside them, rounding would only move their
/// decisions, and save nothing.
bool gains_nothing_from_integers(const Graph& graph) {
  const auto is_classical = [](const Node* node) {
    return node->op.as<ops::TreeEnsemble>() != nullptr || node->op.as<ops::SupportVectors>() != nullptr;
  };
  const auto is_sound = [&](const Port& input) { return is_waveform(graph, input.value); };
  return std::ranges::any_of(graph.nodes(), is_classical) && !has_float_layers(graph) &&
         std::ranges::none_of(graph.inputs(), is_sound);
}

}  // namespace

void check_pins(const Graph& graph, const Options& options) {
  if (options.weights == Precision::int4 && options.activations == Precision::int16) {
    throw error("bad-option", "--weights int4 needs int8 activations")
        .help("drop --activations int16, or widen single layers with --precision");
  }
  const std::vector<Place> places = places_of(graph);
  for (const auto& [name, precision] : options.pins) {
    const std::vector<size_t> named = named_places(places, name);
    if (named.empty()) throw unknown_layer(places, name);
    if (precision == Precision::int4 && std::ranges::none_of(named, [&](size_t i) { return can_be_int4(places[i]); })) {
      throw error("bad-option", "\"{}\" has no weights that can be int4", name)
          .help("name a dense layer or a convolution, but not a transposed one");
    }
  }
}

Precisions requested_precisions(const Calibration& calibration) {
  const Options& options = calibration.options();
  const std::vector<Place>& places = calibration.places();
  Precisions precisions(places.size());
  const bool is_free = !options.io && !options.activations && options.min_sqnr_db != 0;
  if (is_free && gains_nothing_from_integers(calibration.graph())) {
    precisions.assign(places.size(), {Precision::float32, Reason::no_integer_form});
  }
  for (size_t i = 0; i < places.size(); ++i) {
    if (options.activations == Precision::int16) precisions[i] = {Precision::int16, Reason::pinned};
    if (options.weights == Precision::int4 && can_be_int4(places[i])) precisions[i] = {Precision::int4, Reason::pinned};
    if (places[i].kind == Place::Kind::input && !options.io && is_waveform(calibration.graph(), places[i].value)) {
      precisions[i] = {Precision::int16, Reason::front_end};
    }
    if (places[i].layer() != nullptr || !options.io) continue;
    precisions[i] = {std::max(*options.io, precisions[i].precision), Reason::pinned};
  }
  if (options.io == Precision::float32) add_float_edges(calibration, precisions);
  for (const auto& [name, precision] : options.pins) {
    for (const size_t i : named_places(places, name)) {
      if (precision != Precision::int4 || can_be_int4(places[i])) precisions[i] = {precision, Reason::pinned};
    }
  }
  return precisions;
}

}  // namespace firn::quantize
