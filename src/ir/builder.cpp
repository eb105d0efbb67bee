#include "ir/builder.h"

#include <algorithm>

#include "support/limits.h"
#include "support/text.h"

namespace firn {

Builder::Builder() : body_(std::make_shared<Graph::Body>()) {}

Value Builder::new_value(Type type) {
  body_->values.push_back(
      std::make_unique<Value::Data>(Value::Data{.id = body_->values.size(), .type = std::move(type)}));
  return Value(body_->values.back().get());
}

void Builder::check_owned(Value value) const {
  if (!value || value.id() >= body_->values.size() || body_->values[value.id()].get() != value.data_) {
    throw internal_error("a value is missing or belongs to another graph").at(origin_);
  }
}

Value Builder::input(std::string name, const Type& type) {
  try {
    validate(type);
  } catch (Diagnostic& problem) {
    throw problem.at(fmt::format("input \"{}\"", name));
  }
  const Value value = new_value(type.with_element(type.element()));
  body_->inputs.push_back({std::move(name), value});
  return value;
}

Value Builder::constant(Tensor tensor) {
  size_t hash = std::hash<std::string_view>()(tensor.bytes());
  for (const int64_t size : tensor.shape()) hash = hash * 31 + size;
  if (!tensor.quant().empty()) hash ^= std::hash<float>()(tensor.quant().scale());
  for (auto [known, end] = constants_.equal_range(hash); known != end; ++known) {
    if (*known->second.constant() == tensor) return known->second;
  }
  const Value value = new_value(tensor.type());
  body_->values.back()->constant = std::move(tensor);
  constants_.emplace(hash, value);
  return value;
}

Value Builder::state(std::string name, const Tensor& initial) {
  const Value value = new_value(initial.type().with_element(initial.type().element()));
  body_->states.push_back({std::move(name), initial.viewed_as(value.type()), value, value});
  return value;
}

void Builder::update_state(Value current, Value next) {
  check_owned(next);
  const auto state = std::ranges::find(body_->states, current, &State::current);
  if (state == body_->states.end()) throw internal_error("updating a value that is not state").at(origin_);
  if (next.shape() != current.shape() || next.type().element() != current.type().element()) {
    throw error("bad-state", "the state \"{}\" is {}, but is assigned {}", state->name, to_string(current.type()),
                to_string(next.type()))
        .at(origin_);
  }
  state->next = next;
}

void Builder::output(std::string name, Value value) {
  check_owned(value);
  body_->outputs.push_back({std::move(name), value});
}

std::vector<Type> Builder::result_types(const Op& op, Types inputs, const std::vector<Element>& results) const {
  std::vector<Type> types = op.infer(inputs);
  if (!results.empty() && results.size() != types.size()) throw internal_error("{}: wrong result count", op.name());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == types[i].element()) continue;
    const Type wanted = types[i].with_element(results[i]);
    if (!op.rescales() || !types[i].is_quantized() || !wanted.is_quantized() || wanted.quant.per_axis()) {
      throw error("bad-type", "{} gives {} here, not {}", op.name(), to_string(types[i].element()),
                  to_string(results[i]));
    }
    types[i] = wanted;
  }
  for (const Type& type : types) validate(type);
  return types;
}

Values Builder::add_many(const Op& op, const Values& inputs, const std::vector<Element>& results) {
  for (const Value input : inputs) check_owned(input);
  try {
    std::vector<Type> types = result_types(op, types_of(inputs), results);
    const bool known = !inputs.empty() && std::ranges::all_of(inputs, [](Value v) { return v.constant() != nullptr; });
    const bool empty = !types.empty() && std::ranges::all_of(types, [](const Type& t) { return t.count() == 0; });
    return known || empty ? fold(op, empty ? Values{} : inputs, types) : emplace(op, inputs, std::move(types));
  } catch (Diagnostic& problem) {
    throw problem.at(origin_);
  }
}

Values Builder::fold(const Op& op, const Values& inputs, const std::vector<Type>& types) {
  for (const Type& type : types) folded_bytes_ += type.bytes();
  if (!inputs.empty()) folded_macs_ += op.macs(types_of(inputs), types);
  if (folded_bytes_ > limits::kFoldedBytes || folded_macs_ > limits::kFoldedMacs) {
    throw error("limit", "computing the model's constants takes over {} bytes or {} multiplications",
                with_commas(limits::kFoldedBytes), with_commas(limits::kFoldedMacs))
        .help("export the model with its constants folded, or use a smaller one");
  }
  std::vector<Tensor> arguments;
  for (const Value input : inputs) arguments.push_back(*input.constant());
  std::vector<Tensor> results(types.begin(), types.end());
  if (!arguments.empty()) op.evaluate(arguments, results);
  Values values;
  for (Tensor& result : results) values.push_back(constant(std::move(result)));
  return values;
}

