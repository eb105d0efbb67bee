#include "import/common/batch.h"

#include <algorithm>
#include <map>

#include "import/common/lanes.h"
#include "ir/loop.h"
#include "ir/rewrite.h"
#include "ops/build.h"

namespace firn {
namespace {

/// Why the samples cannot be taken apart. with_given_batch() makes it the note of its error.
Diagnostic inseparable(std::string reason) { return error("fixed-batch", "{}", reason); }

MaybeLanes shifted(MaybeLanes lanes, int64_t axes) {
  if (!lanes) return lanes;
  lanes->axis += axes;
  if (lanes->axis < 0) throw inseparable("this loop runs along that axis");
  return lanes;
}

/// For a tensor of `type`: `step` times the lane of each element.
Value lane_multiples(Builder& b, const Type& type, const Lanes& lanes, int64_t step) {
  Shape column(type.shape.size() - lanes.axis, 1);
  column[0] = type.shape[lanes.axis];
  std::vector<int64_t> multiples;
  for (int64_t at = 0; at < column[0]; ++at) multiples.push_back(at / lanes.width % lanes.count * step);
  return ops::int_constant(b, column, multiples, type.dtype);
}

/// Finds the axis of each value along which the samples lie, and then copies the graph for another number of them.
class BatchResizer {
 public:
  /// `carried` are the first inputs and outputs of a loop's body. Each `inputs` entry may be empty.
  BatchResizer(const Graph& graph, const std::vector<MaybeLanes>& inputs, size_t carried, int64_t samples)
      : graph_(graph), carried_(carried), samples_(samples), lanes_(graph.value_count()) {
    for (size_t i = 0; i < inputs.size(); ++i) lanes_[graph.inputs()[i].value.id()] = inputs[i];
    // A state shows that it is one for each sample only by what is fed back into it.
    do {
      for (const Node* node : graph.nodes()) mark_results(*node);
    } while (mark_fed_back());
  }

  [[nodiscard]] Graph resized() const {
    Rewriter rewriter(graph_);
    Builder& b = rewriter.builder();
    for (const Port& input : graph_.inputs()) {
      rewriter.bind(input.value, b.input(input.name, resized_type(input.value.type(), lanes_of(input.value))));
    }
    for (const State& state : graph_.states()) {
      rewriter.bind(state.current, b.state(state.name, resized_constant(state.initial, lanes_of(state.current))));
    }
    for (const Node* node : graph_.nodes()) {
      try {
        rewriter.bind(node->outputs, resized_node(rewriter, *node));
      } catch (Diagnostic& problem) {
        throw problem.at(node->origin);
      }
    }
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      const auto& [name, value] = graph_.outputs()[i];
      b.output(name, operand(rewriter, value, lanes_of(i < carried_ ? graph_.inputs()[i].value : value)));
    }
    for (const State& state : graph_.states()) {
      b.update_state(rewriter[state.current], operand(rewriter, state.next, lanes_of(state.current)));
    }
    return b.finish();
  }

 private:
  [[nodiscard]] MaybeLanes lanes_of(Value value) const { return lanes_[value.id()]; }

  [[nodiscard]] std::vector<MaybeLanes> input_lanes(const Node& node) const {
    std::vector<MaybeLanes> all;
    for (const Value input : node.inputs) all.push_back(lanes_of(input));
    return all;
  }

