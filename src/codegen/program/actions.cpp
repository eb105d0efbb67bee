#include "codegen/program/actions.h"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/program/input_rows.h"
#include "codegen/program/order.h"
#include "codegen/program/step.h"
#include "ir/loop.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/relabel.h"
#include "ops/ring.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

/// The offset in elements at which the node's result lies in its input, if it is one unbroken run of it.
std::optional<int64_t> offset_as_view(const Node& node) {
  if (node.op.as<ops::Reshape>() != nullptr || node.op.as<ops::Relabel>() != nullptr) return 0;
  const auto* slice = node.op.as<ops::Slice>();
  if (slice == nullptr) return std::nullopt;
  const Shape& shape = node.inputs[0].shape();
  const Shape strides = strides_of(shape);
  int64_t offset = 0;
  bool inside_run = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (inside_run && slice->sizes[axis] != shape[axis]) return std::nullopt;
    if (slice->sizes[axis] > 1 && slice->steps[axis] != 1) return std::nullopt;
    inside_run |= slice->sizes[axis] > 1;
    offset += slice->starts[axis] * strides[axis];
  }
  return offset;
}

/// Whether the node is a concatenation whose parts simply follow each other in memory.
bool joins_end_to_end(const Node& node) {
  const auto* concat = node.op.as<ops::Concat>();
  if (concat == nullptr) return false;
  const Shape& shape = node.output().shape();
  return element_count({shape.begin(), shape.begin() + concat->axis}) == 1;
}

/// See Context::shares_weights.
bool shares_weights(const Graph& graph, const Node& node) {
  if (node.op.as<ops::Dense>() == nullptr || node.output().type().is_float()) return false;
  return std::ranges::any_of(graph.readers(node.inputs[1]), [&](const Node* other) {
    return other->op.as<ops::Dense>() != nullptr &&
           (other->inputs[0].type() != node.inputs[0].type() || other->inputs[2] != node.inputs[2] ||
            other->output().type() != node.output().type());
  });
}

Kernel statement(std::string name, std::string text, int64_t cycles) {
  return {.name = std::move(name),
          .define = [text = std::move(text)](Module&) { return text; },
          .stack_bytes = 24,
          .cycles = cycles};
}

class ActionMaker {
 public:
  explicit ActionMaker(const Context& context) : context_(context) {}

  Actions make(const Graph& graph, bool input_rows) {
    Scope scope(graph);
    for (const Port& input : graph.inputs()) {
      const Operand& operand = scope.places[input.value.id()].emplace(new_operand(input.value.type(), input.name));
      buffer_of(operand).filled_before = true;
      result_.inputs.push_back(operand.view);
    }
    if (input_rows) {
      Kernel reader = row_reader(graph);
      Operand& input = *scope.places[graph.inputs()[0].value.id()];
      buffer_of(input).filled_before = false;
      input.rows = std::get<Items>(reader.access).count;
      add({.role = Action::Role::read_rows, .kernel = std::move(reader), .outputs = {input}});
    }
    std::vector<Operand> states;
    Values next_states;
    for (const State& state : graph.states()) {
      states.push_back(scope.places[state.current.id()].emplace(new_operand(state.current.type(), state.name)));
      buffer_of(states.back()) = {states.back().view.bytes, true, true};
      result_.states.push_back(states.back().view);
      next_states.push_back(state.next);
      scope.replaceable.insert(state.current.id());
      scope.successors.emplace(state.next.id(), state.current);
    }
    add_nodes(scope);
    for (const Port& output : graph.outputs()) {
      Operand operand = scope.find(output.value);
      if (operand.constant || lies_in(operand, states)) operand = copy_of(operand, output.name, nullptr);
      buffer_of(operand).needed_after = true;
      result_.outputs.push_back(operand.view);
    }
    assign_all(states, scope.find(next_states), nullptr);
    if (!missing_.empty()) throw missing_kernels();
    return std::move(result_);
  }

