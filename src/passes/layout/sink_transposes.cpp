// transpose(f(transpose(x))) -> f'(x), and dense(flatten(transpose(x))) -> dense'(flatten(x)).
//
// Transposes and reshapes add no node here: they only change the View of a buffer. Other operators work on the buffer
// as it lies wherever they can, and data moves only for those that cannot. Views hold strides, so nothing is ever
// inferred from sizes that happen to be equal.
#include <algorithm>
#include <limits>
#include <map>

#include "ir/loop.h"
#include "passes/layout/axis_ops.h"
#include "passes/layout/buffer_shapes.h"
#include "passes/layout/views.h"
#include "passes/match.h"
#include "passes/rewrites.h"

namespace firn::passes {
namespace {

class TransposeSinker {
 public:
  explicit TransposeSinker(const Graph& graph)
      : graph_(graph), rewriter_(graph), realizer_(b()), views_(graph.value_count()), wanted_(wanted_orders(graph)) {}

  Graph run() {
    rewriter_.copy_inputs();
    rewriter_.copy_states();
    for (const Node* node : graph_.nodes()) {
      b().set_origin(node->origin);
      visit(*node);
    }
    for (const Port& output : graph_.outputs()) b().output(output.name, result(output.value));
    for (const State& state : graph_.states()) b().update_state(rewriter_[state.current], result(state.next));
    return b().finish();
  }

 private:
  Builder& b() { return rewriter_.builder(); }

  View view(Value old) { return views_[old.id()].buffer ? views_[old.id()] : View::of(rewriter_[old]); }

  /// With leading axes of size 1, up to `rank`.
  View view(Value old, int64_t rank) {
    View aligned = view(old);
    aligned.layout.axes.insert(aligned.layout.axes.begin(), rank - old.rank(), Runs());
    return aligned;
  }

  Value result(Value old) {
    b().set_origin(old.producer() != nullptr ? old.producer()->origin : Origin());
    return realizer_.realize(view(old));
  }

  /// Quantization by axis ties a tensor to its layout; an empty one has none.
  static bool is_movable(Value value) { return !value.type().element().quant.per_axis() && value.type().count() > 0; }

  void visit(const Node& node) {
    const bool movable = node.outputs.size() == 1 && is_movable(node.output()) &&
                         is_movable(node.inputs.empty() ? node.output() : node.inputs[0]);
    if (const std::optional<View> moved = movable ? on_views(node) : std::nullopt) {
      views_[node.output().id()] = *moved;
      return;
    }
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(realizer_.realize(view(input)));
    const Loop* loop = node.op.as<Loop>();
    const Op op = loop != nullptr ? Op(loop->with_body(sink_transposes(loop->body))) : node.op;
    rewriter_.bind(node.outputs, b().add_like(node, op, inputs));
  }

  /// The result of `node`, if it has a way to leave its inputs out of order.
  std::optional<View> on_views(const Node& node) {
    const Op& op = node.op;
    if (const auto* transpose = op.as<ops::Transpose>()) return view(node.inputs[0]).transposed(transpose->permutation);
    if (is_any<ops::Reshape>(op)) return realizer_.reshaped(view(node.inputs[0]), node.output().shape());
    if (has_reach(op, Reach::element)) return pointwise(node);
    if (has_reach(op, Reach::last_axis) && node.output().rank() > 0) return along_last_axis(node);
    if (const auto* conv = op.as<ops::Conv>(); conv != nullptr && conv->groups == 1) return convolution(node);
    if (!std::ranges::all_of(node.inputs, is_movable)) return std::nullopt;
    if (const auto* matmul = op.as<ops::MatMul>()) return matrix_product(node, *matmul);
    if (op.part<Axes>() != nullptr && reduces_a_view(node)) return reduction(node);
    if (has_reach(op, Reach::broadcast)) {
      if (const std::optional<View> leader = choose_leader(node)) return broadcasting(node, *leader);
    }
    if (works_in_any_order(node)) return in_best_order(node);
    return std::nullopt;
  }

  /// Those after the first, which are constants.
  Values later_inputs(const Node& node) { return rewriter_[Values(node.inputs.begin() + 1, node.inputs.end())]; }

  View pointwise(const Node& node) {
    const View input = view(node.inputs[0]);
    Values inputs = later_inputs(node);
    inputs.insert(inputs.begin(), input.buffer);
    return {b().add_like(node, inputs).front(), input.layout};
  }

  /// The inputs of a Conv or Dense after the first. The weights take over a shuffle of `input`'s last axis.
  Values layer_constants(const Node& node, View& input) {
    const Tensor& weights = *node.inputs[1].constant();
    const auto joined = feature_orders_.find(node.inputs[0].id());
    const std::vector<int64_t> columns =
        joined != feature_orders_.end() ? joined->second : unshuffle_last_axis(input.layout);
    return {columns.empty() ? rewriter_[node.inputs[1]] : b().constant(pick(weights, weights.rank() - 1, columns)),
            rewriter_[node.inputs[2]]};
  }

