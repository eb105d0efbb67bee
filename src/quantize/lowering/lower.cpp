#include "quantize/lowering/lower.h"

#include "ir/loop.h"
#include "ops/build.h"
#include "quantize/analysis/float_edges.h"
#include "quantize/lowering/operators.h"
#include "quantize/noise.h"
#include "quantize/parallel.h"
#include "quantize/roles.h"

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
  GraphLowering(const Graph& source, const Examples& examples, Context& context, bool in_loop)
      : source_(source),
        examples_(examples),
        context_(context),
        plan_(context.plan),
        in_loop_(in_loop),
        trace_(examples.size(), context.options.threads),
        operators_(source, context, trace_, in_loop) {}

  Lowered lower_model(Diagnostics& diagnostics) {
    Builder& builder = operators_.builder();
    const DType dtype = context_.options.int16 ? DType::i16 : DType::i8;
    const bool keeps_types = !plan_.calibrated || context_.options.float_io;
    ValueMap<Value> given;
    for (const Port& port : source_.inputs()) {
      const Element inside = element_for(port.value, dtype);
      const bool converts = keeps_types || !port.value.type().is_float();
      const Type type = converts ? port.value.type() : port.value.type().with_element(inside);
      given[port.value] = builder.input(port.name, type);
      enter(port.value, given.at(port.value), inside);
    }
    if (plan_.calibrated && keeps_types) prepare_in_float(std::move(given));
    Values states;
    for (const State& state : source_.states()) {
      const bool changes = plan_.calibrated && state.current.type().is_float();
      const Tensor initial =
          changes ? ops::converted(state.initial, memory_element(source_, state.current)) : state.initial;
      states.push_back(builder.state(state.name, initial));
      enter(state.current, states.back(), made_signed(initial.type().element()));
    }
    lower_nodes();

    std::vector<TensorError> errors;
    for (const Port& port : source_.outputs()) {
      const Value value =
          operators_.fetch(port.value, keeps_types ? port.value.type().element() : result_element(port.value, dtype));
      builder.output(port.name, value);
      if (examples_.empty() || !is_real(port.value)) continue;
      review_columns(port, diagnostics);
      errors.push_back({port.name, "", value.dtype(), noise_of(port.value, value, Interval::everything()).sqnr_db()});
    }
    for (size_t i = 0; i < states.size(); ++i) {
      builder.update_state(states[i], operators_.fetch(source_.states()[i].next, states[i].type().element()));
    }
    return {builder.finish(), std::move(context_.layers), std::move(errors)};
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
      const DType dtype = plan_.precision(value) == Precision::int8 ? DType::i8 : DType::i16;
      builder.output(name, operators_.fetch(value, i < carried ? inputs[i] : result_element(value, dtype)));
    }
    return builder.finish();
  }

  /// Does the model's own preparation of its inputs before anything is rounded. `exact` holds the new inputs.
  void prepare_in_float(ValueMap<Value> exact) {
    Builder& builder = operators_.builder();
    for (const Node* node : input_preparation(source_)) {
      Values inputs;
      for (const Value input : node->inputs) {
        inputs.push_back(input.constant() != nullptr ? builder.constant(*input.constant()) : exact.at(input));
      }
      builder.set_origin(node->origin);
      const Value old = node->output();
      const Value fresh = exact[old] = builder.add(node->op, inputs);
      const Precision least = plan_.precision(old);
      const bool is_rounded = old.type().is_float() && least != Precision::float32 && !source_.is_result(old);
      const DType dtype = least == Precision::int16 ? DType::i16 : DType::i8;
      operators_.set_home(old, is_rounded ? ops::convert(builder, fresh, element_for(old, dtype)) : fresh);
    }
  }

  /// An output's signal-to-noise ratio follows its greatest values, and would hide that a small one is lost.
  void review_columns(const Port& output, Diagnostics& diagnostics) {
    constexpr size_t kFewestExamples = 16;
    constexpr float kFewestSteps = 4;
    const Value home = operators_.home(output.value);
    const OutputRow row = output_row(source_, output.value);
    if (!home.type().is_quantized() || examples_.size() < kFewestExamples || row.linear_layer == nullptr) return;
    const Batch& exact = trace_.of(output.value);
    for (int64_t column = 0; column < home.type().count(); ++column) {
      Interval seen;
      for (const Tensor& tensor : exact) seen = seen.with(tensor.data<float>()[column]);
      const float steps = seen.width() / home.quant().scale();
      if (!(steps > 0 && steps < kFewestSteps)) continue;
      diagnostics.add(warning("uneven-output", "element {} of the output \"{}\" varies by only {:.2g} integer steps",
                              column, output.name, steps)
                          .note("the elements share one scale, which must cover the greatest of them and zero")
                          .help("use --io float, which gives each its own scale, or train on standardized targets"));
      return;
    }
  }

  /// The element with which a value from outside takes part.
  [[nodiscard]] Element element_for(Value value, DType dtype) const {
    const Element own = value.type().element();
    if (!value.type().is_float()) return is_activation_grid(own) ? made_signed(own) : own;
    const Element* pinned = find_entry(plan_.pinned, value);
    return pinned != nullptr ? *pinned : plan_.grid(value, dtype).value_or(own);
  }

  /// For a state or a carried value, which has one element from step to step.
  [[nodiscard]] Element memory_element(const Graph& graph, Value value) const {
    const auto is_wide = [&](const Node* reader) { return plan_.precision(reader->output()) != Precision::int8; };
    const bool wide = accumulates(graph, value) || std::ranges::any_of(graph.readers(value), is_wide);
    return element_for(value, wide ? DType::i16 : DType::i8);
  }

  Element result_element(Value value, DType dtype) {
    if (!plan_.calibrated || !value.type().is_float()) return value.type().element();
    if (const Tensor* constant = value.constant()) {
      return quantize_constant(*constant, dtype, Interval::everything()).type().element();
    }
    const bool is_fed_back = plan_.ranges.at(value).is_fed_back;
    return (is_fed_back ? plan_.grid(value, dtype) : operators_.natural_grid(value, dtype)).value_or(Element{});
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
      if (examples_.empty()) continue;

      measure(node);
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
        elements.push_back(memory_element(loop.body, inside));
      }
      inputs.push_back(operators_.fetch(node.inputs[i], elements.back()));
    }
    const Examples steps = body_examples(node, loop);
    const Graph body = GraphLowering(loop.body, steps, context_, true).lower_body(elements, loop.carried);
    const Values results = operators_.builder().add_many(loop.with_body(body), inputs);
    for (size_t i = 0; i < results.size(); ++i) operators_.set_home(node.outputs[i], results[i]);
  }

  /// What the float loop's body reads, at steps spread over all examples.
  Examples body_examples(const Node& node, const Loop& loop) {
    constexpr int64_t kMostSteps = 1024;
    const int64_t total = std::ssize(examples_) * loop.steps;
    const int64_t count = affordable_examples(loop.body, std::min(total, kMostSteps));
    Examples steps;
    int64_t step = -1;
    for (size_t example = 0; example < examples_.size(); ++example) {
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
    }
    return steps;
  }

  Noise noise_of(Value old, Value fresh, Interval needed) {
    const Batch& exact = trace_.of(old);
    const Batch& approximate = trace_.of(fresh);
    std::vector<Noise> parts(exact.size());
    parallel_for(std::ssize(parts), context_.options.threads,
                 [&](int64_t i) { parts[i] = Noise::between(exact[i], approximate[i], needed); });
    Noise total;
    for (const Noise& part : parts) total += part;
    return total;
  }

  void measure(const Node& node) {
    const Chain* chain = find_entry(plan_.chains, node.output());
    std::optional<double> before;
    for (const Value input : chain != nullptr ? Values{chain->root} : node.inputs) {
      if (const double* known = find_entry(sqnr_db_, input)) before = std::min(before.value_or(*known), *known);
    }
    for (const Value output : node.outputs) {
      const Value home = operators_.home(output);
      trace_.of(output);
      trace_.of(home);
      const Range* range = find_entry(plan_.ranges, output);
      if (range == nullptr) continue;
      const double sqnr_db = sqnr_db_[output] = noise_of(output, home, range->needed).sqnr_db();
      const bool only_moves = selects_elements(node) && node.inputs.size() == 1;
      if (only_moves || output != node.outputs.back()) continue;
      // An input such as an 8-bit image can be exact, but no computed int8 tensor is better than this.
      const double best_db = home.dtype() == DType::i8 ? 50 : 98;
      context_.layers.push_back({node.origin.name(), std::string(node.op.name()), home.dtype(), sqnr_db,
                                 std::max(std::min(before.value_or(sqnr_db), best_db) - sqnr_db, 0.0)});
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
  ValueMap<double> sqnr_db_;
};

}  // namespace

Lowered lower(const Graph& graph, const Plan& plan, const Examples& examples, const Options& options,
              Diagnostics& diagnostics) {
  Context context{plan, options};
  Lowered lowered = GraphLowering(graph, examples, context, false).lower_model(diagnostics);
  if (!context.regridded.empty()) {
    diagnostics.add(warning("asymmetric-weights", "the weights of {} layers are asymmetric, and were rounded again",
                            context.regridded.size())
                        .at(context.regridded.front())
                        .note("integer kernels need symmetric int8 weights, so results can differ by a few steps")
                        .help("quantize with symmetric int8 weights, or give firn the float model and --calibrate"));
  }
  return lowered;
}

}  // namespace firn::quantize
