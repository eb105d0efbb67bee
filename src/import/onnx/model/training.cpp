// A model that was exported in training mode gets the meaning that it has in evaluation mode.
#include <algorithm>

#include "import/onnx/model/model.h"

namespace firn::onnx_import {
namespace {

bool has_input(const NodeProto& node, int index) { return index < node.input_size() && !node.input(index).empty(); }

bool is_training_node(const NodeProto& node) {
  if (is_operator(node, "Dropout")) return true;
  const AttributeProto* mode = find_attribute(node, "training_mode");
  return is_operator(node, "BatchNormalization") && (node.output_size() > 1 || (mode != nullptr && mode->i() != 0));
}

bool branch_trains(const NodeProto& node, std::string_view branch) {
  bool trains = false;
  if (const AttributeProto* attribute = find_attribute(node, branch)) {
    for_each_node(attribute->g().node(), [&](const NodeProto& inner) { trains |= is_training_node(inner); });
  }
  return trains;
}

/// The tensors that are true in training only, followed back through nodes that pass a flag on.
Names training_flags(const GraphProto& graph) {
  std::map<std::string, std::string> passed_from;
  Names flags;
  const auto source = [&](const std::string& name) {
    const auto earlier = passed_from.find(name);
    return earlier == passed_from.end() ? name : earlier->second;
  };
  for_each_node(graph.node(), [&](const NodeProto& node) {
    if (!has_input(node, 0) || node.output().empty()) return;
    if (is_operator(node, "Identity") || is_operator(node, "Cast") || is_operator(node, "Squeeze")) {
      passed_from[node.output(0)] = source(node.input(0));
    } else if (is_operator(node, "Dropout") && has_input(node, 2)) {
      flags.insert(source(node.input(2)));
    } else if (is_operator(node, "If") && branch_trains(node, "then_branch") && !branch_trains(node, "else_branch")) {
      flags.insert(source(node.input(0)));
    }
  });
  return flags;
}

void drop_unread_results(NodeProto& node, const std::map<std::string, int64_t>& reads) {
  while (node.output_size() > 1 && !reads.contains(*node.output().rbegin())) node.mutable_output()->RemoveLast();
}

}  // namespace

Names leave_training_mode(GraphProto& graph, int64_t opset, Diagnostics& diagnostics) {
  const Names flags = training_flags(graph);
  const auto reads_before = count_reads(graph);
  int64_t dropouts = 0;
  int64_t normalizations = 0;
  for_each_node(*graph.mutable_node(), [&](NodeProto& node) {
    if (!is_training_node(node)) return;
    drop_unread_results(node, reads_before);
    if (is_operator(node, "Dropout")) {
      dropouts += has_input(node, 2) ? 1 : 0;
      if (opset >= 12 && node.input_size() > 1) node.mutable_input()->DeleteSubrange(1, node.input_size() - 1);
    } else {
      ++normalizations;
      erase_where(*node.mutable_attribute(), [](const AttributeProto& old) { return old.name() == "training_mode"; });
    }
  });
  if (dropouts + normalizations > 0) {
    diagnostics.add(remark("training-mode", "{} Dropout and {} BatchNormalization nodes are set for inference",
                           dropouts, normalizations));
  }
  drop_unused(graph);
  const auto reads_after = count_reads(graph);
  Names switches;
  for (const ValueInfoProto& input : graph.input()) {
    const std::string& name = input.name();
    if (flags.contains(name) || (reads_before.contains(name) && !reads_after.contains(name))) switches.insert(name);
  }
  return switches;
}

}  // namespace firn::onnx_import