Values Builder::emplace(const Op& op, const Values& inputs, std::vector<Type> types) {
  // Only constants lie on a grid.
  for (Type& type : types) type = type.with_element(type.element());

  std::string key = fmt::format("{} {}", op.name(), op.attributes());
  for (const Value input : inputs) key += fmt::format(" %{}", input.id());
  for (auto [known, end] = nodes_.equal_range(key); known != end; ++known) {
    if (types_of(known->second->outputs) == types) return known->second->outputs;
  }
  if (std::ssize(body_->nodes) >= limits::kNodes) {
    throw error("limit", "the graph has more than {} nodes", with_commas(limits::kNodes))
        .help("use a smaller model, or fewer loop steps");
  }
  Node& node = *body_->nodes.emplace_back(std::make_unique<Node>(Node{op, inputs, {}, origin_}));
  for (Type& type : types) {
    node.outputs.push_back(new_value(std::move(type)));
    body_->values.back()->producer = &node;
  }
  nodes_.emplace(std::move(key), &node);
  return node.outputs;
}

Values Builder::add_like(const Node& node, const Op& op, const Values& inputs) {
  std::vector<Element> results;
  if (op.rescales() && std::ranges::any_of(node.outputs, [](Value v) { return v.type().is_quantized(); })) {
    for (const Value output : node.outputs) results.push_back(output.type().element());
  }
  return add_many(op, inputs, results);
}

Values Builder::inline_graph(const Graph& graph, const Values& inputs) {
  if (!graph.states().empty() || inputs.size() != graph.inputs().size()) {
    throw internal_error("cannot inline a graph with state or other inputs").at(origin_);
  }
  Values copies(graph.value_count());
  for (size_t i = 0; i < inputs.size(); ++i) copies[graph.inputs()[i].value.id()] = inputs[i];
  const auto copies_of = [&](const Values& values) {
    Values result;
    for (const Value value : values) {
      Value& copy = copies[value.id()];
      if (!copy) copy = constant(*value.constant());
      result.push_back(copy);
    }
    return result;
  };
  const Origin outer = origin_;
  for (const Node* node : graph.nodes()) {
    origin_ = node->origin.names.empty() ? outer : node->origin;
    const Values results = add_like(*node, copies_of(node->inputs));
    for (size_t i = 0; i < results.size(); ++i) copies[node->outputs[i].id()] = results[i];
  }
  origin_ = outer;
  return copies_of(values_of(graph.outputs()));
}

void Builder::drop_unused() {
  Graph::Body& body = *body_;
  std::vector<bool> needed(body.values.size());
  Values pending = values_of(body.outputs);
  std::unordered_map<size_t, Value> next_of;
  for (const State& state : body.states) next_of[state.current.id()] = state.next;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (needed[value.id()]) continue;
    needed[value.id()] = true;
    if (const auto next = next_of.find(value.id()); next != next_of.end()) pending.push_back(next->second);
    if (const Node* node = value.producer()) {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      for (const Value sibling : node->outputs) needed[sibling.id()] = true;
    }
  }
  for (const Port& input : body.inputs) needed[input.value.id()] = true;
  std::erase_if(body.states, [&](const State& state) { return !needed[state.current.id()]; });
  std::erase_if(body.nodes, [&](const auto& node) { return node->outputs.empty() || !needed[node->output().id()]; });
  std::erase_if(body.values, [&](const auto& value) { return !needed[value->id]; });
  for (size_t id = 0; id < body.values.size(); ++id) body.values[id]->id = id;
}

Graph Builder::finish() {
  constants_.clear();
  nodes_.clear();
  drop_unused();
  Graph::Body& body = *body_;
  body.readers.resize(body.values.size());
  body.is_result.resize(body.values.size());
  for (const auto& node : body.nodes) {
    body.order.push_back(node.get());
    for (const Value input : node->inputs) body.readers[input.id()].push_back(node.get());
  }
  for (const Port& output : body.outputs) body.is_result[output.value.id()] = true;
  for (const State& state : body.states) body.is_result[state.next.id()] = true;
  return Graph(std::move(body_));
}

}  // namespace firn
