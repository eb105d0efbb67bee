// int8 pooling, and the mean over an image's pixels.
#include "ops/pool.h"
#include "codegen/portable/int8/int8.h"
#include "codegen/portable/int8/weighted_layer.h"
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

/// With codegen/helium/pooling.c.h.
Bindings helium_pool_macros(bool averages) {
  if (averages) {
    return {{"FIRN_LANES", 4},
            {"FIRN_RESULT", "firn_int32x4"},
            {"FIRN_START", "((firn_int32x4){0, 0, 0, 0})"},
            {"FIRN_TAKE", "firn_mve_add_cell(result, cell)"},
            {"FIRN_STORE",
             "for (int32_t i = 0; i < firn_min(4, last - (output)); ++i) (output)[i] = "
             "(int8_t)firn_clamp(FIRN_SELF_AVERAGE((result)[i], cells), low, high)"}};
  }
  return {{"FIRN_LANES", 16},
          {"FIRN_RESULT", "firn_int8x16"},
          {"FIRN_START", "firn_mve_repeat(low)"},
          {"FIRN_TAKE", "firn_mve_max(result, cell)"},
          {"FIRN_STORE", "firn_mve_store_limited(output, result, high, last - (output))"}};
}

}  // namespace

std::optional<Kernel> select_int8_pool(const Node& node, const Context& context) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr || !is_int8_to_int8(node)) return std::nullopt;
  const Geometry geometry = Geometry::of(node.inputs[0].shape(), node.output().shape(), pool->window);
  const auto [low, high] = ops::stored_bounds(pool->activation, node.output().type());
  const bool averages = pool->kind == ops::Pool::Kind::average;
  const bool vectors = context.isa == Isa::helium;
  int64_t lanes = context.isa == Isa::dsp && !averages && high == 127 && geometry.input_channels % 4 == 0 ? 4 : 1;
  if (vectors) lanes = averages ? 4 : 16;
  const auto define = [=](Module& module) {
    Bindings macros;
    if (vectors) {
      module.include("helium/pooling.c.h");
      macros = helium_pool_macros(averages);
    } else if (averages) {
      macros = {{"FIRN_START", "0"},
                {"FIRN_TAKE", "((result) + *(cell))"},
                {"FIRN_STORE", "(*(output) = (int8_t)firn_clamp(FIRN_SELF_AVERAGE(result, cells), low, high))"}};
    } else if (lanes > 1) {
      module.include("dsp/lanes.c.h");
      macros = {{"FIRN_LANES", lanes},
                {"FIRN_START", "firn_lanes_repeat(low)"},
                {"FIRN_TAKE", "firn_lanes_max(result, cell)"},
                {"FIRN_STORE", "memcpy(output, &(result), 4)"}};
    }
    return fmt::format("{}(&{}, {}, {}, $in0, $ring, $out0, $first, $end)",
                       module.function("portable/int8/pool.c", macros, 320), geometry.define(module, 0), low, high);
  };
  const int64_t result_cycles = 24 + 8 * geometry.window.y.size + 9 * geometry.taps();
  return Kernel{.name = averages ? "average pool" : "max pool",
                .define = define,
                .access = geometry.rows(),
                .write_lead = 1,
                .overread_bytes = round_up(geometry.input_channels, lanes) - geometry.input_channels,
                .cycles = node.output().type().count() / lanes * result_cycles};
}

std::optional<Kernel> select_int8_global_pool(const Node& node, const Context& context) {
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
  const bool vectors = context.isa == Isa::helium && block == 4;
  if (vectors) macros.emplace_back("FIRN_ADD_PIXELS", "firn_mve_add_pixels");
  const auto define = [macros, vectors](Module& module) {
    if (vectors) module.include("helium/pooling.c.h");
    return module.function("portable/int8/global_pool.c", macros, 200) +
           "($in0, $out0, $first, $end, (int32_t *)$scratch)";
  };
  return Kernel{.name = "global mean",
                .define = define,
                .access = Fold{pixels},
                .write_lead = 0,
                .scratch_bytes = 4 * channels,
                .stack_bytes = 80,
                .cycles = (vectors ? 1 : 4) * input.count() + 20 * channels,
                .call_cycles = 60 + 6 * channels};
}

}  // namespace firn::codegen
