// Chooses the real range of each value: backwards from the outputs, since a value need not cover what its readers
// would clip or ignore; then widened wherever several values have to share a grid.
#include <cmath>

#include "ops/build.h"
#include "quantize/analysis/plan.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

class RangeChooser {
 public:
  RangeChooser(const Statistics& statistics, const Plan& plan)
      : statistics_(statistics), plan_(plan), chains_(plan.chains) {}

  ValueMap<Range> choose(const Graph& graph) {
    for (const Port& port : graph.inputs()) inputs_.insert(port.value);
    for (const Port& port : graph.outputs()) outputs_.insert(port.value);
    for_each_graph(graph, [&](const Graph& part) { choose_backwards(part); });
    for_each_graph(graph, [&](const Graph& part) { tie_shared_grids(part); });

    tie_fed_back(graph);

    ValueMap<Range> shared;
    for (const auto& [value, range] : ranges_) {
      Range& hull = shared[ties_.leader(value)];
      hull.chosen = hull.chosen.hull(range.chosen);
      hull.whole = hull.whole.hull(range.whole);
    }
    const ValueSet multiplied = groups_with_multiplied_scales(graph);
    for (auto& [value, range] : ranges_) {
      range.chosen = shared[ties_.leader(value)].chosen;
      range.whole = shared[ties_.leader(value)].whole;
      range.needs_short_scale = multiplied.contains(ties_.leader(value));
    }
    return std::move(ranges_);
  }

 private:
  void choose_backwards(const Graph& graph) {
    for (size_t i = graph.nodes().size(); i-- > 0;) {
      const Node& node = *graph.nodes()[i];
      for (const Value output : node.outputs) settle(graph, output);
      note_needs(node);
      // What goes to an output in float is last rounded before that.
      const bool passes_on = plan_.chooses(node.output(), Precision::float32) && !is_weighted(node);
      if (passes_on && outputs_.contains(node.output())) outputs_.insert(node.inputs.begin(), node.inputs.end());
    }
    for (const Port& input : graph.inputs()) settle(graph, input.value);
    for (const State& state : graph.states()) settle(graph, state.current);
  }

  void settle(const Graph& graph, Value value) {
    const Histogram* histogram = find_entry(statistics_.values, value);
    if (histogram == nullptr) return;
    Range& range = ranges_[value];
    range.seen = histogram->extremes();
    if (graph.is_result(value) || range.needed.empty()) range.needed = Interval::everything();
    range.whole = histogram->full_range(range.needed);
    if (!inputs_.contains(value)) range.chosen = histogram->best_range(range.needed);
    // The user sees the inputs and outputs, so they cover all that calibration saw.
    if (inputs_.contains(value) || outputs_.contains(value)) range.chosen = range.chosen.hull(range.whole);
    // Calibration seldom visits every row of an embedding.
    if (value.made_by<ops::Gather>() != nullptr && value.producer()->inputs[0].constant() != nullptr) {
      range.chosen = range.chosen.hull(histogram_of(*value.producer()->inputs[0].constant()).full_range(range.needed));
    }
  }

  static Histogram histogram_of(const Tensor& constant) {
    Histogram histogram;
    histogram.add(constant.data<float>());
    return histogram;
  }

  [[nodiscard]] Interval seen(Value value) const {
    if (value.constant() != nullptr) return histogram_of(*value.constant()).extremes();
    return statistics_.values.at(value).extremes();
  }

  void need(Value value, Interval interval) {
    if (!is_float_activation(value)) return;
    Interval& needed = ranges_[value].needed;
    needed = needed.hull(interval.empty() ? Interval::everything() : interval);
  }

  /// What a value keeps of its producer's results.
  Interval kept_range(Value value) { return is_widened(value) ? ranges_[value].needed : ranges_[value].chosen; }

  [[nodiscard]] bool is_widened(Value value) const {
    return plan_.chooses(value, Precision::int16) || plan_.chooses(value, Precision::float32);
  }

  void note_needs(const Node& node) {
    const Value result = node.output();
    if (const Chain* chain = find_entry(chains_, result)) {
      if (!chain->is_inner) need(chain->root, informative_domain(chain->root, result));
    } else if (const Histogram* logits = find_entry(statistics_.logits, result)) {
      need(node.inputs[0], logits->full_range(Interval::everything()).hull(logits->best_range(Interval::everything())));
    } else if (result.type().is_float() && selects_elements(node)) {
      for (const Value input : node.inputs) need(input, kept_range(result));
    } else if (result.type().is_float() && is_binary(&node, ops::Binary::Kind::add)) {
      const Interval sum = kept_range(result);
      for (const size_t k : {0, 1}) {
        const Interval other = seen(node.inputs[1 - k]);
        need(node.inputs[k], {sum.low - other.high, sum.high - other.low});
      }
    } else {
      for (const Value input : node.inputs) need(input, Interval::everything());
    }
  }

