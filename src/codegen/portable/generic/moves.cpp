// Kernels that move elements. Where leading axes pass through unchanged, they are the items.
#include <algorithm>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/walk.h"
#include "ops/movement.h"
#include "ops/sampling.h"
#include "ops/stored.h"

namespace firn::codegen {
namespace {

/// Where the elements of the node's result lie in its input.
std::optional<ops::StridedView> source_view(const Node& node) {
  if (node.inputs.size() != 1) return std::nullopt;
  const Shape strides = strides_of(node.inputs[0].shape());
  ops::StridedView view;
  if (const auto* transpose = node.op.as<ops::Transpose>()) {
    for (const int64_t axis : transpose->permutation) view.strides.push_back(strides[axis]);
  } else if (const auto* slice = node.op.as<ops::Slice>()) {
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      view.offset += slice->starts[axis] * strides[axis];
      view.strides.push_back(strides[axis] * (slice->sizes[axis] > 1 ? slice->steps[axis] : 1));
    }
  } else if (node.op.as<ops::Broadcast>() != nullptr) {
    view.strides = ops::broadcast_strides(node.inputs[0].shape(), node.output().shape());
  } else {
    return std::nullopt;
  }
  return view;
}

/// How many of the result's leading axes cut the input into equal parts, in order.
int64_t unchanged_axes(const Shape& shape, const Shape& strides, int64_t input_count) {
  int64_t axis = 0;
  while (axis < std::ssize(shape) &&
         (shape[axis] == 1 || (strides[axis] > 0 && shape[axis] * strides[axis] == input_count))) {
    input_count /= shape[axis++];
  }
  return axis;
}

Bindings element_macro(const Node& node) { return {{"FIRN_TYPE", c_type(node.output().dtype())}}; }

/// For each axis from the first padded one to the last: its input size, the cells before, and its output size.
std::vector<int64_t> pad_layout(const ops::Pad& op, const Shape& shape, int64_t first, int64_t last) {
  std::vector<int64_t> layout = {element_count({shape.begin() + last + 1, shape.end()})};
  for (int64_t axis = first; axis <= last; ++axis) {
    layout.insert(layout.end(), {shape[axis], op.before[axis], op.before[axis] + shape[axis] + op.after[axis]});
  }
  return layout;
}

struct ResizeTables {
  int64_t items = 1;
  std::vector<int64_t> layout;
  std::vector<int64_t> sources;
  Tensor fractions;
  int64_t repeats = 0;  // of each row, if that is all that happens to rows; the tables are then for one
};

ResizeTables nearest_tables(const ops::Resize& op, const Shape& in) {
  ResizeTables tables{in[0], {in[1], in[2], op.height, op.width}, ops::nearest_samples(op, in[1], op.height)};
  const int64_t repeats = op.height / in[1];
  bool repeated = op.height % in[1] == 0;
  for (int64_t y = 0; repeated && y < op.height; ++y) repeated = tables.sources[y] == y / repeats;
  if (repeated) tables = {in[0], {1, in[2], 1, op.width}, {0}, {}, repeats};
  for (const int64_t column : ops::nearest_samples(op, in[2], op.width)) tables.sources.push_back(column);
  return tables;
}

ResizeTables bilinear_tables(const ops::Resize& op, const Type& input) {
  const Shape& in = input.shape;
  ResizeTables tables{in[0], {in[1], in[2], op.height, op.width}};
  const auto fractions_of = [&](auto samples_of) {
    auto samples = samples_of(op, in[1], op.height);
    for (const auto& sample : samples_of(op, in[2], op.width)) samples.push_back(sample);
    std::vector<decltype(samples[0].fraction)> fractions;
    for (const auto& sample : samples) {
      tables.sources.insert(tables.sources.end(), {sample.low, sample.high});
      fractions.push_back(sample.fraction);
    }
    return fractions;
  };
  const Shape shape{op.height + op.width};
  tables.fractions = input.is_float()
                         ? Tensor::from_floats(shape, fractions_of(ops::bilinear_samples))
                         : Tensor::from_ints({DType::i16, shape}, fractions_of(ops::fixed_bilinear_samples));
  return tables;
}

}  // namespace

