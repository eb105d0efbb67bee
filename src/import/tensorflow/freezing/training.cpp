// Recognises the flags that switch between training and inference by trying both values: the one for inference
// leaves less randomness, fewer batch statistics and fewer assignments on the way to the outputs.
#include <algorithm>
#include <cctype>

#include "import/tensorflow/evaluate/evaluator.h"
#include "import/tensorflow/freezing/steps.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

constexpr size_t kMostFlagsTried = 12;

bool is_named_training(const Operation& node) {
  std::string name = to_lower(node.name.substr(node.name.rfind('/') + 1));
  if (name.find("learning_phase") != std::string::npos) return true;
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalpha(letter) == 0; }, ' ');
  const std::vector<std::string> words = split(name, ' ');
  const auto has_any = [&](std::initializer_list<std::string_view> wanted) {
    return std::ranges::find_first_of(words, wanted) != words.end();
  };
  return has_any({"train", "training", "istrain", "istraining"}) && !has_any({"not", "no", "non"});
}

bool may_be_flag(const Operation& node) {
  if (!node.is({"Placeholder", "PlaceholderWithDefault"}) && !is_variable(node)) return false;
  const Shape shape = node.attributes.shape("shape").value_or(Shape{});
  const DataType type = node.output_type(0);
  const bool is_integer = type == DataType::u8 || type == DataType::i32 || type == DataType::i64;
  return shape.size() <= 1 && std::ranges::all_of(shape, [](int64_t size) { return size == 1; }) &&
         (type == DataType::boolean || (is_integer && !is_variable(node) && is_named_training(node)));
}

/// What is computed for one value of a flag.
struct Trial {
  int64_t signs_of_training = 0;
  int64_t layers = 0;
};

bool is_sign_of_training(const Operation& node, const Evaluator& facts) {
  if (node.is({"Mean", "Sum"})) {
    const Tensor* axes = facts[node.input(1)].constant();
    return axes != nullptr && std::ranges::count(axes->to_ints(), 0) > 0;
  }
  return is_random(node) || node.op.starts_with("Assign") ||
         (is_batch_norm(node) && node.attributes.flag("is_training", true));
}

Trial try_flag(const Model& model, NodeId flag, bool value) {
  const Dataflow& graph = model.graph;
  const auto facts = facts_about(model, Purpose::sketch, std::pair(flag, constant_for(graph[flag], value ? 1 : 0)));
  const auto live_inputs = [&](NodeId id) {
    const std::optional<Ref> chosen = chosen_input(graph, id, *facts);
    return chosen ? std::vector{chosen->node} : dependencies_of(graph[id], Edges::all);
  };
  Trial trial;
  for (const NodeId id : needed(graph, model.roots(), live_inputs)) {
    trial.signs_of_training += is_sign_of_training(graph[id], *facts) ? 1 : 0;
    trial.layers += is_layer(graph[id]) ? 1 : 0;
  }
  return trial;
}

struct Verdict {
  bool by_name = false;
  int64_t signs_removed = 0;
  NodeId flag = 0;
  bool value = false;  // for inference

  auto operator<=>(const Verdict&) const = default;
};

std::optional<Verdict> judge_flag(const Model& model, NodeId flag) {
  const Trial off = try_flag(model, flag, false);
  const Trial on = try_flag(model, flag, true);
  const bool value = on.signs_of_training < off.signs_of_training;
  const Verdict verdict{is_named_training(model.graph[flag]), std::abs(on.signs_of_training - off.signs_of_training),
                        flag, value};
  // A flag that takes whole layers away, dropout and all, chooses an architecture.
  const bool keeps_layers = value ? on.layers >= off.layers : off.layers >= on.layers;
  return verdict.by_name || (verdict.signs_removed > 0 && keeps_layers) ? std::optional(verdict) : std::nullopt;
}

/// The variable that a tensor is read from, if any.
std::optional<NodeId> variable_behind(const Dataflow& graph, Ref ref) {
  ref = graph.source_of(ref);
  if (graph[ref].op == "ReadVariableOp") ref = graph.source_of(graph[ref].input(0));
  return is_variable(graph[ref]) ? std::optional(ref.node) : std::nullopt;
}

/// A batch normalization's moving mean or variance: its own input, or else the variable beside its offset.
std::optional<Ref> moving_statistic(Dataflow& graph, const Operation& norm, size_t input, std::string_view name) {
  if (variable_behind(graph, norm.input(input))) return norm.input(input);
  const std::optional<NodeId> offset = variable_behind(graph, norm.input(2));
  if (!offset) return std::nullopt;
  const std::string& beside = graph[*offset].name;
  const std::optional<Ref> found = find_tensor(graph, beside.substr(0, beside.rfind('/') + 1).append(name));
  if (!found || !is_variable(graph[*found])) return std::nullopt;
  if (graph[*found].op != "VarHandleOp") return found;
  return graph.add(
      {graph[*found].name + "/read", "ReadVariableOp", {*found}, Attributes().set_type("dtype", DataType::f32)});
}

}  // namespace

Tensor constant_for(const Operation& node, double value) {
  Shape shape = node.attributes.shape("shape").value_or(Shape{});
  for (int64_t& size : shape) size = size < 0 ? 1 : size;
  return Tensor::filled({require_ir_type(node.output_type(0)), shape}, value);
}

void set_training_flags(Model& model, Diagnostics& diagnostics) {
  std::vector<NodeId> open = model.nodes();
  std::erase_if(open, [&](NodeId id) { return !may_be_flag(model.graph[id]) || model.fixed_variables.contains(id); });
  std::ranges::stable_partition(open, [&](NodeId id) { return is_named_training(model.graph[id]); });
  open.resize(std::min(open.size(), kMostFlagsTried));
  // The clearest first: once it is set, a flag that merely has dropout in one branch no longer looks like one.
  while (true) {
    std::optional<Verdict> best;
    for (const NodeId flag : open) best = std::max(best, judge_flag(model, flag));
    if (!best) return;
    const Operation& node = model.graph[best->flag];
    diagnostics.add(remark("training-flag", "set \"{}\" to {}, for inference", node.name, best->value));
    fix_value(model, best->flag, constant_for(node, best->value ? 1 : 0));
    std::erase(open, best->flag);
  }
}

void use_moving_statistics(Model& model, Diagnostics& diagnostics) {
  for (const NodeId id : model.nodes(Edges::data)) {
    Operation& node = model.graph[id];
    if (!is_batch_norm(node) || !node.attributes.flag("is_training", true)) continue;
    const std::optional<Ref> mean = moving_statistic(model.graph, node, 3, "moving_mean");
    const std::optional<Ref> variance = moving_statistic(model.graph, node, 4, "moving_variance");
    if (!mean || !variance) continue;  // layer or instance normalization
    node.inputs[3] = *mean;
    node.inputs[4] = *variance;
    node.attributes.set_flag("is_training", false);
    diagnostics.add(remark("training-flag",
                           "this batch normalization was built for training; it now uses its moving "
                           "mean and variance")
                        .at(node.origin()));
  }
}

}  // namespace firn::tensorflow
