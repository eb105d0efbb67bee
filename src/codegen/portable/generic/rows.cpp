#include "codegen/portable/generic/rows.h"

#include <algorithm>

#include "codegen/portable/generic/row_writer.h"
#include "ops/composite/fused.h"
#include "ops/movement.h"
#include "ops/unary.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

std::optional<RowLayout> layout_of(const Graph& body) {
  if (body.nodes().empty()) return std::nullopt;
  RowLayout layout(*body.nodes().back());
  for (const Port& output : body.outputs()) {
    if (output.value != body.nodes().back()->output() && !layout.add_result(output.value)) return std::nullopt;
  }
  for (size_t i = body.nodes().size(); i-- > 0;) {
    if (!layout.add(*body.nodes()[i])) return std::nullopt;
  }
  return layout;
}

/// "add", or "fused mul, add and 3 more".
std::string rows_name(const Graph& body) {
  constexpr size_t kMostNames = 3;
  std::vector<std::string> names;
  for (const Node* node : body.nodes()) {
    if (node->op.traits().reach != Reach::whole && node->op.as<ops::Slice>() == nullptr) {
      names.push_back(function_name(node->op));
    }
  }
  const size_t count = names.size();
  names.resize(std::min(count, kMostNames));
  return (count > 1 ? "fused " : "") + join(names) +
         (count > kMostNames ? fmt::format(" and {} more", count - kMostNames) : "");
}

/// Short rows are unrolled. They pay where the loop's own cycles would be a large share.
RowFunction write_flat(const Graph& body, const RowLayout& layout, const Context& context) {
  constexpr int64_t kUnrolled = 4;
  RowFunction single = write_rows(body, layout, 1, context);
  const Shape& shape = body.outputs()[0].value.shape();
  if (!single.is_worth_unrolling || shape.empty() || shape.back() % kUnrolled != 0) return single;
  const bool same_size = std::ranges::all_of(body.inputs(), [&](const Port& input) {
    return !layout.place(input.value)->has_rows() ||
           input.value.type().bytes() == body.outputs()[0].value.type().bytes();
  });
  return same_size ? write_rows(body, layout, kUnrolled, context) : single;
}

}  // namespace

std::optional<int64_t> cycles_in_rows(const Node& node, const Context& context) {
  if (node.outputs.size() != 1 || touches_int64(node) || may_divide_by_zero(node) || node.output().quant().per_axis()) {
    return std::nullopt;
  }
  if (node.op.as<ops::Reshape>() != nullptr || node.op.as<ops::Slice>() != nullptr) return 0;
  if (node.op.as<ops::Reduce>() != nullptr) return 2;
  const Reach reach = node.op.traits().reach;
  if (reach != Reach::element && reach != Reach::broadcast) return std::nullopt;
  std::vector<Term> operands;
  for (const Value input : node.inputs) operands.push_back(Term::of("x", input.dtype()));
  const std::optional<Formula> formula = element_formula(node, operands, context);
  return formula ? std::optional(formula->cycles) : std::nullopt;
}

std::optional<RowWork> RowWork::of(const Node& node, const Context& context) {
  const auto* fused = node.op.as<ops::Fused>();
  // A move or a table alone has a kernel that all layers share, and a total one that needs its input only in parts.
  const bool has_own = node.op.as<ops::Slice>() != nullptr || node.op.as<ops::Lookup>() != nullptr ||
                       (node.op.as<ops::Reduce>() != nullptr && node.output().type().count() == 1);
  if (fused == nullptr && (has_own || !cycles_in_rows(node, context))) return std::nullopt;
  const Node* const alone = &node;
  Excerpt excerpt = fused != nullptr ? Excerpt{fused->body, node.inputs} : Excerpt::of({&alone, 1}, node.outputs);
  const std::optional<RowLayout> layout = layout_of(excerpt.body);
  if (!layout) return std::nullopt;
  return RowWork{&node, std::move(excerpt), *layout};
}

Kernel RowWork::kernel(int64_t length, Call call) const {
  const Graph& body = excerpt.body;
  Items items{layout.count() / length, {}};
  // Whether each element is written over its own inputs at most.
  bool in_step = true;
  std::vector<std::string> pointers;
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    const Value input = excerpt.inputs[i];
    const Place place = *layout.place(body.inputs()[i].value);
    pointers.push_back(fmt::format("$in{}", std::ranges::find(node->inputs, input) - node->inputs.begin()));
    for (size_t index = 0; index < node->inputs.size(); ++index) {
      if (node->inputs[index] == input && place.has_rows()) items.streamed.push_back(index);
    }
    const bool same_size = place.width == 0 && input.type().bytes() == node->output().type().bytes();
    in_step &= place.kind != Place::Kind::full || (length == 1 && place.width == 0) || same_size;
  }
  for (size_t i = 0; i < node->outputs.size(); ++i) pointers.push_back(fmt::format("$out{}", i));
  const bool streams = node->outputs.size() == 1;
  const std::string count = streams ? "$count" : std::to_string(items.count);

  Kernel kernel{.name = rows_name(body),
                .define = [call = std::move(call), pointers = join(pointers),
                           count](Module& module) { return call(module, pointers, count); },
                .call_cycles = 30};
  if (streams) {
    kernel.access = items;
    kernel.write_lead = in_step ? 0 : 1;
  }
  kernel.updates_in_place = !streams && body.nodes().back()->op.as<ops::Reduce>() == nullptr;
  return kernel;
}

std::optional<Kernel> select_rows(const Node& node, const Context& context) {
  const std::optional<RowWork> work = RowWork::of(node, context);
  if (!work) return std::nullopt;
  const Graph& body = work->excerpt.body;
  const RowLayout& layout = work->layout;
  const RowFunction function =
      layout.length() == 0 ? write_flat(body, layout, context) : write_rows(body, layout, layout.length(), context);
  Kernel kernel =
      work->kernel(function.length, [function](Module& module, const std::string& pointers, const std::string& count) {
        return function.call(module, pointers + ", " + count);
      });
  kernel.stack_bytes = function.stack_bytes;
  kernel.cycles = function.cycles;
  kernel.code_bytes = function.code_bytes;
  return kernel;
}

}  // namespace firn::codegen
