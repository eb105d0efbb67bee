// Elementwise work on one 8-bit input has 256 cases for each channel, which the evaluator can compute in advance.
#include <algorithm>

#include "codegen/portable/generic/row_layout.h"
#include "codegen/portable/int8/int8.h"
#include "ops/composite/fused.h"
#include "ops/movement.h"
#include "ops/strides.h"
#include "ops/unary.h"

namespace firn::codegen {
namespace {

constexpr int64_t kByteValues = 256;

bool maps_elements(const Node& node, int64_t count) {
  const Reach reach = node.op.traits().reach;
  return (reach == Reach::element || reach == Reach::broadcast || node.op.as<ops::Reshape>() != nullptr) &&
         !node.op.is_composite() && node.output().type().count() == count && !node.output().quant().per_axis();
}

/// Sets the table's channels from a constant that broadcasts to `result`. Fails if they are set otherwise already.
bool settle_channels(ByteTable& table, const Tensor& constant, const Shape& result) {
  if (constant.count() == 1) return true;
  const ops::LoopNest nest = ops::merge_axes(result, {ops::broadcast_strides(constant.shape(), result)});
  const Shape& strides = nest.strides[0];
  if (std::ranges::count(strides, 0) + 1 != std::ssize(strides)) return false;
  const int64_t run = strides.back() == 0 ? nest.sizes.back() : 1;
  if (table.channels == 1) std::tie(table.channels, table.run) = std::pair(constant.count(), run);
  return table.channels == constant.count() && table.run == run;
}

bool is_table_of_lookup(const Node& node, size_t input) { return input == 1 && node.op.as<ops::Lookup>() != nullptr; }

/// Evaluates the nodes on [channels, 256].
class TableMaker {
 public:
  explicit TableMaker(const Excerpt& work) : body_(work.body), constants_(body_.value_count()) {
    for (size_t id = 0; id < constants_.size(); ++id) constants_[id] = body_.value(id).constant();
    for (size_t i = 0; i < work.inputs.size(); ++i) {
      constants_[body_.inputs()[i].value.id()] = work.inputs[i].constant();
    }
  }

  bool find_channels(ByteTable& table, int64_t count) const {
    for (const Node* node : body_.nodes()) {
      if (!maps_elements(*node, count)) return false;
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        const Tensor* constant = constants_[node->inputs[i].id()];
        if (node->inputs[i].type().element().quant.per_axis()) return false;
        if (constant == nullptr || is_table_of_lookup(*node, i)) continue;
        if (!settle_channels(table, *constant, node->output().shape())) return false;
      }
    }
    return true;
  }

  [[nodiscard]] Tensor entries(int64_t channels) const {
    const Shape shape{channels, kByteValues};
    std::string all_bytes;
    for (int64_t i = 0; i < channels * kByteValues; ++i) all_bytes += static_cast<char>(i);
    std::vector<Tensor> values(constants_.size());
    for (const Port& input : body_.inputs()) {
      const Value value = input.value;
      if (constants_[value.id()] != nullptr) continue;
      values[value.id()] = Tensor::from_bytes(value.type().with_shape(shape), all_bytes);
    }
    for (const Node* node : body_.nodes()) values[node->output().id()] = result_of(*node, values, shape);
    return values[body_.outputs()[0].value.id()];
  }

 private:
  [[nodiscard]] Tensor result_of(const Node& node, const std::vector<Tensor>& values, const Shape& shape) const {
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Tensor* constant = constants_[node.inputs[i].id()];
      if (constant == nullptr) {
        inputs.push_back(values[node.inputs[i].id()]);
      } else {
        inputs.push_back(is_table_of_lookup(node, i) ? *constant : constant->reshaped({constant->count(), 1}));
      }
    }
    if (node.op.as<ops::Reshape>() != nullptr) return inputs[0];
    Tensor result(node.output().type().with_shape(shape));
    node.op.evaluate(inputs, {&result, 1});
    return result;
  }

  Graph body_;
  std::vector<const Tensor*> constants_;  // by value id; null for what varies
};

}  // namespace

std::optional<ByteTable> ByteTable::of(const Node& node, int64_t most_channels) {
  const auto varies = [](Value input) { return input.constant() == nullptr; };
  const auto found = std::ranges::find_if(node.inputs, varies);
  if (found == node.inputs.end() || node.outputs.size() != 1) return std::nullopt;
  const Value input = *found;
  const int64_t count = input.type().count();
  const auto* fused = node.op.as<ops::Fused>();
  if ((input.dtype() != DType::i8 && input.dtype() != DType::u8) || size_of(node.output().dtype()) > 4 ||
      std::ranges::any_of(node.inputs, [&](Value other) { return varies(other) && other != input; }) ||
      (fused == nullptr && !maps_elements(node, count))) {
    return std::nullopt;
  }
  const Node* const alone = &node;
  const TableMaker maker(fused != nullptr ? Excerpt{fused->body, node.inputs} : Excerpt::of({&alone, 1}, node.outputs));
  ByteTable table{.input = static_cast<size_t>(found - node.inputs.begin())};
  if (!maker.find_channels(table, count) || table.channels > most_channels) return std::nullopt;
  // Some operators refuse part of the range, as a square root does; those need a kernel that can fail.
  if (!Diagnostics().attempt([&] { table.entries = maker.entries(table.channels); })) return std::nullopt;
  return table;
}

Kernel ByteTable::kernel(const Node& node, std::function<std::string(Module&)> lookup, int64_t cycles) const {
  const auto define = [table = *this, lookup = std::move(lookup)](Module& module) {
    const std::string function = lookup(module);
    return fmt::format("{}({}, $in{}, $out0, $count)", function, module.array(table.entries), table.input);
  };
  Items items{node.output().type().count() / (channels * run), {}};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == node.inputs[input]) items.streamed.push_back(i);
  }
  const bool has_table = node.op.as<ops::Lookup>() != nullptr;
  return {.name = "table",
          .define = define,
          .access = items,
          .write_lead = channels == 1 || size_of(entries.dtype()) == 1 ? 0 : 1,
          .stack_bytes = 56,
          .cycles = cycles,
          .call_cycles = 40,
          .code_bytes = 100 + (has_table ? 0 : entries.type().bytes())};
}

std::optional<Kernel> select_table(const Node& node, const Context& context) {
  constexpr int64_t kMostChannels = 4;  // a camera's
  const std::optional<ByteTable> table = ByteTable::of(node, kMostChannels);
  if (!table) return std::nullopt;
  Bindings macros = {{"FIRN_OUT", c_type(table->entries.dtype())}};
  const bool by_channel = table->channels > 1;
  if (by_channel) {
    macros.insert(macros.end(), {{"FIRN_CHANNELS", table->channels}, {"FIRN_RUN", table->run}});
  } else {
    macros.emplace_back("FIRN_BLOCK", context.features().registers > 8 ? 4 : 1);
  }
  const auto lookup = [macros, by_channel](Module& module) {
    return module.function(by_channel ? "portable/int8/lookup_channels.c" : "portable/int8/lookup.c", macros, 130);
  };
  return table->kernel(node, lookup, (by_channel ? 6 : 4) * node.output().type().count());
}

}  // namespace firn::codegen
