#include "quantize/search/sources.h"

#include <algorithm>

#include "ir/loop.h"
#include "ops/convert.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

class SourceFinder {
 public:
  SourceFinder(const Calibration& calibration, const Plan& plan, size_t count)
      : plan_(plan), places_(std::span(calibration.places()).first(count)) {
    for (const State& state : calibration.graph().states()) same_.join(state.current, state.next);
    for (const Place& place : places_) {
      const Range* range = find_entry(plan.ranges, place.value);
      if (range != nullptr && range->fed_to) same_.join(place.value, range->fed_to);
      if (place.layer() != nullptr) join_through(*place.layer());
    }
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].layer() != nullptr) members_[tables_.leader(places_[i].value)].push_back(i);
    }
  }

  std::vector<Source> find() {
    for (size_t i = 0; i < places_.size(); ++i) {
      const Place& place = places_[i];
      if (place.layer() != nullptr) {
        add_layer(*place.layer(), i);
      } else if (place.value.constant() == nullptr) {
        touch(place.value, {i}, place.kind == Place::Kind::input);
      }
    }
    std::vector<Source> sources = std::move(constants_);
    for (Source& source : tensors_) {
      const auto is_trained = [&](Value value) {
        return plan_.pinned.contains(value) || value.made_by<ops::Convert>() != nullptr;
      };
      if (!source.tensors.empty() && std::ranges::none_of(source.tensors, is_trained))
        sources.push_back(std::move(source));
    }
    return sources;
  }

 private:
  [[nodiscard]] bool is_inner(Value value) const {
    const Chain* chain = find_entry(plan_.chains, value);
    return chain != nullptr && chain->is_inner;
  }

  void join_through(const Node& node) {
    if (only_moves(node)) same_.join(node.inputs[0], node.output());
    for (const Value input : node.inputs) {
      if (is_inner(input)) tables_.join(input, node.output());
    }
    for (const auto& [first, second] : same_in_loop(node)) same_.join(first, second);
  }

  /// The source of a computed tensor. The reference lasts until the next call.
  Source& source_of(Value value) {
    const auto [entry, is_new] = indices_.emplace(same_.leader(value), tensors_.size());
    if (is_new) tensors_.emplace_back();
    return tensors_[entry->second];
  }

  void touch(Value value, const std::vector<size_t>& places, bool makes) {
    if (!is_float_activation(value) || is_inner(value)) return;
    Source& source = source_of(value);
    source.places.insert(source.places.end(), places.begin(), places.end());
    if (makes) source.tensors.push_back(value);
  }

  void add_layer(const Node& node, size_t place) {
    if (node.op.as<Loop>() != nullptr) return;
    if (only_moves(node)) return source_of(node.output()).moves.push_back(place);
    // The nodes that share a table have one precision.
    const std::vector<size_t>& members = members_.at(tables_.leader(node.output()));
    for (const Value input : node.inputs) touch(input, members, false);
    for (const Value output : node.outputs) touch(output, members, true);
    if (std::ranges::any_of(node.inputs, is_rounded_constant) &&
        (!is_weighted(node) || is_rounded_constant(node.inputs[1]))) {
      constants_.push_back({.layer = &node, .places = members});
    }
  }

  const Plan& plan_;
  std::span<const Place> places_;
  Partition same_;                         // values that are one tensor
  Partition tables_;                       // layers that may become one table
  ValueMap<std::vector<size_t>> members_;  // of those, by their leader
  ValueMap<size_t> indices_;               // into tensors_
  std::vector<Source> tensors_;
  std::vector<Source> constants_;
};

}  // namespace

std::vector<Source> find_sources(const Calibration& calibration, const Plan& plan, size_t count) {
  return SourceFinder(calibration, plan, count).find();
}

}  // namespace firn::quantize
