#include "import/tensorflow/evaluate/loop_roller.h"

#include <algorithm>

#include "import/tensorflow/evaluate/loop_runner.h"
#include "import/tensorflow/operators/lists.h"
#include "ir/loop.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

bool is_small_integer(const Item& item) {
  return item.constant() != nullptr && !item.value.type().is_float() && item.constant()->count() <= limits::kRank;
}

template <typename T>
bool all_equal(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

Diagnostic not_rollable(std::string_view why) { return error("bad-loop", "{}", why); }

}  // namespace

LoopRoller::LoopRoller(Evaluator& evaluator, const Frame& frame)
    : e_(evaluator), frame_(frame), outer_(evaluator.builder()) {
  for (const NodeId id : frame_.enters) entered_[id] = e_[{id, 0}];
}

LoopRoller::~LoopRoller() {
  e_.builder_ = &outer_;
  for (const auto& [id, item] : entered_) e_.set(id, item);
}

Items LoopRoller::run() {
  find_counters();
  run_counters();
  if (steps_ < 2) throw not_rollable("it has fewer than two steps");

  outer_.set_origin(loop_origin(frame_));
  e_.builder_ = &draft_;
  bind_inputs();
  const size_t mark = e_.diagnostics_.size();
  for (const NodeId id : frame_.nodes) build_node(id);
  for (const Diagnostic& problem : std::span(e_.diagnostics_).subspan(mark)) {
    if (problem.severity == Severity::error) throw Diagnostic(problem);
  }
  collect_results();
  return last_;
}

void LoopRoller::find_counters() {
  std::vector<LoopVariable> counters = frame_.variables;
  std::erase_if(counters, [&](const LoopVariable& v) { return !is_small_integer(entered_[v.enter]); });
  do {
    counting_.clear();
    for (const LoopVariable& counter : counters) counting_.insert(counter.merge);
    for (const NodeId id : frame_.nodes) {
      if (counts(id)) counting_.insert(id);
    }
  } while (std::erase_if(counters, [&](const LoopVariable& v) { return !counting_.contains(v.next); }) > 0);
  if (!counting_.contains(*frame_.condition)) throw not_rollable("its condition does not follow from integer counters");
}

bool LoopRoller::counts(NodeId id) const {
  const Operation& node = e_.graph_[id];
  const auto is_counting = [&](Ref input) { return counting_.contains(input.node); };
  if (e_.is_dead(id)) return false;
  if (is_loop_switch(e_.graph_, node)) return is_counting(node.input(0));
  return node.is({"Identity", "NextIteration", "LoopCond",   "Add",      "AddV2",      "Sub",       "Mul",
                  "Neg",      "FloorDiv",      "FloorMod",   "Minimum",  "Maximum",    "Less",      "LessEqual",
                  "Greater",  "GreaterEqual",  "Equal",      "NotEqual", "LogicalAnd", "LogicalOr", "LogicalNot",
                  "Pack",     "Reshape",       "ExpandDims", "Squeeze"}) &&
         std::ranges::any_of(node.inputs, is_counting) &&
         std::ranges::all_of(node.inputs, [&](Ref input) { return is_counting(input) || is_small_integer(e_[input]); });
}

void LoopRoller::run_counters() {
  const auto run_nodes = [&](std::span<const NodeId> ids) {
    for (const NodeId id : ids) {
      if (!counting_.contains(id)) continue;
      e_.evaluate(id);
      if (!is_small_integer(e_[{id, 0}])) throw not_rollable("a counter is not a small integer");
      history_[id].push_back(e_[{id, 0}].value);
    }
  };
  for (const LoopVariable& variable : frame_.variables) last_.push_back(entered_[variable.enter]);
  for (steps_ = 0; steps_ <= limits::kLoopSteps; ++steps_) {
    for (size_t i = 0; i < last_.size(); ++i) {
      const NodeId merge = frame_.variables[i].merge;
      if (!counting_.contains(merge)) continue;
      e_.set(merge, last_[i]);
      history_[merge].push_back(last_[i].value);
    }
    run_nodes(std::span(frame_.nodes).first(frame_.condition_nodes));
    if (e_[{*frame_.condition, 0}].constant()->to_ints() != std::vector<int64_t>{1}) {
      for (auto& [id, values] : history_) values.resize(steps_);  // the last test is not a step
      return;
    }
    run_nodes(std::span(frame_.nodes).subspan(frame_.condition_nodes));
    for (size_t i = 0; i < last_.size(); ++i) {
      if (counting_.contains(frame_.variables[i].merge)) last_[i] = e_[{frame_.variables[i].next, 0}];
    }
  }
  throw error("limit", "this loop has over {} steps", with_commas(limits::kLoopSteps))
      .help("check that it ends, and use a shorter sequence");
}