std::optional<Kernel> select_strided_copy(const Node& node, const Context& /*context*/) {
  const std::optional<ops::StridedView> view = source_view(node);
  if (!view) return std::nullopt;
  const Type& result = node.output().type();
  const int64_t input_count = node.inputs[0].type().count();
  const int64_t leading = unchanged_axes(result.shape, view->strides, input_count);
  const int64_t items = count_before(result.shape, leading);
  const ops::LoopNest item = ops::merge_axes({result.shape.begin() + leading, result.shape.end()},
                                             {{view->strides.begin() + leading, view->strides.end()}});
  const Walk walk = make_walk(item, {input_count / items});
  const bool runs = walk.steps[0] == 1 && walk.length() * size_of(result.dtype) >= 4;
  const auto define = [&node, walk, runs, offset = view->offset](Module& module) {
    Bindings macros = element_macro(node);
    macros.insert(macros.end(), {{"FIRN_LENGTH", walk.length()},
                                 {"FIRN_STEP", fmt::format("({})", walk.steps[0])},
                                 {"FIRN_RUNS", runs ? 1 : 0},
                                 {"FIRN_DEPTH", walk.depth}});
    const std::string function = module.function("portable/generic/copy.c", macros, 100);
    return fmt::format("{}({}, $in0 + {}, $out0, $count)", function, module.array(DType::i32, walk.table), offset);
  };
  return Kernel{.name = "strided copy",
                .define = define,
                .access = Items{items},
                .write_lead = 1,
                .stack_bytes = 96 + 4 * walk.depth,
                .cycles = (runs ? result.bytes() * 3 / 4 : 4 * result.count()) + 22 * items * walk.rows()};
}

std::optional<Kernel> select_concat(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::Concat>();
  if (op == nullptr) return std::nullopt;
  Items items{count_before(node.output().shape(), op->axis), {}};
  const DType dtype = node.output().dtype();
  std::string parameters;
  std::string arguments;
  std::string copies;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].type().count() == 0) continue;
    const int64_t size = node.inputs[i].type().count() / items.count;
    items.streamed.push_back(i);
    parameters += fmt::format("const {} *in{}, ", c_type(dtype), i);
    arguments += fmt::format("$in{}, ", i);
    copies += fmt::format("    firn_copy_run(out, in{0}, {1});\n    in{0} += {2}, out += {2};\n", i,
                          size * size_of(dtype), size);
  }
  const int64_t parts = std::ssize(items.streamed);
  const std::string text = fmt::format("({}{} *out, int32_t count) {{\n  for (; count > 0; --count) {{\n{}  }}\n}}\n",
                                       parameters, c_type(dtype), copies);
  const auto define = [text, arguments, parts](Module& module) {
    module.include("portable/generic/runs.c.h");
    return fmt::format("{}({}$out0, $count)", module.generated("concat", text, 20 + 40 * parts), arguments);
  };
  return Kernel{.name = "concat",
                .define = define,
                .access = items,
                .write_lead = 1,
                .stack_bytes = 96 + 12 * parts,
                .cycles = node.output().type().bytes() * 3 / 4 + 6 * items.count * parts,
                .call_cycles = 40};
}

std::optional<Kernel> select_pad(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::Pad>();
  if (op == nullptr || touches_int64(node)) return std::nullopt;
  const Shape& shape = node.inputs[0].shape();
  const Type& result = node.output().type();
  Axes padded;
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    if (shape[axis] != result.shape[axis]) padded.push_back(axis);
  }
  const int64_t items = padded.empty() ? 1 : count_before(shape, padded.front());
  const std::vector<int64_t> layout = padded.empty() ? std::vector<int64_t>{result.count(), 1, 0, 1}
                                                     : pad_layout(*op, shape, padded.front(), padded.back());
  const auto define = [&node, op, layout](Module& module) {
    const Type& type = node.output().type();
    if (type.is_float()) module.include("portable/generic/float_math.c.h");  // for INFINITY
    Bindings macros = element_macro(node);
    const int mode = op->mode == ops::Pad::Mode::constant ? 0 : op->mode == ops::Pad::Mode::symmetric ? 1 : 2;
    macros.insert(macros.end(), {{"FIRN_MODE", mode}, {"FIRN_AXES", layout.size() / 3}});
    const std::string function = module.function("portable/generic/pad.c", macros, 260);
    const Text fill = type.is_float() ? Text(op->value) : Text(ops::stored_value(op->value, type));
    return fmt::format("{}({}, $in0, $out0, $count, {})", function, module.array(DType::i32, layout), fill.text);
  };
  return Kernel{.name = "pad",
                .define = define,
                .access = Items{items},
                .write_lead = 1,
                .stack_bytes = 144,
                .cycles = 2 * result.bytes() + 100 * (result.count() / layout.front() / layout.back())};
}

