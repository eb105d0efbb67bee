// Counters are the operands whose values do not depend on the data. They are run ahead, which gives the number of
// steps, and what is read at a counted index in each. The body is then built once: such a read becomes a scanned
// input, and a write at a counted index a stacked result.
#include "import/tflite/loop_roller.h"

#include <algorithm>
#include <set>

#include "import/tflite/tensor_lists.h"
#include "ir/loop.h"

namespace firn::tflite {
namespace {

/// What a tensor of a loop's subgraph depends on.
enum class Source : uint8_t {
  constants,
  invariants,
  counters,
  counted_read,  // counters and invariants, and directly so
  data,
};

std::vector<Source> sources_in(const Subgraph& graph, const std::vector<Source>& operands) {
  std::vector<Source> sources(graph.tensors.size(), Source::constants);
  for (size_t i = 0; i < operands.size(); ++i) sources[graph.inputs[i]] = operands[i];
  for (const Operator& op : graph.operators) {
    std::set<Source> read = {Source::constants};
    for (const int32_t input : op.inputs) {
      if (input != kNoTensor && op.code != Builtin::SHAPE) read.insert(sources[input]);
    }
    Source result = *read.rbegin() >= Source::counted_read ? Source::data : *read.rbegin();
    if (result == Source::counters && read.contains(Source::invariants)) result = Source::counted_read;
    for (const int32_t output : op.outputs) sources[output] = result;
  }
  return sources;
}

bool has_state_or_calls(const Subgraph& graph) {
  return std::ranges::any_of(graph.tensors,
                             [](const TensorInfo& t) { return t.is_variable || t.type == TensorType::resource; }) ||
         std::ranges::any_of(graph.operators, [](const Operator& op) {
           return op.outputs.empty() || op.code == Builtin::IF || op.code == Builtin::WHILE ||
                  op.custom_name.starts_with("Signal");
         });
}

void expect_rollable(bool holds) {
  if (!holds) throw unsupported_form("this form of loop");
}

class LoopRoller {
 public:
  LoopRoller(ImportContext& context, Builder& b, const Operator& op, const Slots& operands, int64_t depth)
      : context_(context),
        b_(b),
        op_(op),
        body_(context.model.subgraphs[op.options.second_subgraph]),
        depth_(depth),
        operands_(operands),
        producers_(body_.tensors.size()) {
    for (const Operator& step : body_.operators) {
      for (const int32_t output : step.outputs) producers_[output] = &step;
    }
  }

  Slots run() {
    const Subgraph& condition = context_.model.subgraphs[op_.options.subgraph];
    expect_rollable(condition.inputs.size() == operands_.size() && condition.outputs.size() == 1 &&
                    body_.inputs.size() == operands_.size() && body_.outputs.size() == operands_.size() &&
                    !has_state_or_calls(condition) && !has_state_or_calls(body_));
    find_counters();
    expect_rollable(sources_in(condition, roles_)[condition.outputs[0]] == Source::counters);
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (roles_[i] == Source::data && !find_write(i)) carried_.push_back(i);
    }
    find_scanned();
    run_ahead(condition);
    const Values results = add_loop();
    for (size_t i = 0; i < carried_.size(); ++i) operands_[carried_[i]].value = results[i];
    for (size_t i = 0; i < writes_.size(); ++i) store(writes_[i], results[carried_.size() + i]);
    return operands_;
  }

 private:
  /// One step's write to a row of an operand that the body does not read.
  struct Write {
    size_t operand;
    int32_t item;
    int32_t position;             // its first value is the row
    std::vector<int32_t> bounds;  // the other bounds of the two slices, if the write is spelt as a concatenation
  };

  void find_counters() {
    for (size_t i = 0; i < operands_.size(); ++i) {
      const bool is_known = operands_[i].value && operands_[i].value.constant() != nullptr;
      const bool stays = body_.outputs[i] == body_.inputs[i];
      roles_.push_back(stays      ? (is_known ? Source::constants : Source::invariants)
                       : is_known ? Source::counters
                                  : Source::data);
    }
    for (bool changed = true; changed;) {
      changed = false;
      sources_ = sources_in(body_, roles_);
      context_.operators_visited += std::ssize(body_.operators);
      for (size_t i = 0; i < operands_.size(); ++i) {
        if (roles_[i] != Source::counters || is_counted(body_.outputs[i])) continue;
        roles_[i] = Source::data;
        changed = true;
      }
    }
  }