/// All steps' elements one after the other, if they are known ahead.
std::optional<std::vector<int64_t>> LoopRoller::values_by_step(Ref ref) const {
  const auto known = history_.find(ref.node);
  if (known == history_.end() && !is_small_integer(e_[ref])) return std::nullopt;
  const Values by_step = known != history_.end() ? known->second : Values(steps_, e_[ref].value);
  std::vector<int64_t> all;
  for (const Value value : by_step) {
    if (value.type() != by_step.front().type()) throw not_rollable("a counter changes its shape");
    for (const int64_t element : value.constant()->to_ints()) all.push_back(element);
  }
  return all;
}

Value LoopRoller::body_input(Role role, Value outside) {
  if (role == Role::invariant && outside.constant() != nullptr) return draft_.constant(*outside.constant());
  Type type = outside.type().with_element(outside.type().element());
  if (role == Role::scanned) type.shape.erase(type.shape.begin());
  inputs_.push_back({role, draft_.input(fmt::format("input_{}", inputs_.size()), type), outside});
  return inputs_.back().inside;
}

/// What a value of the body is outside the loop; nothing if it may change from step to step.
Value LoopRoller::outside_value(Value inside) {
  if (inside.constant() != nullptr) return outer_.constant(*inside.constant());
  const auto input = std::ranges::find(inputs_, inside, &BodyInput::inside);
  return input != inputs_.end() && input->role == Role::invariant ? input->outside : Value();
}

void LoopRoller::bind_inputs() {
  std::map<NodeId, Item> invariants = entered_;
  for (const LoopVariable& variable : frame_.variables) {
    const Item& first = entered_[variable.enter];
    invariants.erase(variable.enter);
    if (counting_.contains(variable.merge)) {
      e_.set(variable.merge, Item::of(counter_value(variable.merge)));
    } else {
      e_.set(variable.merge,
             first.list ? Item::of(List{.sealed = true}) : Item::of(body_input(Role::carried, first.value)));
    }
  }
  for (const auto& [id, item] : invariants) {
    if (!item.list) {
      e_.set(id, Item::of(body_input(Role::invariant, item.value)));
    } else if (item.list->stacked || !item.list->written.empty()) {
      e_.set(id, Item::of(List{item.list->size, body_input(Role::invariant, item.list->all(outer_))}));
    }
  }
}

Value LoopRoller::counter_value(NodeId id) {
  const Value first = history_[id].front();
  if (all_equal(history_[id])) return body_input(Role::invariant, first);
  Shape shape = first.shape();
  shape.insert(shape.begin(), steps_);
  return body_input(Role::scanned, ops::int_constant(outer_, shape, *values_by_step({id, 0}), first.dtype()));
}

void LoopRoller::build_node(NodeId id) {
  if (counting_.contains(id)) return e_.set(id, Item::of(counter_value(id)));
  const Call call = e_.call_of(id);
  if (call.node.op != "Exit" && std::ranges::all_of(call.inputs, &Item::is_known) && !e_.status_of(call).is_dead()) {
    outer_.set_origin(call.node.origin());
    draft_.set_origin(call.node.origin());
    Item result = list_access(call.node) ? access_list(call) : index_tensor(call);
    result.guard = e_.status_of(call).guard;
    if (result.is_known()) return e_.set(id, result);
  }
  e_.evaluate(id);
}

/// Unknown unless the index is known ahead.
Item LoopRoller::access_list(const Call& call) {
  const ListAccess access = *list_access(call.node);
  const std::optional<std::vector<int64_t>> indices = values_by_step(call.node.input(ListAccess::kIndex));
  const List* list = e_[call.node.input(access.list)].list.get();
  if (!indices || std::ssize(*indices) != steps_ || list == nullptr || list->sealed != access.writes) return {};
  if (access.writes) {
    Item written = Item::of(List{.grows = call.attributes().flag("resize_if_index_out_of_bounds"), .sealed = true});
    writes_[written.list] = {list, *indices, call.in(ListAccess::kValue)};
    return written;
  }
  const Value element = list->written.empty() && list->stacked ? scan(list->stacked, 0, *indices) : Value();
  return element ? Item::of(ops::squeeze(draft_, element, {0})) : Item();
}

/// x[t], x[:, t] and gather(x, t), for a counter t. Unknown for any other node.
Item LoopRoller::index_tensor(Call call) {
  const Operation& node = call.node;
  if (!node.is({"GatherV2", "StridedSlice"}) || !history_.contains(node.input(1).node)) return {};
  const std::vector<int64_t> starts = *values_by_step(node.input(1));
  if (node.op == "GatherV2") {
    if (call.in(1).rank() != 0 || node.attributes.integer("batch_dims") != 0) return {};
    const int64_t axis = call.integer(2, "the axis");
    const Value element = scan(call.in(0), axis, starts);
    return element ? Item::of(ops::squeeze(draft_, element, {axis})) : Item();
  }

  const std::optional<std::vector<int64_t>> stops = values_by_step(node.input(2));
  const int64_t width = std::ssize(starts) / steps_;
  if (!stops || stops->size() != starts.size() || node.attributes.integer("ellipsis_mask") != 0 ||
      node.attributes.integer("new_axis_mask") != 0) {
    return {};
  }
  // Scan the one axis that is indexed by a counter, and leave the rest of the slice to its rule.
  Shape start(starts.begin(), starts.begin() + width);
  Shape stop(stops->begin(), stops->begin() + width);
  for (int64_t axis = 0; axis < width; ++axis) {
    std::vector<int64_t> indices;
    bool changes = false;
    for (int64_t at = axis; at < std::ssize(starts); at += width) {
      indices.push_back(starts[at]);
      changes |= starts[at] != start[axis] || (*stops)[at] != stop[axis];
    }
    if (!changes) continue;
    const bool takes_one = (node.attributes.integer("shrink_axis_mask") >> axis & 1) != 0;
    const Value element = takes_one ? scan(call.in(0), axis, indices) : Value();
    if (!element) return {};
    call.inputs[0] = Item::of(element);
    start[axis] = 0;
  }
  call.inputs[1] = Item::of(ops::int_constant(draft_, {width}, start));
  call.inputs[2] = Item::of(ops::int_constant(draft_, {width}, stop));
  return find_rule(node.op)(call).items.front();
}

