#include "quantize/precisions.h"

#include <array>

#include "ir/loop.h"

namespace firn::quantize {
namespace {

void add_layer_places(const Graph& graph, int64_t repeats, std::vector<Place>& places) {
  for (const Node* node : graph.nodes()) {
    if (const Loop* loop = node->op.as<Loop>()) add_layer_places(loop->body, repeats * loop->steps, places);
    places.push_back({Place::Kind::layer, node->origin.name(), node->output(), repeats});
  }
}

}  // namespace

std::string_view to_string(Precision precision) {
  constexpr std::array<std::string_view, 4> kNames{"int4", "int8", "int16", "float"};
  return kNames[static_cast<size_t>(precision)];
}

DType dtype_of(Precision precision) {
  if (precision == Precision::float32) return DType::f32;
  return precision == Precision::int16 ? DType::i16 : DType::i8;
}

Precision precision_of(DType dtype) {
  if (dtype == DType::f32) return Precision::float32;
  return size_of(dtype) > 1 ? Precision::int16 : Precision::int8;
}

std::string_view to_string(Reason reason) {
  switch (reason) {
    case Reason::none:
      return "the default";
    case Reason::pinned:
      return "asked for";
    case Reason::accuracy:
      return "for accuracy";
    case Reason::front_end:
      return "of the front end";
    case Reason::flash:
      return "to fit --flash";
    case Reason::float_io:
      return "beside a float input or output";
    case Reason::neighbours:
      return "as the layers around it";
    case Reason::sensitive:
      return "feeds a division, root or logarithm";
    case Reason::no_integer_form:
      return "no accurate narrower form";
    case Reason::trained:
      return "as the model has it";
  }
  return "";
}

std::string explain(const Choice& choice) {
  return (choice.one_scale ? "one scale, " : "") + std::string(to_string(choice.reason));
}

std::vector<Place> places_of(const Graph& graph) {
  std::vector<Place> places;
  add_layer_places(graph, 1, places);
  for (const Port& port : graph.inputs()) places.push_back({Place::Kind::input, port.name, port.value});
  for (const Port& port : graph.outputs()) places.push_back({Place::Kind::output, port.name, port.value});
  return places;
}

}  // namespace firn::quantize
