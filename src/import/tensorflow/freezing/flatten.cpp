#include <algorithm>

#include "import/tensorflow/freezing/steps.h"
#include "support/limits.h"

namespace firn::tensorflow {
namespace {

/// What is left of a flattened node, so that its name can still be looked up. Its inputs are its results, and
/// its control input is done when all its effects are.
constexpr const char* kFlattened = "_Flattened";

struct Inlined {
  Refs results;
  std::vector<DataType> types;
  std::vector<NodeId> effects;
};

class Expansion {
 public:
  Expansion(Dataflow& graph, Library& library, NodeId id) : graph_(graph), library_(library), node_(graph[id]) {}

  static bool applies(const Operation& node, const Library& library) {
    return library.has_function(node.op) ||
           node.is({"PartitionedCall", "StatefulPartitionedCall", "IdentityN", "If", "StatelessIf", "Case",
                    "StatelessCase", "While", "StatelessWhile"});
  }

  void run() {
    const Inlined whole = expand();
    // With no effects to wait for, this stays in the same loop and branch by waiting for a result.
    const bool has_effects = !whole.effects.empty();
    std::vector<NodeId> awaited = has_effects ? whole.effects : node_.controls;
    if (!has_effects && !whole.results.empty()) awaited.push_back(whole.results.front().node);
    const NodeId done = add("done", "NoOp", {}, {}, awaited).node;
    const std::vector<NodeId> gates = has_effects ? std::vector{done} : std::vector<NodeId>();
    node_.inputs.clear();
    for (size_t k = 0; k < whole.results.size(); ++k) {
      const std::string name = fmt::format("output_{}", k);
      node_.inputs.push_back(add(name, "Identity", {whole.results[k]}, typed(whole.types[k]), gates));
    }
    node_.op = kFlattened;
    node_.controls = {done};
  }

 private:
  Inlined expand() {
    if (node_.op == "IdentityN") return {node_.inputs, input_types(), node_.controls};
    if (node_.is({"If", "StatelessIf"})) return expand_if();
    if (node_.is({"Case", "StatelessCase"})) return expand_case();
    if (node_.is({"While", "StatelessWhile"})) return expand_while();
    const bool by_attribute = !library_.has_function(node_.op);
    const Function& callee = by_attribute ? function("f") : library_.function(node_.op);
    // "model/lstm/PartitionedCall" says no more than "model/lstm/".
    const std::string scope = by_attribute ? node_.name.substr(0, node_.name.rfind('/') + 1) : node_.name + "/";
    return inline_function(callee, scope, node_.inputs, gates_of_call());
  }

  /// What a node must wait for to be in the same loop and branch as this one.
  std::vector<NodeId> gates_of_call() {
    std::vector<NodeId> gates = node_.controls;
    if (node_.inputs.empty()) return gates;
    gates.push_back(add("start", "Identity", {node_.inputs.front()}, typed(input_types().front())).node);
    return gates;
  }

  [[nodiscard]] std::vector<DataType> input_types() {
    std::vector<DataType> types = node_.attributes.types(node_.attributes.has("Tin") ? "Tin" : "T");
    if (library_.has_function(node_.op)) {
      const Function& callee = library_.function(node_.op);
      types.clear();
      for (NodeId k = 0; k < callee.arguments; ++k) types.push_back(callee.body[k].attributes.type("T"));
    }
    types.resize(node_.inputs.size(), DataType::f32);
    return types;
  }

  const Function& function(std::string_view attribute) {
    return library_.function(node_.attributes.function(attribute));
  }

  Ref add(const std::string& name, std::string op, Refs inputs, Attributes attributes,
          std::vector<NodeId> controls = {}) {
    return graph_.add(
        {node_.name + "/" + name, std::move(op), std::move(inputs), std::move(attributes), std::move(controls)});
  }

  Ref merge(const std::string& name, Ref first, Ref second, DataType type) {
    return add(name, "Merge", {first, second}, typed(type).set_integer("N", 2));
  }

  Ref as_condition(Ref value, DataType type) {
    if (type == DataType::boolean) return value;
    return add("Cast", "Cast", {value}, Attributes().set_type("SrcT", type).set_type("DstT", DataType::boolean));
  }

