#include "import/tensorflow/evaluate/loop_runner.h"

#include <algorithm>

#include "import/tensorflow/evaluate/loop_roller.h"

namespace firn::tensorflow {
namespace {

constexpr int64_t kMostUnrolledSteps = 2000;

}  // namespace

Origin loop_origin(const Frame& frame) { return {{frame.name.substr(0, frame.name.rfind("/while_context"))}, "While"}; }

void LoopRunner::run() {
  Item status;
  bool all_known = true;
  for (const NodeId id : frame_.enters) {
    const Item& entered = e_[{id, 0}];
    all_known &= entered.is_known();
    if (entered.is_dead()) status.state = Item::State::dead;
    if (entered.guard) status.guard = entered.guard;
  }
  survey();
  Items last(frame_.variables.size(), status);
  if (all_known && e_.runs_loops_) {
    try {
      last = last_values();
    } catch (Diagnostic& problem) {
      e_.diagnostics_.push_back(problem.at(loop_origin(frame_)));
    }
    survey();
  }
  for (size_t i = 0; i < last.size(); ++i) {
    last[i].guard = status.guard;
    for (const NodeId exit : frame_.variables[i].exits) e_.set(exit, last[i]);
  }
}

/// Evaluates the loop's nodes with its variables unknown, which leaves what holds at every step.
void LoopRunner::survey() {
  const size_t mark = e_.diagnostics_.size();
  const bool ran_loops = std::exchange(e_.runs_loops_, false);
  for (const LoopVariable& variable : frame_.variables) {
    e_.set(variable.merge, {e_.is_dead(variable.enter) ? Item::State::dead : Item::State::unknown});
  }
  for (const NodeId id : frame_.nodes) e_.evaluate(id);
  e_.runs_loops_ = ran_loops;
  e_.forget_since(mark);
}

Items LoopRunner::last_values() {
  const size_t mark = e_.diagnostics_.size();
  try {
    return LoopRoller(e_, frame_).run();
  } catch (const Diagnostic& reason) {
    if (reason.code == "limit") throw;
    e_.forget_since(mark);
    return unroll(reason);
  }
}

Items LoopRunner::unroll(const Diagnostic& reason) {
  const size_t mark = e_.diagnostics_.size();
  const auto evaluate_all = [&](std::span<const NodeId> ids) {
    for (const NodeId id : ids) e_.evaluate(id);
    return !e_.failed_since(mark);
  };
  Items values;
  for (const LoopVariable& variable : frame_.variables) values.push_back(e_[{variable.enter, 0}]);
  for (int64_t step = 0; step <= kMostUnrolledSteps; ++step) {
    for (size_t i = 0; i < values.size(); ++i) e_.set(frame_.variables[i].merge, values[i]);
    if (!evaluate_all(std::span(frame_.nodes).first(frame_.condition_nodes))) return Items(values.size());
    const Tensor* goes_on = e_[{*frame_.condition, 0}].constant();
    if (goes_on == nullptr || goes_on->count() != 1) {
      throw error("dynamic-control-flow", "the number of steps of this loop depends on the data")
          .help("if an input gives the length, fix it with --set NAME=VALUE; else give the loop a fixed length");
    }
    if (goes_on->to_ints().front() == 0) {
      if (step > 1) {
        e_.diagnostics_.push_back(
            warning("unrolled-loop", "the {} steps of this loop are compiled one by one", step)
                .at(loop_origin(frame_))
                .note(fmt::format("{}{}{}", reason.place, reason.place.empty() ? "" : ": ", reason.message))
                .help("to save flash, count in integers and keep shapes the same at each step"));
      }
      return values;
    }
    if (!evaluate_all(std::span(frame_.nodes).subspan(frame_.condition_nodes))) return Items(values.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = e_[{frame_.variables[i].next, 0}];
  }
  throw error("limit", "this loop has to be unrolled, and has over {} steps", kMostUnrolledSteps)
      .note(reason.message)
      .help("count in integers and keep shapes the same at each step, or use fewer steps");
}

}  // namespace firn::tensorflow
