#include "quantize/lowering/lower.h"

#include "ir/loop.h"
#include "ops/build.h"
#include "quantize/lowering/operators.h"
#include "quantize/nodes.h"
#include "quantize/noise.h"
#include "quantize/parallel.h"

namespace firn::quantize {
namespace {

/// Whether arithmetic, not a weighted layer, reads `value`: as with an LSTM's cell, which adds up over the steps.
bool accumulates(const Graph& graph, Value value) {
  return std::ranges::any_of(graph.readers(value), [&](const Node* reader) {
    if (reader->op.as<ops::Reshape>() != nullptr) return accumulates(graph, reader->output());
    return reader->op.as<ops::Binary>() != nullptr;
  });
}

class GraphLowering {
 public:
  GraphLowering(const Graph& source, const Examples& examples, size_t fitted, Context& context, bool in_loop)
      : source_(source),
        examples_(examples),
        context_(context),
        plan_(context.plan),
        in_loop_(in_loop),
        trace_(examples.size(), fitted, context.options.threads),
        operators_(source, context, trace_, in_loop) {}

  Graph lower_model() {
    Builder& builder = operators_.builder();
    for (size_t i = 0; i < source_.inputs().size(); ++i) {
      const auto& [name, value] = source_.inputs()[i];
      const Element inside = element_for(value, plan_.calibrated ? dtype_of(plan_.inputs[i]) : DType::i8);
      const bool keeps_type = !plan_.calibrated || !value.type().is_float() || plan_.inputs[i] == Precision::float32;
      enter(value, builder.input(name, keeps_type ? value.type() : value.type().with_element(inside)), inside);
    }
    Values states;
    for (const State& state : source_.states()) {
      const bool changes = plan_.calibrated && state.current.type().is_float();
      const Tensor initial =
          changes ? ops::converted(state.initial, memory_element(source_, state.current, state.next)) : state.initial;
      states.push_back(builder.state(state.name, initial));
      enter(state.current, states.back(), made_signed(initial.type().element()));
    }
    lower_nodes();

    for (size_t i = 0; i < source_.outputs().size(); ++i) {
      const auto& [name, value] = source_.outputs()[i];
      const DType dtype = plan_.calibrated ? dtype_of(plan_.outputs[i]) : DType::f32;
      builder.output(name, operators_.fetch(value, result_element(value, dtype)));
    }
    for (size_t i = 0; i < states.size(); ++i) {
      builder.update_state(states[i], operators_.fetch(source_.states()[i].next, states[i].type().element()));
    }
    return builder.finish();
  }

 private:
  Graph lower_body(const std::vector<Element>& inputs, size_t carried) {
    Builder& builder = operators_.builder();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Port& port = source_.inputs()[i];
      enter(port.value, builder.input(port.name, port.value.type().with_element(inputs[i])), inputs[i]);
    }
    lower_nodes();
    for (size_t i = 0; i < source_.outputs().size(); ++i) {
      const auto& [name, value] = source_.outputs()[i];
      const DType dtype = dtype_of(kept_precision(value));
      builder.output(name, operators_.fetch(value, i < carried ? inputs[i] : result_element(value, dtype)));
    }
    return builder.finish();
  }

  /// The element with which a value from outside takes part.
  [[nodiscard]] Element element_for(Value value, DType dtype) const {
    const Element own = value.type().element();
    if (!value.type().is_float()) return is_activation_grid(own) ? made_signed(own) : own;
    const Element* pinned = find_entry(plan_.pinned, value);
    return pinned != nullptr ? *pinned : plan_.grid(value, dtype).value_or(own);
  }

  /// In which a layer's result leaves a loop or stays for the next step: float only where that was chosen.
  [[nodiscard]] Precision kept_precision(Value value) const {
    return std::min(plan_.precision(value),
                    plan_.chooses(value, Precision::float32) ? Precision::float32 : Precision::int16);
  }

