// int8 pooling, and the mean over an image's pixels.
#include "ops/pool.h"
#include "codegen/drivers/drivers.h"
#include "codegen/portable/int8/int8.h"
#include "ops/quantized/scaling.h"

namespace firn::codegen {
namespace {

/// Whether the node averages all pixels of one image, that is, all that comes before the last axis.
bool averages_all_pixels(const Node& node) {
  const Type& input = node.inputs[0].type();
  if (input.rank() < 2 || node.output().type().count() != input.shape.back() ||
      node.output().shape().back() != input.shape.back()) {
    return false;
  }
  if (const auto* reduce = node.op.as<ops::Reduce>()) return reduce->kind == ops::Reduce::Kind::mean;
  const auto* pool = node.op.as<ops::Pool>();
  return pool != nullptr && pool->kind == ops::Pool::Kind::average &&
         pool->window.y.size - pool->window.y.pad_before >= input.shape[1] &&
         pool->window.x.size - pool->window.x.pad_before >= input.shape[2];
}

bool is_int8_to_int8(const Node& node) {
  return !node.inputs.empty() && node.inputs[0].dtype() == DType::i8 && node.inputs[0].type().is_quantized() &&
         node.output().dtype() == DType::i8;
}

}  // namespace

std::optional<Kernel> int8_pool_kernel(const Node& node, const InnerLoop& lanes) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr || !is_int8_to_int8(node)) return std::nullopt;
  const ops::Geometry geometry =
      ops::Geometry::of(node.inputs[0].shape(), node.output().shape(), pool->window).turned();
  const auto [low, high] = ops::stored_bounds(pool->activation, node.output().type());
  const bool averages = pool->kind == ops::Pool::Kind::average;
  const auto define = [=](Module& module) {
    if (!lanes.header.empty()) module.include(lanes.header);
    return fmt::format("{}(&{}, {}, {}, $in0, $ring, $out0, $first, $end)",
                       module.function("portable/int8/pool.c", lanes.macros, 320), define_window(module, geometry, 0),
                       low, high);
  };
  const int64_t result_cycles = 24 + 8 * geometry.window.y.size + 9 * geometry.taps();
  return Kernel{.name = averages ? "average pool" : "max pool",
                .define = define,
                .access = rows_of(geometry),
                .write_lead = 1,
                .overread_bytes = round_up(geometry.input_channels, lanes.count) - geometry.input_channels,
                .cycles = node.output().type().count() / lanes.count * result_cycles};
}

std::optional<Kernel> select_int8_pool(const Node& node, const Context& /*context*/) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr || pool->kind != ops::Pool::Kind::average) return int8_pool_kernel(node, {});
  return int8_pool_kernel(
      node,
      {.macros = {{"FIRN_START", "0"},
                  {"FIRN_TAKE", "((result) + *(cell))"},
                  {"FIRN_STORE", "(*(output) = (int8_t)firn_clamp(FIRN_SELF_AVERAGE(result, cells), low, high))"}}});
}

std::optional<Kernel> int8_global_pool_kernel(const Node& node, const InnerLoop& lanes) {
  if (!is_int8_to_int8(node) || !averages_all_pixels(node)) return std::nullopt;
  const Type& input = node.inputs[0].type();
  const Type& output = node.output().type();
  const int64_t channels = input.shape.back();
  const int64_t pixels = input.count() / channels;
  int64_t block = 4;
  while (channels % block != 0) --block;
  Bindings macros = {{"FIRN_CHANNELS", channels}, {"FIRN_PIXELS", pixels}, {"FIRN_BLOCK", block}};
  if (const auto* pool = node.op.as<ops::Pool>()) {
    const auto [low, high] = ops::stored_bounds(pool->activation, output);
    macros.insert(macros.end(), {{"FIRN_LOW", fmt::format("({})", low)}, {"FIRN_HIGH", high}});
  } else {
    const ops::Multiplier mean = ops::reduce_multiplier(ops::Reduce::Kind::mean, input, output, pixels);
    macros.emplace_back("FIRN_RESULT",
                        fmt::format("(firn_rescale((sum) - ({}), {}, {}) + ({}))", pixels * input.quant.zero_point(),
                                    mean.mantissa, std::min(mean.exponent, 31), output.quant.zero_point()));
  }
  if (block % lanes.count != 0) return std::nullopt;
  macros.insert(macros.end(), lanes.macros.begin(), lanes.macros.end());
  const auto define = [macros, header = lanes.header](Module& module) {
    if (!header.empty()) module.include(header);
    return module.function("portable/int8/global_pool.c", macros, 200) +
           "($in0, $out0, $first, $end, (int32_t *)$scratch)";
  };
  return Kernel{.name = "global mean",
                .define = define,
                .access = Fold{pixels},
                .write_lead = 0,
                .scratch_bytes = 4 * channels,
                .stack_bytes = 80,
                .cycles = 4 * input.count() / lanes.count + 20 * channels,
                .call_cycles = 60 + 6 * channels};
}

std::optional<Kernel> select_int8_global_pool(const Node& node, const Context& /*context*/) {
  return int8_global_pool_kernel(node, {});
}

}  // namespace firn::codegen
