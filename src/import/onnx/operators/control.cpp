// If is resolved at compile time where it can be. Loop and Scan become the IR's Loop, or are unrolled where their
// body needs to know which step it is in.
#include <algorithm>
#include <utility>

#include "import/onnx/importer.h"
#include "ir/loop.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

const GraphProto& subgraph(const Site& n, std::string_view name) { return n.attribute(name).g(); }

bool all_known(const Items& items) { return std::ranges::all_of(items, &Item::is_known); }

bool all_tensors(const Items& items) {
  return std::ranges::all_of(items, [](const Item& item) { return static_cast<bool>(item.value); });
}

/// The value of a flag that is known at compile time.
std::optional<bool> known_flag(const Item& item) {
  if (!item.value || item.value.type().count() != 1 || item.value.dtype() != DType::boolean) {
    throw invalid("a condition must be one bool");
  }
  if (item.value.constant() == nullptr) return std::nullopt;
  return item.value.constant()->to_ints().front() != 0;
}

Items import_branch(Site& n, std::string_view name) {
  const GraphProto& branch = subgraph(n, name);
  if (!branch.input().empty() || branch.output_size() != n.node.output_size()) {
    throw invalid("{} must have no inputs and {} outputs", name, n.node.output_size());
  }
  Scope scope(n.b, &n.scope);
  return n.importer.import_graph(branch, scope);
}

Items import_if(Site& n) {
  if (const std::optional<bool> condition = known_flag(n.items[0])) {
    return import_branch(n, *condition ? "then_branch" : "else_branch");
  }
  const std::string advice = "make the input that decides it constant, with --set NAME=VALUE";
  n.importer.report(warning("runtime-branch",
                            "the condition \"{}\" is known only at run time, so both branches are computed",
                            n.node.input(0))
                        .at(origin_of(n.node))
                        .help(advice));
  Items results = import_branch(n, "then_branch");
  const Items others = import_branch(n, "else_branch");
  if (!all_known(results) || !all_known(others)) return Items(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Value a = results[i].value;
    const Value b = others[i].value;
    if (!a || !b || a.shape() != b.shape()) throw unsupported("a run-time choice between different shapes", advice);
    results[i].value = ops::select(n.b, ops::reshape(n.b, n[0], {}), a, b);
  }
  return results;
}

/// What Loop and Scan have in common.
struct Repetition {
  const GraphProto& body;
  /// Whether the body's first inputs are the step's number and a condition, and its first output the next condition.
  bool is_conditional = false;
  std::optional<int64_t> steps;
  Items carried;
  Items scanned;  // [steps, ...]
};

/// Imports the body once, and returns the carried values and this step's results. `goes_on` gets the condition.
Items import_step(Importer& importer, const Repetition& loop, Scope& scope, const Items& inputs,
                  std::optional<bool>& goes_on) {
  for (int i = 0; i < loop.body.input_size(); ++i) scope.bind(loop.body.input(i).name(), inputs[i]);
  Items outputs = importer.import_graph(loop.body, scope);
  goes_on = true;
  if (!loop.is_conditional) return outputs;
  goes_on = outputs.front().is_known() ? known_flag(outputs.front()) : std::nullopt;
  if (!outputs.front().is_known()) return Items(outputs.size());
  outputs.erase(outputs.begin());
  return outputs;
}

Item true_item(Builder& b) { return {ops::filled(b, {}, 1, DType::boolean), TensorProto::BOOL}; }

/// Nothing if the body cannot be imported without knowing the step.
std::optional<Items> as_ir_loop(Site& n, const Repetition& loop) {
  if (!loop.steps || *loop.steps < 2 || !all_tensors(loop.carried)) return std::nullopt;
  Builder b;
  Values operands;
  Items inputs;
  const auto add_input = [&](const Item& outer, const Shape& shape) {
    operands.push_back(outer.value);
    return Item{b.input(fmt::format("input{}", operands.size()), outer.value.type().with_shape(shape)),
                outer.data_type};
  };
  for (const Item& item : loop.carried) inputs.push_back(add_input(item, item.value.shape()));
  for (const Item& item : loop.scanned)
    inputs.push_back(add_input(item, {item.value.shape().begin() + 1, item.value.shape().end()}));
  if (loop.is_conditional) {
    const bool counts = n.importer.is_read(loop.body.input(0).name());
    if (*loop.steps > limits::kLoopSteps) return std::nullopt;
    const Item counter =
        counts ? add_input({ops::int_constant(n.b, {*loop.steps}, counting(0, *loop.steps)), TensorProto::INT64}, {})
               : Item{};
    inputs.insert(inputs.begin(), {counter, true_item(b)});
  }
  const size_t scanned = operands.size() - loop.carried.size();

  Diagnostics problems;
  Importer trial = n.importer.trial(problems);
  Scope scope(b, &n.scope);
  std::optional<bool> goes_on;
  Items results = import_step(trial, loop, scope, inputs, goes_on);
  if (goes_on != true || !all_tensors(results) || problems.has_errors()) return std::nullopt;
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& type = results[i].value.type();
    if (i < loop.carried.size() &&
        (type.shape != operands[i].shape() || type.element() != operands[i].type().element()))
      return std::nullopt;
    b.output(fmt::format("output{}", i + 1), results[i].value);
  }
  for (const Diagnostic& problem : problems.all()) n.importer.report(problem);
  operands.insert(operands.end(), scope.captured().begin(), scope.captured().end());
  const Values values = n.b.add_many(Loop{b.finish(), *loop.steps, loop.carried.size(), scanned}, operands);
  for (size_t i = 0; i < results.size(); ++i) results[i].value = values[i];
  return results;
}