  /// The values of `root` without the ends over which `end` is flat.
  Interval informative_domain(Value root, Value end) {
    constexpr int kPoints = 512;
    const Interval domain = statistics_.values.at(root).full_range(Interval::everything());
    if (!end.type().is_float() || domain.width() == 0 || is_widened(end)) return Interval::everything();
    std::vector<float> points(kPoints);
    for (int i = 0; i < kPoints; ++i) points[i] = domain.low + domain.width() * static_cast<float>(i) / (kPoints - 1);
    const std::vector<float> results = tabulate(root, end, points);

    const Interval kept = ranges_[end].chosen;
    const auto alike = [&](int i, int j) {
      return std::abs(kept.clamp(results[i]) - kept.clamp(results[j])) <= kept.width() / 1024;
    };
    int first = 0;
    int last = kPoints - 1;
    while (first < last && alike(first + 1, 0)) ++first;
    while (last > first && alike(last - 1, kPoints - 1)) --last;
    if (first == last) return Interval::everything();
    return {first > 0 ? points[first] : -Interval::kInfinity, last < kPoints - 1 ? points[last] : Interval::kInfinity};
  }

  /// The leaders of the operands of the kernels that have one scale on each side. See short_scale().
  ValueSet groups_with_multiplied_scales(const Graph& graph) {
    ValueSet leaders;
    for_each_graph(graph, [&](const Graph& part) {
      for (const Node* node : part.nodes()) {
        const bool is_single = node->op.as<ops::Dense>() != nullptr &&
                               (node->output().size(-1) == 1 || plan_.one_scale.contains(node->output()));
        if (!is_single && node->op.as<ops::MatMul>() == nullptr) continue;
        for (const Value input : node->inputs) leaders.insert(ties_.leader(input));
      }
    });
    return leaders;
  }

  void tie(Value a, Value b) {
    if (is_float_activation(a) && is_float_activation(b)) ties_.join(a, b);
  }

  void tie_shared_grids(const Graph& graph) {
    for (const State& state : graph.states()) tie(state.current, state.next);
    for (const Node* node : graph.nodes()) {
      for (const auto& [first, second] : same_in_loop(*node)) tie(first, second);
      if (!keeps_grid(*node) || !node->output().type().is_float() || chains_.contains(node->output())) continue;
      const auto operands = std::ranges::count_if(node->inputs, is_real);
      if (operands > 1 && is_widened(node->output())) continue;  // the parts keep their own grids
      for (const Value input : node->inputs) {
        if (!is_float_activation(input)) continue;
        // A much narrower operand keeps its own grid for its other readers, at the cost of a conversion.
        const bool narrower = 2 * grid_width(input) < grid_width(node->output());
        if (operands == 1 || !narrower || !has_other_readers(graph, input)) tie(input, node->output());
      }
    }
  }

  static bool has_other_readers(const Graph& graph, Value value) {
    for (; graph.sole_reader(value) != nullptr; value = value.producer()->inputs[0]) {
      if (value.producer() == nullptr || !keeps_grid(*value.producer())) return false;
    }
    return true;
  }

  /// A streaming model often returns its state, for the caller to pass back in. If both have one grid, that is a
  /// plain copy. Where the likeness is a coincidence, sharing the grid costs two bits at most.
  void tie_fed_back(const Graph& graph) {
    ValueSet paired;
    for (size_t i = 1; i < graph.inputs().size(); ++i) {
      const Port& input = graph.inputs()[i];
      for (size_t k = 1; k < graph.outputs().size() && is_float_activation(input.value); ++k) {
        const Port& output = graph.outputs()[k];
        if (!is_float_activation(output.value) || output.value.type() != input.value.type()) continue;
        if (!paired.insert(output.value).second) continue;
        const float ratio = grid_width(input.value) / grid_width(output.value);
        if (ratio == 0 || (ratio > 0.25F && ratio < 4)) {
          tie(input.value, output.value);
          ranges_[output.value].fed_to = input.value;
        }
        break;
      }
    }
  }

  [[nodiscard]] float grid_width(Value value) const { return ranges_.at(value).chosen.with(0).width(); }

  const Statistics& statistics_;
  const Plan& plan_;
  const ValueMap<Chain>& chains_;
  ValueSet inputs_;
  ValueSet outputs_;
  ValueMap<Range> ranges_;
  Partition ties_;
};

}  // namespace

ValueMap<Range> choose_ranges(const Graph& graph, const Statistics& statistics, const Plan& plan) {
  return RangeChooser(statistics, plan).choose(graph);
}

}  // namespace firn::quantize
