// Tables that span a graph and its loop bodies, where ids alone would clash.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/graph.h"

namespace firn::quantize {

struct ValueHash {
  size_t operator()(Value value) const { return std::hash<const void*>()(&value.type()); }
};

template <typename T>
using ValueMap = std::unordered_map<Value, T, ValueHash>;
using ValueSet = std::unordered_set<Value, ValueHash>;

/// The entry for `value`, or null.
template <typename T>
const T* find_entry(const ValueMap<T>& map, Value value) {
  const auto found = map.find(value);
  return found == map.end() ? nullptr : &found->second;
}

/// Disjoint sets of values. Each starts alone.
class Partition {
 public:
  Value leader(Value value) {
    Value top = value;
    while (const Value* parent = find_entry(parents_, top)) top = *parent;
    while (value != top) value = std::exchange(parents_[value], top);
    return top;
  }
  void join(Value a, Value b) {
    const Value first = leader(a);
    const Value second = leader(b);
    if (first != second) parents_[second] = first;
  }

 private:
  ValueMap<Value> parents_;
};

}  // namespace firn::quantize