 private:
  /// The places of one graph's values.
  struct Scope {
    explicit Scope(const Graph& graph) : graph(graph), places(graph.value_count()) {}

    [[nodiscard]] Operand find(Value value) const {
      if (value.constant() == nullptr) return *places[value.id()];
      return {value.dtype(), {.bytes = value.type().bytes()}, *value.constant()};
    }
    [[nodiscard]] std::vector<Operand> find(const Values& values) const {
      std::vector<Operand> operands;
      for (const Value value : values) operands.push_back(find(value));
      return operands;
    }

    /// Whether no kernel after `node` needs `value`, and `node` reads no mere part of it.
    [[nodiscard]] bool ends_with(const Node& node, Value value) const {
      return !graph.is_result(value) && std::ranges::all_of(graph.readers(value), [&](const Node* reader) {
        if (!offset_as_view(*reader)) return reader == &node || done.contains(reader);
        return reader->output().type().count() == value.type().count() && ends_with(node, reader->output());
      });
    }

    /// Gives `next` the buffer of `old`, which is no longer needed, if that is a state's or a carried value's.
    void hand_over(Value old, Value next) {
      if (!places[next.id()] && replaceable.erase(old.id()) > 0) places[next.id()] = find(old);
    }

    const Graph& graph;
    std::vector<std::optional<Operand>> places;
    std::set<const Node*> done;
    std::set<size_t> replaceable;        // states and carried values, whose buffers get new values at the end, by id
    std::map<size_t, Value> successors;  // the one of those that a result replaces, by its id
  };

  plan::Buffer& buffer_of(const Operand& operand) { return result_.problem.buffers[operand.view.buffer]; }

  Operand new_operand(DType dtype, int64_t bytes, std::string name) {
    result_.problem.buffers.push_back({bytes});
    result_.buffer_names.push_back(std::move(name));
    return {dtype, {result_.problem.buffers.size() - 1, 0, bytes}};
  }
  Operand new_operand(const Type& type, std::string name) {
    return new_operand(type.dtype, type.bytes(), std::move(name));
  }

  static Operand part_of(Operand whole, int64_t offset, int64_t bytes) {
    if (bytes != whole.view.bytes) whole.rows = 1;
    whole.view = {whole.view.buffer, whole.view.offset + offset, bytes};
    return whole;
  }

  static bool lies_in(const Operand& operand, const std::vector<Operand>& others) {
    return !operand.constant &&
           std::ranges::any_of(others, [&](const Operand& other) { return other.view.buffer == operand.view.buffer; });
  }

  const plan::Step& add(Action action) {
    plan::Step& step = result_.problem.steps.emplace_back(describe_step(action));
    step.cycles *= repeats_;
    step.call_cycles *= repeats_;
    result_.actions.push_back(std::move(action));
    return step;
  }

  /// The offsets are C expressions, in elements.
  void copy(const Operand& to, const Operand& from, const Node* node, const std::string& to_offset = "",
            const std::string& from_offset = "") {
    const int64_t bytes = std::min(to.view.bytes, from.view.bytes);
    if (bytes == 0 || (!from.constant && from.view == to.view)) return;
    const std::string call = fmt::format("memcpy($out0{}, $in0{}, {})", to_offset, from_offset, bytes);
    add({.role = Action::Role::copy,
         .kernel = statement("copy", call, 20 + bytes),
         .inputs = {from},
         .outputs = {to},
         .node = node});
  }

  Operand copy_of(const Operand& from, std::string name, const Node* node) {
    Operand to = new_operand(from.dtype, from.view.bytes, std::move(name));
    copy(to, from, node);
    return to;
  }

  /// Assigns as if all at once: a source that is itself a target is saved first.
  void assign_all(const std::vector<Operand>& targets, std::vector<Operand> sources, const Node* node) {
    for (size_t i = 0; i < sources.size(); ++i) {
      if (lies_in(sources[i], targets) && sources[i].view != targets[i].view)
        sources[i] = copy_of(sources[i], "saved", node);
    }
    for (size_t i = 0; i < sources.size(); ++i) copy(targets[i], sources[i], node);
  }