  [[nodiscard]] bool reads_samples(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](Value input) { return lanes_of(input).has_value(); });
  }

  [[nodiscard]] BatchResizer body_of(const Node& node, const Loop& loop) const {
    std::vector<MaybeLanes> inputs = input_lanes(node);
    for (size_t i = loop.carried; i < loop.carried + loop.scanned; ++i) inputs[i] = shifted(inputs[i], -1);
    return {loop.body, inputs, loop.carried, samples_};
  }

  /// Of the node whose body this is.
  [[nodiscard]] LaneFlow loop_flow(const Loop& loop) const {
    LaneFlow flow;
    for (size_t i = 0; i < graph_.inputs().size(); ++i) {
      const bool is_scanned = i >= loop.carried && i < loop.carried + loop.scanned;
      flow.inputs.push_back(shifted(lanes_of(graph_.inputs()[i].value), is_scanned ? 1 : 0));
    }
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      flow.outputs.push_back(i < loop.carried ? flow.inputs[i] : shifted(lanes_of(graph_.outputs()[i].value), 1));
    }
    return flow;
  }

  /// gather(rows of all samples, indices + constant), as top k and take_along_axis() make it. resized_starts() checks
  /// that the constant takes each sample to its own rows.
  [[nodiscard]] bool picks_own_rows(const Node& node) const {
    const auto* op = node.op.as<ops::Gather>();
    if (op == nullptr || op->axis != 0 || !lanes_of(node.inputs[1])) return false;
    const MaybeLanes rows = lanes_of(node.inputs[0]);
    const auto* sum = node.inputs[1].made_by<ops::Binary>();
    return rows && rows->axis == 0 && rows->count * rows->width == node.inputs[0].size(0) && sum != nullptr &&
           sum->kind == ops::Binary::Kind::add && node.inputs[1].producer()->inputs[1].constant() != nullptr;
  }

  [[nodiscard]] LaneFlow flow_through(const Node& node) const {
    if (picks_own_rows(node)) return {input_lanes(node), {lanes_of(node.inputs[1])}};
    if (const Loop* loop = node.op.as<Loop>()) return body_of(node, *loop).loop_flow(*loop);
    if (const std::optional<LaneFlow> flow = follow_lanes(node, input_lanes(node))) return *flow;
    throw inseparable(fmt::format("this {} works across that axis", node.op.name()));
  }

  void mark_results(const Node& node) {
    if (!reads_samples(node)) return;
    try {
      const LaneFlow flow = flow_through(node);
      if (picks_own_rows(node)) rows_of_a_sample_[node.inputs[1].producer()] = flow.inputs[0]->width;
      for (size_t i = 0; i < node.outputs.size(); ++i) lanes_[node.outputs[i].id()] = flow.outputs[i];
    } catch (Diagnostic& problem) {
      throw problem.at(node.origin);
    }
  }

  /// Whether that marked anything.
  bool mark_fed_back() {
    bool changed = false;
    const auto feed = [&](Value current, Value next) {
      if (lanes_of(current) || !lanes_of(next)) return;
      lanes_[current.id()] = lanes_of(next);
      changed = true;
    };
    for (size_t i = 0; i < carried_; ++i) feed(graph_.inputs()[i].value, graph_.outputs()[i].value);
    for (const State& state : graph_.states()) feed(state.current, state.next);
    return changed;
  }

  [[nodiscard]] Type resized_type(Type type, const MaybeLanes& lanes) const {
    if (lanes) type.shape[lanes->axis] = element_count({type.shape[lanes->axis] / lanes->count, samples_});
    return type;
  }

  [[nodiscard]] Tensor resized_constant(const Tensor& tensor, const MaybeLanes& lanes) const {
    if (!lanes) return tensor;
    Tensor result(resized_type(tensor.type(), lanes));
    const auto each =
        static_cast<size_t>(strides_of(tensor.shape())[lanes->axis] * lanes->width * size_of(tensor.dtype()));
    char* out = result.mutable_bytes().data();
    for (std::string_view rest = tensor.bytes(); !rest.empty();) {
      const std::string_view first = rest.substr(0, each);
      for (int64_t lane = 0; lane < lanes->count; ++lane, rest.remove_prefix(each)) {
        if (!rest.starts_with(first)) throw inseparable("a constant or a first state differs along that axis");
      }
      for (int64_t lane = 0; lane < samples_; ++lane) out = std::ranges::copy(first, out).out;
    }
    return result;
  }

  Value resized_starts(Builder& b, const Tensor& starts, const MaybeLanes& lanes, int64_t rows) const {
    if (!lanes) throw inseparable("all samples pick from the rows of one");
    const Value own = ops::sub(b, b.constant(starts), lane_multiples(b, starts.type(), *lanes, rows));
    const Tensor resized = resized_constant(*own.constant(), lanes);
    return ops::add(b, b.constant(resized),
                    lane_multiples(b, resized.type(), {lanes->axis, samples_, lanes->width}, rows));
  }

  /// The new value for `old`, which its reader needs with `lanes`.
  Value operand(Rewriter& rewriter, Value old, const MaybeLanes& lanes) const {
    if (old.constant() != nullptr) return rewriter.builder().constant(resized_constant(*old.constant(), lanes));
    if (lanes_of(old) == lanes) return rewriter[old];
    throw inseparable(
        fmt::format("the samples meet a tensor of shape {}, which keeps its size; if that comes from "
                    "another input, give --shape for that too",
                    to_string(old.shape())));
  }

  Values resized_node(Rewriter& rewriter, const Node& node) const {
    if (!reads_samples(node)) return rewriter.copy(node);
    Builder& b = rewriter.builder();
    b.set_origin(node.origin);
    const LaneFlow flow = flow_through(node);
    if (const auto rows = rows_of_a_sample_.find(&node); rows != rows_of_a_sample_.end()) {
      const Value starts = resized_starts(b, *node.inputs[1].constant(), flow.inputs[1], rows->second);
      return {ops::add(b, operand(rewriter, node.inputs[0], flow.inputs[0]), starts)};
    }
    Values inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) inputs.push_back(operand(rewriter, node.inputs[i], flow.inputs[i]));
    if (const Loop* loop = node.op.as<Loop>())
      return b.add_many(loop->with_body(body_of(node, *loop).resized()), inputs);
    const Shape shape = resized_type(node.output().type(), flow.outputs[0]).shape;
    if (node.op.as<ops::Reshape>() != nullptr) return {ops::reshape(b, inputs[0], shape)};
    if (node.op.as<ops::Broadcast>() != nullptr) return {ops::broadcast_to(b, inputs[0], shape)};
    if (const auto* op = node.op.as<ops::Transpose>()) return {ops::transpose(b, inputs[0], op->permutation)};
    if (const auto* op = node.op.as<ops::Slice>()) return {b.add(ops::Slice{op->starts, shape, op->steps}, inputs)};
    Values results = b.add_like(node, inputs);
    if (results[0].shape() != shape) throw inseparable(fmt::format("this {} has that size built in", node.op.name()));
    return results;
  }

  Graph graph_;
  size_t carried_;
  int64_t samples_;
  std::vector<MaybeLanes> lanes_;                    // by value
  std::map<const Node*, int64_t> rows_of_a_sample_;  // by the sum of picks_own_rows()
};

}  // namespace