  View convolution(const Node& node) {
    View input = view(node.inputs[0]);
    Values inputs = layer_constants(node, input);
    inputs.insert(inputs.begin(), realizer_.realize(input));
    return View::of(b().add_like(node, inputs).front());
  }

  /// Whether the buffer holds the several rows of `value` as rows of its own, so that it needs no reshape.
  static bool has_rows_of(const View& view, Value value) {
    return view.layout.is_in_order() && view.buffer.rank() > 0 && view.buffer.size(-1) == value.size(-1) &&
           value.type().count() > value.size(-1);
  }

  /// Whether `node` joins the features of a dense layer, which can take them in any order.
  [[nodiscard]] bool joins_features(const Node& node) const {
    const auto* concat = node.op.as<ops::Concat>();
    const Node* reader = graph_.sole_reader(node.output());
    return concat != nullptr && concat->axis == node.output().rank() - 1 && reader != nullptr &&
           is_any<ops::Dense>(reader->op) && is_movable(reader->output());
  }

  /// Takes the shuffle off each part's last axis, and leaves it to the weights of the dense layer.
  void unshuffle_features(const Node& concat, std::vector<View>& parts) {
    std::vector<int64_t>& columns = feature_orders_[concat.output().id()];
    for (size_t i = 0; i < parts.size(); ++i) {
      std::vector<int64_t> own = unshuffle_last_axis(parts[i].layout);
      if (own.empty()) own = first_indices(concat.inputs[i].size(-1));
      const int64_t first = std::ssize(columns);
      for (const int64_t index : own) columns.push_back(first + index);
    }
  }

  /// The last axis must be innermost; the others may lie in any order.
  View along_last_axis(const Node& node) {
    View input = view(node.inputs[0]);
    Values inputs = is_any<ops::Dense>(node.op) ? layer_constants(node, input) : later_inputs(node);
    const int64_t last = node.output().rank() - 1;
    if (has_rows_of(input, node.inputs[0])) {
      inputs.insert(inputs.begin(), input.buffer);
      return {b().add_like(node, inputs).front(), Strided::row_major(node.output().shape())};
    }
    std::vector<Axes> orders{first_indices(last + 1), own_order(input)};
    if (!wanted_[node.output().id()].empty()) orders.insert(orders.begin(), wanted_[node.output().id()]);
    for (Axes& order : orders) {
      std::erase(order, last);
      order.push_back(last);
    }
    const Axes order = cheapest_order(orders, {input});
    inputs.insert(inputs.begin(), realizer_.realize(input.transposed(order)));
    return View::of(b().add_like(node, inputs).front()).transposed(inverse_order(order));
  }

  /// Takes the right operand either way round. Kernels prefer it transposed, as both are then read along rows.
  View matrix_product(const Node& node, const ops::MatMul& matmul) {
    const Value left = realizer_.realize(view(node.inputs[0]));
    const View right = view(node.inputs[1]);
    Axes swap = first_indices(node.inputs[1].rank());
    std::swap(swap[swap.size() - 1], swap[swap.size() - 2]);
    const int64_t saving = realizer_.cost(right) - realizer_.cost(right.transposed(swap));
    const bool flip = saving > 0 || (saving == 0 && !matmul.transpose_b);
    const Value operand = realizer_.realize(flip ? right.transposed(swap) : right);
    return View::of(b().add_like(node, ops::MatMul{matmul.transpose_b != flip}, {left, operand}).front());
  }

  /// The input's shape, with size 1 along the axes that the node reduces or normalizes.
  static Shape reduced_shape(const Node& node) {
    Shape shape = node.inputs[0].shape();
    for (const int64_t axis : *node.op.part<Axes>()) shape[axis] = 1;
    return shape;
  }

  bool reduces_a_view(const Node& node) {
    const Value input = node.inputs[0];
    const View seen = view(input);
    return (!seen.layout.is_in_order() || seen.buffer.shape() != input.shape()) && input.shape() != reduced_shape(node);
  }

  View reduction(const Node& node) {
    const View input = view(node.inputs[0]);
    const Shape reduced = reduced_shape(node);
    const Shape working = working_shape(input, {reduced});
    const Shape remaining = reduced_working_shape(input.layout, reduced, working);
    Axes axes = first_indices(std::ssize(working));
    std::erase_if(axes, [&](int64_t axis) { return working[axis] == remaining[axis]; });
    const Value result = b().add_like(node, node.op.with(axes), {ops::reshape(b(), input.buffer, working)}).front();
    return {result, node.output().shape() == reduced ? closed_up(input.layout, reduced) : input.layout};
  }