  /// Has the producers of a concatenation's parts write straight into its result.
  void place_joined_parts(Scope& scope) {
    for (auto node = scope.graph.nodes().rbegin(); node != scope.graph.nodes().rend(); ++node) {
      if (!joins_end_to_end(**node)) continue;
      const Operand joined = output_place(scope, **node, (*node)->output());
      int64_t offset = 0;
      for (Value part : (*node)->inputs) {
        const int64_t bytes = part.type().bytes();
        while (part.made_by<ops::Reshape>() != nullptr) part = part.producer()->inputs[0];
        const Node* producer = part.producer();
        const bool is_computed =
            producer != nullptr && !offset_as_view(*producer) && producer->op.as<Loop>() == nullptr;
        if (is_computed && !scope.places[part.id()]) scope.places[part.id()] = part_of(joined, offset, bytes);
        offset += bytes;
      }
    }
  }

  Operand& output_place(Scope& scope, const Node& node, Value output) {
    std::optional<Operand>& place = scope.places[output.id()];
    if (!place)
      place = new_operand(output.type(), node.origin.names.empty() ? std::string(node.op.name()) : node.origin.name());
    return *place;
  }

  static void place_on_carried_values(Scope& scope, const Node& node) {
    for (const Value output : node.outputs) {
      const auto old = scope.successors.find(output.id());
      if (old != scope.successors.end() && scope.ends_with(node, old->second)) scope.hand_over(old->second, output);
    }
  }

  /// The planner sees the last slice, after which a kernel that reads too far needs room.
  static Operand slice_at(const Operand& scanned, const std::string& counter, int64_t steps) {
    const int64_t bytes = scanned.view.bytes / steps;
    Operand slice = part_of(scanned, (steps - 1) * bytes, bytes);
    slice.advance += fmt::format(" + ({} - {}) * {}", counter, steps - 1, bytes);
    return slice;
  }

  void add_nodes(Scope& scope) {
    place_joined_parts(scope);
    for (const Node* node : order_nodes(scope.graph)) {
      if (const std::optional<int64_t> offset = offset_as_view(*node)) {
        const Type& type = node->output().type();
        scope.places[node->output().id()] =
            part_of(scope.find(node->inputs[0]), *offset * size_of(type.dtype), type.bytes());
      } else if (joins_end_to_end(*node)) {
        int64_t filled = 0;
        for (const Operand& part : scope.find(node->inputs)) {
          copy(part_of(scope.find(node->output()), filled, part.view.bytes), part, node);
          filled += part.view.bytes;
        }
      } else if (const Loop* loop = node->op.as<Loop>()) {
        add_loop(scope, *node, *loop);
      } else {
        add_kernel(scope, *node);
      }
      scope.done.insert(node);
    }
  }

  void add_kernel(Scope& scope, const Node& node) {
    if (node.op.as<ops::RingPush>() != nullptr) scope.places[node.output().id()] = scope.find(node.inputs[0]);
    Context context = context_;
    context.shares_weights = shares_weights(scope.graph, node);
    std::optional<Kernel> kernel = select_kernel(node, context);
    if (kernel && kernel->updates_in_place) place_on_carried_values(scope, node);
    std::vector<Operand> outputs;
    for (const Value output : node.outputs) outputs.push_back(output_place(scope, node, output));
    if (!kernel) {
      missing_.push_back(&node);
      return;
    }
    const plan::Step& step =
        add({.kernel = std::move(*kernel), .inputs = scope.find(node.inputs), .outputs = outputs, .node = &node});
    if (step.access != plan::Access::fold) scope.places[node.output().id()]->rows = step.rows;
  }

