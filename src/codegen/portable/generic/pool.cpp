#include "codegen/portable/generic/pool.h"

#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/portable/generic/accumulation.h"
#include "codegen/portable/generic/generic.h"
#include "ops/pool.h"

namespace firn::codegen {

bool averages_all_pixels(const Node& node) {
  const auto* reduce = node.op.as<ops::Reduce>();
  const auto* pool = node.op.as<ops::Pool>();
  if (reduce == nullptr && pool == nullptr) return false;
  const Type& input = node.inputs[0].type();
  if (input.rank() < 2 || node.output().type().count() != input.shape.back() ||
      node.output().shape().back() != input.shape.back()) {
    return false;
  }
  if (reduce != nullptr) return reduce->kind == ops::Reduce::Kind::mean;
  return pool->kind == ops::Pool::Kind::average && pool->window.y.size - pool->window.y.pad_before >= input.shape[1] &&
         pool->window.x.size - pool->window.x.pad_before >= input.shape[2];
}

Accumulation pooling_of(const Node& node, const std::string& cells) {
  const ops::Pool& op = *node.op.as<ops::Pool>();
  const Type& input = node.inputs[0].type();
  const int64_t most = std::min(op.window.y.size, input.shape[1]) * std::min(op.window.x.size, input.shape[2]);
  const bool averages = op.kind == ops::Pool::Kind::average;
  Accumulation pool = accumulation_of(averages ? ops::Reduce::Kind::mean : ops::Reduce::Kind::max, input.dtype, most);
  if (input.is_float()) {
    pool.finish = limited_float_text(averages ? "sum / (float)" + cells : "sum", real_bounds(op.activation));
    return pool;
  }
  // TFLM's average takes ties away from zero.
  const std::string average = fmt::format("(int32_t)((sum > 0 ? sum + {0} / 2 : sum - {0} / 2) / {0})", cells);
  const Term result = Term::of(averages ? average : "sum", input.dtype);
  const auto [low, high] = stored_bounds(op.activation, input);
  if (!averages) pool.start = std::to_string(result.low);
  pool.finish = clamped(result, low, high).text;
  return pool;
}

Kernel pool_kernel(const Node& node, const Context& context, const PoolLanes& lanes) {
  constexpr int64_t kMostUnrolledCells = 4;
  const ops::Pool& op = *node.op.as<ops::Pool>();
  const ops::Geometry geometry = ops::Geometry::of(node.inputs[0].shape(), node.output().shape(), op.window).turned();
  const bool averages = op.kind == ops::Pool::Kind::average;
  const bool fixed = !geometry.is_padded() && geometry.taps() <= kMostUnrolledCells && !context.save_flash;
  const int64_t channels = geometry.input_channels;
  const int64_t loop_cycles = fixed ? 8 : 16 + 8 * geometry.window.y.size + 5 * geometry.taps();
  const int64_t result_cycles = lanes.cell_cycles * geometry.taps() + (averages ? 14 : 2);
  const auto pixel_cycles = [&](int64_t block) {
    const int64_t width = block * lanes.count;
    return round_up(channels, width) / width * (block * result_cycles + loop_cycles + (channels % width != 0 ? 3 : 0));
  };
  const int64_t most = context.save_flash ? 1 : context.features().registers > 8 && !fixed ? 4 : 2;
  int64_t block = 1;
  for (int64_t other = 2; other <= std::min(most, channels / lanes.count); ++other) {
    if (pixel_cycles(other) < pixel_cycles(block)) block = other;
  }

  const Accumulation pool = pooling_of(node, "cells");
  const auto define = [=, &node](Module& module) {
    Bindings macros = pool.macros(node, module);
    macros.insert(macros.end(), {{"FIRN_BLOCK", block},
                                 {"FIRN_HEIGHT", fixed ? geometry.window.y.size : 0},
                                 {"FIRN_WIDTH", fixed ? geometry.window.x.size : 0},
                                 {"FIRN_LANES", lanes.count},
                                 {"FIRN_OVERLAP", round_up(channels, block * lanes.count) - channels}});
    macros.insert(macros.end(), lanes.macros.begin(), lanes.macros.end());
    if (!lanes.header.empty()) module.include(lanes.header);
    const std::string function = module.function("portable/generic/pool.c", macros, 280 + 30 * block);
    return fmt::format("{}(&{}, $in0, $ring, $out0, $first, $end)", function, define_window(module, geometry, 0));
  };
  return {.name = averages ? "average pool" : "max pool",
          .define = define,
          .access = rows_of(geometry),
          .write_lead = 1,
          .stack_bytes = 208,
          .cycles = geometry.pixels() * (30 + pixel_cycles(block))};
}

std::optional<Kernel> select_pool(const Node& node, const Context& context) {
  if (node.op.as<ops::Pool>() == nullptr || node.output().type().count() == 0) return std::nullopt;
  if (averages_all_pixels(node)) {
    const int64_t pixels = node.inputs[0].size(1) * node.inputs[0].size(2);
    return fold_kernel(node, pooling_of(node, std::to_string(pixels)), context);
  }
  return pool_kernel(node, context, {.cell_cycles = 4 + pooling_of(node, "cells").combine.cycles_on(context)});
}

}  // namespace firn::codegen