Graph with_given_batch(const Graph& graph, const ImportOptions& options) {
  std::vector<MaybeLanes> inputs;
  std::optional<Diagnostic> refusal;
  int64_t fixed = 0;
  int64_t samples = 0;
  for (const auto& [name, value] : graph.inputs()) {
    const Shape* given = given_shape(options, name);
    const std::optional<int64_t> axis = given != nullptr ? changed_batch_axis(*given, value.shape()) : std::nullopt;
    inputs.push_back(axis ? MaybeLanes({*axis, value.size(*axis)}) : std::nullopt);
    if (!axis) continue;
    if (refusal && (fixed != value.size(*axis) || samples != (*given)[*axis])) {
      throw shape_conflict(name, *given, value.shape()).note("--shape changes the batch of another input otherwise");
    }
    refusal = shape_conflict(name, *given, value.shape());
    fixed = value.size(*axis);
    samples = (*given)[*axis];
  }
  if (!refusal) return graph;
  try {
    return BatchResizer(expand_composites(graph, shows_its_lanes), inputs, 0, samples).resized();
  } catch (const Diagnostic& reason) {
    if (reason.code != "fixed-batch") throw;
    throw refusal->at(reason.place)
        .note(reason.message)
        .help("export the model again with that shape, or with the size open");
  }
}

}  // namespace firn