Items unrolled(Site& n, const Repetition& loop) {
  Items carried = loop.carried;
  std::vector<Items> collected(n.output_count() - carried.size());
  std::optional<bool> goes_on = true;
  for (int64_t step = 0; step < loop.steps.value_or(limits::kNodes + 1) && goes_on != false; ++step) {
    if (!goes_on) {
      throw unsupported("a loop whose end depends on the data",
                        "give the loop a fixed count, or run it in the firmware");
    }
    n.importer.count_step();
    Items inputs = carried;
    for (const Item& item : loop.scanned) inputs.push_back({ops::take(n.b, item.value, 0, step), item.data_type});
    if (loop.is_conditional)
      inputs.insert(inputs.begin(), {{ops::int_constant(n.b, {}, {step}), TensorProto::INT64}, true_item(n.b)});
    Scope scope(n.b, &n.scope);
    const Items outputs = import_step(n.importer, loop, scope, inputs, goes_on);
    if (!all_known(outputs)) return Items(n.output_count());
    std::copy_n(outputs.begin(), carried.size(), carried.begin());
    for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(outputs[carried.size() + i]);
  }
  for (const Items& steps : collected) {
    if (steps.empty()) throw unsupported("collecting the results of a loop without steps", "remove the loop");
    if (!all_tensors(steps)) throw invalid("a loop can collect tensors only");
    Values values;
    for (const Item& step : steps) values.push_back(step.value);
    carried.push_back({ops::stack(n.b, values, 0), steps.front().data_type});
  }
  return carried;
}

Items import_repetition(Site& n, const Repetition& loop) {
  const size_t inputs = loop.carried.size() + loop.scanned.size() + (loop.is_conditional ? 2 : 0);
  const size_t outputs = n.output_count() + (loop.is_conditional ? 1 : 0);
  if (std::cmp_not_equal(loop.body.input_size(), inputs) || std::cmp_not_equal(loop.body.output_size(), outputs) ||
      n.output_count() < loop.carried.size() || !all_known(loop.carried)) {
    throw invalid("the body has {} inputs and {} outputs, which does not fit the node", loop.body.input_size(),
                  loop.body.output_size());
  }
  std::optional<Items> results = as_ir_loop(n, loop);
  return results ? std::move(*results) : unrolled(n, loop);
}

Items import_loop(Site& n) {
  if (n.items.size() < 2) throw invalid("the node needs a count and a condition, though either may be left empty");
  Repetition loop{subgraph(n, "body"), true, {}, {n.items.begin() + 2, n.items.end()}};
  if (n.has(0)) loop.steps = n.constant_int(0, "the loop's count");
  if (n.has(1) && n.constant_int(1, "the loop's first condition") == 0) loop.steps = 0;
  return import_repetition(n, loop);
}

/// An attribute with an entry for each of `count` tensors, 0 by default.
Ints scan_settings(const Site& n, std::string_view name, size_t count) {
  Ints values = n.integers(name, Ints(count, 0));
  if (values.size() != count) throw invalid("{} needs {} values", name, count);
  return values;
}

Items import_scan(Site& n) {
  if (n.opset < 9) throw unsupported("the batched Scan of opset 8", "export the model with opset 9 or later");
  const int64_t count = n.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(n.items)) throw invalid("num_scan_inputs is {}", count);
  Repetition loop{
      subgraph(n, "body"), false, {}, {n.items.begin(), n.items.end() - count}, {n.items.end() - count, n.items.end()}};
  const Ints axes = scan_settings(n, "scan_input_axes", count);
  const Ints backwards = scan_settings(n, "scan_input_directions", count);
  for (int64_t i = 0; i < count; ++i) {
    Value& x = loop.scanned[i].value;
    x = ops::move_axis(n.b, backwards[i] != 0 ? ops::reverse(n.b, x, axes[i]) : x, axes[i], 0);
    if (loop.steps.value_or(x.size(0)) != x.size(0)) throw invalid("the scanned inputs differ in length");
    loop.steps = x.size(0);
  }
  Items results = import_repetition(n, loop);
  const size_t collected = results.size() - loop.carried.size();
  const Ints result_axes = scan_settings(n, "scan_output_axes", collected);
  const Ints prepends = scan_settings(n, "scan_output_directions", collected);
  if (!all_known(results)) return results;
  for (size_t i = 0; i < collected; ++i) {
    Value& y = results[loop.carried.size() + i].value;
    y = ops::move_axis(n.b, prepends[i] != 0 ? ops::reverse(n.b, y, 0) : y, 0, result_axes[i]);
  }
  return results;
}

constexpr OperatorRow kControlRows[] = {
    {"If", 1, "cond:B", "else_branch:graph!~ then_branch:graph!~", import_if,
     "a run-time condition computes both branches, whose shapes must agree", kAnyNumber},
    {"Loop", 1, "M:I? cond:B? v_initial:A*", "body:graph!", import_loop,
     "the number of steps must be known at compile time", kAnyNumber},
    {"Scan", 8, "sequence_lens:I?@-8 inputs:U*",
     "body:graph! directions:ints@-8 num_scan_inputs:int! scan_input_axes:ints@9- scan_input_directions:ints@9- "
     "scan_output_axes:ints@9- scan_output_directions:ints@9-",
     import_scan, "opset 9 or later", kAnyNumber},
};

}  // namespace

OperatorRows control_operators() { return kControlRows; }

}  // namespace firn::onnx_import