  /// The arguments, and the nodes without inputs, wait for `gates`.
  Inlined inline_function(const Function& callee, const std::string& scope, const Refs& arguments,
                          const std::vector<NodeId>& gates) {
    if (std::ssize(arguments) != callee.arguments) {
      throw error("bad-graph", "a function of {} arguments is given {}", callee.arguments, arguments.size())
          .help("the graph is damaged; export it again");
    }
    const NodeId base = graph_.size();
    for (NodeId id = 0; id < callee.body.size(); ++id) {
      Operation copy = callee.body[id];
      if (!copy.name.starts_with(scope)) copy.name.insert(0, scope);
      for (Ref& input : copy.inputs) input.node += base;
      for (NodeId& control : copy.controls) control += base;
      if (copy.inputs.empty()) copy.controls.insert(copy.controls.end(), gates.begin(), gates.end());
      if (id < callee.arguments) copy.inputs = {arguments[id]};
      if (copy.op == "Enter") {
        copy.attributes.set_text("frame_name", fmt::format("{}_{}", copy.attributes.text("frame_name"), base));
      }
      graph_.add(std::move(copy));
    }
    Inlined inlined{callee.results, callee.result_types, callee.effects};
    for (Ref& result : inlined.results) result.node += base;
    for (NodeId& effect : inlined.effects) effect += base;
    return inlined;
  }

  Inlined expand_if() {
    const Ref given = as_condition(node_.input(0), node_.attributes.type("Tcond", DataType::boolean));
    const Ref condition = add("condition", "Identity", {given}, typed(DataType::boolean), node_.controls);
    const Refs arguments(node_.inputs.begin() + 1, node_.inputs.end());
    return conditional(condition, arguments, input_types(), [&](bool taken, const Refs& inside, NodeId pivot) {
      return inline_function(function(taken ? "then_branch" : "else_branch"), node_.name + "/", inside, {pivot});
    });
  }

  Inlined expand_case() {
    constexpr size_t kMostBranches = 256;
    const std::vector<std::string> names = node_.attributes.functions("branches");
    if (names.empty() || names.size() > kMostBranches) {
      throw error("limit", "a Case may have 1 to {} branches", kMostBranches).help("use fewer branches");
    }
    Refs operands = {add("index", "Identity", {node_.input(0)}, typed(DataType::i32), node_.controls)};
    operands.insert(operands.end(), node_.inputs.begin() + 1, node_.inputs.end());
    return cases_from(0, names, operands);
  }

  /// A chain of conditionals, in which the last branch takes every other index. The index is the first operand.
  Inlined cases_from(size_t first, const std::vector<std::string>& names, const Refs& operands) {
    const NodeId gate = add("case", "Identity", {operands.front()}, typed(DataType::i32)).node;
    const auto call = [&](const Refs& inside, NodeId pivot) {
      return inline_function(library_.function(names[first]), node_.name + "/", {inside.begin() + 1, inside.end()},
                             {pivot});
    };
    if (first + 1 == names.size()) return call(operands, gate);
    const Tensor index = Tensor::filled({DType::i32}, static_cast<double>(first));
    const Ref number = graph_.add_constant(node_.name + "/number", to_raw(index));
    graph_[number].controls = {gate};
    std::vector<DataType> types = input_types();
    types.insert(types.begin(), DataType::i32);
    const Ref matches = add("Equal", "Equal", {operands.front(), number}, typed(DataType::i32));
    return conditional(matches, operands, types, [&](bool taken, const Refs& inside, NodeId pivot) {
      return taken ? call(inside, pivot) : cases_from(first + 1, names, inside);
    });
  }