  /// For a state or a carried value, which has one element from step to step. `next` may be no value.
  [[nodiscard]] Element memory_element(const Graph& graph, Value value, Value next) const {
    Precision widest = accumulates(graph, value) ? Precision::int16 : Precision::int8;
    for (const Node* reader : graph.readers(value)) widest = std::max(widest, kept_precision(reader->output()));
    if (next && graph.readers(value).empty()) widest = kept_precision(next);
    return element_for(value, dtype_of(widest));
  }

  Element result_element(Value value, DType dtype) {
    if (!plan_.calibrated || !value.type().is_float() || dtype == DType::f32) return value.type().element();
    if (const Tensor* constant = value.constant()) {
      return quantize_constant(*constant, dtype, Interval::everything()).type().element();
    }
    const Value fed_to = plan_.ranges.at(value).fed_to;
    return (fed_to ? plan_.grid(value, dtype) : operators_.natural_grid(value, dtype)).value_or(Element{});
  }

  /// Makes `fresh`, an input or a state, stand for `old`. They must come in the order of the examples' tensors.
  void enter(Value old, Value fresh, const Element& inside) {
    const Element element = fresh.type().element();
    Batch exact;
    Batch rounded;
    for (const std::vector<Tensor>& example : examples_) {
      exact.push_back(example[entered_]);
      rounded.push_back(element == old.type().element() ? exact.back() : ops::converted(exact.back(), element));
    }
    ++entered_;
    trace_.set(old, std::move(exact));
    trace_.set(fresh, std::move(rounded));
    operators_.set_home(old, element == inside ? fresh : operators_.builder().add(ops::Convert{inside}, {fresh}));
  }

  /// The inner values of a chain are built only if a reader asks for them; a table has no use for them.
  [[nodiscard]] bool is_deferred(const Node& node) const {
    const Chain* chain = find_entry(plan_.chains, node.output());
    return chain != nullptr && chain->is_inner;
  }

  /// For each value, the index of the node after which nothing asks for it.
  [[nodiscard]] std::vector<size_t> last_uses() const {
    const std::vector<const Node*>& nodes = source_.nodes();
    std::vector<size_t> last(source_.value_count());
    for (size_t id = 0; id < last.size(); ++id) last[id] = source_.is_result(source_.value(id)) ? nodes.size() : 0;
    for (size_t i = nodes.size(); i-- > 0;) {
      const size_t when = is_deferred(*nodes[i]) ? last[nodes[i]->output().id()] : i;
      for (const Value input : nodes[i]->inputs) last[input.id()] = std::max(last[input.id()], when);
    }
    return last;
  }

  void lower_nodes() {
    const std::vector<const Node*>& nodes = source_.nodes();
    const std::vector<size_t> last = last_uses();
    Values live;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = *nodes[i];
      if (is_deferred(node)) continue;
      if (const Loop* loop = node.op.as<Loop>()) lower_loop(node, *loop);
      for (const Value output : node.outputs) operators_.home(output);
      measure(node);
      if (examples_.empty()) continue;

      live.insert(live.end(), node.outputs.begin(), node.outputs.end());
      std::erase_if(live, [&](Value value) { return last[value.id()] <= i; });
      ValueSet kept(live.begin(), live.end());
      for (const Value value : live) kept.insert(operators_.home(value));
      trace_.keep_only(kept);
      const Progress& progress = context_.options.progress;
      if (progress && !in_loop_) progress("fitting layers", static_cast<int64_t>(i + 1), std::ssize(nodes));
    }
  }

