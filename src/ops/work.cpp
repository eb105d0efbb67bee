#include "ops/work.h"

#include <algorithm>

#include "ir/loop.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

// In multiply-accumulates that take as long.
constexpr double kWorkPerElement = 8;
constexpr double kWorkPerNode = 1024;

double elements_in(const Values& values) {
  double count = 0;
  for (const Value value : values) count += static_cast<double>(value.type().count());
  return count;
}

double work_of(const Graph& graph);

double work_of(const Node& node) {
  if (const Loop* loop = node.op.as<Loop>()) return static_cast<double>(loop->steps) * work_of(loop->body);
  const double written = elements_in(node.outputs);
  const bool reads_a_part = node.op.as<Slice>() != nullptr || node.op.as<Gather>() != nullptr;
  const double moved = written + (reads_a_part ? written : elements_in(node.inputs));
  auto arithmetic = static_cast<double>(node.macs());
  if (const Pool* pool = node.op.as<Pool>()) {
    const Shape& image = node.inputs[0].shape();
    const int64_t cells = std::min(pool->window.y.size, image[1]) * std::min(pool->window.x.size, image[2]);
    arithmetic = written * static_cast<double>(cells);
  }
  return kWorkPerNode + kWorkPerElement * moved + arithmetic;
}

double work_of(const Graph& graph) {
  double total = kWorkPerNode;
  for (const Node* node : graph.nodes()) total += work_of(*node);
  return total;
}

}  // namespace

void require_bounded_work(const Graph& graph) {
  const double total = work_of(graph);
  if (total <= static_cast<double>(limits::kOperations)) return;
  const Node* heaviest = std::ranges::max(graph.nodes(), {}, [](const Node* node) { return work_of(*node); });
  throw error("limit", "one invocation takes about {:.1e} operations; the limit is {}", total,
              with_commas(limits::kOperations))
      .at(heaviest->origin)
      .note(fmt::format("this node takes {:.0f}% of them", 100 * work_of(*heaviest) / total))
      .help("use a smaller model or input, or fewer loop steps");
}

}  // namespace firn::ops