  /// The bytes to move so that `operand` lies as `leader` does.
  [[nodiscard]] int64_t cost_to_follow(const View& operand, const Strided& leader) const {
    const std::optional<Strided> split = operand.layout.reshaped(shape_by_runs(leader, operand.layout.shape()));
    if (!split) return operand.buffer.type().bytes();
    return realizer_.cost({operand.buffer, split->transposed(order_by_stride(leader.runs()))});
  }

  /// The full-sized operand whose layout the others can take at the least cost.
  std::optional<View> choose_leader(const Node& node) {
    const Value output = node.output();
    const Axes& wanted = wanted_[output.id()];
    std::optional<View> best;
    std::pair<int64_t, bool> least{std::numeric_limits<int64_t>::max(), true};
    for (const Value input : node.inputs) {
      if (input.constant() != nullptr || input.type().count() != output.type().count()) continue;
      const View candidate = view(input, output.rank());
      std::pair<int64_t, bool> cost{0, !wanted.empty() && !candidate.layout.transposed(wanted).is_in_order()};
      for (const Value other : node.inputs) cost.first += cost_to_follow(view(other, output.rank()), candidate.layout);
      if (cost < least) {
        least = cost;
        best = candidate;
      }
    }
    return best;
  }

  View broadcasting(const Node& node, const View& leader) {
    std::vector<View> operands;
    std::vector<Shape> shapes;
    for (const Value input : node.inputs) {
      operands.push_back(view(input, node.output().rank()));
      shapes.push_back(operands.back().layout.shape());
    }
    const Shape working = working_shape(leader, shapes);
    Values inputs;
    for (size_t i = 0; i < operands.size(); ++i) {
      Shape shape = reduced_working_shape(leader.layout, shapes[i], working);
      // Constants drop their leading ones, so that a bias is a vector and a scalar is a scalar.
      if (node.inputs[i].constant() != nullptr) {
        shape.erase(shape.begin(), std::ranges::find_if(shape, [](int64_t size) { return size != 1; }));
      }
      const View split = realizer_.reshaped(operands[i], shape_by_runs(leader.layout, shapes[i]));
      inputs.push_back(realizer_.realize(split.transposed(order_by_stride(leader.layout.runs())), shape));
    }
    return {b().add_like(node, inputs).front(), leader.layout};
  }

  static Axes own_order(const View& view) {
    return with_unit_axes(view.layout.axes_by_stride(), view.layout.shape(), view.buffer.shape());
  }

  /// The first of the `orders` that moves the fewest bytes.
  [[nodiscard]] Axes cheapest_order(const std::vector<Axes>& orders, const std::vector<View>& operands) const {
    std::vector<int64_t> costs;
    for (const Axes& order : orders) {
      int64_t& cost = costs.emplace_back(0);
      for (const View& operand : operands) cost += realizer_.cost(operand.transposed(order));
    }
    return orders[std::ranges::min_element(costs) - costs.begin()];
  }

  View in_best_order(const Node& node) {
    const int64_t rank = node.output().rank();
    std::vector<View> operands;
    std::vector<Axes> orders;
    const auto consider = [&](const Axes& order) {
      if (std::ssize(order) == rank && std::ranges::find(orders, order) == orders.end()) orders.push_back(order);
    };
    consider(wanted_[node.output().id()]);
    for (const Value input : data_inputs(node)) operands.push_back(view(input, rank));
    if (joins_features(node)) unshuffle_features(node, operands);
    for (const View& operand : operands) {
      if (operand.buffer.constant() == nullptr) consider(own_order(operand));
    }
    consider(first_indices(rank));

    const Axes order = cheapest_order(orders, operands);
    Values inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      inputs.push_back(realizer_.realize(i < operands.size() ? operands[i].transposed(order) : view(node.inputs[i])));
    }
    return View::of(b().add_like(node, in_axis_order(node.op, order), inputs).front()).transposed(inverse_order(order));
  }

  const Graph& graph_;
  Rewriter rewriter_;
  Realizer realizer_;
  std::vector<View> views_;  // by old value; empty where the rewriter holds the new value
  std::vector<Axes> wanted_;
  std::map<size_t, std::vector<int64_t>> feature_orders_;  // by old value: for each new feature, the old one
};

int64_t transposed_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Node* node : graph.nodes()) {
    if (is_any<ops::Transpose>(node->op)) bytes += node->output().type().bytes();
    if (const Loop* loop = node->op.as<Loop>()) bytes += loop->steps * transposed_bytes(loop->body);
  }
  return bytes;
}

}  // namespace

Graph sink_transposes(const Graph& graph) {
  // A transpose that sinks past a fork, or past an operator that enlarges, can cost more than it did.
  Graph sunk = TransposeSinker(graph).run();
  return transposed_bytes(sunk) <= transposed_bytes(graph) ? sunk : graph;
}

}  // namespace firn::passes