  void lower_loop(const Node& node, const Loop& loop) {
    operators_.builder().set_origin(node.origin);
    std::vector<Element> elements;
    Values inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value inside = loop.body.inputs()[i].value;
      const Value home = operators_.home(node.inputs[i]);
      if (!plan_.calibrated || !inside.type().is_float()) {
        elements.push_back(inside.type().element());
      } else if (i >= loop.carried && home.type().is_quantized()) {
        elements.push_back(home.type().element());
      } else {
        elements.push_back(
            memory_element(loop.body, inside, i < loop.carried ? loop.body.outputs()[i].value : Value()));
      }
      inputs.push_back(operators_.fetch(node.inputs[i], elements.back()));
    }
    Examples steps;
    std::vector<Batch> exact(node.outputs.size());
    add_body_examples(node, 0, trace_.fitted(), steps, exact);
    const size_t fitted = steps.size();
    add_body_examples(node, trace_.fitted(), examples_.size(), steps, exact);
    for (size_t i = 0; i < exact.size(); ++i) trace_.set(node.outputs[i], std::move(exact[i]));
    const Graph body = GraphLowering(loop.body, steps, fitted, context_, true).lower_body(elements, loop.carried);
    const Values results = operators_.builder().add_many(loop.with_body(body), inputs);
    for (size_t i = 0; i < results.size(); ++i) operators_.set_home(node.outputs[i], results[i]);
    context_.layers[node.output()].precision = precision_of(results.back().dtype());
  }

  /// What the float loop's body reads, at steps spread over the examples from `first` up to `end`. The loop's
  /// own `results` come with that.
  void add_body_examples(const Node& node, size_t first, size_t end, Examples& steps, std::vector<Batch>& results) {
    const Loop& loop = *node.op.as<Loop>();
    constexpr int64_t kMostSteps = 1024;
    const int64_t total = static_cast<int64_t>(end - first) * loop.steps;
    const int64_t count = affordable_examples(loop.body, std::min(total, kMostSteps));
    int64_t step = -1;
    for (size_t example = first; example < end; ++example) {
      std::vector<Tensor> inputs;
      for (const Value input : node.inputs) inputs.push_back(trace_.of(input)[example]);
      const std::vector<Type> types = types_of(node.outputs);
      std::vector<Tensor> outputs(types.begin(), types.end());
      run_loop(loop, inputs, outputs, [&](const Graph& graph, Value value, const Tensor& tensor) {
        if (graph.identity() != loop.body.identity() || value.producer() != nullptr) return;
        const bool starts_step = value == graph.inputs().front().value;
        step += starts_step ? 1 : 0;
        if ((step + 1) * count / total == step * count / total) return;
        if (starts_step) steps.emplace_back();
        steps.back().push_back(tensor);
      });
      for (size_t i = 0; i < outputs.size(); ++i) results[i].push_back(std::move(outputs[i]));
    }
  }

  Noise held_out_noise(Value old, Value fresh, Interval needed) {
    const auto exact = std::span(trace_.of(old)).subspan(trace_.fitted());
    const auto approximate = std::span(trace_.of(fresh)).subspan(trace_.fitted());
    std::vector<Noise> parts(exact.size());
    parallel_for(std::ssize(parts), context_.options.threads,
                 [&](int64_t i) { parts[i] = Noise::between(exact[i], approximate[i], needed); });
    Noise total;
    for (const Noise& part : parts) total += part;
    return total;
  }

  void measure(const Node& node) {
    Outcome& outcome = context_.layers[node.output()];
    for (const Value output : node.outputs) {
      const Value home = operators_.home(output);
      const Range* range = find_entry(plan_.ranges, output);
      if (range != nullptr) outcome.element = home.type().element();
      if (examples_.empty()) continue;
      trace_.of(output);
      trace_.of(home);
      if (range != nullptr) outcome.noise = held_out_noise(output, home, range->needed);
    }
  }

  const Graph& source_;
  const Examples& examples_;
  Context& context_;
  const Plan& plan_;
  bool in_loop_;
  Trace trace_;
  OperatorLowering operators_;
  size_t entered_ = 0;
};

}  // namespace

Lowered lower(const Graph& graph, const Plan& plan, const LoweringOptions& how, const Options& options) {
  Context context{plan, options, how.counts_cycles};
  Examples examples(how.fitting.begin(), how.fitting.end());
  examples.insert(examples.end(), how.held_out.begin(), how.held_out.end());
  Graph lowered = GraphLowering(graph, examples, how.fitting.size(), context, false).lower_model();
  return {std::move(lowered), std::move(context.layers), std::move(context.regridded)};
}

}  // namespace firn::quantize
