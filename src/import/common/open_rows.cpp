#include "import/common/open_rows.h"

#include <algorithm>
#include <map>

#include "import/common/lanes.h"
#include "ir/loop.h"
#include "ops/build.h"
#include "ops/detection/suppression.h"

namespace firn {
namespace {

struct OpenRows {
  MaybeLanes lanes;  // a single row cannot be followed through a reshape
  Value count;       // int32 [1]
};
using OpenRowsById = std::map<size_t, OpenRows>;

Diagnostic needs_true_size(std::string_view what) {
  return error("unsupported", "{} depends on how many boxes the suppression finds", what)
      .note("firn fills the rows of a suppression up to a fixed number, so each must be treated alone from there on")
      .help("end the model before this node with --outputs; the count of rows comes with them");
}

bool has_open_rows(const Node& node) {
  if (const Loop* loop = node.op.as<Loop>()) {
    return std::ranges::any_of(loop->body.nodes(), [](const Node* inner) { return has_open_rows(*inner); });
  }
  const auto* op = node.op.as<ops::NonMaxSuppression>();
  return op != nullptr && op->open_ended;
}

/// In the order in which they were added.
std::map<size_t, const Node*> nodes_before(Values pending) {
  std::map<size_t, const Node*> nodes;
  while (!pending.empty()) {
    const Node* node = pending.back().producer();
    pending.pop_back();
    if (node == nullptr || !nodes.emplace(node->output().id(), node).second) continue;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return nodes;
}

/// What rows[:k] leaves.
std::optional<OpenRows> first_rows(Builder& b, const Node& node, const OpenRows& rows) {
  const auto* slice = node.op.as<ops::Slice>();
  const int64_t axis = rows.lanes->axis;
  if (slice == nullptr || node.inputs[0].size(axis) != rows.lanes->count) return std::nullopt;
  if (slice->starts[axis] != 0 || slice->steps[axis] != 1 || slice->sizes[axis] < 2) return std::nullopt;
  const auto most = static_cast<double>(slice->sizes[axis]);
  return OpenRows{Lanes{axis, slice->sizes[axis]}, ops::binary(b, ops::Binary::Kind::min, rows.count, most)};
}

void pass_rows_on(Builder& b, const Node& node, OpenRowsById& open) {
  const OpenRows* rows = nullptr;
  std::vector<MaybeLanes> given;
  for (const Value input : node.inputs) {
    const auto found = open.find(input.id());
    given.push_back(found != open.end() ? found->second.lanes : std::nullopt);
    if (found == open.end()) continue;
    if (rows != nullptr && rows->count != found->second.count) throw needs_true_size("joining these tensors");
    rows = &found->second;
  }
  if (rows == nullptr) return;
  std::vector<OpenRows> results(node.outputs.size(), {std::nullopt, rows->count});
  if (rows->lanes && (rows->lanes->count > 1 || node.op.as<ops::Reshape>() == nullptr)) {
    if (const std::optional<LaneFlow> flow = follow_lanes(node, given)) {
      for (size_t i = 0; i < results.size(); ++i) results[i].lanes = flow->outputs[i];
    } else if (const std::optional<OpenRows> fewer = first_rows(b, node, *rows)) {
      results[0] = *fewer;
    } else {
      throw needs_true_size(fmt::format("this {}", node.op.name()));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) open[node.outputs[i].id()] = results[i];
}

OpenRowsById open_rows_up_to(Builder& b, const Values& values) {
  OpenRowsById open;
  for (const auto& [id, node] : nodes_before(values)) {
    try {
      pass_rows_on(b, *node, open);
      if (!has_open_rows(*node)) continue;
      if (node->op.as<Loop>() != nullptr) throw needs_true_size("this loop");
      for (const size_t i : {0, 1}) open[node->outputs[i].id()] = {Lanes{0, node->output().size(0)}, node->outputs[2]};
    } catch (Diagnostic& problem) {
      throw problem.at(node->origin);
    }
  }
  return open;
}

/// How many of the first positions along the rows' axis are in use.
Value positions_in_use(Builder& b, Value x, const OpenRows& rows) {
  if (!rows.lanes) return rows.count;
  if (x.size(rows.lanes->axis) != rows.lanes->count * rows.lanes->width) throw needs_true_size("this tensor's layout");
  return ops::mul(b, rows.count, static_cast<double>(rows.lanes->width));
}

}  // namespace

Value sizes_in_use(Builder& b, Value x, DType dtype) {
  const Value sizes = ops::int_constant(b, {x.rank()}, x.shape(), dtype);
  const OpenRowsById open = open_rows_up_to(b, {x});
  const auto found = open.find(x.id());
  if (found == open.end()) return sizes;
  if (!found->second.lanes) throw needs_true_size("this shape");
  Values parts = ops::split(b, sizes, 0, Shape(x.rank(), 1));
  parts[found->second.lanes->axis] = ops::cast(b, positions_in_use(b, x, found->second), dtype);
  return ops::concat(b, parts, 0);
}

void add_outputs_and_counts(Builder& b, const std::vector<Port>& outputs, Diagnostics& diagnostics) {
  const OpenRowsById open = open_rows_up_to(b, values_of(outputs));
  std::vector<Port> all = outputs;
  for (const auto& [name, value] : outputs) {
    const auto found = open.find(value.id());
    if (found == open.end()) continue;
    Port count{name + "_count", positions_in_use(b, value, found->second)};
    if (const auto known = std::ranges::find(all, count.value, &Port::value); known != all.end()) {
      count = *known;
    } else {
      while (std::ranges::count(all, count.name, &Port::name) > 0) count.name += "_";
      all.push_back(count);
    }
    diagnostics.add(remark("fixed-rows",
                           "\"{}\" has the fixed shape {}; the output \"{}\" says how many rows are in use", name,
                           to_string(value.shape()), count.name));
  }
  for (const auto& [name, value] : all) b.output(name, value);
}

}  // namespace firn