std::optional<Kernel> select_gather(const Node& node, const Context& /*context*/) {
  const auto* op = node.op.as<ops::Gather>();
  if (op == nullptr || touches_int64(node)) return std::nullopt;
  const ops::AroundAxis parts = ops::around_axis(node.inputs[0].shape(), op->axis);
  const int64_t picks = node.inputs[1].type().count();
  // From a single table, such as an embedding, the indices are the items.
  const bool by_index = parts.outer == 1 && node.inputs[1].constant() == nullptr;
  const auto define = [&node, parts, picks, by_index](Module& module) {
    const std::string function = module.function("portable/generic/gather.c", element_macro(node), 110);
    return fmt::format("{}({}, $in0, $in1, $out0, {}, {})", function,
                       module.array(DType::i32, {parts.size, parts.inner}), by_index ? "1" : "$count",
                       by_index ? "$count" : std::to_string(picks));
  };
  return Kernel{.name = "gather",
                .define = define,
                .access = by_index ? Items{picks, {1}} : Items{parts.outer},
                .write_lead = 1,
                .stack_bytes = 96,
                .can_fail = true,
                .cycles = node.output().type().bytes() + 30 * parts.outer * picks};
}

std::optional<Kernel> select_resize(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Resize>();
  if (op == nullptr) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const bool nearest = op->kind == ops::Resize::Kind::nearest;
  const ResizeTables tables = nearest ? nearest_tables(*op, input.shape) : bilinear_tables(*op, input);
  const auto define = [&node, tables, nearest](Module& module) {
    const DType index = std::ranges::max(tables.sources) <= 255 ? DType::u8 : DType::i32;
    Bindings macros = element_macro(node);
    macros.insert(macros.end(), {{"FIRN_KIND", nearest                           ? 0
                                               : node.output().type().is_float() ? 1
                                                                                 : 2},
                                 {"FIRN_CHANNELS", node.output().size(3)},
                                 {"FIRN_INDEX", c_type(index)},
                                 {"FIRN_FRACTION", c_type(tables.fractions.dtype())}});
    std::string call = module.function("portable/generic/resize.c", macros, nearest ? 150 : 380);
    call += "(" + module.array(DType::i32, tables.layout);
    call += ", " + module.array(index, tables.sources);
    if (!nearest) call += ", " + module.array(tables.fractions);
    if (tables.repeats == 0) return call + ", $in0, $out0, $count)";
    const Shape& out = node.output().shape();
    return fmt::format(
        "for (int32_t line = $first; line < $end; ++line) {}, $in0 + firn_ring_slot((uint32_t)line / {}, $ring) * {}, "
        "$out0 + (line - $first) * {}, 1)",
        call, tables.repeats, node.inputs[0].size(2) * out[3], out[2] * out[3]);
  };
  const Type& result = node.output().type();
  const Formula blend{.helpers = input.is_float() ? Helpers::floats : Helpers::integers, .cycles = 28};
  const Rows repeated{op->height,
                      input.shape[1],
                      {.size = tables.repeats, .pad_before = tables.repeats - 1},
                      tables.items,
                      tables.repeats};
  using Access = decltype(Kernel::access);
  return Kernel{.name = "resize",
                .define = define,
                .access = tables.repeats > 0 ? Access(repeated) : Access(Items{tables.items}),
                .write_lead = 1,
                .stack_bytes = 208,
                .cycles = (nearest ? result.bytes() : blend.cycles_on(context) * result.count()) +
                          (nearest ? 16 : 40) * count_before(result.shape, 3)};
}

}  // namespace firn::codegen
