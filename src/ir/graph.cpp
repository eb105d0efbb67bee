#include "ir/graph.h"

#include <algorithm>

namespace firn {

bool Node::keeps_apart(int64_t axis) const {
  const Traits traits = op.traits();
  switch (traits.reach) {
    case Reach::element:
    case Reach::broadcast:
      return true;
    case Reach::last_axis:
      return axis != output().rank() - 1;
    case Reach::axes:
      return (traits.axes & axis_bit(axis)) == 0 && inputs[0].rank() == output().rank() &&
             inputs[0].size(axis) == output().size(axis);
    case Reach::image:
      return axis == 0;
    default:
      return false;
  }
}

int64_t Node::macs() const { return op.macs(types_of(inputs), types_of(outputs)); }

const Node* Graph::sole_reader(Value value) const {
  return readers(value).size() == 1 && !is_result(value) ? readers(value).front() : nullptr;
}

int64_t Graph::macs() const {
  int64_t total = 0;
  // Saturates, since this is asked before a graph is known to be within the limits.
  constexpr int64_t kMost = int64_t{1} << 61;
  for (const Node* node : nodes()) total = std::min(total + node->macs(), kMost);
  return total;
}

std::vector<Type> types_of(std::span<const Value> values) {
  std::vector<Type> types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Values values_of(std::span<const Port> ports) {
  Values values;
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

}  // namespace firn