  [[nodiscard]] bool is_counted(int32_t tensor) const {
    return sources_[tensor] == Source::constants || sources_[tensor] == Source::counters;
  }

  /// The operator that gives `tensor`, if it has three inputs.
  [[nodiscard]] const Operator* ternary_producer(int32_t tensor) const {
    const Operator* op = producers_[tensor];
    return op != nullptr && op->inputs.size() == 3 && std::ranges::count(op->inputs, kNoTensor) == 0 ? op : nullptr;
  }

  bool find_write(size_t operand) {
    const Operator* op = ternary_producer(body_.outputs[operand]);
    if (op == nullptr) return false;
    const int32_t whole = body_.inputs[operand];
    std::optional<Write> write;
    if (op->inputs[0] == whole && list_operator_name(*op) == "TensorListSetItem")
      write = {operand, op->inputs[2], op->inputs[1]};
    if (op->inputs[0] == whole && op->code == Builtin::DYNAMIC_UPDATE_SLICE)
      write = {operand, op->inputs[1], op->inputs[2]};
    if (op->code == Builtin::CONCATENATION && op->options == Options{}) {
      const Operator* before = ternary_producer(op->inputs[0]);
      const Operator* after = ternary_producer(op->inputs[2]);
      const auto slices_it = [&](const Operator* part) {
        return part != nullptr && part->code == Builtin::SLICE && part->inputs[0] == whole;
      };
      if (slices_it(before) && slices_it(after)) {
        write = {operand, op->inputs[1], before->inputs[2], {before->inputs[1], after->inputs[1], after->inputs[2]}};
      }
    }
    if (!write) return false;
    std::vector<int32_t> indices = write->bounds;
    indices.push_back(write->position);
    for (const int32_t index : indices) {
      expect_rollable(is_counted(index));
      history_[index];
    }
    writes_.push_back(*write);
    return true;
  }

  /// The tensors that the Loop's body gives.
  [[nodiscard]] std::vector<int32_t> body_results() const {
    std::vector<int32_t> results;
    for (const size_t operand : carried_) results.push_back(body_.outputs[operand]);
    for (const Write& write : writes_) results.push_back(write.item);
    return results;
  }

  void find_scanned() {
    std::vector<bool> is_seen(body_.tensors.size());
    for (std::vector<int32_t> pending = body_results(); !pending.empty();) {
      const int32_t tensor = pending.back();
      pending.pop_back();
      if (tensor == kNoTensor || is_seen[tensor]) continue;
      is_seen[tensor] = true;
      if (sources_[tensor] == Source::counters || sources_[tensor] == Source::counted_read) {
        scanned_.push_back(tensor);
        history_[tensor];
      } else if (producers_[tensor] != nullptr) {
        pending.insert(pending.end(), producers_[tensor]->inputs.begin(), producers_[tensor]->inputs.end());
      }
    }
  }

  /// The operands that depend on the data keep their first values here, of which only the shapes count.
  SubgraphImporter stepped(int32_t subgraph, const std::vector<int32_t>& wanted) {
    SubgraphImporter step(context_, b_, subgraph, depth_);
    for (size_t i = 0; i < operands_.size(); ++i)
      step.bind_slot(context_.model.subgraphs[subgraph].inputs[i], operands_[i]);
    step.run(wanted);
    return step;
  }

  void run_ahead(const Subgraph& condition) {
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (roles_[i] == Source::counters) history_[body_.outputs[i]];
    }
    std::vector<int32_t> sampled;
    for (const auto& entry : history_) sampled.push_back(entry.first);
    while (ints_of(stepped(op_.options.subgraph, condition.outputs).read(condition.outputs[0])) ==
           std::vector<int64_t>{1}) {
      SubgraphImporter step = stepped(op_.options.second_subgraph, sampled);
      for (auto& [tensor, values] : history_) values.push_back(step.read(tensor));
      for (size_t i = 0; i < operands_.size(); ++i) {
        if (roles_[i] == Source::counters) operands_[i].value = history_[body_.outputs[i]].back();
      }
      ++steps_;
    }
    expect_rollable(steps_ > 1);
  }

