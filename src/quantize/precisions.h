// How many bits each part of a model gets, and why.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace firn::quantize {

/// A layer of int4 has 4-bit weights and int8 activations. One of int16 has int8 weights.
enum class Precision : uint8_t { int4, int8, int16, float32 };

/// As --precision spells it.
std::string_view to_string(Precision precision);
/// The type of the activations.
DType dtype_of(Precision precision);
Precision precision_of(DType dtype);

enum class Reason : uint8_t {
  none,
  pinned,
  accuracy,
  flash,
  float_io,
  neighbours,
  no_integer_form,
  front_end,
  // Only in reports:
  sensitive,
  trained,
};

/// A few words for a report.
std::string_view to_string(Reason reason);

/// Without a reason, a layer takes the type that suits its operands.
struct Choice {
  Precision precision = Precision::int8;
  Reason reason = Reason::none;
  bool one_scale = false;  // for all of a layer's weights, not one for each channel
};

/// The reason, and what the precision does not tell.
std::string explain(const Choice& choice);

/// Something that has a precision.
struct Place {
  enum class Kind : uint8_t { layer, input, output };

  Kind kind = Kind::layer;
  std::string name;
  Value value;          // a layer's first result
  int64_t repeats = 1;  // in one invocation

  /// Null for an input or an output.
  [[nodiscard]] const Node* layer() const { return kind == Kind::layer ? value.producer() : nullptr; }
};

/// The nodes in the order of execution, each loop after its body; then the inputs; then the outputs.
std::vector<Place> places_of(const Graph& graph);

/// One for each place. They fit any graph with the same nodes, whatever its constants.
using Precisions = std::vector<Choice>;

}  // namespace firn::quantize