/// This step's slice of an invariant tensor, with `axis` of size 1. Nothing if the tensor is not invariant.
Value LoopRoller::scan(Value inside, int64_t axis, const std::vector<int64_t>& indices) {
  const Value whole = outside_value(inside);
  if (!whole) return {};
  const Value slices = ops::gather(outer_, whole, ops::int_constant(outer_, {steps_}, indices), axis);
  return ops::unsqueeze(draft_, body_input(Role::scanned, ops::move_axis(outer_, slices, axis, 0)), {axis});
}

const LoopRoller::Write* LoopRoller::write_to(const LoopVariable& variable) const {
  const auto write = writes_.find(e_[{variable.next, 0}].list);
  if (write == writes_.end() || write->second.list != e_[{variable.merge, 0}].list.get() ||
      entered_.at(variable.enter).list->sealed) {
    throw not_rollable("a list is not written exactly once in each step");
  }
  return &write->second;
}

void LoopRoller::collect_results() {
  std::map<size_t, size_t> carried_slot;  // by variable
  std::map<size_t, const Write*> writes;
  for (size_t i = 0; i < last_.size(); ++i) {
    const LoopVariable& variable = frame_.variables[i];
    if (last_[i].list) {
      writes[i] = write_to(variable);
    } else if (!counting_.contains(variable.merge)) {
      if (!e_[{variable.next, 0}].value) throw not_rollable("a variable has no next value");
      carried_slot[i] = carried_next_.size();
      carried_next_.push_back(e_[{variable.next, 0}].value);
    }
  }
  // Of writes to one index only the last counts, so that value is carried and not stacked.
  for (const auto& [variable, write] : writes) {
    if (!all_equal(write->indices)) {
      stacked_.push_back(write->value);
    } else if (std::ranges::find(carried_next_, write->value) == carried_next_.end()) {
      body_input(Role::carried, ops::filled(outer_, write->value.shape(), 0, write->value.dtype()));
      carried_next_.push_back(write->value);
    }
  }
  // The draft's values end with it, so where each result will be is noted first.
  std::map<size_t, size_t> write_slot;
  size_t next_stacked = carried_next_.size();
  for (const auto& [variable, write] : writes) {
    write_slot[variable] = all_equal(write->indices)
                               ? std::ranges::find(carried_next_, write->value) - carried_next_.begin()
                               : next_stacked++;
  }
  const Values results = add_loop();
  for (const auto& [variable, slot] : carried_slot) last_[variable] = Item::of(results[slot]);
  for (const auto& [variable, slot] : write_slot) {
    List list = *last_[variable].list;
    list.grows |= e_[{frame_.variables[variable].next, 0}].list->grows;
    const std::vector<int64_t>& indices = writes[variable]->indices;
    if (all_equal(indices)) {
      list.write(indices.front(), results[slot]);
    } else {
      list.scatter(outer_, indices, results[slot]);
    }
    last_[variable] = Item::of(std::move(list));
  }
}

Values LoopRoller::add_loop() {
  if (carried_next_.empty() && stacked_.empty()) return {};
  for (const Value value : carried_next_) draft_.output("", value);
  for (const Value value : stacked_) draft_.output("", value);
  const Graph draft = draft_.finish();

  Builder body;
  Values arguments(inputs_.size());
  Values operands;
  size_t scanned = 0;
  for (const Role role : {Role::carried, Role::scanned, Role::invariant}) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [name, inside] = draft.inputs()[i];
      const bool is_read = !draft.readers(inside).empty() || draft.is_result(inside);
      if (inputs_[i].role != role || (role != Role::carried && !is_read)) continue;
      arguments[i] = body.input(name, inside.type());
      operands.push_back(inputs_[i].outside);
      scanned += role == Role::scanned ? 1 : 0;
    }
  }
  int count = 0;
  for (const Value result : body.inline_graph(draft, arguments)) body.output(fmt::format("result_{}", count++), result);
  outer_.set_origin(loop_origin(frame_));
  return outer_.add_many(Loop{body.finish(), steps_, carried_next_.size(), scanned}, operands);
}

}  // namespace firn::tensorflow