  static std::vector<int64_t> ints_of(Value value) {
    expect_rollable(value.constant() != nullptr && value.type().count() > 0);
    return value.constant()->to_ints();
  }

  Values add_loop() {
    Builder inner;
    SubgraphImporter step(context_, inner, op_.options.second_subgraph, depth_);
    Values inputs;
    const auto pass_in = [&](int32_t tensor, Value outside, const Type& inside) {
      step.bind_slot(tensor, {inner.input(body_.tensors[tensor].name, inside)});
      inputs.push_back(outside);
    };
    for (const size_t i : carried_) {
      expect_rollable(static_cast<bool>(operands_[i].value));
      pass_in(body_.inputs[i], operands_[i].value, operands_[i].value.type());
    }
    for (const int32_t tensor : scanned_) pass_in(tensor, stack_rows(b_, history_[tensor]), history_[tensor][0].type());
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Value value = operands_[i].value;
      if (roles_[i] == Source::constants) step.bind_slot(body_.inputs[i], {inner.constant(*value.constant())});
      if (roles_[i] == Source::invariants && value) pass_in(body_.inputs[i], value, value.type());
    }
    const std::vector<int32_t> results = body_results();
    expect_rollable(!results.empty());
    step.run(results);
    for (size_t i = 0; i < results.size(); ++i) {
      const Value result = step.read(results[i]);
      inner.output(body_.tensors[results[i]].name,
                   i < carried_.size() ? relabel(inner, result, inputs[i].type().element()) : result);
    }
    b_.set_origin(op_.origin);
    return b_.add_many(Loop{inner.finish(), steps_, carried_.size(), scanned_.size()}, inputs);
  }

  int64_t row_of(const Write& write, int64_t step) {
    const Shape position = ints_of(history_[write.position][step]);
    const auto bounds = [&](int64_t first, int64_t others) {
      Shape values(position.size(), others);
      values[0] = first;
      return values;
    };
    const auto is = [&](size_t bound, const Shape& values) {
      return ints_of(history_[write.bounds[bound]][step]) == values;
    };
    expect_rollable(write.bounds.empty() || (position == bounds(position[0], -1) && is(0, bounds(0, 0)) &&
                                             is(1, bounds(position[0] + 1, 0)) && is(2, bounds(-1, -1))));
    return position[0];
  }

  void store(const Write& write, Value sequence) {
    Slot& slot = operands_[write.operand];
    const Value before = slot.value;
    expect_rollable(slot.list || (before && before.type().element() == sequence.type().element()));
    Values rows = slot.list ? *slot.list : Values(before.size(0));
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t row = row_of(write, step);
      expect_rollable(row >= 0 && row < std::ssize(rows));
      rows[row] = ops::take(b_, sequence, 0, step);
    }
    if (slot.list) {
      slot.list = std::make_shared<const Values>(std::move(rows));
      return;
    }
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      rows[row] = ops::reshape(b_, rows[row] ? rows[row] : ops::take(b_, before, 0, row),
                               {before.type().count() / before.size(0)});
    }
    slot.value = ops::reshape(b_, stack_rows(b_, rows), before.shape());
  }

  ImportContext& context_;
  Builder& b_;
  const Operator& op_;
  const Subgraph& body_;
  int64_t depth_;
  Slots operands_;                          // their first values, and in the end their last
  std::vector<const Operator*> producers_;  // by tensor of the body
  std::vector<Source> sources_;             // likewise
  std::vector<Source> roles_;               // by operand
  std::vector<size_t> carried_;             // operands
  std::vector<Write> writes_;
  std::vector<int32_t> scanned_;
  std::map<int32_t, Values> history_;  // of the tensors that are run ahead, by step
  int64_t steps_ = 0;
};

}  // namespace

std::optional<Slots> rolled_loop(ImportContext& context, Builder& b, const Operator& op, const Slots& operands,
                                 int64_t depth) {
  try {
    return LoopRoller(context, b, op, operands, depth).run();
  } catch (const Diagnostic& problem) {
    if (problem.code == "limit") throw;
    return std::nullopt;  // unrolling reports what is wrong in any case
  }
}

}  // namespace firn::tflite