  /// `branch` adds one branch, given the arguments inside it and a node that runs only if it is taken.
  Inlined conditional(Ref condition, Refs arguments, const std::vector<DataType>& types,
                      const std::function<Inlined(bool, const Refs&, NodeId)>& branch) {
    const Attributes boolean = typed(DataType::boolean);
    const NodeId fork = add("Switch", "Switch", {condition, condition}, boolean).node;
    for (size_t k = 0; k < arguments.size(); ++k) {
      arguments[k] = add("Switch", "Switch", {arguments[k], condition}, typed(types[k]));
    }
    Inlined branches[2];
    Ref finished[2];
    for (const int32_t port : {0, 1}) {
      const std::string name = port == 0 ? "else" : "then";
      const Ref pivot = add(name, "Identity", {{fork, port}}, boolean);
      for (Ref& argument : arguments) argument.port = port;
      branches[port] = branch(port == 1, arguments, pivot.node);
      finished[port] = add(name + "_done", "Identity", {pivot}, boolean, branches[port].effects);
    }
    if (branches[0].types != branches[1].types) {
      throw error("bad-graph", "the branches give different results").help("the graph is damaged; export it again");
    }
    Inlined whole{{}, branches[0].types, {merge("finished", finished[0], finished[1], DataType::boolean).node}};
    for (size_t k = 0; k < whole.types.size(); ++k) {
      whole.results.push_back(merge("Merge", branches[0].results[k], branches[1].results[k], whole.types[k]));
    }
    return whole;
  }

  Inlined expand_while() {
    Inlined whole{{}, input_types()};
    const std::string frame = fmt::format("{}/while_context_{}", node_.name, graph_.size());
    Refs variables;
    for (size_t k = 0; k < node_.inputs.size(); ++k) {
      const Ref enter =
          add("Enter", "Enter", {node_.inputs[k]}, typed(whole.types[k]).set_text("frame_name", frame), node_.controls);
      variables.push_back(merge("Merge", enter, enter, whole.types[k]));
    }
    const Function& test = function("cond");
    const Function& body = function("body");
    if (variables.empty() || test.results.size() != 1 || body.results.size() != variables.size()) {
      throw error("bad-graph", "the loop's functions do not fit it").help("the graph is damaged; export it again");
    }
    const Inlined tested = inline_function(test, node_.name + "/", variables, {variables.front().node});
    const Ref goes_on = add("LoopCond", "LoopCond", {as_condition(tested.results[0], tested.types[0])}, {});
    Refs inside;
    for (size_t k = 0; k < variables.size(); ++k) {
      const Ref fork = add("Switch", "Switch", {variables[k], goes_on}, typed(whole.types[k]));
      whole.results.push_back(add("Exit", "Exit", {fork}, typed(whole.types[k])));
      inside.push_back({fork.node, 1});
    }
    const NodeId pivot = add("step", "Identity", {inside.front()}, typed(whole.types.front())).node;
    const Inlined step = inline_function(body, node_.name + "/", inside, {pivot});
    for (size_t k = 0; k < variables.size(); ++k) {
      graph_[variables[k]].inputs[1] = add("NextIteration", "NextIteration", {step.results[k]}, typed(whole.types[k]),
                                           k == 0 ? step.effects : std::vector<NodeId>());
    }
    whole.effects = {whole.results.front().node};
    return whole;
  }

  Dataflow& graph_;
  Library& library_;
  Operation& node_;
};

}  // namespace

Ref after_flattening(const Dataflow& graph, Ref ref) {
  return graph[ref].op == kFlattened ? graph[ref].input(ref.port) : ref;
}

void flatten(Dataflow& graph, Library& library, const Refs& roots) {
  for (int64_t depth = 0;; ++depth) {
    std::vector<NodeId> calls = needed(graph, roots, Edges::all);
    std::erase_if(calls, [&](NodeId id) { return !Expansion::applies(graph[id], library); });
    if (calls.empty()) return;
    for (const NodeId id : calls) {
      const Origin origin = graph[id].origin();
      try {
        if (depth >= limits::kNesting) {
          throw error("limit", "calls are nested more than {} deep", limits::kNesting)
              .help("firn cannot compile a function that calls itself");
        }
        Expansion(graph, library, id).run();
      } catch (Diagnostic& problem) {
        throw problem.at(origin);
      }
    }
    graph.redirect([&](Ref ref) { return after_flattening(graph, ref); });
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (NodeId& control : graph[id].controls) {
        if (graph[control].op == kFlattened) control = graph[control].controls.at(0);
      }
    }
  }
}

}  // namespace firn::tensorflow