  void add_loop(Scope& outer, const Node& node, const Loop& loop) {
    const std::string counter = fmt::format("step{}", ++depth_);
    const auto at_step = [&](Value slice) { return fmt::format(" + {} * {}", counter, slice.type().count()); };
    const Values parameters = values_of(loop.body.inputs());
    const Values results = values_of(loop.body.outputs());
    std::vector<Operand> inputs = outer.find(node.inputs);
    for (size_t i = 0; i < loop.carried; ++i) {
      if (outer.graph.sole_reader(node.inputs[i]) == &node) outer.hand_over(node.inputs[i], node.outputs[i]);
    }
    std::vector<Operand> outputs;
    for (const Value output : node.outputs) outputs.push_back(output_place(outer, node, output));
    const std::vector<Operand> carried(outputs.begin(), outputs.begin() + loop.carried);
    const std::vector<Operand> stacked(outputs.begin() + loop.carried, outputs.end());

    Scope body(loop.body);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_scanned = i >= loop.carried && i < loop.carried + loop.scanned;
      std::optional<Operand>& place = body.places[parameters[i].id()];
      if (i < loop.carried) {
        copy(place.emplace(carried[i]), inputs[i], &node);
        body.replaceable.insert(parameters[i].id());
        body.successors.emplace(results[i].id(), parameters[i]);
      } else if (!is_scanned) {
        if (inputs[i].constant) inputs[i] = copy_of(inputs[i], node.origin.name(), &node);
        place = inputs[i];
      } else {
        place = inputs[i].constant ? new_operand(parameters[i].type(), node.origin.name())
                                   : slice_at(inputs[i], counter, loop.steps);
      }
    }
    const std::string opening =
        loop.reverse ? fmt::format("for (int32_t {0} = {1}; {0} >= 0; --{0}) {{", counter, loop.steps - 1)
                     : fmt::format("for (int32_t {0} = 0; {0} < {1}; ++{0}) {{", counter, loop.steps);
    add({.role = Action::Role::loop_start,
         .kernel = statement(fmt::format("loop of {} steps", loop.steps), opening, 0),
         .outputs = stacked,
         .node = &node});
    repeats_ *= loop.steps;
    for (size_t i = loop.carried; i < loop.carried + loop.scanned; ++i) {
      if (inputs[i].constant) copy(body.find(parameters[i]), inputs[i], &node, "", at_step(parameters[i]));
    }
    add_nodes(body);
    for (size_t i = loop.carried; i < results.size(); ++i)
      copy(outputs[i], body.find(results[i]), &node, at_step(results[i]));
    assign_all(carried, body.find(Values(results.begin(), results.begin() + loop.carried)), &node);
    repeats_ /= loop.steps;

    // The end mark reads all that the next step needs, which keeps it alive through the whole body.
    inputs.erase(inputs.begin(), inputs.begin() + loop.carried);
    inputs.insert(inputs.end(), outputs.begin(), outputs.end());
    add({.role = Action::Role::loop_end, .kernel = statement("loop end", "}", 0), .inputs = inputs, .node = &node});
    --depth_;
  }

  [[nodiscard]] Diagnostic missing_kernels() const {
    const auto text = [](const Node& node) {
      std::vector<std::string> types;
      for (const Value input : node.inputs) types.push_back(to_string(input.type()));
      return fmt::format("{} {} on {}", node.op.name(), node.op.attributes(), join(types));
    };
    Diagnostic problem =
        error("no-kernel", "firn has no C kernel for {}", text(*missing_.front())).at(missing_.front()->origin);
    for (size_t i = 1; i < missing_.size(); ++i) {
      problem.note(fmt::format("nor for {}: {}", missing_[i]->origin.describe(), text(*missing_[i])));
    }
    return problem.help("cut the model before it with --outputs, or define it as a custom operator with --ops");
  }

  Context context_;
  Actions result_;
  std::vector<const Node*> missing_;
  int64_t repeats_ = 1;  // how often the current loop body runs
  int depth_ = 0;
};

}  // namespace

Actions make_actions(const Graph& graph, const Context& context, bool input_rows) {
  return ActionMaker(context).make(graph, input_rows);
}

}  // namespace firn::codegen
